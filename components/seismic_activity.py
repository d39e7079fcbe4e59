"""The volcano's activity level, its evidence and its rules."""

from typing import Any

import polars as pl
import streamlit as st

from core.kinds.seismic import activity, activity_views, status
from core.pipeline import Analysis

from .presentation import presenting
from .state import bound, workspace
from .theme import chart, table

MEANINGS = {"Waspada": "be watchful", "Siaga": "stand by", "Awas": "danger"}
RULES = {
    "waspada": "Waspada from",
    "siaga": "Siaga from",
    "awas": "Awas from",
}


def _rules(analysis: Analysis) -> None:
    space, settings = workspace("seismic"), analysis.recipe.activity

    def rule(name: str) -> dict[str, Any]:
        return bound(f"rule {name}", getattr(settings, name), lambda new: space.change(activity={name: new}))

    st.markdown("**Rules**: how many times the usual activity each level begins at")
    slots = st.columns(6)
    for slot, (name, label) in zip(slots, RULES.items(), strict=False):
        slot.number_input(label, 1.1, step=0.5, format="%g", **rule(name))
    slots[3].number_input("Baseline days", 3, 90, **rule("baseline_days"))
    slots[4].number_input("Days held", 1, 30, **rule("hold_days"))
    slots[5].number_input("Dead below RSAM", 0.0, step=0.1, format="%g", **rule("dead_below"))
    _learning(analysis)


def _learning(analysis: Analysis) -> None:
    official, days = status.survey(analysis).official, status.daily(analysis)
    if official is None or days is None:
        st.caption("Add a table of dates and official levels under **Data and settings** to learn the rules from it.")
        return
    lesson = activity.learn_rules(days, official, analysis.recipe.activity)
    if lesson is None:
        st.caption("Learning the rules needs 20 days that have both data and an official level.")
        return
    cuts = dict(zip(RULES, lesson.cuts, strict=True))
    st.markdown(
        f"Fitted to your official levels, the rules would be **{', '.join(f'{cut:g}' for cut in lesson.cuts)}** times "
        f"the usual. On the last {lesson.days_tested} days, kept out of the fit, they agree on {lesson.learned:.0%}; "
        f"the rules above on {lesson.current:.0%}, and always giving the commonest level on {lesson.commonest:.0%}."
    )
    st.button("Use the learned rules", on_click=lambda: workspace("seismic").change(activity=cuts))


def activity_tab(analysis: Analysis) -> None:
    days = status.daily(analysis)
    if days is None:
        st.info("An activity level needs continuous waveforms, a catalogue or an RSAM series.")
        return
    today, ahead = days.row(-1, named=True), activity.outlook(days, analysis.recipe.activity)
    level, tomorrow, evidence = st.columns([1, 1, 3], vertical_alignment="center")
    meaning = MEANINGS.get(today["status"])
    level.metric(f"Level on {today['day']:%d %b %Y}", today["status"], meaning, "off", delta_arrow="off")
    tomorrow.metric("Outlook for the next day", activity.level_name(ahead.tomorrow))
    evidence.markdown(f"{today['why'][0].upper()}{today['why'][1:]}.  \n**{status.CAVEAT}**")
    if ahead.right is not None:
        evidence.caption(
            f"Over {ahead.days_tested} past days the outlook was right {ahead.right:.0%} of the time, "
            f"and “same as today” {ahead.same_as_today_right:.0%}."
        )
    if (days["level"] == activity.UNKNOWN).all():
        st.info(f"A level needs {analysis.recipe.activity.baseline_days} earlier days with data to compare with.")
    else:
        reading = "Each day against the earlier quiet days. Grey is unknown: no data, a dead channel or too few days."
        chart("", activity_views.level_chart(days, analysis.recipe.activity), reading)
    if status.counted_events(analysis).height:
        left, right = st.columns(2)
        with left:
            reading = "A day that is only partly recorded shows fewer."
            chart("Events a day", activity_views.by_class_chart(analysis, energy=False), reading)
        with right:
            reading = "Estimated from the magnitudes."
            chart("Energy a day", activity_views.by_class_chart(analysis, energy=True), reading)
    if rsam := activity_views.rsam_chart(analysis):
        chart(
            "Ground motion (RSAM)",
            rsam,
            "The mean size of the ground's motion. It rises with tremor, which no count of events shows.",
        )
    if not presenting():
        _rules(analysis)
    table(days.select(Day=pl.col("day").dt.strftime("%d %b %Y"), Level="status", Why="why").reverse(), height=250)
