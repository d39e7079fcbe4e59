"""One queue for the findings of every kind."""

import json
from typing import Any

import polars as pl
import streamlit as st

from components import keeping
from components.finding_parts import show_records, span
from components.knowledge_view import exports_tab, rules_tab
from components.sign_in import me
from components.theme import chart, table, wrapping
from core.cases import nearby, queue, triage
from core.cases.database import database
from core.kinds import KIND_NAMES
from core.watch import replay
from core.words import counted

SHOWN = 200
UNCHANGED = "(unchanged)"
IS_REPLAYED = pl.col("feed").str.ends_with(replay.NAME).fill_null(False)


def _listing(found: pl.DataFrame) -> list[str]:
    """Gives the ids that are selected."""
    # While rows are selected the list holds still, so a colleague's change cannot move the selection to other findings.
    held = st.session_state.get("queue held")
    if (
        held is None
        or held[0] != st.session_state["queue filters"]
        or not st.session_state.get(held[2], {}).get("selection", {}).get("rows")
    ):
        top = found.head(SHOWN)
        held = st.session_state["queue held"] = (
            st.session_state["queue filters"],
            top,
            f"queue {hash(tuple(top['id']))} {st.session_state.get('queue round')}",
        )
    shown = held[1].select(
        Verdict="verdict",
        Kind=pl.when(IS_REPLAYED).then(pl.format("{} (simulated)", "kind")).otherwise("kind"),
        Who=pl.coalesce("entity", "source"),
        When=pl.when("dated").then(span(pl.from_epoch("first"), pl.from_epoch("last"))).otherwise("place"),
        Score=pl.col("score").round_sig_figs(3),
        Assignee="assignee",
        Why="why",
    )
    picked = st.dataframe(
        shown,
        hide_index=True,
        placeholder="",
        key=held[2],
        on_select="rerun",
        selection_mode="multi-row",
        **wrapping(
            shown,
            "Why",
            600,
            5,
            When=st.column_config.TextColumn(help="In UTC", width=125),
            Who=st.column_config.TextColumn(width=150),
        ),
    )
    return [held[1]["id"][row] for row in picked.selection.rows]


def _decision(ids: list[str], matching: pl.DataFrame, label: str) -> None:
    def apply() -> None:
        state = st.session_state
        verdict = None if state["new verdict"] == UNCHANGED else state["new verdict"]
        chosen = matching["id"].to_list() if state.get("to all") else ids
        assignee = {"": None, "-": ""}.get(state["new assignee"].strip(), state["new assignee"].strip())
        triage.decide(database(), chosen, me(), verdict=verdict, assignee=assignee, note=state["new note"].strip())
        state.update(
            {"new note": "", "new assignee": "", "new verdict": UNCHANGED, "to all": False, "queue held": None}
        )
        state["queue round"] = state.get("queue round", 0) + 1
        st.toast(f"Saved for {counted(len(chosen), 'finding')}.")

    with st.form("decision"), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Verdict", [UNCHANGED, *triage.VERDICTS], key="new verdict", width=160)
        st.text_input("Assignee", key="new assignee", width=160, max_chars=200, help="A dash takes the assignee away.")
        st.text_input("Note", key="new note", max_chars=4000)
        if matching.height > 1:
            st.checkbox(f"All {matching.height:,} in the list", key="to all")
        st.form_submit_button(label, on_click=keeping.action(apply), type="primary", key="apply verdict")


def _evidence(everything: pl.DataFrame, finding: dict[str, Any]) -> None:
    store = database()
    records, analysis_id = triage.details(store, finding["id"])
    with st.container(border=True):
        st.text(
            f"{finding['entity'] or finding['place']} ({finding['verdict']}): {finding['why']}\n"
            f"{counted(finding['events'], 'event')} in {finding['feed'] or finding['source']}"
        )
        if analysis_id and st.button("Open its analysis"):
            keeping.open_saved(analysis_id)
        if records:
            show_records(
                pl.DataFrame([{name: str(cell or "") for name, cell in row.items()} for row in json.loads(records)])
            )
        around = nearby.around(everything, finding)
        if timeline := nearby.timeline(around):
            chart(
                "Around the same time, or the same entity",
                timeline,
                f"{counted(around.height - 1, 'other finding')}, of any kind.",
            )
        if (log := triage.log_of(store, [finding["id"]])).height:
            at = pl.from_epoch(pl.col("changed_at").cast(pl.Int64)).dt.strftime("%d %b %Y %H:%M:%S UTC")
            st.markdown("**What has been done**")
            table(log.select(When=at, Who="author", Changed="field", To="value").reverse())


def _linked(everything: pl.DataFrame, linked: pl.DataFrame) -> None:
    """The one finding that an alert points to."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**The finding from your link**", width="stretch")
        st.button("Show the whole queue", on_click=st.query_params.clear)
    _decision(linked["id"].to_list(), linked, "Apply to the one below")
    _evidence(everything, linked.row(0, named=True))


def _queue_tab(everything: pl.DataFrame) -> None:
    if wanted := st.query_params.get("finding"):
        if (linked := everything.filter(id=wanted)).height:
            _linked(everything, linked)
            return
        st.warning("The finding from your link has expired or been deleted.")
    if everything.is_empty():
        st.info("Nothing to triage yet. Analyse some files, and press **Save to the team's store** on their Save tab.")
        return
    quiet = everything.filter(queue.IS_QUIETED).height
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kinds = st.multiselect("Kinds", KIND_NAMES, placeholder="All", key="queue kinds", persist_state="session")
        verdicts = st.multiselect(
            "Verdicts",
            triage.VERDICTS,
            [triage.NEW, triage.REVIEW],
            placeholder="All",
            key="queue verdicts",
            persist_state="session",
        )
        words = st.text_input("Search", placeholder="A name, a reason or an assignee")
        quieted = st.toggle(f"Allowed or explained ({quiet:,})", key="queue quieted")
    st.session_state["queue filters"] = (kinds, verdicts, words, quieted)
    found = queue.filtered(everything, kinds, verdicts, words, quieted=quieted).sort(IS_REPLAYED, maintain_order=True)
    ids = _listing(found) if found.height else []
    st.caption(
        f"{counted(found.height, 'finding')}, the strongest of each kind first"
        + f"; the first {SHOWN} are listed" * (found.height > SHOWN)
        + ". Tick some to judge them together; otherwise a verdict goes to the one shown below."
    )
    label = f"Apply to {len(ids)} selected" if ids else "Apply to the one below"
    ids = ids or found["id"].head(1).to_list()
    if ids:
        _decision(ids, found, label)
        for finding in everything.filter(id=ids[0]).iter_rows(named=True):
            _evidence(everything, finding)


def render() -> None:
    everything = queue.current(database())
    heading, *slots = st.columns([3, 2, 2, 2, 2, 2], vertical_alignment="center")
    heading.title("Triage", anchor=False)
    counts = {verdict: int((everything["verdict"] == verdict).sum()) for verdict in triage.VERDICTS}
    counts[triage.NEW] = queue.filtered(everything, (), [triage.NEW], "", quieted=False).height
    for slot, (verdict, count) in zip(slots, counts.items(), strict=False):
        slot.metric(verdict.capitalize(), f"{count:,}")
    judged = counts[triage.CONFIRMED] + counts[triage.BENIGN]
    slots[-1].metric("Precision so far", f"{counts[triage.CONFIRMED] / judged:.0%}" if judged else "-")
    keeping.show_failure()
    contents = {
        "Queue": lambda: _queue_tab(everything),
        "Allow rules": lambda: rules_tab(everything),
        "Tickets and directory": exports_tab,
    }
    for tab, show in zip(st.tabs(list(contents), key="triage tab", on_change="rerun"), contents.values(), strict=True):
        if tab.open:
            with tab:
                show()
