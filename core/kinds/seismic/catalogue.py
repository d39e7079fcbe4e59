"""Detected events as a table, and that table by day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ... import spread
from ...arrays import Floats, Ints
from ...spread import Held
from ...timeline import DAY
from . import classes, features, magnitude
from .detectors import Detected, Pick
from .record import Day, Stretch, Track
from .search import Located, for_each
from .signals import CURVE_RATE, RATE, STEP

JOULES = 10 ** (1.5 * pl.col("magnitude").clip(-5, 10) + 4.8)
STATIONS_AN_EVENT = 8
SCHEMA = pl.Schema(
    {
        "source": pl.String,
        "onset": pl.Int64,
        "entity": pl.String,
        "detector_score": pl.Float64,
        "stations": pl.Int64,
        "template": pl.String,
        "correlation": pl.Float64,
        "by_template_alone": pl.Boolean,
        "amplitude": pl.Float64,
        "local_magnitude": pl.Float64,
    }
)


@dataclass(frozen=True)
class Searched:
    stretch: Stretch
    curve: Floats


@dataclass(frozen=True)
class Survey:
    """All that the views need beyond the events' table."""

    days: Sequence[Day]
    found: Sequence[Held[Detected]]
    located: Sequence[Located]
    listed: pl.DataFrame | None
    """A catalogue that came with waveforms. It is history for the activity level."""
    amplitudes: pl.DataFrame | None
    official: pl.DataFrame | None

    @property
    def detected(self) -> list[Searched]:
        """With every sample, so only for charts."""
        return [Searched(day.stretch.get(), one.get().curve) for day, one in zip(self.days, self.found, strict=True)]


def clearest_tracks(stretch: Stretch, pick: Pick) -> list[Track]:
    """Those with data at the onset, clearest first."""
    step = pick.onset // STEP

    def clarity(track: Track) -> float:
        before, after = track.energy[max(0, step - 60) : step + 1], track.energy[step : step + 30 * CURVE_RATE]
        return float(after.max(initial=0) / (np.median(before) + 1e-4 * after.max(initial=0) + track.floor))

    heard = [track for track in stretch.tracks if track.valid[step : step + 5 * CURVE_RATE].any()]
    tracks = heard or list(stretch.tracks)
    return tracks if len(tracks) == 1 else sorted(tracks, key=clarity, reverse=True)[:STATIONS_AN_EVENT]


def windows(stretch: Stretch, pick: Pick) -> list[Floats]:
    return [features.window(track, pick.onset, pick.until) for track in clearest_tracks(stretch, pick)]


def _described(
    stretch: Stretch, pick: Pick, inventories: list[Any], distance_km: float | None
) -> tuple[tuple[object, ...], Floats]:
    """A row of `SCHEMA`, and the plain features."""
    track, onset = clearest_tracks(stretch, pick)[0], stretch.start + pick.onset
    source = next((piece.source for piece in track.pieces if piece.stop > onset), track.pieces[-1].source)
    amplitude = float(np.abs(track.cut(pick.onset, min(pick.onset + 30 * RATE, pick.until or 1 << 62) + 1)).max())
    local = magnitude.local(track, pick.onset, onset / RATE, inventories, distance_km) if distance_km else None
    found = pick.score, pick.stations, pick.template, pick.correlation, pick.by_template_alone
    plain = features.plain(features.window(track, pick.onset, pick.until))
    return (source, onset, track.channel, *found, amplitude, local), plain


def describe(
    events: Sequence[Located], inventories: list[Any], distance_km: float | None
) -> tuple[pl.DataFrame, Floats]:
    """The events' table, and their plain features at the clearest station."""
    described = for_each(events, partial(_described, inventories=inventories, distance_km=distance_km))
    rows = [row for row, _ in described]
    plain = np.array([values for _, values in described], np.float32).reshape(-1, len(features.PLAIN))
    frequency, width, _, duration, rise, _, log_snr = plain.T
    table = pl.DataFrame(rows, SCHEMA, orient="row").with_columns(
        pl.Series("class", map(classes.suggest, frequency, width, duration, rise, log_snr), pl.String),
        time=(pl.col("onset") * (1_000_000 // RATE)).cast(pl.Datetime("us", "UTC")),
        record=pl.int_range(1, pl.len() + 1).over("source"),
        amplitude=pl.col("amplitude").round_sig_figs(4),
        correlation=pl.col("correlation").round(3),
        class_from=pl.lit("suggestion"),
        duration_s=duration.astype(np.float64).round(1),
        frequency_hz=frequency.astype(np.float64).round(1),
        magnitude=pl.col("local_magnitude").fill_null(pl.Series(magnitude.from_duration(duration))).round(2),
        magnitude_type=pl.when(pl.col("local_magnitude").is_null()).then(pl.lit("Md")).otherwise(pl.lit("ML")),
    )
    return table, plain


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


def series_coverage(series: pl.DataFrame) -> pl.DataFrame:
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
