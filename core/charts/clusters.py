"""Charts and tables about the clusters."""

import numpy as np
import plotly.graph_objects as go
import polars as pl

from ..arrays import Floats, Ints
from ..detect.reasons import describe_cluster
from ..pipeline import Analysis
from .density import FEW_DOTS, Canvas, Dots, flagged_layer, top_rows
from .style import FLAGGED, FLAGGED_MARKER, GUIDE, ORDINARY, Trace, axis, cluster_colour, figure, text, vertical_line

SCORE_AXIS = "Score"
PROFILE_FEATURES = 14


def map_axes(analysis: Analysis) -> list[str]:
    """What the map can plot: the first principal components, the score, or one feature."""
    names, projection = analysis.space.names, analysis.projection
    leading = np.abs(projection.directions[:, :2]).argmax(axis=0) if len(names) > 1 else []
    directions = [f"Component {number} (mostly {names[index]})" for number, index in enumerate(leading, 1)]
    return [*directions, SCORE_AXIS, *(name for name in names if name != SCORE_AXIS)]


def default_axes(analysis: Analysis) -> tuple[str, str]:
    own = analysis.events.map_axes
    if own and set(own) <= {SCORE_AXIS, *analysis.space.names}:
        return own
    across, up, *_ = map_axes(analysis)
    return across, up


def _axis_key(analysis: Analysis, name: str) -> str:
    return analysis.key("score" if name == SCORE_AXIS else "scale") + name


def coordinates(analysis: Analysis, name: str, slot: str) -> Floats:
    def measure() -> Floats:
        space = analysis.space
        if name == SCORE_AXIS:
            return analysis.verdict.scores
        if name in space.names:
            index = space.names.index(name)
            return np.nan_to_num(space.features[:, index], nan=space.scaler.mean[index])
        return np.ascontiguousarray(analysis.projection.apply(space.standard, 2)[:, map_axes(analysis).index(name)])

    return analysis.derived(f"map {slot}", _axis_key(analysis, name), measure)


def nearest_on_map(analysis: Analysis, across: str, up: str, x: float, y: float) -> int:
    """The event that a dot stands for best."""
    xs, ys = coordinates(analysis, across, "x"), coordinates(analysis, up, "y")
    return int(np.hypot((xs - x) / (np.ptp(xs) or 1), (ys - y) / (np.ptp(ys) or 1)).argmin())


def flagged_trace(analysis: Analysis, rows: Ints, x: Floats, y: Floats) -> Trace:
    """`x` and `y` belong to `rows`."""
    who = analysis.events.table[rows].select(pl.coalesce("entity", pl.format("record {}", "record"))).to_series()
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "Flagged",
        "x": x.astype(np.float32),
        "y": y.astype(np.float32),
        "text": [text(name[:40]) for name in who],
        "customdata": analysis.verdict.scores[rows].astype(np.float32),
        "marker": FLAGGED_MARKER,
        "hovertemplate": "%{text}<br>score %{customdata:.3g}<extra></extra>",
    }


def cluster_map(analysis: Analysis, across: str, up: str, height: int = 340, *, pickable: bool = False) -> go.Figure:
    """With `pickable`, every dot can be clicked, however many there are."""
    x, y, clustering = coordinates(analysis, across, "x"), coordinates(analysis, up, "y"), analysis.clustering
    key = analysis.key("cluster") + _axis_key(analysis, across) + _axis_key(analysis, up)
    dots, canvas = analysis.derived("map dots", key, lambda: (Dots.of(x, y, clustering.labels), Canvas.around(x, y)))
    clusters = np.unique(dots.groups)
    sizes = np.bincount(dots.groups, dots.counts)[clusters]
    centres = {
        "type": "scatter",
        "mode": "markers+text",
        "name": "Centres",
        "showlegend": False,
        "x": np.bincount(dots.groups, dots.x * dots.counts)[clusters] / sizes,
        "y": np.bincount(dots.groups, dots.y * dots.counts)[clusters] / sizes,
        "text": [str(cluster + 1) for cluster in clusters],
        "textfont": {"color": "#1B2330", "size": 13},
        "marker": {"color": "white", "size": 22, "line": {"color": list(map(cluster_colour, clusters)), "width": 3}},
        "hovertemplate": "Centre of cluster %{text}<extra></extra>",
    }
    # Where most events are flagged, marking them would only hide the clusters.
    marked = analysis.flags.rows if 2 * len(analysis.flags.rows) <= len(x) else analysis.flags.rows[:0]
    rows = top_rows(marked, analysis.verdict.scores)
    layers = [] if pickable or len(dots.x) <= FEW_DOTS else [dots.layer(cluster_colour, canvas)]
    traces = [
        {**dots.trace(cluster, f"Cluster {cluster + 1}", cluster_colour(cluster)), "showlegend": False}
        for cluster in (() if layers else clusters)
    ]
    if len(rest := np.setdiff1d(marked, rows, assume_unique=True)):
        layers.append(flagged_layer(x[rest], y[rest], 600, canvas))
    unseen, images = canvas.picture(layers)
    traces += [*unseen, {**flagged_trace(analysis, rows, x[rows], y[rows]), "showlegend": True}, centres]
    # Streamlit takes no clicks while dragging selects.
    layout = {"images": images, "dragmode": "pan" if pickable else "select"}
    layout["clickmode"] = "event+select" if pickable else "event"
    return figure(traces, height, xaxis=axis(across), yaxis=axis(up), **layout)


def _by_cluster_count(values: Floats, title: str, best: int, label: str, chosen: int, **extras: object) -> go.Figure:
    counts = list(range(1, len(values) + 1))
    traces: list[Trace] = [
        {"type": "scatter", "x": counts, "y": values, "line": {"color": ORDINARY, "width": 3}, "name": title, **extras}
    ]
    traces[0] |= {
        "mode": "lines+markers",
        "showlegend": False,
        "hovertemplate": "%{x} clusters: %{y:,.3~r}<extra></extra>",
    }
    if chosen <= len(values):
        marker = {"size": 18, "symbol": "circle-open", "color": FLAGGED, "line": {"width": 3}}
        traces.append(
            {"type": "scatter", "mode": "markers", "x": [chosen], "y": [values[chosen - 1]], "marker": marker}
        )
        traces[-1] |= {"name": "In use", "hoverinfo": "skip", "showlegend": True}
    line = vertical_line(best, f"{label}: {best}", GUIDE)
    return figure(traces, xaxis=axis("Number of clusters", dtick=1), yaxis=axis(title), **line)


def elbow_plot(analysis: Analysis) -> go.Figure:
    elbow, chosen = analysis.elbow, len(analysis.clustering.centroids)
    return _by_cluster_count(elbow.errors, "Summed squared distance", elbow.knee, "Suggested", chosen)


def silhouette_plot(analysis: Analysis) -> go.Figure:
    values = analysis.quality.silhouette
    best = int(np.nan_to_num(values, nan=-1).argmax()) + 1
    return _by_cluster_count(values, "Silhouette", best, "Highest", len(analysis.clustering.centroids))


def gap_plot(analysis: Analysis) -> go.Figure:
    quality, chosen = analysis.quality, len(analysis.clustering.centroids)
    bars = {"array": quality.gap_error}
    return _by_cluster_count(quality.gap, "Gap statistic", quality.gap_choice, "Enough", chosen, error_y=bars)


def _profiles(analysis: Analysis) -> Floats:
    """Each cluster's mean z-scores, also where it was found among principal components."""

    def average() -> Floats:
        labels, sizes = analysis.clustering.labels, analysis.clustering.sizes
        sums = [np.bincount(labels, column, len(sizes)) for column in analysis.space.standard.T]
        return np.column_stack(sums) / np.maximum(sizes, 1)[:, None]

    return analysis.derived("profiles", analysis.key("cluster"), average)


def centroid_profile(analysis: Analysis) -> go.Figure:
    centroids = _profiles(analysis)
    shown = np.sort(np.argsort(-np.ptp(centroids, axis=0), kind="stable")[:PROFILE_FEATURES])
    names = [text(analysis.space.names[index]) for index in shown]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": str(cluster + 1),
            "x": names,
            "y": centroid[shown],
            "line": {"color": cluster_colour(cluster), "width": 2.5},
        }
        for cluster, centroid in enumerate(centroids)
    ]
    return figure(traces, xaxis=axis("Feature", type="category"), yaxis=axis("Spreads from the average"))


def cluster_sizes(analysis: Analysis) -> go.Figure:
    sizes = analysis.clustering.sizes
    bars = {
        "type": "bar",
        "x": list(range(1, len(sizes) + 1)),
        "y": sizes,
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": list(map(cluster_colour, range(len(sizes))))},
        "hoverinfo": "skip",
    }
    count = axis(f"{analysis.kind.event_noun.capitalize()}s", range=[0, 1.12 * sizes.max()])
    return figure([bars], xaxis=axis("Cluster", dtick=1), yaxis=count)


def cluster_table(analysis: Analysis) -> pl.DataFrame:
    clustering, space = analysis.clustering, analysis.space
    descriptions = [
        describe_cluster(centroid, space.scaler, space.names, analysis.events.phrases)
        for centroid in _profiles(analysis)
    ]
    if clustering.noise is not None:
        descriptions[clustering.noise] = f"noise, in no dense cluster: {descriptions[clustering.noise]}"
    return pl.DataFrame(
        {
            "Cluster": range(1, len(descriptions) + 1),
            "Events": clustering.sizes,
            "Flagged": np.bincount(clustering.labels[analysis.flags.rows], minlength=len(descriptions)),
            "What sets it apart": descriptions,
        }
    )


def centroid_table(analysis: Analysis) -> pl.DataFrame:
    """In the features' own units."""
    values = analysis.space.scaler.undo(_profiles(analysis)).round(2) + 0.0
    columns = {f"Cluster {cluster}": centroid for cluster, centroid in enumerate(values, 1)}
    return pl.DataFrame({"Feature": analysis.space.names, **columns})
