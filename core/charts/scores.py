"""Charts and tables about the scores."""

import numpy as np
import plotly.graph_objects as go
import polars as pl

from ..arrays import Floats
from ..detect.thresholds import Bands
from ..pipeline import Analysis
from .style import FLAGGED, ORDINARY, axis, figure, vertical_line

BINS = 60
SHOWN_BANDS = 100


def _histogram(analysis: Analysis, stage: str, values: Floats, title: str, *, with_threshold: bool) -> go.Figure:
    def count() -> tuple[Floats, Floats]:
        low, high = min(0.0, float(values.min())), float(values.max())
        counts, edges = np.histogram(values, BINS, (low, high if high > low else low + 1))
        return counts.astype(float), edges

    totals, edges = analysis.derived(f"{stage} histogram", analysis.key(stage), count)
    flags, noun = analysis.flags, f"{analysis.kind.event_noun}s"
    flagged = np.histogram(values[flags.rows], edges)[0]
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": ((edges[1:] + edges[:-1]) / 2)[counts > 0].astype(np.float32),
            "y": counts[counts > 0].astype(np.uint32),
            "width": float(edges[1] - edges[0]) * 0.92,
            "marker": {"color": colour},
            "hovertemplate": f"about %{{x:.3g}}: %{{y:,}} {noun}<extra>{name}</extra>",
        }
        for name, counts, colour in (("Flagged", flagged, FLAGGED), ("Not flagged", totals - flagged, ORDINARY))
    ]
    label = f"Threshold {flags.threshold:.3g}<br> {len(flags.rows):,} flagged"
    return figure(
        bars,
        xaxis=axis(title),
        yaxis=axis(f"{noun.capitalize()} (log scale)", type="log", dtick=1, range=[-0.3, np.log10(totals.max()) + 0.5]),
        barmode="stack",
        showlegend=True,
        dragmode="select",
        clickmode="event",
        selectdirection="h",
        **vertical_line(flags.threshold, label) if with_threshold else {},
    )


def score_histogram(analysis: Analysis) -> go.Figure:
    return _histogram(analysis, "score", analysis.verdict.scores, "Score", with_threshold=True)


def knn_histogram(analysis: Analysis) -> go.Figure:
    count = analysis.recipe.neighbors.n_neighbors
    mean = analysis.recipe.score.method == "knn_mean"
    title = f"Mean distance to the {count} nearest neighbours" if mean else f"Distance to neighbour number {count}"
    ranks_by_it = analysis.recipe.score.method in ("knn_kth", "knn_mean")
    return _histogram(analysis, "knn", analysis.knn_distance, title, with_threshold=ranks_by_it)


def band_table(analysis: Analysis) -> pl.DataFrame:
    """The highest occupied score bands, highest first."""
    width = analysis.recipe.flag.band_width
    bands = analysis.derived(
        "bands", f"{analysis.key('score')}{width}", lambda: Bands.of(analysis.verdict.scores, width)
    )
    table = {
        "From": bands.lower.round(6),
        "Up to": (bands.lower + width).round(6),
        "Events": bands.counts,
        "Sparsest": np.arange(len(bands.counts)) == bands.sparsest,
    }
    return pl.DataFrame(table).reverse().head(SHOWN_BANDS)
