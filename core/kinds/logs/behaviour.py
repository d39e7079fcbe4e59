"""The default method: each login against that user's own habits and everyone's."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...arrays import Floats, Ints
from ...detect.scale import Space
from ...events import Events, Memory, Verdict
from ...learn.examples import UNLABELLED, Examples
from ...recipe import Recipe, Training
from ...timeline import DAY, Ordered
from . import signs
from .logins import Logins
from .places import network_of
from .reasons import PHRASES, Explainer
from .workdays import with_local_time

HISTORY_COLUMNS = ("time", "account", "source_ip", "country", "success")
HISTORY_DAYS = 400
FEATURE_STEP = 0.25
"""Features are rounded, so that near-equal logins are one point in the neighbour search. The score's points are not."""
NEIGHBOUR_POINTS = 1.0
"""The most that being far from all other logins can add."""


def remember(table: pl.DataFrame) -> pl.DataFrame:
    recent = pl.col("time") >= pl.col("time").max() - pl.duration(seconds=HISTORY_DAYS * DAY)
    return table.select(HISTORY_COLUMNS).filter(recent).sort("time", maintain_order=True)


def _features(table: pl.DataFrame, weighed: pl.DataFrame) -> pl.DataFrame:
    clock = table.select(
        (pl.col("local").dt.hour() + pl.col("local").dt.minute() // 15 / 4).alias("Hour of day"),
        pl.col("day_off").alias("Day off"),
        pl.col("success").not_().alias("Failed"),
    )
    return clock.hstack(weighed.select((pl.col(signs.SIGNS) / FEATURE_STEP).round() * FEATURE_STEP)).cast(pl.Float32)


def _subjects(table: pl.DataFrame, weighed: pl.DataFrame) -> pl.Series:
    """A spray is one finding about its network, not one for each account that it touched."""
    sprayed = (weighed[signs.SPRAYING] > weighed[signs.GUESSING]) & ~table["success"]
    rows = (sprayed | (table["entity"] == "") & table["source_ip"].is_not_null()).arg_true()
    return table["entity"].clone().scatter(rows, network_of(table["source_ip"][rows], wide=False))


def extract(table: pl.DataFrame, recipe: Recipe, memory: Memory | None) -> Events:
    history = memory.history if memory else None
    ordered = Ordered.of(table.select(HISTORY_COLUMNS), history, "time", live=bool(memory and memory.live))
    logins = with_local_time(ordered.table, recipe.reading.timezone, recipe.calendar)
    arrays = Logins.of(logins, hindsight=history is None)
    all_weighed = signs.weigh(arrays)
    weighed = ordered.new_rows_of(all_weighed.select(signs.SIGNS))
    explainer = Explainer(logins, all_weighed, arrays.user)

    def explain(rows: Ints, counted: Sequence[str] = signs.SIGNS) -> list[str]:
        return explainer.explain(ordered.places[rows], counted)

    def judge(space: Space, knn_distance: Floats, _reference: Floats | None) -> Verdict:
        counted = [sign for sign in signs.SIGNS if sign in space.names]
        scores = NEIGHBOUR_POINTS * knn_distance / (knn_distance + 2)
        for sign in counted:
            scores += weighed[sign].to_numpy()
        return Verdict(scores, signs.THRESHOLD, lambda rows: explain(rows, counted))

    def examples(_settings: Training) -> Examples:
        """For learning from the team's verdicts. A model scores without hindsight, so it learns without too."""
        past_only = all_weighed if history is not None else signs.weigh(Logins.of(logins, hindsight=False))
        columns = _features(table, ordered.new_rows_of(past_only.select(signs.SIGNS)))
        return Examples(
            columns.to_numpy(),
            tuple(columns.columns),
            np.full(table.height, UNLABELLED),
            (),
            np.arange(table.height),
            table.select("source", "record"),
            order=table["seconds"].to_numpy(),
            baselines={"The built-in score": columns.select(signs.SIGNS).sum_horizontal().to_numpy()},
            words=PHRASES,
        )

    features = _features(table, weighed)
    return Events(
        table.with_columns(subject=_subjects(table, weighed)),
        features.to_numpy(),
        tuple(features.columns),
        spread_floor=0.5,
        judge=judge,
        explain_distance=explain,
        notes=ordered.notes,
        phrases=PHRASES,
        examples=examples,
        map_axes=("Hour of day", "Score"),
    )
