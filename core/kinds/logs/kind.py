"""Access logs as the pipeline sees them."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ...events import Events, Kind, Memory, Workshop
from ...files import InputFile
from ...masking import aliases, mask
from ...recipe import TEXTBOOK_KNN, Reading, Recipe
from ...records import Records
from ...timeline import HOUR
from . import behaviour, paper
from .columns import ROLES
from .places import countries
from .read import read_logs
from .workdays import with_local_time

PAPER = Recipe().changed(
    extraction={"method": "paper"},
    clusters={"n_clusters": 4},
    neighbors={"within_cluster": True},
    score={"method": "knn_kth"},
    flag={"rule": "band"},
)


def _masked(records: Records) -> Records:
    """Host names often hold their owner's name, and so may a column that was wrongly taken for the country."""
    source = records.table["source_ip"]
    is_address = source.str.contains(r"^[\d.]+$|^[\da-f]*:[\da-f:]+$").fill_null(True)
    table = records.table.with_columns(
        source_ip=source.zip_with(is_address, aliases(source.set(is_address, None), "host")),
        country=pl.when(pl.col("country").is_in(list(countries()))).then("country"),
    )
    return mask(replace(records, table=table), "user")


def _read(files: Sequence[InputFile], settings: Reading, memory: Memory | None) -> Records:
    records = read_logs(files, settings, live=bool(memory and memory.live))
    outcome = pl.when("success").then(pl.lit("success")).otherwise(pl.lit("failure"))
    records = replace(records, table=records.table.with_columns(outcome=outcome))
    return _masked(records) if settings.mask_names else records


def _extract(records: Records, recipe: Recipe, memory: Memory | None, _work: Workshop) -> Events:
    table = with_local_time(records.table, recipe.reading.timezone, recipe.calendar)
    if recipe.extraction.method == "default":
        return behaviour.extract(table, recipe, memory)
    return paper.extract(table, recipe)


KIND = Kind(
    name="logs",
    event_noun="login",
    entity_noun="user or network",
    roles=ROLES,
    presets={"default": Recipe(), "paper": PAPER, "knn": TEXTBOOK_KNN},
    read=_read,
    extract=_extract,
    remember=lambda records: behaviour.remember(records.table),
    export_columns=("source_ip", "outcome", "country"),
    merge_gap_seconds=12 * HOUR,
    enough_events=50,
    methods=("boosting", "fda", "svm"),
    label_help="Logs are labelled by verdicts: confirm or dismiss findings, and then train on the Train page.",
)
