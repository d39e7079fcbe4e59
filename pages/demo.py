"""The guided demo: two steps for each kind, on its simulated sample."""

import polars as pl
import streamlit as st

from components.demo_tours import TOURS, Tour
from components.finding_cards import finding_cards
from components.state import Request, Workspace, bound, workspace
from components.theme import page_named, problem
from components.upload import load_sample
from core import results
from core.errors import InputError
from core.kinds import load_kind
from core.pipeline import Analysis
from core.sniff import PAGES

STEPS = [(kind, part) for kind in TOURS for part in ("findings", "slider")]
SHOWN_FINDINGS = 3
LARGE_PRINT = "<style>.st-key-demo-lead p {font-size: 1.2rem}</style>"


def _own_workspace(kind_name: str) -> Workspace:
    """Apart from the visitor's, whose files and settings the demo must leave alone."""
    key = f"demo workspace {kind_name}"
    if key not in st.session_state:
        kind = load_kind(kind_name)
        offline = kind.presets["default"].changed(extraction={"network": kind_name != "video"})
        st.session_state[key] = Workspace(kind, Request((), offline))
        load_sample(st.session_state[key])
    found: Workspace = st.session_state[key]
    return found


def _go(step: int) -> None:
    st.session_state["demo step"] = min(max(step, 0), len(STEPS) - 1)


def _navigation(step: int) -> bool:
    """Gives whether the visitor asked for the full page."""
    kind = STEPS[step][0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "Kind of data",
            list(TOURS),
            format_func=PAGES.__getitem__,
            label_visibility="collapsed",
            **bound("demo kind", kind, lambda new: _go(STEPS.index((new or kind, "findings")))),
        )
        wanted = st.button(
            "Open this sample on its full page", type="tertiary", help="It replaces what is loaded and set there."
        )
        st.space("stretch")
        st.caption(f"Step {step + 1} of {len(STEPS)}", width="content")
        st.button("Back", on_click=_go, args=(step - 1,), disabled=not step)
        if step + 1 < len(STEPS):
            st.button("Next", on_click=_go, args=(step + 1,), type="primary")
        elif st.button("Finish", type="primary"):
            _go(0)
            st.switch_page(page_named("home"))
    return wanted


def _findings(tour: Tour, analysis: Analysis) -> None:
    with st.container(key="demo-lead"):
        st.markdown(tour.found(analysis))
    if not len(analysis.findings):
        return
    left, right = st.columns(2)
    with left, st.container(gap="xsmall"):
        top = results.finding_table(analysis, SHOWN_FINDINGS)
        finding_cards(
            top.with_columns(entity=pl.lit(tour.subject)) if tour.subject else top, analysis.recipe.reading.timezone
        )
    with right:
        tour.evidence(analysis)


def _slider(tour: Tour, analysis: Analysis) -> Analysis:
    """Gives the analysis as the slider has set it."""
    dial, state = tour.dial, f"demo dial {analysis.kind.name}"
    low, high, step = dial.span
    left, right = st.columns([2, 3], gap="large")
    with left, st.container(key="demo-lead"):
        st.markdown(dial.advice)
        value = st.slider(
            dial.label,
            low,
            high,
            step=step,
            format="%g",
            **bound(
                f"{state} slider",
                st.session_state.get(state, dial.start(analysis)),
                lambda new: st.session_state.update({state: new}),
            ),
        )
        tuned = analysis.tuned(analysis.recipe.changed(**dial.changes(value)))
        st.container(border=True).markdown(dial.outcome(tuned))
    with right:
        dial.show(tuned)
    return tuned


def _open_full_page(analysis: Analysis) -> None:
    space = workspace(analysis.kind.name)
    load_sample(space)
    space.preset, space.from_demo = "default", True
    space.ask(recipe=analysis.recipe, model=None)
    st.switch_page(page_named(analysis.kind.name))


def render() -> None:
    st.html(LARGE_PRINT)
    step = st.session_state.get("demo step", 0)
    kind, part = STEPS[step]
    tour, space = TOURS[kind], _own_workspace(kind)
    leaving = _navigation(step)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(tour.question, anchor=False, width="content")
        st.badge("Simulated data", color="gray")
    if part == "findings":
        st.markdown(tour.story)
    if not space.request.files:  # the visitor cancelled
        st.button("Try the sample", on_click=load_sample, args=(space,))
        return
    try:
        analysis = space.analysis()
        if part == "findings":
            _findings(tour, analysis)
        else:
            analysis = _slider(tour, analysis)
    except InputError as error:
        problem("The sample could not be analysed.", error)
        return
    if leaving:
        _open_full_page(analysis)
