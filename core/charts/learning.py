"""How a trained method did, and how it got there."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from ..arrays import Floats, Ints
from ..learn.evaluation import Evaluation, Trial
from ..learn.methods import SEARCH_BOUNDS
from ..learn.metrics import Ranking
from ..learn.swarm import Search
from .style import FLAGGED, GUIDE, HEAT, ORDINARY, Trace, axis, cluster_colour, figure, text

CURVE_POINTS = 250
SHOWN_FEATURES = 12


def confusion_matrix(matrix: Ints, classes: Sequence[str]) -> go.Figure:
    names = list(map(text, classes))
    cells = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": (matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)).tolist(),
        "text": [[f"{count:,}" for count in row] for row in matrix],
        "texttemplate": "%{text}",
        "textfont": {"size": 20 if len(names) < 4 else 13},
        "colorscale": HEAT,
        "zmin": 0,
        "zmax": 1.6,
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
        "hovertemplate": "%{z:.1%} of %{y} called %{x}<extra></extra>",
    }
    return figure(
        [cells], 300, xaxis=axis("Called", type="category"), yaxis=axis("Really", type="category", autorange="reversed")
    )


def ranking_of(evaluation: Evaluation, trial: Trial) -> Ranking:
    amounts = evaluation.test.amounts
    return Ranking.of(
        evaluation.truth == 1,
        trial.chances[:, 1],
        amounts=None if amounts is None else amounts[evaluation.test.first_rows()],
    )


def _curves(
    rankings: Mapping[str, Ranking], threshold: float, coordinates: Callable[[Ranking], tuple[Floats, Floats]]
) -> list[Trace]:
    """The first ranking stands out, with a mark at its threshold."""
    traces: list[Trace] = []
    for number, (title, ranking) in enumerate(rankings.items()):
        x, y = coordinates(ranking)
        shown = np.unique(np.geomspace(1, len(x), CURVE_POINTS).astype(int) - 1)
        line = {"color": GUIDE, "dash": "dot"} if number else {"color": ORDINARY, "width": 3}
        traces.append({"type": "scatter", "mode": "lines", "name": text(title), "line": line})
        traces[-1] |= {"x": x[shown].astype(np.float32), "y": y[shown].astype(np.float32)}
        if not number and (above := int((ranking.scores > threshold).sum())):
            mark = {"x": [x[above - 1]], "y": [y[above - 1]], "marker": {"color": FLAGGED, "size": 14}}
            traces.append({"type": "scatter", "mode": "markers", "name": "Threshold", **mark})
    return traces


def precision_recall(rankings: Mapping[str, Ranking], threshold: float) -> go.Figure:
    share = {"tickformat": ".0%", "range": [0, 1.04]}
    traces = _curves(rankings, threshold, lambda ranking: (ranking.recall, ranking.precision))
    return figure(traces, 300, xaxis=axis("Recall", **share), yaxis=axis("Precision", **share))


def money_caught(rankings: Mapping[str, Ranking], threshold: float) -> go.Figure:
    traces = _curves(
        rankings,
        threshold,
        lambda ranking: (ranking.reviewed, ranking.caught if ranking.money is None else ranking.money),
    )
    return figure(
        traces, 300, xaxis=axis("Reviews needed (log scale)", type="log", dtick=1), yaxis=axis("Money caught")
    )


def importance(names: Sequence[str], sizes: Floats) -> go.Figure:
    shown = np.argsort(sizes)[-SHOWN_FEATURES:]
    bars = {"type": "bar", "orientation": "h", "x": sizes[shown], "y": [text(names[index][:50]) for index in shown]}
    bars |= {"marker": {"color": ORDINARY}, "hovertemplate": "%{x:.2f}<extra></extra>"}
    return figure([bars], 360, xaxis=axis("Mean effect (log odds)"), yaxis=axis("", type="category"))


def convergence(searches: Mapping[str, Search]) -> go.Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": title,
            "x0": 1,
            "y": 1 - np.minimum.accumulate(search.errors),
            "line": {"color": cluster_colour(number), "shape": "hv", "width": 2.5},
        }
        for number, (title, search) in enumerate(searches.items())
    ]
    return figure(
        traces, 360, xaxis=axis("Settings tried"), yaxis=axis("Best fitness (about the validation AP)"), showlegend=True
    )


def particles(search: Search, generation: int) -> go.Figure:
    """Everything tried so far in grey, and this generation's swarms in colour."""
    points, generations, swarms = np.array(search.points), np.array(search.generations), np.array(search.swarms)
    scores = 1 - np.array(search.errors)

    def trace(rows: Ints, name: str, **marker: object) -> Trace:
        x, y = 10 ** points[rows].T
        hover = "C %{x:.3g}, gamma %{y:.3g}: fitness %{customdata:.3f}<extra></extra>"
        return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker} | {
            "customdata": scores[rows],
            "hovertemplate": hover,
        }

    now, so_far = generations == generation, np.flatnonzero(generations <= generation)
    traces = [trace(np.flatnonzero(generations < generation), "Earlier", color=GUIDE, size=5, opacity=0.35)]
    traces += [
        trace(np.flatnonzero(now & (swarms == swarm)), f"Swarm {swarm + 1}", color=cluster_colour(swarm), size=10)
        for swarm in np.unique(swarms[now])
    ]
    traces.append(trace(so_far[[scores[so_far].argmax()]], "Best", color=FLAGGED, size=17, symbol="star"))
    across, up = (
        axis(name, type="log", dtick=1, range=[low - 0.2, high + 0.2])
        for name, (low, high) in zip(("C", "gamma"), SEARCH_BOUNDS, strict=True)
    )
    return figure(traces, 360, xaxis=across, yaxis=up)


def curves(passes: Mapping[str, list[float]], which: str) -> go.Figure:
    traces = [
        {
            "type": "scatter",
            "name": name.capitalize(),
            "x0": 1,
            "y": values,
            "line": {"color": cluster_colour(2 * number)},
        }
        for number, (name, values) in enumerate(
            (name, values) for name, values in passes.items() if name.endswith(which)
        )
    ]
    return figure(traces, 280, xaxis=axis("Pass through the training rows"), yaxis=axis(which.capitalize()))
