"""The published method (Legowo and Bad, 2024): the clock time of successful logins, and nothing else."""

import polars as pl

from ...arrays import Ints, sample_rows
from ...errors import InputError
from ...events import Events
from ...recipe import Recipe
from .reasons import PHRASES


def extract(table: pl.DataFrame, recipe: Recipe) -> Events:
    table = table.with_row_index("row")
    # The textbook KNN preset borrows these features, and scores failures too.
    wanted = pl.col("success") | (recipe.extraction.method == "plain")
    scored = table if table.select(wanted.all()).item() else table.filter(wanted)
    if scored.is_empty():
        raise InputError("The log holds only failed logins, and this preset reads successful ones. Use the default.")
    left_out = [table.filter(~wanted).with_columns(reason=pl.lit("not scored: a failed login"))]
    if recipe.extraction.sample_share < 1:
        size = max(1, round(scored.height * recipe.extraction.sample_share))
        sampled = pl.int_range(pl.len()).is_in(pl.Series(sample_rows(scored.height, size)).implode())
        left_out.append(scored.filter(~sampled).with_columns(reason=pl.lit("not scored: outside the sample")))
        scored = scored.filter(sampled)

    local = pl.col("local").dt
    features = scored.select(
        (local.weekday() % 7 + 1).alias("Weekday"),
        local.hour().alias("Hour"),
        local.minute().alias("Minute"),
        local.second().alias("Second"),
    ).cast(pl.Float32)

    def explain_distance(rows: Ints) -> list[str]:
        setting = pl.format(
            "few logins at such a time: {}, {} office hours on {}",
            local.strftime("%A at %H:%M:%S"),
            pl.when("office_hours").then(pl.lit("in")).otherwise(pl.lit("outside")),
            pl.when("day_off").then(pl.lit("a day off")).otherwise(pl.lit("a working day")),
        )
        return scored[rows].select(setting).to_series().to_list()

    unscored = pl.concat(left_out)
    note = f"This preset scores {scored.height:,} logins; {unscored.height:,} others keep a score of 0."
    return Events(
        scored.with_columns(subject="entity"),
        features.to_numpy(),
        tuple(features.columns),
        explain_distance=explain_distance,
        phrases=PHRASES,
        left_out=unscored if unscored.height else None,
        notes=(note,) if unscored.height else (),
    )
