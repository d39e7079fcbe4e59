"""A few findings written out in full, where a table would cut their reasons short."""

import html

import polars as pl
import streamlit as st

from .finding_parts import when_of


def finding_cards(described: pl.DataFrame, timezone: str) -> None:
    when = when_of(described, timezone)
    who = pl.coalesce("entity", pl.format("Record {}", "record"))
    heading = pl.concat_str(pl.format("{}. {}", "rank", who), when, separator=" · ", ignore_nulls=True)
    for title, reason in described.select(heading.alias("heading"), "reason").iter_rows():
        with st.container(border=True, gap=None):
            # Names come from a file, so they cannot pass through Markdown to be made bold.
            st.html(f"<b style='overflow-wrap: anywhere'>{html.escape(title)}</b>")
            st.text(reason)
