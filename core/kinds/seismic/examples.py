"""What a classifier learns from: a row for each station that saw an event."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from ... import recordings
from ...arrays import Floats
from ...learn.examples import Examples
from ...recipe import Training
from ...timeline import codes
from . import features

SAME_ONSET = "2s"


def with_own_labels(table: pl.DataFrame, settings: Training) -> pl.Series:
    """The files' labels, and over them those given in the page. These go by onset, so they survive another detector."""
    if not settings.labels:
        return table["label"]
    given = pl.DataFrame(
        [(label.onset, label.name) for label in settings.labels],
        {"time": table["time"].dtype, "own": pl.String},
        orient="row",
    )
    nearest = (
        table.select("time", "label")
        .with_row_index()
        .sort("time")
        .join_asof(given.sort("time"), on="time", strategy="nearest", tolerance=SAME_ONSET)
    )
    return nearest.sort("index").select(pl.coalesce("own", "label")).to_series()


def make_examples(
    table: pl.DataFrame,
    windows_by_event: Callable[[], list[list[Floats]]],
    known: Sequence[str] | None,
    settings: Training,
) -> Examples:
    labels = with_own_labels(table, settings)
    present = recordings.classes_of(labels)
    classes = known or [
        name for name in present if not settings.classes or name.lower() in map(str.lower, settings.classes)
    ]
    by_event = windows_by_event()
    items = np.repeat(np.arange(len(by_event)), list(map(len, by_event))).astype(np.int64)
    windows = np.array([window for own in by_event for window in own], np.float32).reshape(
        len(items), (features.BEFORE + features.AFTER) * features.WINDOW_RATE
    )
    # Classes often come from different years, so each class's own later events are its test.
    place = (
        pl.DataFrame({"time": table["time"], "label": labels})
        .select(((pl.col("time").rank() - 0.5) / pl.len()).over("label"))
        .to_series()
    )
    grouped = table["group"].drop_nulls().is_duplicated().any()
    timed = not grouped and table["time"].n_unique() > table.height / 2
    return Examples(
        features.describe(windows),
        features.NAMES,
        recordings.class_numbers(labels, classes)[items],
        tuple(classes),
        items,
        origins=table.select("source", "record")[items],
        order=place.to_numpy()[items] if timed else None,
        order_words="of each class's events",
        groups=codes(table["group"].fill_null(table["time"].cast(pl.String) + table["source"]))[items],
        signals=windows,
    )
