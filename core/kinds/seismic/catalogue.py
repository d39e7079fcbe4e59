"""Detected events as a table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...arrays import Floats
from . import classes, features, magnitude
from .detectors import Pick
from .record import Stretch, Track
from .search import Located, for_each
from .signals import CURVE_RATE, RATE, STEP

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
