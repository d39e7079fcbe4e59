"""A visitor's analysis in the store, so that a reload or a restart brings it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import streamlit as st

from core.cases import saved
from core.cases.database import database
from core.errors import InputError
from core.pipeline import Analysis

from .sign_in import me, mode
from .state import Kept, Request, Workspace, workspace
from .theme import page_named, problem

PARAMETER = "analysis"


@contextmanager
def telling_failures() -> Iterator[None]:
    """For callbacks: what went wrong is shown at the top of the next run."""
    try:
        yield
    except InputError as error:
        st.session_state["failure"] = error


def action(change: Callable[[], object], done: str = "") -> Callable[[], None]:
    def run() -> None:
        with telling_failures():
            change()
            if done:
                st.toast(done)

    return run


def show_failure() -> None:
    if error := st.session_state.pop("failure", None):
        problem("That was not saved.", error)


def bring_back(analysis_id: str) -> Workspace | None:
    found = saved.load(database(), analysis_id, me())
    if found is None:
        return None
    space = workspace(found.kind)
    space.request, space.showing_sample = Request(found.files, found.recipe, found.model), found.sample
    space.preset = (
        None
        if found.model
        else next(
            (
                name
                for name, preset in space.kind.presets.items()
                if preset.extraction.method == found.recipe.extraction.method
            ),
            None,
        )
    )
    space.kept = Kept(found.id, found.name, found.shared, space.request)
    return space


def open_saved(analysis_id: str) -> None:
    if space := bring_back(analysis_id):
        st.switch_page(page_named(space.kind.name), query_params={PARAMETER: analysis_id})
    st.warning("That analysis has been deleted.")


def restore(space: Workspace) -> None:
    """Follows the address bar once, when a session begins."""
    wanted = st.query_params.get(PARAMETER)
    if wanted and not space.request.files and st.session_state.get("restored") != wanted:
        st.session_state["restored"] = wanted
        with telling_failures():
            if bring_back(wanted) is None:
                st.warning("That analysis has been deleted, or is private to someone else.")
    if not space.request.files:
        st.query_params.pop(PARAMETER, None)


def keep(space: Workspace) -> None:
    """A private draft follows every change. On a team's server, a shared one changes only when it is saved again."""
    request, kept, store = space.request, space.kept, database()
    if kept is None or (kept.request.files, kept.request.model) != (request.files, request.model):
        made = saved.start_draft(
            store,
            space.kind.name,
            space.origin,
            request.files,
            request.recipe,
            request.model,
            owner=me(),
            sample=space.showing_sample,
        )
        space.kept = Kept(made, space.origin, False, request)
        if kept and not kept.shared:
            saved.delete(store, kept.id, me(), drafts_only=True)
    elif (not kept.shared or mode() == "none") and kept.request.recipe != request.recipe:
        with store.writing() as connection:
            saved.update(connection, kept.id, me(), recipe=request.recipe.to_toml())
        space.kept = replace(kept, request=request, findings_behind=kept.shared)
    show_address(space)


def show_address(space: Workspace) -> None:
    """So that a reload brings the analysis back."""
    if space.kept and st.query_params.get(PARAMETER) != space.kept.id:
        st.query_params[PARAMETER] = st.session_state["restored"] = space.kept.id


def unsaved(space: Workspace) -> bool:
    """Whether Triage still has the findings of earlier settings."""
    kept = space.kept
    return bool(kept and kept.shared and (kept.findings_behind or kept.request.recipe != space.recipe))


def share(space: Workspace, analysis: Analysis, name: str | None = None) -> None:
    from core.cases import triage

    if space.kept is None:
        keep(space)
    assert space.kept
    triage.share(database(), analysis, space.kept.id, name or space.kept.name, me())
    space.kept = Kept(space.kept.id, name or space.kept.name, True, space.request)


def delete(space: Workspace) -> None:
    if space.kept:
        saved.delete(database(), space.kept.id, me())
    space.forget()
