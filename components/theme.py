"""The page frame, and the few ways in which every page shows things."""

from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import polars as pl
import streamlit as st

from core.mends import for_page

ICON = Path(__file__).with_name("icon.svg").read_text(encoding="utf-8")
CHART_CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["lasso2d", "autoScale2d", "sendChartToCloud"]}
WRAPPED_ROW = 66
"""Streamlit wraps text only in rows over 64 pixels high."""


def apply_theme() -> None:
    st.set_page_config(page_title="Oddsift", page_icon=ICON, layout="wide")
    st.logo(ICON, size="large")
    # Streamlit's wide margins would take a fifth of a projector's width.
    st.html("<style>[data-testid=stMainBlockContainer] {padding-left: 2rem; padding-right: 2rem}</style>")


def page_named(url_path: str) -> st.Page:
    page: st.Page = st.session_state["pages"][url_path]
    return page


def chart(title: str, figure: go.Figure, how_to_read: str, **options: Any) -> None:
    """`title` and `how_to_read` are Markdown, so they must never hold text from a file."""
    if title:
        st.markdown(f"**{title}**")
    st.plotly_chart(figure, config=CHART_CONFIG, alt=title or None, height=figure.layout.height, **options)
    if how_to_read:
        st.caption(how_to_read)


def table(frame: pl.DataFrame, **options: Any) -> None:
    counts = {
        name: st.column_config.NumberColumn(format="%,d") for name, kind in frame.schema.items() if kind.is_integer()
    }
    st.dataframe(
        frame, hide_index=True, placeholder="", column_config={**counts, **options.pop("column_config", {})}, **options
    )


def wrapping(frame: pl.DataFrame, column: str, width: int, visible_rows: int, **config: Any) -> dict[str, Any]:
    """Options for a table whose `column` holds sentences, which must not be cut off at the edge."""
    return {
        "row_height": WRAPPED_ROW,
        "height": 38 + WRAPPED_ROW * max(1, min(frame.height, visible_rows)),
        "column_config": {column: st.column_config.TextColumn(width=width), **config},
    }


def problem(headline: str, error: Exception) -> None:
    """The message may quote a file, so it is shown as plain text."""
    with st.container(border=True):
        st.error(headline)
        st.text(for_page(error))
