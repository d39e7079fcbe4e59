"""Keeping an analysis, taking results out, and saving and loading settings."""

import os
import shlex
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import streamlit as st

from core import results
from core.cases import ecs, report, saved
from core.cases.database import database
from core.export import csv_bytes
from core.model import Model
from core.pipeline import Analysis
from core.recipe import Recipe
from core.training import normal_model

from . import keeping
from .sign_in import me
from .state import Workspace
from .theme import page_named
from .upload import fresh_key, take_uploads

Downloads = Mapping[str, tuple[str, Callable[[Analysis], bytes]]]
"""By a button's label: the file's name, and what makes its content."""
LIVE_FEEDS = {
    "logs": "--syslog 5514",
    "video": "--camera rtsp://camera/stream",
    "seismic": "--seedlink host:18000/NET_STA:HHZ",
}


def _as_csv(build: Callable[[Analysis], pl.DataFrame]) -> Callable[[Analysis], bytes]:
    return lambda analysis: csv_bytes(build(analysis))


def _use(space: Workspace, recipe: Recipe, model: Model | None) -> None:
    # Names that were hidden must not come back unasked.
    masked = recipe.reading.mask_names or space.recipe.reading.mask_names
    space.ask(recipe=recipe.changed(reading={"mask_names": masked}), model=model)
    space.preset = None


def _load_file(space: Workspace) -> None:
    for upload in take_uploads("settings"):
        model = None if upload.name.lower().endswith(".toml") else Model.load(upload, upload.name)
        _use(space, model.recipe if model else Recipe.from_toml(upload.getvalue(), upload.name), model)


def model_of(analysis: Analysis) -> Model:
    """The loaded model with the present threshold, or else what is normal in these files."""
    if analysis.model is None:
        return normal_model(analysis)
    return replace(
        analysis.model,
        recipe=analysis.recipe.changed(flag={"rule": "threshold", "threshold": analysis.flags.threshold}),
    )


def _analysis(space: Workspace, analysis: Analysis) -> None:
    kept = space.kept
    shared = bool(kept and kept.shared)
    st.markdown("**This analysis**")
    st.caption(
        "The settings have changed since it was saved. Save it again to bring Triage up to date."
        if keeping.unsaved(space)
        else "It is in the team's store. After new tickets or a new directory, save it again to update Triage."
        if shared
        else "It is private to you, and is deleted after a week unless you save it."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"name of {kept and kept.id}"
        st.text_input("Name", kept.name if kept else space.origin, 200, key, width=300)
        save = keeping.action(
            lambda: keeping.share(space, analysis, st.session_state[key].strip()), "Saved. Its findings are in Triage."
        )
        st.button("Save to the team's store", on_click=save, type="primary")
        with st.popover("Delete"):
            st.markdown("This removes the uploads and all that was made from them. Verdicts stay.")
            st.button("Delete for good", on_click=keeping.action(partial(keeping.delete, space)))
        if shared:
            st.page_link(page_named("triage"), label="Go to Triage")


@st.dialog("Watch with these settings", width="large")
def _watch_commands(kind: str, model: object) -> None:
    # This very installation, and its store, whatever the terminal's PATH and environment.
    program = Path(sysconfig.get_path("scripts")) / "oddsift"
    words = [str(program) if program.exists() else "oddsift", "watch", kind, "--model", str(model)]
    home = f"ODDSIFT_HOME={shlex.quote(os.environ['ODDSIFT_HOME'])} " if "ODDSIFT_HOME" in os.environ else ""
    st.markdown("The model is saved. Run one of these on this server, and follow it on the Monitor page.")
    for feed in ("--folder /path/to/folder", *([LIVE_FEEDS[kind]] if kind in LIVE_FEEDS else [])):
        st.code(f"{home}{shlex.join(words)} {feed}", "bash", wrap_lines=True)


def _settings(space: Workspace, analysis: Analysis) -> None:
    kind, store = space.kind.name, database()
    no_model = not analysis.model and (
        space.recipe.clusters.method == "dbscan"
        or not analysis.events.table.height
        or (len(analysis.flags.rows) == analysis.events.table.height and not space.kind.only_classifies)
    )

    def for_team(model: bool) -> None:
        made, name = (
            model_of(analysis) if model else None,
            f"{'Model' if model else 'Recipe'} from {space.kept.name if space.kept else space.origin}",
        )
        saved.save_settings(store, kind, name, made.recipe if made else space.recipe, made, me())

    st.markdown("**Settings**")
    st.caption("A recipe holds every setting. A model also remembers what is normal here, to judge later files by.")
    with st.container(horizontal=True):
        st.download_button("Save recipe", space.recipe.to_toml(), f"{kind}_recipe.toml", on_click="ignore")
        st.download_button(
            "Save model", lambda: model_of(analysis).content, f"{kind}.oddsift", on_click="ignore", disabled=no_model
        )
        st.button("Share recipe with the team", on_click=keeping.action(partial(for_team, False), "Shared."))
        st.button(
            "Share model with the team", on_click=keeping.action(partial(for_team, True), "Shared."), disabled=no_model
        )
        watching = st.button("Watch with these settings", disabled=no_model)
    if watching:
        made = model_of(analysis)
        path = saved.save_settings(store, kind, f"Model for watching, from {space.origin}", made.recipe, made, me())
        _watch_commands(kind, path)
    if shared := saved.saved_settings(store, kind).to_dicts():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            row = st.selectbox(
                "The team's", shared, format_func=lambda row: f"{row['name']} ({row['owner']})", width=420
            )
            st.button("Use", on_click=keeping.action(lambda: _use(space, *saved.settings_in(store, row))))
            st.button("Remove", on_click=keeping.action(lambda: saved.delete_settings(store, row["id"])))
    st.file_uploader(
        "Load a recipe or a model", key=fresh_key("settings"), on_change=keeping.action(partial(_load_file, space))
    )


def save_tab(space: Workspace, analysis: Analysis, downloads: Downloads) -> None:
    kind = space.kind.name
    _analysis(space, analysis)
    offered = {
        "Download report": (f"{kind}_report.html", report.render),
        "Download findings": (f"{kind}_findings.csv", _as_csv(results.finding_table)),
        "Download all events": (f"{kind}_events.csv", _as_csv(results.event_table)),
        "Findings for a SIEM": (f"{kind}_findings.jsonl", ecs.json_lines),
        **downloads,
    }
    if results.counts(analysis)["rejected"]:
        offered["Download rejected records"] = (f"{kind}_rejected.csv", _as_csv(results.rejected_table))
    st.markdown("**Results**")
    st.caption("The report opens offline and prints. The CSV files are safe to open in a spreadsheet.")
    with st.container(horizontal=True):
        for label, (name, build) in offered.items():
            st.download_button(label, partial(build, analysis), name, on_click="ignore")
    _settings(space, analysis)
