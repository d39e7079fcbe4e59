"""The page that every kind gets: upload, answer, sliders and charts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import streamlit as st

from core import results, training
from core.cases.database import StoreError
from core.errors import InputError
from core.mends import for_page
from core.pipeline import Analysis
from core.tables.roles import RoleError

from . import controls, keeping
from .cluster_view import clusters_tab, distances_tab
from .compare_view import compare_tab, forget_comparisons
from .data_view import KindSettings, data_tab, settings_form
from .evaluation_view import labels_tab
from .findings_view import Evidence, Preview, findings_tab
from .presentation import bare_heading, present, presentation_toggle, presenting
from .save_view import Downloads, save_tab
from .state import Workspace, workspace
from .theme import problem
from .upload import drop_zone, loaded_files
from .warm_up import warm_up

SHOWN_WARNINGS = 5
NEED_EVENTS = ("Findings", "Clusters", "Distances", "Compare")


@dataclass(frozen=True)
class KindView:
    """What a kind adds to the workbench."""

    kind: str
    title: str
    welcome: str
    """Markdown for the empty page: what to bring, and what will be found."""
    settings: KindSettings
    evidence: Evidence
    tabs: Mapping[str, Callable[[Analysis], None]] = field(default_factory=dict)
    first_tabs: Mapping[str, Callable[[Analysis], None]] = field(default_factory=dict)
    opening_tab: Callable[[Analysis], str | None] = lambda _: None
    """Where new files are first shown, if not on the first tab."""
    preview: Preview | None = None
    sidebar: Callable[[Workspace], None] = lambda _: None
    downloads: Downloads = field(default_factory=dict)


def _headline(space: Workspace, analysis: Analysis) -> None:
    counts, noun = results.counts(analysis), space.kind.event_noun
    figures = {
        f"{noun.capitalize()}s": counts["events"],
        "Flagged": len(analysis.flags.rows),
        "Findings": len(analysis.findings),
        "Clusters": np.count_nonzero(analysis.clustering.sizes),
    }
    *slots, account, switch = st.columns([1.7, 1.3, 1.3, 1.1, 4.2, 2.5], vertical_alignment="center")
    for slot, (label, value) in zip(slots, figures.items(), strict=True):
        slot.metric(label, f"{value:,}")
    origin = "Simulated sample" if space.showing_sample else space.origin
    scored_by = ", scored by a saved model" if analysis.model else ""
    scored_by += ", changed since saved" * keeping.unsaved(space)
    duplicates = ", {duplicates:,} duplicates" if counts["duplicates"] else ""
    tally = ("{read:,} records read, {ignored:,} ignored, {rejected:,} rejected" + duplicates).format(**counts)
    account.text(f"{origin}{scored_by}\n{tally}")
    with switch:
        presentation_toggle()


def _refusal(space: Workspace, view: KindView, error: InputError) -> None:
    if presenting():  # mending it takes the controls
        present(False)
        st.rerun()
    problem("This could not be analysed.", error)
    if st.button("Analyse without the model" if space.request.model else "Reset all settings"):
        space.preset = "default"
        space.ask(recipe=space.kind.presets["default"], model=None)
        st.rerun()
    if isinstance(error, RoleError):
        settings_form(space, view.settings, None if space.recipe.reading.mask_names else error.preview, error.roles)
    else:
        settings_form(space, view.settings, None, {})
    loaded_files(space)


def _tabs(view: KindView, contents: Mapping[str, Callable[[Analysis], None]], analysis: Analysis) -> None:
    """Only the open tab is computed."""
    key, names = f"{view.kind} tab", list(contents)
    if st.session_state.get(f"{key} files") != analysis.files:
        st.session_state[f"{key} files"] = analysis.files
        if (opening := view.opening_tab(analysis)) in names and st.session_state.get(key, names[0]) == names[0]:
            st.session_state[key] = opening
    presented, was_open = st.session_state.get(f"{key} shown", (False, None))
    if presented != presenting() and was_open in names:  # Streamlit would go back to the first tab
        st.session_state[key] = was_open
    for tab, name in zip(st.tabs(names, key=key, on_change="rerun"), names, strict=True):
        if tab.open:
            st.session_state[f"{key} shown"] = (presenting(), name)
            with tab:
                contents[name](analysis)


def workbench(view: KindView) -> None:
    space = workspace(view.kind)
    keeping.restore(space)
    bare = presenting() and bool(space.request.files)
    if bare:
        bare_heading(view.title)
    else:
        drop_zone(space, view.title)
    keeping.show_failure()
    if not space.request.files:
        forget_comparisons(view.kind)
        st.markdown(view.welcome)
        warm_up()
        return
    if not bare:
        controls.method_choice(space)
        view.sidebar(space)
    try:
        analysis = space.analysis()
    except StoreError:
        raise
    except InputError as error:
        _refusal(space, view, error)
        return
    with keeping.telling_failures():
        keeping.keep(space)
    keeping.show_failure()
    has_events = analysis.events.table.height > 0
    if has_events and not bare:
        controls.sliders(space, analysis)
    _headline(space, analysis)
    if warnings := results.warnings(analysis):
        st.text(for_page("\n".join(warnings[:SHOWN_WARNINGS])))
    contents: dict[str, Callable[[Analysis], None]] = {
        **view.first_tabs,
        "Findings": lambda analysis: findings_tab(space, analysis, view.evidence, view.preview),
        "Clusters": lambda analysis: clusters_tab(space, analysis),
        "Distances": distances_tab,
        **view.tabs,
        **({"Against the labels": labels_tab} if training.can_evaluate(analysis) else {}),
        "Compare": lambda analysis: compare_tab(space, analysis),
        "Data and settings": lambda analysis: data_tab(space, analysis, view.settings),
        "Save": lambda analysis: save_tab(space, analysis, view.downloads),
    }
    if not has_events:
        contents = {name: show for name, show in contents.items() if name not in NEED_EVENTS}
    if bare:
        plain = (*view.first_tabs, "Findings", "Compare")
        contents = {name: show for name, show in contents.items() if name in plain} or contents
    _tabs(view, contents, analysis)
