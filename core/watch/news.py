"""Which stored findings someone must now be told of."""

import polars as pl
import sqlalchemy as sa

from ..cases import queue, schema, triage
from ..context import Attack, Context, tells_of
from .alerts import link


def loud(connection: sa.Connection, found: pl.DataFrame, gap_seconds: int, context: Context) -> pl.DataFrame:
    """Of the stored findings that these could change, those that no rule allows and no ticket explains."""
    stored = triage.near(connection, schema.LISTED, found, gap_seconds)
    unexplained = queue.annotated(stored, context).filter(~queue.IS_QUIETED)
    return unexplained.with_columns(got_in=tells_of(pl.col("reason"), Attack.GOT_IN))


def messages(before: pl.DataFrame, after: pl.DataFrame) -> list[tuple[str, str]]:
    """A title and a body for each finding that has turned `loud`, or whose password attack has now succeeded."""
    told = after.join(before.select("id", had_got_in="got_in"), "id", "left").sort("strength", descending=True)
    news = told.filter(pl.col("had_got_in").is_null() | pl.col("got_in") & ~pl.col("had_got_in"))
    return [
        (f"Oddsift, {kind}: {' '.join((entity or source).split())[:100]}", f"{reason}\n{link(finding)}")
        for finding, kind, entity, source, reason in news.select("id", "kind", "entity", "source", "reason").iter_rows()
    ]
