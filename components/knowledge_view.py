"""Allow rules, and the ticket and directory exports."""

import datetime as dt
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import sqlalchemy as sa
import streamlit as st

from core.cases import correlation, knowledge, schema
from core.cases.database import database
from core.context import RULE_FIELDS
from core.files import InputFile
from core.recipe import Reading
from core.words import counted

from .keeping import action, telling_failures
from .sign_in import me
from .state import workspace
from .theme import table
from .upload import fresh_key, take_uploads

USUAL_DAYS = 30


def _new_rule() -> None:
    def add() -> None:
        state = st.session_state
        ends = [state[f"rule {end}"] for end in ("from", "to")]
        window = (ends[0].replace(tzinfo=dt.UTC), ends[1].replace(tzinfo=dt.UTC)) if all(ends) else None
        expires = dt.datetime.combine(state["rule expires"], dt.time.max, dt.UTC)
        knowledge.add_rule(
            database(), state["rule field"], state["rule value"], state["rule reason"], expires, me(), window
        )

    with st.form("rule"):
        with st.container(horizontal=True):
            st.selectbox("Allow a", RULE_FIELDS, key="rule field", width=140)
            st.text_input("Which", key="rule value", placeholder="A name, or a network such as 203.0.113.0/24")
            st.text_input("Reason", key="rule reason")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.datetime_input("Only from (UTC)", None, key="rule from")
            st.datetime_input("Only until (UTC)", None, key="rule to")
            st.date_input("The rule expires on", dt.date.today() + dt.timedelta(USUAL_DAYS), key="rule expires")
            st.form_submit_button("Add the rule", on_click=action(add, "The rule is in force."), type="primary")


def rules_tab(queue: pl.DataFrame) -> None:
    st.caption("A rule quiets behaviour that you know to be fine, on every page and in alerts, until it expires.")
    _new_rule()
    rules = knowledge.all_rules(database()).join(queue.group_by(id="rule").len(), "id", "left", maintain_order="left")
    if rules.is_empty():
        return
    moment = pl.from_epoch(pl.col("first", "last", "expires")).dt.strftime("%d %b %Y %H:%M")
    shown = rules.with_columns(moment, live=pl.col("expires") > time.time()).select(
        pl.col("live").alias("In force"),
        Allows="field",
        Which="value",
        From="first",
        Until="last",
        Reason="reason",
        Expires="expires",
        By="author",
        Hides=pl.col("len").fill_null(0),
    )
    picked = st.dataframe(
        shown,
        hide_index=True,
        placeholder="",
        key=f"rules {rules['expires'].sum()}",
        on_select="rerun",
        selection_mode="single-row",
    )
    chosen = [rules["id"][row] for row in picked.selection.rows]
    st.button(
        "End this rule now", disabled=not chosen, on_click=action(lambda: knowledge.end_rule(database(), chosen[0]))
    )


def _export(label: str, target: sa.Table, read: Callable[[InputFile, Reading], tuple[pl.DataFrame, str]]) -> None:
    def receive() -> None:
        with telling_failures(), TemporaryDirectory(prefix="oddsift-") as folder:
            for upload in take_uploads(label):
                (Path(folder) / "export").write_bytes(upload.getbuffer())
                rows, st.session_state[f"read {label}"] = read(
                    InputFile.at(Path(folder) / "export", upload.name), workspace("logs").recipe.reading
                )
                knowledge.replace_export(database(), target, rows)

    st.file_uploader(label, key=fresh_key(label), on_change=receive)
    if words := st.session_state.get(f"read {label}"):
        st.text(words)


def _listing(rows: pl.DataFrame) -> None:
    if rows.height:
        table(rows)


def exports_tab() -> None:
    context = knowledge.context(database())
    st.caption(
        "These are for the whole team, and each upload replaces the last. Times are read as on the Access logs page."
    )
    left, right = st.columns(2)
    with left:
        _export("Tickets or change windows", schema.tickets, correlation.read_tickets)
        st.markdown(
            f"**{counted(context.tickets.height, 'approved window')}.** A login inside one is marked as explained."
        )
        ends = pl.from_epoch(pl.col("first", "last")).dt.strftime("%d %b %Y %H:%M")
        _listing(
            context.tickets.head(200)
            .with_columns(ends)
            .select(Ticket="ticket", User="account", From="first", Until="last", Title="title")
        )
    with right:
        _export("Directory of accounts", schema.directory, correlation.read_directory)
        st.markdown(f"**{counted(context.directory.height, 'closed account')}.** A login by one is flagged.")
        _listing(
            context.directory.head(200).select(
                User="account", State="state", Since=pl.from_epoch("since").dt.strftime("%d %b %Y")
            )
        )
