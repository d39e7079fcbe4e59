"""One batch through the same pipeline as a scan."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..arrays import Ints
from ..cases import records as stored
from ..context import Context
from ..events import Events, Kind, Memory, Workshop
from ..files import InputFile
from ..model import Model
from ..pipeline import Analysis
from ..recipe import Reading, Recipe
from ..records import Records
from ..timeline import DAY
from . import history
from .feed import Batch
from .repeats import repeated

SAME_ONSET_SECONDS = 3
REMEMBERED_ONSETS = 20_000


@dataclass(frozen=True)
class Scored:
    analysis: Analysis
    fresh: Ints
    """The events that no earlier batch took."""
    findings: pl.DataFrame
    earlier: pl.DataFrame
    """The history that the batch was scored against."""
    history: pl.DataFrame
    counts: Counter[str]
    onsets: list[int]


def _own(found: Records, batch: Batch, past: pl.DataFrame) -> Records:
    """Without the records that an earlier batch took, or that a later one will."""
    if "record" not in found.table:
        return found
    rows, intake = found.table, found.intakes[0]
    if window := batch.window_for(intake):
        records = window.records(intake)
        rows = rows.filter(pl.col("record").is_between(records.start, records.stop - 1))
    taken = repeated(rows, past, batch)
    return replace(
        found, table=rows.filter(~taken), intakes=[intake.keeping(intake.events - int(taken.sum()), intake.notes)]
    )


def _passed_over(found: Records, batch: Batch) -> Counter[str]:
    intake = found.intakes[0]
    if window := batch.window_for(intake):
        records = window.records(intake)
        malformed = int(intake.rejected["line"].is_between(records.start, records.stop - 1).sum())
        return Counter(malformed=malformed, ignored=len(records) - malformed - found.table["record"].n_unique())
    if intake.source != batch.files[0].name:
        return Counter()
    counts = Counter(malformed=intake.rejected.height, ignored=intake.ignored)
    if batch.records_done and intake.duplicates:  # it has grown, and the rest was counted before
        return counts - Counter(batch.passed_over)
    return counts + Counter(ignored=intake.duplicates)


def _reading(kind: Kind, batch: Batch, past: pl.DataFrame, models_year: int | None) -> Kind:
    def read(files: Sequence[InputFile], settings: Reading, memory: Memory | None) -> Records:
        found = kind.read(files, settings, memory)
        # Lines that are not of this week are an old log being caught up on, which the model's year suits better.
        if models_year and not settings.year and (history.newest(found.table) or math.inf) < time.time() - 7 * DAY:
            found = kind.read(files, settings.model_copy(update={"year": models_year}), memory)
        return _own(found, batch, past)

    return replace(kind, read=read)


def _scoring(kind: Kind, batch: Batch, own: Records) -> Kind:
    """For records that have been read already."""
    without_keys = replace(own, table=own.table.drop("key", "by_id", strict=False))

    def extract(found: Records, recipe: Recipe, memory: Memory | None, work: Workshop) -> Events:
        events = kind.extract(found, recipe, memory, work)
        if batch.starts_at is None:
            return events
        seconds = (pl.col("start_s") + batch.starts_at).cast(pl.Int64)
        table = events.table.with_columns(
            seconds=seconds, time=pl.from_epoch(seconds).dt.replace_time_zone("UTC"), identity="source"
        )
        return replace(events, table=table)

    offset_words = kind.offset_words if batch.starts_at is None else None
    return replace(kind, read=lambda *_: without_keys, extract=extract, offset_words=offset_words)


def _fresh(analysis: Analysis, batch: Batch) -> tuple[Ints, list[int]]:
    """Waveforms are searched again as they grow, so an onset that has been taken is remembered."""
    table, taken = analysis.events.table, batch.position.get("onsets", [])
    if "record" in analysis.records.table:
        return np.arange(table.height), taken
    if "onset" not in table:
        return np.flatnonzero(table["record"].to_numpy() > batch.records_done), taken
    seconds, known = table["seconds"].to_numpy(), np.sort(taken)
    unseen = np.searchsorted(known, seconds - SAME_ONSET_SECONDS) == np.searchsorted(
        known, seconds + SAME_ONSET_SECONDS, "right"
    )
    first, last = batch.onsets_within
    rows = np.flatnonzero(unseen & (seconds >= first) & (seconds <= last))
    return rows, [*taken, *seconds[rows].tolist()][-REMEMBERED_ONSETS:]


def score(kind: Kind, model: Model, recipe: Recipe, past: pl.DataFrame, context: Context, batch: Batch) -> Scored:
    reading = {
        "columns": {**batch.reading.get("columns", {}), **recipe.reading.columns},
        "date_order": recipe.reading.date_order or batch.reading.get("date_order"),
    }
    recipe = recipe.changed(reading=reading)

    def analysis_by(steps: Kind, seen: pl.DataFrame) -> Analysis:
        live = replace(model, memory=Memory(seen.drop(history.ORIGIN), model.memory.facts, model.memory.history))
        return Analysis(steps, batch.files, recipe, live, context=context)

    found = analysis_by(_reading(kind, batch, past, model.recipe.reading.year), past).records
    is_table, counts = "record" in found.table, _passed_over(found, batch)
    new = history.of_batch(found.table, past, batch.files[0].name, batch.version) if is_table else past.clear()
    earlier = history.awaiting(past, new)
    analysis = analysis_by(_scoring(kind, batch, found), earlier)
    if is_table and found.table.is_empty():
        return Scored(analysis, np.zeros(0, np.int64), pl.DataFrame(), earlier, new, counts, [])
    fresh, onsets = _fresh(analysis, batch)
    flagged = np.intersect1d(np.union1d(analysis.flags.rows, analysis.flags.hidden), fresh)
    findings = stored.for_store(analysis, analysis.merge(flagged)) if flagged.size else pl.DataFrame()
    left_out = analysis.events.left_out
    counts["events_total"] = len(fresh) + (0 if left_out is None else left_out.height)
    return Scored(analysis, fresh, findings, earlier, new, counts, onsets)
