"""Principal components, and the k-distance plot that DBSCAN's radius is read from."""

import numpy as np
import plotly.graph_objects as go
import polars as pl

from ..arrays import Ints, sample_rows
from ..pipeline import Analysis
from .density import top_rows
from .style import FLAGGED, ORDINARY, Trace, axis, cluster_colour, figure, horizontal_line

SAMPLED_POINTS = 2000


def variance_table(analysis: Analysis) -> pl.DataFrame:
    projection, names = analysis.projection, analysis.space.names
    leading = np.argsort(-np.abs(projection.directions), axis=0)[:2].T
    return pl.DataFrame(
        {
            "Component": range(1, len(names) + 1),
            "Eigenvalue": projection.eigenvalues.round(3),
            "Variance %": (100 * projection.shares).round(1),
            "Cumulative %": (100 * projection.shares.cumsum()).round(1),
            "Mostly": [", ".join(names[index] for index in pair) for pair in leading],
        }
    )


def components_3d(analysis: Analysis) -> go.Figure:
    labels = analysis.clustering.labels

    def trace(rows: Ints, name: str, **marker: object) -> Trace:
        x, y, z = analysis.projection.apply(analysis.space.standard[rows], 3).T.copy()
        return {"type": "scatter3d", "mode": "markers", "name": name, "x": x, "y": y, "z": z, "marker": marker}

    some = sample_rows(len(labels), SAMPLED_POINTS)
    traces = [
        trace(some[labels[some] == cluster], str(cluster + 1), color=cluster_colour(cluster), size=2.5, opacity=0.7)
        for cluster in np.unique(labels[some])
    ]
    traces.append(
        trace(
            top_rows(analysis.flags.rows, analysis.verdict.scores, 400),
            "Flagged",
            color=FLAGGED,
            size=3,
            symbol="diamond",
        )
    )
    scene = {f"{name}axis": {"title": {"text": f"Component {number}"}} for number, name in enumerate("xyz", 1)}
    return figure(traces, 420, scene=scene | {"aspectmode": "cube", "camera": {"eye": {"x": 1.6, "y": 1.6, "z": 0.9}}})


def k_distance_plot(analysis: Analysis) -> go.Figure:
    shares = 1 - np.linspace(1, 0, 200) ** 2
    curve = {
        "type": "scatter",
        "x": 100 * shares,
        "y": np.quantile(analysis.reach.distances, shares),
        "line": {"color": ORDINARY, "width": 3},
        "hovertemplate": "%{x:.1f}% lie within %{y:.3g}<extra></extra>",
    }
    return figure(
        [curve],
        xaxis=axis("Percent of sampled events"),
        yaxis=axis(f"Distance to neighbour {analysis.recipe.neighbors.n_neighbors}"),
        **horizontal_line(analysis.radius, f"Radius {analysis.radius:.3g}"),
    )
