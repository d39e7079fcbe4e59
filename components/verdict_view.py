"""Verdicts beside the evidence, and what they teach."""

from functools import partial

import streamlit as st

from core.cases import lessons, triage
from core.cases.database import database
from core.findings import Findings
from core.pipeline import Analysis

from . import keeping
from .sign_in import me, mode
from .state import Workspace

BUTTONS = {"Confirm": triage.CONFIRMED, "Benign": triage.BENIGN, "Under review": triage.REVIEW}


def _decide(space: Workspace, analysis: Analysis, finding: Findings, verdict: str) -> None:
    if not (space.kept and space.kept.shared):
        keeping.share(space, analysis)
    assert space.kept
    triage.decide_in(database(), analysis, finding, space.kept.id, me(), verdict)


def verdict_buttons(space: Workspace, analysis: Analysis, finding: Findings) -> None:
    # On a team's server, a click must not publish someone's private upload.
    private = mode() != "none" and not (space.kept and space.kept.shared)
    meaning = (
        "Save this analysis to the team's store first, on the Save tab."
        if private
        else "This also puts the findings in Triage."
    )
    for label, verdict in BUTTONS.items():
        st.button(
            label,
            on_click=keeping.action(partial(_decide, space, analysis, finding, verdict)),
            disabled=private,
            help=meaning,
        )


def lesson(space: Workspace, analysis: Analysis) -> None:
    taught = lessons.lesson(database(), analysis)
    if not (judged := taught.confirmed + taught.benign) or not len(analysis.findings):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Precision so far: {taught.confirmed / judged:.0%}. Of all findings scored this way, in any file, "
            f"the team has confirmed {taught.confirmed:,} of {judged:,}.",
            width="content",
        )
        if taught.threshold is not None:
            change = {"rule": "threshold", "threshold": taught.threshold}
            st.button(
                f"Use the threshold that the verdicts suggest: {taught.threshold:.3g}",
                on_click=lambda: space.change(flag=change),
                type="tertiary",
            )
