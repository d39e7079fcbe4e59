"""The triage queue: every stored finding, with what the rules and tickets now say of it."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from ..context import Context
from . import knowledge
from .database import BATCH, Database, frame_of, version_of
from .schema import LISTED, findings

IS_QUIETED = pl.col("rule").is_not_null() | pl.col("ticket").is_not_null()


class _Held(NamedTuple):
    version: object
    stored: pl.DataFrame
    queue: pl.DataFrame


_held: dict[Database, _Held] = {}


def annotated(found: pl.DataFrame, context: Context) -> pl.DataFrame:
    """Adds `rule` and `ticket`, where one covers the finding, and `why`."""
    spans = found.with_columns(pl.when("dated").then(pl.col("first", "last")))
    logins = spans.with_columns(pl.when(kind="logs").then(pl.col("first", "last")))
    table = found.with_columns(rule=context.hidden_by(spans), ticket=context.explained_by(logins))
    return table.with_columns(why=pl.concat_str("ticket", "reason", separator="; ", ignore_nulls=True))


def _refreshed(connection: sa.Connection, held: pl.DataFrame | None) -> pl.DataFrame:
    """Every finding, without its records. Of those held already, only the changed are read again."""
    listed = sa.select(*LISTED)
    if held is not None:
        stamps = frame_of(connection, sa.select(findings.c.id, findings.c.changed_at))
        changed = stamps.join(held, stamps.columns, "anti")["id"].to_list()
        if len(changed) <= BATCH:
            same = held.join(stamps, stamps.columns, "semi")
            return pl.concat([same, frame_of(connection, listed.where(findings.c.id.in_(changed)))])
    return frame_of(connection, listed)


def current(store: Database) -> pl.DataFrame:
    """The kinds take turns, each strongest first. Made again only after a change, as it may be very long."""
    context, held = knowledge.context(store), _held.get(store)
    with store.reading() as connection:
        version = (version_of(connection, findings), context.token)
        if held and held.version == version:
            return held.queue
        stored = _refreshed(connection, held.stored if held else None).sort("strength", "id", descending=True)
    stored = stored.sort(pl.int_range(pl.len()).over("kind"), maintain_order=True)
    time = pl.when("dated").then(pl.from_epoch("first").dt.replace_time_zone("UTC"))
    _held[store] = held = _Held(version, stored, annotated(stored.with_columns(time=time), context))
    return held.queue


def filtered(
    queue: pl.DataFrame, kinds: Sequence[str], verdicts: Sequence[str], words: str, *, quieted: bool
) -> pl.DataFrame:
    """An empty list means any. With `quieted`, what rules hide and tickets explain is shown in place of the rest."""
    tests = [IS_QUIETED if quieted else ~IS_QUIETED]
    tests += [pl.col(column).is_in(wanted) for column, wanted in (("kind", kinds), ("verdict", verdicts)) if wanted]
    if words.strip():
        searched = pl.col("entity", "why", "assignee", "source")
        tests.append(pl.any_horizontal(searched.str.to_lowercase().str.contains(words.strip().lower(), literal=True)))
    return queue.filter(tests)
