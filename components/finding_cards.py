"""A few findings written out in full, where a table would cut their reasons short."""

import html

import polars as pl
import streamlit as st

WHEN = "%d %b %Y, %H:%M"


def finding_cards(described: pl.DataFrame, timezone: str) -> None:
    start, end = (pl.col(name).dt.convert_time_zone(timezone) for name in ("start", "end"))
    until = pl.when(start.dt.date() != end.dt.date()).then(end.dt.strftime(" to %d %b, %H:%M")).fill_null("")
    when = pl.col("at") if "at" in described else start.dt.strftime(WHEN) + until
    who = pl.coalesce("entity", pl.format("Record {}", "record"))
    heading = pl.concat_str(pl.format("{}. {}", "rank", who), when, separator=" · ", ignore_nulls=True)
    for title, reason in described.select(heading.alias("heading"), "reason").iter_rows():
        with st.container(border=True, gap=None):
            # Names come from a file, so they cannot pass through Markdown to be made bold.
            st.html(f"<b style='overflow-wrap: anywhere'>{html.escape(title)}</b>")
            st.text(reason)
