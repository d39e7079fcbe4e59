"""One look for every chart. The colours stay apart for colour-blind readers, on light and dark pages."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..arrays import Numbers

Trace = dict[str, Any]

FLAGGED = "#D55E00"
ORDINARY = "#4C86C6"
GUIDE = "#7F8794"
CLUSTERS = (
    "#4C86C6",
    "#44AA99",
    "#DDB84A",
    "#AA5AA9",
    "#88CCEE",
    "#2E8B47",
    "#7A6FD0",
    "#999933",
    "#CC8899",
    "#8A8F98",
)
HEAT = [[0, "rgba(76,134,198,0.06)"], [0.02, "rgba(76,134,198,0.25)"], [1, "#1B5FAE"]]
FLAGGED_MARKER = {"color": FLAGGED, "symbol": "diamond", "size": 9, "line": {"color": "white", "width": 0.7}}


def cluster_colour(cluster: int) -> str:
    return CLUSTERS[cluster % len(CLUSTERS)]


def text(value: object) -> str:
    """Plotly reads tags and links in its text, and placeholders in its hover text."""
    return html.escape(str(value), quote=False).replace("%{", "%&#123;")


def dates(milliseconds: Numbers | float) -> Any:
    """As text: Plotly would read numbers on a date axis in the browser's own time zone."""
    return np.datetime_as_string(np.asarray(milliseconds).astype("datetime64[ms]")).tolist()


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": text(title), "standoff": 8}, "automargin": True, "zeroline": False, **options}


def vertical_line(position: float, label: str, colour: str = FLAGGED) -> dict[str, Any]:
    """Layout entries for a labelled line."""
    line = {"type": "line", "x0": position, "x1": position, "y0": 0, "y1": 1, "yref": "paper"}
    note = {"x": position, "y": 1, "yref": "paper", "xanchor": "left", "yanchor": "top", "showarrow": False}
    return {
        "shapes": [{**line, "line": {"color": colour, "width": 2, "dash": "dash"}}],
        "annotations": [{**note, "text": f" {label}", "align": "left", "font": {"color": colour, "size": 14}}],
    }


def horizontal_line(height: float, label: str) -> dict[str, Any]:
    line = {"type": "line", "y0": height, "y1": height, "x0": 0, "x1": 1, "xref": "paper"}
    note = {"y": height, "x": 1, "xref": "paper", "xanchor": "right", "yanchor": "bottom", "showarrow": False}
    return {
        "shapes": [{**line, "line": {"color": FLAGGED, "width": 2, "dash": "dash"}}],
        "annotations": [{**note, "text": label, "font": {"color": FLAGGED, "size": 14}}],
    }


def figure(traces: Iterable[Trace], height: int = 340, **layout: Any) -> go.Figure:
    shared = {
        "template": {},
        "height": height,
        # Margins that must grow, and a hover mode that Streamlit must set, each make the browser draw again.
        "margin": {"l": 76, "r": 12, "t": 34, "b": 54},
        "hovermode": "closest",
        "font": {"size": 14},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
    }
    if not layout.get("xaxis", {}).get("visible", True) or "scene" in layout:
        shared["margin"] = {"l": 8, "r": 8, "t": 8, "b": 8}
    # Checking every property takes longer than the rest of a slider move; the tests check them instead.
    return go.Figure({"data": list(traces), "layout": {**shared, **layout}}, _validate=False)
