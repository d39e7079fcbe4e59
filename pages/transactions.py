"""Transactions."""

from typing import Any

import streamlit as st

from components.cluster_view import components_tab
from components.theme import chart, table
from components.workbench import KindView, workbench
from core.arrays import Ints
from core.kinds.transactions import views
from core.pipeline import Analysis
from core.recipe import Recipe

WELCOME = """
**Drop in card or account transactions to get a ranked queue for review, with reasons.**

- **Bring** a table (CSV, Excel, Parquet) or a bank statement (OFX, MT940, CAMT). A time, an amount, a customer,
  a merchant and a category all help, and all are optional: a plain table of numbers works too.
- **Oddsift looks for** amounts unlike the customer's or the merchant's, bursts of payments, new merchants, odd hours,
  and rows unlike all others.
- **With a column that marks past fraud**, the Train page learns from it and finds much more.
"""
UNITS = ["", "seconds", "minutes", "hours", "days"]


def _settings(recipe: Recipe, columns: list[str]) -> dict[str, dict[str, Any]]:
    reading = recipe.reading
    unit, dropped, kept = st.columns(3)
    options = list(dict.fromkeys([*columns, *reading.leave_out, *reading.keep]))
    counts_in = unit.selectbox(
        "If the time is a number, it counts",
        UNITS,
        UNITS.index(reading.time_unit or ""),
        lambda name: name or "(work it out)",
    )
    return {
        "reading": {
            "time_unit": counts_in or None,
            "leave_out": dropped.multiselect("Leave out these columns", options, reading.leave_out),
            "keep": kept.multiselect("Use these, though left out above", options, reading.keep),
        }
    }


def _evidence(analysis: Analysis, customer: str | None, rows: Ints) -> None:
    if payments := views.illustrate(analysis, customer, rows):
        chart("", payments, "This customer's payments." if customer else "This one among the others.", key="evidence")


def _tiers(analysis: Analysis) -> None:
    table(views.suspicion_tiers(analysis))
    st.caption("Clusters of larger payments are ranked as more suspect. The published method makes three.")
    components_tab(analysis)


def render() -> None:
    workbench(KindView("transactions", "Transactions", WELCOME, _settings, _evidence, {"Tiers and components": _tiers}))
