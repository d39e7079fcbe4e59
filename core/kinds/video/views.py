"""Pictures, clips and charts for an analysis of footage."""

import base64

import numpy as np
import plotly.graph_objects as go

from ...arrays import Floats, Ints
from ...charts.style import FLAGGED, ORDINARY, Trace, axis, figure, horizontal_line
from ...files import InputFile
from ...pipeline import Analysis
from . import clips
from .decode import Picture
from .kind import clock

LEAD_IN_SECONDS = 1.0
PLAYED_SECONDS = 20
EXPORTED_SECONDS = 300
TIMELINE_POINTS = 900
TICK_SECONDS = (2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200)
DIFFERENCES = {
    "Movement": ("little movement", "much movement"),
    "Top speed": ("slow", "fast"),
    "Area moving": ("little of the picture moves", "much of the picture moves"),
    "Jerkiness": ("smooth movement", "jerky movement"),
    "Disorder": ("movement all one way", "movement in many directions"),
    "Back and forth": ("steady movement", "back-and-forth movement"),
    "Camera movement": ("a steady view", "a moving view"),
    "Brightness": ("dark", "bright"),
    "Sudden change": ("little change", "a sudden change"),
    "Position across": ("movement far to the left", "movement far to the right"),
    "Position down": ("movement high in the picture", "movement low in the picture"),
}
"""For each feature of a scene, what it is like when low and when high."""


def cameras(analysis: Analysis) -> list[str]:
    return analysis.events.table["source"].unique(maintain_order=True).to_list()


def rows_of(analysis: Analysis, camera: str) -> Ints:
    return (analysis.events.table["source"] == camera).arg_true().to_numpy().astype(np.int64)


def _window(analysis: Analysis, row: int) -> tuple[InputFile, float, float]:
    source, start, end = analysis.events.table.select("source", "start_s", "end_s").row(row)
    return next(file for file in analysis.files if file.name == source), start, end


def why_unusual(analysis: Analysis, row: int) -> str:
    """The ways in which a window differs most from its own camera's others."""
    space = analysis.space
    offsets = space.standard[row] - np.median(
        space.standard[rows_of(analysis, analysis.events.table["source"][row])], axis=0
    )
    strongest = [index for index in np.argsort(-np.abs(offsets))[:2] if abs(offsets[index]) >= 1]
    ways = [DIFFERENCES[space.names[index]][int(offsets[index] > 0)] for index in strongest]
    return f"{' and '.join(ways)}, for this camera" if ways else "much like this camera's other footage"


def place_of(analysis: Analysis, row: int) -> str:
    file, start, _ = _window(analysis, row)
    return f"{clock(start)} in {file.name}"


def picture(analysis: Analysis, row: int, width: int = 480) -> Picture:
    file, start, end = _window(analysis, row)
    return analysis.kept("still", (file.digest, start, width), lambda: clips.still(file, (start + end) / 2, width))


def _span(analysis: Analysis, rows: Ints, longest: float) -> tuple[InputFile, float, float]:
    """The finding or, if that is too long, the part around its peak."""
    (file, start, _), (_, _, end) = _window(analysis, int(rows[0])), _window(analysis, int(rows[-1]))
    peak = _window(analysis, int(rows[analysis.verdict.scores[rows].argmax()]))[1]
    if peak + 2 > start + longest:
        start = peak - longest / 2
    return file, max(0.0, start - LEAD_IN_SECONDS), min(end + LEAD_IN_SECONDS, start + longest)


def playable(analysis: Analysis, rows: Ints) -> bytes:
    file, start, end = _span(analysis, rows, PLAYED_SECONDS)
    return analysis.kept("clip", (file.digest, start, end), lambda: clips.cut(file, start, end))


def exported(analysis: Analysis, rows: Ints, *, with_verdict: bool) -> bytes:
    file, start, end = _span(analysis, rows, EXPORTED_SECONDS)
    own = rows_of(analysis, file.name)
    starts, flagged = analysis.events.table["start_s"].to_numpy()[own], set(analysis.flags.rows)

    def verdict_at(seconds: float) -> tuple[float, bool]:
        row = own[max(0, int(np.searchsorted(starts, seconds, "right")) - 1)]
        return float(analysis.verdict.scores[row]), row in flagged

    return clips.cut(file, start, end, verdict_at if with_verdict else None)


def threshold_for(analysis: Analysis, camera: str) -> float:
    settings = analysis.recipe.flag
    return (
        settings.by_entity.get(camera, analysis.flags.threshold)
        if settings.rule == "threshold"
        else analysis.flags.threshold
    )


def score_timeline(analysis: Analysis, camera: str, values: Floats, title: str, threshold: float | None) -> go.Figure:
    """Long footage shows the highest window of each stretch, so that no peak is lost. Points carry their row."""
    rows = rows_of(analysis, camera)
    if len(rows) > TIMELINE_POINTS:
        rows = np.array([part[values[part].argmax()] for part in np.array_split(rows, TIMELINE_POINTS)])
    starts = analysis.events.table["start_s"].to_numpy()[rows]
    flagged = np.isin(rows, analysis.flags.rows) & (threshold is not None)

    def trace(chosen: Ints, **look: object) -> Trace:
        data = {"x": starts[chosen].astype(np.float32), "y": values[rows[chosen]].astype(np.float32)}
        hover = {
            "customdata": rows[chosen].astype(np.uint32),
            "text": list(map(clock, starts[chosen])),
            "hovertemplate": "%{text}: %{y:.2f}<extra></extra>",
        }
        return {"type": "scatter", **data, **hover, **look}

    traces = [
        trace(np.arange(len(rows)), mode="lines+markers", line={"color": ORDINARY}, marker={"size": 4}, fill="tozeroy"),
        trace(np.flatnonzero(flagged), mode="markers", marker={"color": FLAGGED, "symbol": "diamond", "size": 10}),
    ]
    step = next((size for size in TICK_SECONDS if starts[-1] <= 10 * size), starts[-1] // 8)
    ticks = np.arange(0, starts[-1] + 1, step).tolist()
    across = axis("Place in the recording", tickvals=ticks, ticktext=list(map(clock, ticks)))
    line = {} if threshold is None else horizontal_line(threshold, f"Threshold {threshold:.2g}")
    return figure(traces, 220, xaxis=across, yaxis=axis(title, rangemode="tozero"), showlegend=False, **line)


def zone_picker(analysis: Analysis, camera: str) -> go.Figure:
    """The camera's picture on axes from 0 to 1, with its ignored zones."""
    frame = picture(analysis, int(rows_of(analysis, camera)[0]), 640)
    source = "data:image/jpeg;base64," + base64.b64encode(clips.jpeg(frame)).decode()
    image = {"source": source, "xref": "x", "yref": "y", "x": 0, "y": 0, "sizex": 1, "sizey": 1}
    zones = [
        {"type": "rect", "fillcolor": FLAGGED, "opacity": 0.5}
        | dict(zip(("x0", "y0", "x1", "y1"), zone.box, strict=True))
        for zone in analysis.recipe.extraction.ignore
        if zone.camera in (None, camera)
    ]
    # A box is reported only if it holds points.
    x, y = np.mgrid[0:1:33j, 0:1:33j].reshape(2, -1).astype(np.float32)
    grid = {"type": "scatter", "mode": "markers", "x": x, "y": y, "opacity": 0, "hoverinfo": "none"}
    plain = {"visible": False, "constrain": "domain"}
    return figure(
        [grid],
        380,
        xaxis=plain | {"range": [0, 1]},
        yaxis=plain | {"range": [1, 0], "scaleanchor": "x", "scaleratio": frame.shape[0] / frame.shape[1]},
        images=[image | {"sizing": "stretch", "layer": "below"}],
        shapes=zones,
        dragmode="select",
    )


def illustrate(analysis: Analysis, _camera: str | None, rows: Ints) -> bytes:
    return clips.jpeg(picture(analysis, int(rows[analysis.verdict.scores[rows].argmax()])))


def overview(analysis: Analysis) -> dict[str, tuple[go.Figure, str]]:
    camera = analysis.events.table["source"][int(analysis.verdict.scores.argmax())]
    chart = score_timeline(analysis, camera, analysis.verdict.scores, "Score", threshold_for(analysis, camera))
    return {"The score over time": (chart, f"In {camera}, which has the highest.")}


def latest_picture(analysis: Analysis, row: int) -> bytes:
    score, flagged = float(analysis.verdict.scores[row]), row in analysis.flags.rows
    return clips.jpeg(clips.with_verdict(picture(analysis, row, 640), score, flagged=flagged))
