"""Findings in the store, and what the team has decided about them."""

import time
from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from ..errors import InputError
from ..findings import Findings
from ..pipeline import Analysis
from . import records, saved
from .database import Database, batches, frame_of, new_id, put
from .schema import changes, findings, links

NEW, REVIEW, CONFIRMED, BENIGN = VERDICTS = ("new", "under review", "confirmed", "benign")
SLACK_SECONDS = 2
"""Another detector may put the same onset a moment earlier."""
OUTGROWN = 1.5


def near(
    connection: sa.Connection, columns: Sequence[sa.Column[Any]], spans: pl.DataFrame, gap_seconds: int
) -> pl.DataFrame:
    """The stored findings that any of the spans could overlap."""
    wanted, slack = spans["who"].unique().to_list(), SLACK_SECONDS + gap_seconds
    earliest, latest = spans.select(pl.col("first").min(), pl.col("last").max()).fill_null(0).row(0)
    within = (findings.c.last >= earliest - slack, findings.c.first <= latest + slack)
    return pl.concat(
        frame_of(connection, sa.select(*columns).where(findings.c.who.in_(batch), *within)) for batch in batches(wanted)
    )


def _matches(connection: sa.Connection, spans: pl.DataFrame, gap_seconds: int = 0) -> pl.DataFrame:
    """For each span, the stored finding that it overlaps. Of several, a judged one and then the latest changed."""
    columns = [
        findings.c[name]
        for name in ("id", "who", "first", "last", "events", "score", "verdict", "assignee", "changed_at")
    ]
    stored, slack = near(connection, columns, spans, gap_seconds), SLACK_SECONDS + gap_seconds
    own = spans.select("who", begins=pl.col("first") - slack, ends=pl.col("last") + slack).with_row_index()
    pairs = own.join_where(
        stored.rename({"who": "whose"}),
        pl.col("who") == pl.col("whose"),
        pl.col("last") >= pl.col("begins"),
        pl.col("first") <= pl.col("ends"),
    )
    best = pairs.sort(pl.col("verdict") == CONFIRMED, pl.col("verdict") != NEW, "changed_at").unique(
        "index", keep="last"
    )
    return own.select("index").join(best, "index", "left", maintain_order="left")


def _outgrown(old: pl.DataFrame, scores: pl.Series) -> pl.Series:
    """What someone dismissed must not swallow a much stronger finding that happens to touch it."""
    return ((old["verdict"] == BENIGN) & (scores > OUTGROWN * old["score"])).fill_null(False)


def _link(connection: sa.Connection, saved_id: str, ids: pl.Series) -> None:
    put(connection, links, ids.to_frame("finding").with_columns(analysis=pl.lit(saved_id)))


def record(
    connection: sa.Connection, rows: pl.DataFrame, *, feed: str | None = None, gap_seconds: int = 0
) -> pl.DataFrame:
    """Stores findings from `records.for_store`, and gives them back with their stored `id` and `is_new`.

    A feed's finding extends the stored one that it follows. A file's is measured afresh, and keeps its verdict.
    """
    old = _matches(connection, rows, gap_seconds)
    fresh = old["id"].is_null() | _outgrown(old, rows["score"])
    rows = rows.with_columns(
        id=(rows["who"].str.head(8) + rows["id"]).zip_with(fresh, old["id"]),
        is_new=fresh,
        changed_at=pl.lit(time.time()),
    )
    new = rows.filter("is_new").drop("is_new")
    put(connection, findings, new.with_columns(verdict=pl.lit(NEW), feed=pl.lit(feed, pl.String)))
    known, old = rows.filter(~fresh), old.filter(~fresh)
    known = known.with_columns(
        first=pl.min_horizontal("first", old["first"]), last=pl.max_horizontal("last", old["last"])
    )
    if feed:
        known = known.with_columns(pl.col("events") + old["events"])
        put(connection, findings, known.select("id", "first", "last", "events", "changed_at"))
        known = known.filter(known["score"] > old["score"])
    put(connection, findings, known.drop("is_new").sort("score").unique("id", keep="last"))
    return rows


def share(store: Database, analysis: Analysis, saved_id: str, name: str, person: str) -> int:
    """Makes an analysis the team's, with its present settings, and puts its findings in the queue."""
    rows = records.for_store(analysis)
    with store.writing() as connection:
        saved.update(connection, saved_id, person, shared=True, name=name, recipe=analysis.recipe.to_toml())
        stored = record(connection, rows)["id"].unique()
        before = set(connection.scalars(sa.select(links.c.finding).where(links.c.analysis == saved_id)))
        _link(connection, saved_id, stored)
        # Findings that these settings no longer make leave the queue, unless someone has worked on them.
        for batch in batches(list(before - set(stored))):
            unworked = sa.and_(links.c.finding.in_(batch), links.c.finding.not_in(sa.select(changes.c.finding)))
            connection.execute(links.delete().where(links.c.analysis == saved_id, unworked))
        unlinked = findings.c.id.not_in(sa.union(sa.select(links.c.finding), sa.select(changes.c.finding)))
        connection.execute(findings.delete().where(findings.c.feed.is_(None), unlinked))
    return len(stored)


def verdicts_of(store: Database, analysis: Analysis, found: Findings) -> pl.DataFrame:
    """For each finding, the stored `id`, `verdict` and `assignee`, or nulls."""
    spans = records.identified(analysis, found)
    with store.reading() as connection:
        old = _matches(connection, spans)
    return old.select(pl.when(~_outgrown(old, found.table["score"])).then(pl.col("id", "verdict", "assignee")))


def decide(
    store: Database,
    ids: Sequence[str],
    person: str,
    *,
    verdict: str | None = None,
    assignee: str | None = None,
    note: str | None = None,
) -> None:
    """Changes only what is given, and logs it, so that two people at once overwrite nothing of each other's."""
    if verdict is not None and verdict not in VERDICTS:
        raise InputError(f"{verdict!r} is not a verdict. Choose from: {', '.join(VERDICTS)}.")
    given = {field: value for field, value in (("verdict", verdict), ("assignee", assignee)) if value is not None}
    logged = given | ({"note": note} if note else {})
    with store.writing() as connection:
        now = time.time()
        for batch in batches(sorted(set(ids))):
            update = findings.update().where(findings.c.id.in_(batch)).values(changed_at=now, **given)
            if connection.execute(update).rowcount < len(batch):
                raise InputError("A finding has been deleted meanwhile, so nothing was changed. Choose again.")
        entries = [
            {"id": new_id(), "finding": one, "field": field, "value": value, "author": person, "changed_at": now}
            for one in dict.fromkeys(ids)
            for field, value in logged.items()
        ]
        put(connection, changes, entries)


def decide_in(store: Database, analysis: Analysis, found: Findings, saved_id: str, person: str, verdict: str) -> None:
    """A verdict given beside the evidence, on findings that the queue may not hold yet."""
    with store.writing() as connection:
        saved.update(connection, saved_id, person)
        ids = record(connection, records.for_store(analysis, found))["id"]
        _link(connection, saved_id, ids)
    decide(store, ids.to_list(), person, verdict=verdict)


def log_of(store: Database, ids: Sequence[str]) -> pl.DataFrame:
    return store.frame(changes.select().where(changes.c.finding.in_(ids)).order_by("changed_at", "id"))


def details(store: Database, finding: str) -> tuple[str | None, str | None]:
    """Its records as JSON, and an analysis that shows it."""
    with store.reading() as connection:
        evidence = connection.scalar(sa.select(findings.c.evidence).where(findings.c.id == finding))
        return evidence, connection.scalar(sa.select(sa.func.max(links.c.analysis)).where(links.c.finding == finding))
