"""Some events over time, with the flagged ones picked out."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..arrays import Floats, Ints, Mask
from ..pipeline import Analysis
from .clusters import flagged_trace
from .density import FEW_DOTS, Canvas, Dots, flagged_layer, top_rows
from .style import GUIDE, ORDINARY, axis, dates, figure


def timeline(
    analysis: Analysis,
    rows: Ints,
    x: Floats,
    y: Floats,
    titles: tuple[str, str],
    *,
    dated: bool,
    marked: Ints | None = None,
    failed: Mask | None = None,
) -> go.Figure:
    """`x` and `y` belong to `rows`. If `dated`, `x` is the wall clock in seconds since 1970."""
    x = x * (1000.0 if dated else 1.0)
    dots = Dots.of(x, y, np.zeros(len(rows), np.int8) if failed is None else failed.astype(np.int8), limit=800)
    names, colours = (f"{analysis.kind.event_noun.capitalize()}s", "Failed"), (ORDINARY, GUIDE)
    flagged = np.flatnonzero(np.isin(rows, analysis.flags.rows if marked is None else marked))
    singly = top_rows(flagged, analysis.verdict.scores[rows])

    def place(values: Floats) -> Any:
        return dates(values) if dated else values.tolist()

    canvas = Canvas.around(x, y)
    layers = [dots.layer(colours.__getitem__, canvas)] if len(dots.x) > FEW_DOTS else []
    traces = [
        {**dots.trace(group, names[group], colours[group]), "x": place(dots.x[dots.groups == group])}
        for group in (() if layers else np.unique(dots.groups))
    ]
    if len(singly) < len(flagged):
        layers.append(flagged_layer(x[flagged], y[flagged], 400, canvas))
    unseen, images = canvas.picture(layers, place)
    traces += unseen
    traces.append(
        {**flagged_trace(analysis, rows[singly], x[singly], y[singly]), "x": place(x[singly]), "showlegend": True}
    )
    across = axis(titles[0], type="date" if dated else "linear")
    return figure(traces, 280, xaxis=across, yaxis=axis(titles[1]), images=images)
