"""Other findings around one, and their timeline."""

from typing import Any

import plotly.graph_objects as go
import polars as pl

from ..charts.style import FLAGGED, ORDINARY, axis, dates, figure, text
from ..timeline import DAY

NEARBY = 300


def around(queue: pl.DataFrame, finding: dict[str, Any]) -> pl.DataFrame:
    """Findings of every kind within a day of this one, or about the same entity."""
    close = (
        pl.col("dated")
        & bool(finding["dated"])
        & (pl.col("last") + DAY >= finding["first"])
        & (pl.col("first") - DAY <= finding["last"])
    )
    same = pl.col("entity").str.to_lowercase() == str(finding["entity"]).lower()
    return queue.filter(close | same).sort(pl.col("id") != finding["id"], maintain_order=True).head(NEARBY)


def timeline(findings: pl.DataFrame) -> go.Figure | None:
    """The first row is the finding in question."""
    dated = findings.with_row_index().filter("dated")
    if dated.is_empty():
        return None
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": dates(part["first"].to_numpy() * 1000),
            "y": part["kind"].to_list(),
            "text": [
                text(f"{entity or place}: {why[:80]}")
                for entity, place, why in part.select("entity", "place", "why").iter_rows()
            ],
            "hoverinfo": "x+text",
            "marker": {"color": colour, "size": size, "symbol": symbol},
        }
        for name, part, colour, size, symbol in (
            ("Others", dated.filter(pl.col("index") > 0), ORDINARY, 10, "circle"),
            ("This finding", dated.filter(index=0), FLAGGED, 14, "diamond"),
        )
    ]
    return figure(traces, 190, xaxis=axis("Time (UTC)", type="date"), yaxis=axis("", type="category"), showlegend=True)
