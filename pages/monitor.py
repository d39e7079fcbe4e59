"""The live feeds."""

import time

import polars as pl
import streamlit as st

from components.sign_in import me
from components.theme import page_named, table, wrapping
from components.upload import SAMPLES
from core.cases import knowledge, queue
from core.cases.database import database
from core.kinds import KIND_NAMES
from core.timeline import DAY, HOUR
from core.watch import health
from core.watch.replay import NAME, Replay

REPLAY = Replay()
NEWEST = 30


def _in_words(seconds: pl.Expr) -> pl.Expr:
    units = (("days", DAY), ("h", HOUR), ("min", 60), ("s", 1))
    return pl.coalesce(
        pl.when((seconds >= 2 * size) | (size == 1)).then(pl.format(f"{{}} {unit}", (seconds / size).cast(pl.Int64)))
        for unit, size in units
    )


@st.fragment(run_every=2)
def live() -> None:
    me()
    store = database()
    feeds = health.feeds(store)
    if feeds.is_empty():
        starting = "Learning from the samples…" if REPLAY.running else "No feed is being watched."
        st.info(f"{starting} To watch your own, press **Watch with these settings** on an analysis's Save tab.")
        return
    table(
        feeds.select(
            pl.col("name").alias("Feed"),
            pl.col("state").alias("Health"),
            pl.col("rate").round(1).alias("Per second"),
            _in_words(pl.col("lag")).alias("Lag"),
            _in_words(time.time() - pl.col("last_input_at")).alias("Quiet for"),
            Events="events_total",
            Findings="findings_total",
            Ignored="ignored",
            Late="late",
            Malformed="malformed",
            Dropped="dropped",
            Unsent="alerts_waiting",
        ),
        column_config={"Feed": st.column_config.TextColumn(width=250)},
    )
    st.caption(
        "Lag is how old the newest event was when it was scored. Ignored records are no events, such as logouts. "
        "Unsent alerts are kept and tried again."
    )
    pictures = feeds.drop_nulls("picture").select("name", "picture").rows()
    listing, screens = st.columns([2, 1]) if pictures else (st.container(), st.container())
    with listing:
        newest = queue.annotated(health.newest_findings(store, NEWEST), knowledge.context(store)).filter(
            pl.col("rule").is_null()
        )
        st.markdown("**Newest findings**")
        when = pl.when("dated").then(pl.from_epoch("first").dt.strftime("%d %b %Y %H:%M:%S")).otherwise("place")
        shown = newest.select(Kind="kind", Who=pl.coalesce("entity", "source"), When=when, Why="why")
        if shown.height:
            table(shown, **wrapping(shown, "Why", 420, 5))
        else:
            st.caption("None yet.")
    for name, picture in pictures:
        screens.image(picture, width="stretch")
        screens.text(name)


def render() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Monitor", anchor=False)
        samples = {kind: min(SAMPLES.glob(f"simulated_{kind}.*")) for kind in KIND_NAMES}
        st.button("Replay the samples", on_click=REPLAY.start, args=(database(), samples), type="primary")
        if REPLAY.running or health.feeds(database())["name"].str.ends_with(NAME).any():
            st.button("Clear the replay", on_click=REPLAY.stop, args=(database(),))
        st.page_link(page_named("triage"), label="Go to Triage")
    live()
