"""The events that a feed has seen, carried from batch to batch and kept in the store."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs
import sqlalchemy as sa

from ..cases import schema
from ..cases.database import Database, put
from ..timeline import DAY

MAX_PARTS = 200
ORIGIN = pl.Schema(
    {"key": pl.UInt64, "checksum": pl.Float64, "file": pl.String, "version": pl.String, "inherited": pl.Boolean}
)
"""Kept beside the kind's own columns: where each event was met, or that it came with the model."""
SAME_EVENT = ("seconds", "time", "account", "source_ip", "success", "amount", "merchant")


@dataclass(frozen=True)
class Limits:
    keep_days: float = 400
    max_events: int = 300_000


def moments(table: pl.DataFrame) -> pl.Expr:
    return pl.col("seconds") if "seconds" in table else pl.col("time").dt.epoch("s")


def newest(table: pl.DataFrame) -> int | None:
    moment: int | None = table.select(moments(table).max()).item() if "time" in table else None
    return moment


def late(new: pl.DataFrame, history: pl.DataFrame) -> int:
    """How many events are older than one that was scored before them."""
    seen = newest(history.filter(~pl.col("inherited")))
    return 0 if seen is None or new.is_empty() else new.filter(moments(new) < seen).height


def with_checksum(rows: pl.DataFrame) -> pl.DataFrame:
    """It stands for the numbers that a history does not keep. Unlike a hash, it outlasts an upgrade of Polars."""
    numbers = rows.select(cs.float()).columns
    terms = (pl.col(name) * math.sqrt(place) for place, name in enumerate(numbers, 2))
    return rows.with_columns(checksum=sum((term.fill_null(0) for term in terms), pl.lit(0.0)))


def twins(rows: pl.DataFrame, others: pl.DataFrame, columns: Sequence[str] = SAME_EVENT) -> pl.Series:
    """Whether each row has its like among the others. Each of those stands for only one row."""
    first, last = rows.select(first=moments(rows).min(), last=moments(rows).max()).row(0)
    others = others if first is None else others.filter(moments(others).is_between(first, last))
    if others.is_empty():
        return pl.repeat(False, rows.height, eager=True)
    alike = [name for name in columns if name in rows and name in others]
    numbered = rows.select(alike).with_columns(nth=pl.int_range(pl.len()).over(alike))
    paired = numbered.join(others.group_by(alike).len(), alike, "left", nulls_equal=True, maintain_order="left")
    return (paired["nth"] < paired["len"]).fill_null(False)


def awaiting(history: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Without the model's own copies of the new events, as when a folder is watched that it was trained on."""
    inherited = history["inherited"].arg_true()
    if newest(new) is None or inherited.is_empty() or not (met := twins(history[inherited], new)).any():
        return history
    return history.filter(pl.repeat(True, history.height, eager=True).scatter(inherited.filter(met), False))


def of_batch(rows: pl.DataFrame, history: pl.DataFrame, file: str, version: str | None) -> pl.DataFrame:
    """Records as the history keeps them."""
    rows = with_checksum(rows).with_columns(file=pl.lit(file), version=pl.lit(version, pl.String), inherited=False)
    if version is None:  # a stream has no other file to repeat, and keys would only fill the store
        rows = rows.with_columns(key=pl.lit(None, pl.UInt64))
    return rows.select(history.columns).sort(moments(rows), maintain_order=True)


def trimmed(table: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    if newest(table) is not None:
        # From the typical recent event: one with a wrong clock must not age all the others.
        now = table.tail(1001).select(moments(table).median()).item()
        table = table.filter(moments(table) >= now - limits.keep_days * DAY)
    if table.height > limits.max_events and "success" in table:
        # A flood of failures must not wash out everyone's habits.
        recent_failure = pl.col("success").not_().cum_sum(reverse=True) <= limits.max_events // 3
        table = table.filter(pl.col("success") | recent_failure)
    return table.tail(limits.max_events)


def load(store: Database, feed: str, models_own: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    parts = store.frame(schema.history.select().where(schema.history.c.feed == feed).order_by("batch"))["content"]
    frames = [pl.read_parquet(part) for part in parts] or [models_own.with_columns(inherited=pl.repeat(True, pl.len()))]
    # Parts written by 0.1.0 have no origin.
    table = pl.concat([*frames, ORIGIN.to_frame()], how="diagonal").with_columns(pl.col("inherited").fill_null(False))
    return trimmed(table, limits) if parts.len() else table


def save(
    connection: sa.Connection, feed: str, batch: int, new: pl.DataFrame | None, whole: pl.DataFrame, limits: Limits
) -> None:
    """As one more part or, with no `new` or too many or too large parts, as the whole in their place."""
    own = schema.history.c.feed == feed
    parts, rows = connection.execute(sa.select(sa.func.count(), sa.func.sum(schema.history.c.events)).where(own)).one()
    if new is None or not parts or parts >= MAX_PARTS or rows > 2 * limits.max_events:
        connection.execute(schema.history.delete().where(own))
        new = whole
    buffer = io.BytesIO()
    new.write_parquet(buffer)
    put(
        connection, schema.history, [{"feed": feed, "batch": batch, "events": new.height, "content": buffer.getvalue()}]
    )
