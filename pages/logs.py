"""Access logs."""

from functools import cache
from typing import Any

import streamlit as st

from components.theme import chart, page_named, table
from components.workbench import KindView, workbench
from core.arrays import Ints
from core.kinds.logs import views
from core.pipeline import Analysis
from core.recipe import WEEKDAYS, Recipe

WELCOME = """
**Drop in a login log to see who needs a closer look, and why.**

- **Bring** a table with a time and a user (CSV, Excel, JSON), or a log as it is: `auth.log`, Windows, a VPN or
  a sign-in service. Several files or a zip are fine. An address, a country and an outcome help, but are optional.
- **Oddsift looks for** password guessing and spraying, new countries and networks, impossible travel,
  shared accounts, dormant accounts waking, and hours that are odd for that person.
- **It needs** a few weeks of log to learn each person's habits. Your files stay on this computer.
"""


@cache
def _holiday_calendars() -> list[str]:
    import holidays

    regions = holidays.list_supported_countries(include_aliases=False)
    return [name for code in regions for name in (code, *(f"{code}-{region}" for region in regions[code]))]


def _settings(recipe: Recipe, _columns: list[str]) -> dict[str, dict[str, Any]]:
    calendar = recipe.calendar
    opens, closes, weekend, holiday = st.columns(4)
    countries = list(dict.fromkeys([calendar.holiday_country or "", "", *_holiday_calendars()]))
    settings: dict[str, dict[str, Any]] = {
        "calendar": {
            "office_start": opens.time_input("Office opens", calendar.office_start),
            "office_end": closes.time_input("Office closes", calendar.office_end),
            "weekend": weekend.multiselect("Weekend days", WEEKDAYS, calendar.weekend),
            "holiday_country": holiday.selectbox(
                "Public holidays of", countries, format_func=lambda code: code or "(none)"
            )
            or None,
        }
    }
    if recipe.extraction.method != "default":
        percent = st.slider("Percent of logins to sample", 1, 100, max(1, round(100 * recipe.extraction.sample_share)))
        settings["extraction"] = {"sample_share": percent / 100}
    return settings


def _evidence(analysis: Analysis, who: str | None, rows: Ints) -> None:
    reading = "Their whole history. Blue dots are logins, grey ones failed, and orange ones are flagged."
    chart("", views.illustrate(analysis, who, rows), reading, key="evidence timeline")
    if who and st.button("Open the full history"):
        st.session_state.update({"profile": who, "scroll to top": True})
        st.switch_page(page_named("profile"))


def _office_hours(analysis: Analysis) -> None:
    table(views.office_hours_table(analysis))
    reading = "When in the week this cluster's logins fall. The dotted lines are the office hours."
    slots = st.columns(2)
    for cluster, scatter in enumerate(views.cluster_scatters(analysis)):
        with slots[cluster % 2]:
            chart("", scatter, reading, key=f"week {cluster}")


def render() -> None:
    workbench(KindView("logs", "Access logs", WELCOME, _settings, _evidence, {"Office hours": _office_hours}))
