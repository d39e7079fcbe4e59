"""Everything about one user or address in the loaded log."""

import streamlit as st

from components import keeping
from components.state import bound, workspace
from components.theme import chart, page_named, problem, table
from core.errors import InputError
from core.kinds.logs import views


def _remember(who: str | None) -> None:
    st.session_state["profile"] = who


def render() -> None:
    heading, picker = st.columns(2, vertical_alignment="bottom")
    heading.title("User or address", anchor=False)
    if st.session_state.pop("scroll to top", False):
        st.html(
            "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>",
            unsafe_allow_javascript=True,
        )
    space = workspace("logs")
    keeping.restore(space)
    keeping.show_address(space)
    if not space.request.files:
        st.markdown("This page shows one user's or one address's history. It needs a log first.")
        st.page_link(page_named("logs"), label="Load a log on the Access logs page")
        return
    try:
        analysis = space.analysis()
    except InputError as error:
        problem("The log could not be analysed.", error)
        return

    suggestions = views.worth_a_look(analysis)
    who = st.session_state.get("profile")
    if who and not len(views.rows_of(analysis, who)):
        if st.session_state.get("profile picker") == who:
            st.warning("The log has no login by that user or address. The one below is shown instead.")
        _remember(who := None)
    who = who or suggestions[0]
    picker.selectbox(
        "Choose one, or type any name or address",
        list(dict.fromkeys([who, *suggestions])),
        accept_new_options=True,
        **bound("profile picker", who, _remember),
    )
    rows = views.rows_of(analysis, who)
    figures = views.tally(analysis, rows)
    for slot, (label, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        slot.metric(label, f"{value:,}")
    chart(
        "Timeline",
        views.login_timeline(analysis, rows),
        "Each dot is a login. Grey ones failed, and orange ones are flagged.",
    )
    left, right = st.columns(2)
    with left:
        chart(
            "The usual week",
            views.week_heat_map(analysis, rows),
            "The stronger the blue, the more successful logins in that hour.",
        )
    with right:
        if world := views.country_map(analysis, rows):
            chart("Countries", world, "A bigger circle is more logins.")
        else:
            st.markdown("**Countries**")
            st.caption("None is known: the log gives no country and no public address for these logins.")
    st.markdown("**Sources**")
    table(views.source_table(analysis, rows))
    st.markdown("**Latest logins**")
    table(views.latest_logins(analysis, rows))
