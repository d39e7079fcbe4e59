"""An analysis as tables and a summary, for files, the page and Python."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .arrays import Ints
from .detect.drift import drifted
from .errors import InputError
from .export import write_csv
from .files import PathName, replacing
from .learn.metrics import decide
from .pipeline import Analysis
from .words import counted

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_FINDINGS = 20
ROUTINE = re.compile(
    r"were read as|was read as a count|Dates were read|^KNN distances|^No column gives|^This preset"
    r"|^Left out, because (?!.*label)"
)


def classified(analysis: Analysis) -> pl.DataFrame:
    """The events' table, with a model's `class` in place of any suggested one."""
    table, learned = analysis.events.table, analysis.model and analysis.model.learned
    if not (learned and analysis.kind.only_classifies and len(analysis.examples.items)):
        return table
    called = decide(analysis.examples.by_item(analysis.chances), learned.threshold)
    return table.with_columns(pl.Series("class", learned.classes).gather(called), class_from=pl.lit("model"))


def event_table(analysis: Analysis) -> pl.DataFrame:
    """One row for every event, in input order. Only flagged events have a reason."""
    events, rows = analysis.events, analysis.flags.rows
    flagged = np.zeros(events.table.height, bool)
    flagged[rows] = True
    reasons = pl.repeat(None, events.table.height, dtype=pl.String, eager=True)
    table = classified(analysis).with_columns(
        score=analysis.verdict.scores,
        flagged=flagged,
        cluster=analysis.clustering.labels + 1,
        reason=reasons.scatter(rows, analysis.verdict.explain(rows)) if rows.size else reasons,
    )
    if events.left_out is not None:
        unscored = events.left_out.with_columns(score=pl.lit(0, table["score"].dtype), flagged=False)
        table = pl.concat([table, unscored], how="diagonal").sort("row")
    if "timeless" in table:
        table = table.with_columns(time=pl.when(~pl.col("timeless")).then("time"))
    common = ("source", "record", "time", "entity", "score", "flagged", "cluster", "reason")
    return table.select(*common, *analysis.kind.export_columns)


def finding_table(analysis: Analysis, limit: int | None = None) -> pl.DataFrame:
    return analysis.findings.described(
        analysis.events.table, analysis.verdict.explain, limit, analysis.kind.offset_words
    )


def rejected_table(analysis: Analysis) -> pl.DataFrame:
    intakes = analysis.intakes
    return pl.concat([intake.rejected.select(pl.lit(intake.source).alias("source"), pl.all()) for intake in intakes])


def raw_records(analysis: Analysis, rows: Ints) -> dict[str, pl.DataFrame]:
    """For each file, the records behind some events: as written or, with masked names, as understood."""
    chosen = analysis.events.table[rows]
    raw, masked = {}, analysis.recipe.reading.mask_names
    for intake in analysis.intakes:
        own = chosen.filter(pl.col("source").cast(pl.String) == intake.source).unique("record", maintain_order=True)
        if own.is_empty() or not intake.events or (not intake.raw.height and not masked):
            continue
        if masked:
            raw[intake.source] = own.select("record", "time", "entity", *analysis.kind.export_columns)
        else:
            raw[intake.source] = intake.raw[own["record"] - 1].insert_column(0, own["record"].alias(" record "))
    return raw


def counts(analysis: Analysis) -> dict[str, int]:
    intakes = analysis.intakes
    return {
        "read": sum(intake.read for intake in intakes),
        "events": sum(intake.events for intake in intakes),
        "ignored": sum(intake.ignored for intake in intakes),
        "duplicates": sum(intake.duplicates for intake in intakes),
        "rejected": sum(intake.rejected.height for intake in intakes),
    }


def notes(analysis: Analysis) -> list[str]:
    found = [note for intake in analysis.intakes for note in intake.notes]
    found += analysis.events.notes
    if 0 < (count := analysis.events.table.height) < analysis.kind.enough_events and not analysis.model:
        few = counted(count, analysis.kind.event_noun)
        found.append(f"Only {few}: too few to learn what is usual, so odd ones may pass.")
    if hidden := len(analysis.flags.hidden):
        found.append(f"Allow rules hide {hidden:,} more flagged events. The Triage page lists the rules.")
    if analysis.samples_neighbours:
        found.append(f"KNN distances were measured against a sample of {analysis.recipe.neighbors.sample:,} events.")
    if model := analysis.model:
        space = analysis.space
        if shifted := analysis.derived(
            "drift", analysis.key("scale"), lambda: drifted(space.standard, model.reference, space.names)
        ):
            found.append(f"Drift since training, in: {', '.join(shifted[:20])}. Consider training again.")
    return list(dict.fromkeys(found))


def warnings(analysis: Analysis) -> list[str]:
    """The notes that change how the result should be read, and so belong above it."""
    return [note for note in notes(analysis) if not ROUTINE.search(note)]


def summary(analysis: Analysis) -> dict[str, Any]:
    top = finding_table(analysis, SUMMARY_FINDINGS).with_columns(pl.col("start", "end").dt.strftime("%FT%T%.fZ"))
    return {
        "kind": analysis.kind.name,
        **counts(analysis),
        "flagged": len(analysis.flags.rows),
        "hidden_by_rules": len(analysis.flags.hidden),
        "findings": len(analysis.findings),
        "threshold": analysis.flags.threshold,
        "score": analysis.learned.method if analysis.learned else analysis.recipe.score.method,
        "n_clusters": len(analysis.clustering.centroids),
        "suggested_n_clusters": None if analysis.model else analysis.elbow.knee,
        "n_neighbors": analysis.recipe.neighbors.n_neighbors,
        "features": list(analysis.space.names),
        "timezone": analysis.recipe.reading.timezone,
        "notes": notes(analysis),
        "files": [
            {"source": intake.source, "sha256": intake.digest, "format": intake.format, "columns": intake.roles}
            for intake in analysis.intakes
        ],
        "first_rejected": rejected_table(analysis).head(SUMMARY_FINDINGS).drop("text").to_dicts(),
        "top_findings": top.to_dicts(),
        **analysis.kind.summary(analysis),
    }


def _write(content: bytes, path: PathName) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


class Result:
    """What `scan` returns. Its tables are pandas frames."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis.finish()

    @property
    def events(self) -> "pd.DataFrame":
        return event_table(self.analysis).to_pandas()

    @property
    def findings(self) -> "pd.DataFrame":
        return finding_table(self.analysis).to_pandas()

    @property
    def rejected(self) -> "pd.DataFrame":
        return rejected_table(self.analysis).to_pandas()

    @property
    def summary(self) -> dict[str, Any]:
        return summary(self.analysis)

    def tuned(self, **sections: dict[str, Any]) -> "Result":
        """The result under other settings, redoing only the stages that they touch."""
        return Result(self.analysis.tuned(self.analysis.recipe.changed(**sections)))

    def write_events(self, path: PathName) -> None:
        write_csv(event_table(self.analysis), path)

    def write_findings(self, path: PathName) -> None:
        """As CSV or, to a name ending in .jsonl, as JSON Lines with ECS field names."""
        if str(path).lower().endswith((".jsonl", ".ndjson")):
            from .cases.ecs import json_lines

            _write(json_lines(self.analysis), path)
        else:
            write_csv(finding_table(self.analysis), path)

    def write_report(self, path: PathName) -> None:
        from .cases.report import render

        _write(render(self.analysis), path)

    def write_quakeml(self, path: PathName) -> None:
        if self.analysis.kind.name != "seismic":
            raise InputError("QuakeML is for seismic events. Write CSV instead.")
        from .kinds.seismic.quakeml import quakeml

        _write(quakeml(self.analysis), path)
