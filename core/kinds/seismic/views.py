"""Charts of waveforms. Each keeps the peaks, however many samples fall on one pixel."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import polars as pl

from ...arrays import Floats, Ints
from ...charts.style import FLAGGED, FLAGGED_MARKER, GUIDE, ORDINARY, Trace, axis, cluster_colour, dates, figure, text
from ...pipeline import Analysis
from . import features, search, signals, templates
from .activity_views import level_chart
from .catalogue import clearest_tracks
from .record import Track
from .search import Located
from .signals import CURVE_RATE, RATE, STEP
from .status import CAVEAT, Searched, daily, survey

COLUMNS = 700
HELICORDER_LINES = 12
LINE_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120)
SHOWN_STATIONS = 4
SHOWN_MEMBERS = 8


def envelope(samples: Floats, columns: int = COLUMNS) -> tuple[Floats, int]:
    """Each column's lowest and highest sample in turn, and how many samples a column holds."""
    width = -(-len(samples) // columns)
    if width <= 2:
        return np.asarray(samples), 2
    edges = np.arange(0, len(samples), width)
    return np.column_stack([np.minimum.reduceat(samples, edges), np.maximum.reduceat(samples, edges)]).ravel(), width


def _line(values: Floats, start: float | str, step: float, colour: str = ORDINARY, **extras: object) -> Trace:
    look = {"line": {"color": colour, "width": 1}, "hoverinfo": "skip", "showlegend": False}
    return {
        "type": "scatter",
        "mode": "lines",
        "y": values.astype(np.float32),
        "x0": start,
        "dx": step,
        **look,
        **extras,
    }


def _event_rows(analysis: Analysis, start: int, stop: int) -> tuple[Ints, Ints]:
    """The flagged events between two samples since 1970, and their onsets."""
    rows, onsets = analysis.flags.rows, analysis.events.table["onset"].to_numpy()[analysis.flags.rows]
    inside = np.flatnonzero((onsets >= start) & (onsets < stop))
    inside = inside[np.argsort(-analysis.verdict.scores[rows[inside]])[:400]]
    return rows[inside], onsets[inside]


def _marks(rows: Ints, x: Floats, y: Floats) -> Trace:
    marker = {**FLAGGED_MARKER, "symbol": "triangle-down", "size": 11}
    hover = {"customdata": rows.astype(np.uint32), "hovertemplate": "Click to see this event<extra></extra>"}
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker, "showlegend": False, **hover}


def helicorder(analysis: Analysis, part: Searched, track: Track, start: int, stop: int) -> go.Figure:
    """At most a day from `start`."""
    minutes = next(
        (size for size in LINE_MINUTES if size * 60 * RATE * HELICORDER_LINES >= stop - start), LINE_MINUTES[-1]
    )
    length = minutes * 60 * RATE
    firsts = range(start, min(stop, start + length * HELICORDER_LINES), length)
    lines = [
        envelope(track.samples[first : min(first + length, stop)], round(500 * min(1, (stop - first) / length)) + 1)
        for first in firsts
    ]
    gain = 0.22 / (np.quantile(np.abs(np.concatenate([values for values, _ in lines])), 0.9) or 1)
    traces = [
        _line(number - (values * gain).clip(-0.9, 0.9), 0, width / 2 / RATE / 60, cluster_colour(number % 2))
        for number, (values, width) in enumerate(lines)
    ]
    origin = part.stretch.start + start
    rows, onsets = _event_rows(analysis, origin, min(part.stretch.start + stop, origin + length * len(lines)))
    traces.append(_marks(rows, (onsets - origin) % length / RATE / 60, (onsets - origin) // length - 0.42))
    times = (
        pl.Series([(part.stretch.start + first) * 10_000 for first in firsts])
        .cast(pl.Datetime("us"))
        .dt.strftime("%H:%M")
    )
    up = axis(
        "Start of line (UTC)",
        tickvals=list(range(len(lines))),
        ticktext=times.to_list(),
        range=[len(lines), -1],
        showgrid=False,
    )
    return figure(traces, 90 + 34 * len(lines), xaxis=axis("Minutes", range=[0, minutes]), yaxis=up)


def waveforms(analysis: Analysis, part: Searched, start: int, stop: int) -> go.Figure:
    """The stations above the detector's curve, on one time axis."""
    tracks, origin_ms = (
        (part.stretch.tracks or part.stretch.channels)[:SHOWN_STATIONS],
        (part.stretch.start + start) * 1000 / RATE,
    )
    share, traces, layout = 0.72 / len(tracks), [], {}
    for number, track in enumerate(tracks):
        values, width = envelope(track.samples[start:stop])
        heard = track.valid[(start + np.arange(len(values)) * width // 2).clip(max=stop - 1) // STEP]
        traces.append(
            _line(np.where(heard, values, np.nan), dates(origin_ms), width * 500 / RATE, yaxis=f"y{number + 2}")
        )
        layout[f"yaxis{number + 2}"] = axis(
            track.station, domain=[1 - (number + 0.8) * share, 1 - number * share], fixedrange=True, nticks=3
        )
    curve, width = envelope(part.curve[start // STEP : stop // STEP + 1], COLUMNS // 2)
    traces.append(_line(curve.clip(0.05), dates(origin_ms), width * 500 / CURVE_RATE, GUIDE))
    rows, onsets = _event_rows(analysis, part.stretch.start + start, part.stretch.start + stop)
    traces.append(_marks(rows, dates(onsets * (1000 / RATE)), np.ones(len(rows))))
    level = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": 1,
        "y1": 1,
        "line": {"color": FLAGGED, "dash": "dash", "width": 1},
    }
    return figure(
        traces,
        170 + 100 * len(tracks),
        xaxis=axis("Time (UTC)", type="date", range=dates(origin_ms + np.array([0, stop - start]) * 1000 / RATE)),
        yaxis=axis("Detector", domain=[0, 0.24], type="log", dtick=1, fixedrange=True),
        shapes=[level],
        dragmode="select",
        selectdirection="h",
        **layout,
    )


def event_charts(event: Located) -> dict[str, go.Figure]:
    """At the station that saw it most clearly."""
    track, onset = clearest_tracks(event.stretch.get(), event.pick)[0], event.pick.onset
    window = features.window(track, onset, event.pick.until)
    duration = float(features.plain(window)[features.PLAIN.index("Duration (s)")])
    seconds = int(min(features.AFTER, max(15, 1.5 * duration)))
    window = window[: (features.BEFORE + seconds) * features.WINDOW_RATE]
    values, width = envelope(track.cut(onset - features.BEFORE * RATE, onset + seconds * RATE))
    frequencies, power = features.spectrogram(window)
    decibels = (10 * np.log10(power / (power.max() or 1) + 1e-5)).round().astype(np.int8)
    heat = {
        "type": "heatmap",
        "z": decibels.T.copy(),
        "y": frequencies,
        "x0": 0.64 - features.BEFORE,
        "dx": 1 / features.FRAME_RATE,
    }
    heat |= {"colorscale": "Viridis", "zsmooth": "best", "colorbar": {"title": {"text": "dB"}, "thickness": 10}}
    band, spectrum = features.spectrum(window[(features.BEFORE - 1) * features.WINDOW_RATE :].astype(np.float64))
    cepstrum, time = features.cepstrum(spectrum), axis("Seconds from the onset")
    return {
        "Waveform": figure(
            [_line(values, -features.BEFORE, width / 2 / RATE)], 210, xaxis=time, yaxis=axis(track.channel)
        ),
        "Spectrogram": figure([heat], 210, xaxis=time, yaxis=axis("Hz")),
        "Spectrum": figure(
            [_line(10 * np.log10(spectrum / spectrum.max()), band[0], band[1] - band[0])],
            210,
            xaxis=axis("Hz"),
            yaxis=axis("dB"),
        ),
        "Cepstrum": figure(
            [_line(cepstrum[1:], *[0.5 / (band[-1] - band[0])] * 2)],
            210,
            xaxis=axis("Quefrency (s)"),
            yaxis=axis("Size"),
        ),
    }


def families(analysis: Analysis) -> list[templates.Template]:
    def find() -> list[templates.Template]:
        days, settings = survey(analysis).days, analysis.recipe.extraction.detection
        return search.families(search.clearest(days, search.by_energy(days, settings)))

    return analysis.derived("families", analysis.key("extract"), find)


def family_chart(family: templates.Template) -> go.Figure:
    station, stack = max(family.waves.items(), key=lambda pair: np.square(pair[1]).sum())
    waves = [member.get(station, np.zeros(1)) for member in family.members[:SHOWN_MEMBERS]]
    traces = [
        _line(
            wave / (np.abs(wave).max() or 1) * 0.6 - number,
            -templates.LEAD / RATE,
            1 / RATE,
            GUIDE if number else FLAGGED,
        )
        for number, wave in enumerate([stack, *waves])
    ]
    return figure(
        traces, 280, xaxis=axis("Seconds from the onset"), yaxis=axis(station, tickvals=[0], ticktext=["Stack"])
    )


def coverage_chart(parts: Sequence[Searched]) -> go.Figure:
    spans: dict[str, list[tuple[str, float, float]]] = {"Data": []}
    for part in parts:
        for track in part.stretch.channels:
            edges = (part.stretch.start // STEP + signals.runs(track.valid)) / CURVE_RATE
            spans["Data"] += [(track.channel, first, last) for first, last in edges.tolist()]
            for kind, first, last in track.damage:
                spans.setdefault(kind, []).append((track.channel, first, last))
            if len({round(piece.rate, 2) for piece in track.pieces}) > 1:
                changed = [piece for piece in track.pieces if round(piece.rate, 2) != round(track.pieces[0].rate, 2)]
                spans.setdefault("Other rate", []).extend(
                    (track.channel, piece.start / RATE, piece.stop / RATE) for piece in changed
                )
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if number else "lines",
            "name": kind,
            "x": [
                value for _, first, last in found[:1000] for value in (dates(first * 1000), dates(last * 1000), None)
            ],
            "y": [text(channel) for channel, _, _ in found[:1000] for _ in range(3)],
            "line": {"color": cluster_colour(number + 1) if number else ORDINARY, "width": 8 if number else 22},
            "marker": {"size": 8, "symbol": "square"},
        }
        for number, (kind, found) in enumerate(spans.items())
    ]
    channels = {track.channel for part in parts for track in part.stretch.channels}
    return figure(
        traces,
        130 + 34 * len(channels),
        xaxis=axis("Time (UTC)", type="date"),
        yaxis=axis("", type="category"),
        showlegend=True,
    )


def illustrate(analysis: Analysis, _channel: str | None, rows: Ints) -> go.Figure | None:
    located = survey(analysis).located
    return event_charts(located[rows[0]])["Waveform"] if located else None


def overview(analysis: Analysis) -> dict[str, tuple[go.Figure, str]]:
    days = daily(analysis)
    return {} if days is None else {"Activity": (level_chart(days, analysis.recipe.activity), CAVEAT)}
