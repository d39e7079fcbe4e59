"""How the files were read, and the form that corrects it."""

import zoneinfo
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import polars as pl
import streamlit as st

from core import results
from core.errors import InputError
from core.mends import for_page
from core.pipeline import Analysis
from core.recipe import Reading, Recipe

from .state import Workspace
from .theme import problem, table
from .upload import loaded_files

KindSettings = Callable[[Recipe, list[str]], dict[str, dict[str, Any]]]
"""Draws a kind's own fields in the form, given the file's columns, and gives their values by recipe section."""

NO_COLUMN = ""
PREVIEW_ROWS = 6
SHOWN_REJECTS = 500
DATE_ORDERS = {"": "Work it out from the file", "day-first": "Day first (31/01)", "month-first": "Month first (01/31)"}


@cache
def _time_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def _role_pickers(space: Workspace, preview: pl.DataFrame, roles: Mapping[str, str]) -> dict[str, str]:
    """Only corrections go into the recipe, so that it still fits a file with other headers."""
    corrections = dict(space.recipe.reading.columns)
    options = [NO_COLUMN, *preview.columns]
    slots = [slot for _ in space.kind.roles[::4] for slot in st.columns(4, vertical_alignment="bottom")]
    for index, role in enumerate(space.kind.roles):
        current = roles.get(role.name, NO_COLUMN)
        picked = slots[index].selectbox(
            role.label + ("" if role.required else " (optional)"),
            options,
            options.index(current) if current in options else 0,
            format_func=lambda name: name or "(none)",
        )
        if picked != current:
            corrections[role.name] = picked
    return corrections


def _reading_fields(reading: Reading) -> dict[str, Any]:
    zone, order, year, masking = st.columns(4, vertical_alignment="bottom")
    zones, orders = list(dict.fromkeys([reading.timezone, *_time_zones()])), list(DATE_ORDERS)
    date_order = order.selectbox("Date order", orders, orders.index(reading.date_order or ""), DATE_ORDERS.__getitem__)
    return {
        "timezone": zone.selectbox("Time zone", zones, help="Your local time. Times with no zone are read in it."),
        "date_order": date_order or None,
        "year": year.number_input("Year", 1970, 2200, reading.year, placeholder="If the file has none"),
        "mask_names": masking.checkbox("Mask names", reading.mask_names, help="Aliases replace names everywhere."),
    }


def settings_form(
    space: Workspace, kind_settings: KindSettings, preview: pl.DataFrame | None, roles: Mapping[str, str]
) -> None:
    reading = space.recipe.reading
    with st.form(f"{space.kind.name} reading {hash((reading.model_dump_json(), *space.request.files))}"):
        columns = reading.columns
        if preview is not None and preview.width:
            st.markdown("**Columns**")
            role_of = {name: role for role, name in roles.items()}
            headers = {name: f"{name} → {role_of[name]}" for name in preview.columns if name in role_of}
            table(preview.head(PREVIEW_ROWS), column_config=headers)
            columns = _role_pickers(space, preview, roles)
        st.markdown("**Settings**")
        changes = {"columns": columns, **_reading_fields(reading)} if space.kind.roles else {}
        own = kind_settings(space.recipe, [] if preview is None else preview.columns)
        changes |= own.pop("reading", {})
        if st.form_submit_button("Apply", type="primary"):
            try:
                space.change(reading=changes, **own)
            except InputError as error:
                problem("These settings cannot be used.", error)
            else:
                st.rerun()


def data_tab(space: Workspace, analysis: Analysis, kind_settings: KindSettings) -> None:
    intakes = analysis.intakes
    accounts = [
        (one.source, one.format, one.read, one.events, one.ignored, one.duplicates, one.rejected.height)
        for one in intakes
    ]
    table(
        pl.DataFrame(accounts, ["File", "Format", "Read", "Events", "Ignored", "Duplicates", "Rejected"], orient="row")
    )
    st.caption(
        "Ignored records are not events, such as titles, sign-outs and other programs' lines. "
        "Rejected ones could not be understood."
    )
    for note in results.notes(analysis):
        st.text(for_page(note))
    rejected = results.rejected_table(analysis)
    if rejected.height:
        st.markdown(
            "**Rejected records**" + f" (the first {SHOWN_REJECTS}; Save has all)" * (rejected.height > SHOWN_REJECTS)
        )
        shown = rejected.head(SHOWN_REJECTS).with_columns(pl.col("text").str.head(300))
        table(shown, column_config={"source": "File", "line": "Line", "cause": "Cause", "text": "Text"})
    tabular = next((intake for intake in intakes if intake.roles or intake.format == "table"), None)
    settings_form(space, kind_settings, tabular.raw if tabular else None, tabular.roles if tabular else {})
    loaded_files(space)
