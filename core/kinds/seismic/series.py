"""What was heard over time: coverage and RSAM by ten minutes, and these with the events by day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ... import spread
from ...arrays import Floats, Ints
from ...timeline import DAY
from .record import Day, Stretch, Track
from .signals import CURVE_RATE, STEP

JOULES = 10 ** (1.5 * pl.col("magnitude").clip(-5, 10) + 4.8)


@dataclass(frozen=True)
class Hearing:
    """What one stretch's channels took in."""

    steps: dict[str, int]
    """For every channel, how many steps have data."""
    bins: pl.DataFrame
    """For each ten minutes: `time`, and `heard_s`, the seconds for which any station had data."""
    amplitudes: dict[str, Floats]
    """The typical amplitude in each bin, for the channels that detection uses."""


def _hearing(stretch: Stretch) -> Hearing:
    own, size = slice(stretch.own.start // STEP, stretch.own.stop // STEP), 600 * CURVE_RATE
    first = stretch.start // STEP + own.start
    edges: Ints = np.unique(np.append(0, np.arange(-first % size, own.stop - own.start, size)))
    anyone = np.any([track.valid[own] for track in stretch.channels], axis=0)
    times = pl.Series((first + edges) // size * 600_000_000).cast(pl.Datetime("us", "UTC"))

    def amplitudes(track: Track) -> Floats:
        heard = np.add.reduceat(track.valid[own], edges, dtype=np.int32)
        return np.where(heard > 0, np.add.reduceat(np.sqrt(track.energy[own]), edges) / np.maximum(heard, 1), np.nan)

    return Hearing(
        {track.channel: int(track.valid[own].sum()) for track in stretch.channels},
        pl.DataFrame({"time": times, "heard_s": np.add.reduceat(anyone, edges, dtype=np.int32) / CURVE_RATE}),
        {track.channel: amplitudes(track) for track in stretch.tracks},
    )


def hearings(days: Sequence[Day]) -> list[Hearing]:
    return list(spread.each(_hearing, [day.stretch for day in days]))


def dead_channels(heard: Sequence[Hearing]) -> list[str]:
    live = {channel for one in heard for channel, steps in one.steps.items() if steps}
    return sorted({channel for one in heard for channel in one.steps} - live)


def rsam(heard: Sequence[Hearing]) -> pl.DataFrame:
    """The bins, with the amplitude of the channel that has the most data."""
    totals: Counter[str] = Counter()
    for one in heard:
        totals.update({channel: one.steps[channel] for channel in one.amplitudes})
    main = max(totals, key=totals.__getitem__, default="")
    parts = [one.bins.with_columns(rsam=one.amplitudes.get(main, np.full(one.bins.height, np.nan))) for one in heard]
    return pl.concat(parts).fill_nan(None)


def with_coverage(series: pl.DataFrame) -> pl.DataFrame:
    """For an uploaded RSAM series: each value stands for the usual time between two."""
    pace = series["time"].sort().diff().dt.total_seconds().median()
    return series.with_columns(heard_s=pl.lit(float(pace) if isinstance(pace, int | float) else 0.0))


def by_day(events: pl.DataFrame, amplitudes: pl.DataFrame | None, timezone: str) -> pl.DataFrame:
    """`listed` marks events from a catalogue, and `counted` marks amplitudes whose waveforms were searched.

    A catalogue cannot tell a quiet day from a dead network, so a day with none of its events has no data.
    """
    day = pl.col("time").dt.convert_time_zone(timezone).dt.date().alias("day")
    # Some catalogues write 0 for a magnitude that was not measured.
    energy = pl.when((pl.col("magnitude") != 0).any()).then(JOULES.sum())
    days = events.group_by(day).agg(pl.col("listed").any(), count=pl.len().cast(pl.Float64), energy=energy)
    if amplitudes is None:
        return days.with_columns(coverage=1.0, rsam=pl.lit(None, pl.Float64)).drop("listed")
    heard = amplitudes.group_by(day).agg(
        pl.col("rsam").median(), pl.col("counted").any(), coverage=(pl.col("heard_s").sum() / DAY).clip(0, 1)
    )
    listed, coverage = pl.col("listed").fill_null(False), pl.col("coverage")
    searched = ~listed & pl.col("counted") & (coverage > 0)
    return days.join(heard, "day", "full", coalesce=True).select(
        "day",
        *(
            pl.when(searched).then(pl.col(name).fill_null(0) / coverage).otherwise(name).alias(name)
            for name in ("count", "energy")
        ),
        "rsam",
        coverage=pl.when(listed).then(1.0).otherwise(coverage),
    )
