"""A finding's time and records, as every page shows them."""

import polars as pl
import streamlit as st

from .theme import table

RECORDS_HEIGHT = 250


def span(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """With its end, since a reason may quote any moment of it."""
    until = (
        pl.when(start.dt.date() != end.dt.date())
        .then(end.dt.strftime(" to %d\u00a0%b\u00a0%H:%M"))
        .when(start.dt.truncate("1m") != end.dt.truncate("1m"))
        .then(end.dt.strftime(" to %H:%M"))
    )
    return start.dt.strftime("%d %b %Y %H:%M") + until.fill_null("")


def when_of(described: pl.DataFrame, timezone: str) -> pl.Expr:
    start, end = (pl.col(name).dt.convert_time_zone(timezone) for name in ("start", "end"))
    return pl.col("at") if "at" in described else span(start, end)


def show_records(records: pl.DataFrame) -> None:
    """The first column numbers them. A log's lines wrap, where a table would cut them short."""
    if records.width > 2:
        table(records, height=min(RECORDS_HEIGHT, 38 + 35 * records.height))
    else:
        lines = "\n".join(f"{number}: {line}" for number, line in records.iter_rows())
        st.code(lines, language=None, wrap_lines=True, height=RECORDS_HEIGHT if records.height > 5 else "content")
