"""Allow rules, tickets and the directory, in the store."""

import datetime as dt
import ipaddress
import time
from contextlib import suppress

import polars as pl
import sqlalchemy as sa

from ..context import DIRECTORY, RULE_FIELDS, RULES, TICKETS, Context
from ..errors import InputError
from . import schema
from .database import Database, frame_of, new_id, put, version_of

TABLES = (schema.rules, schema.tickets, schema.directory)
_loaded: dict[Database, tuple[object, Context]] = {}


def context(store: Database) -> Context:
    """With only the rules that have not expired. The tables are read again only after a change."""
    with store.reading() as connection:
        version = [version_of(connection, table) for table in TABLES]
        if store not in _loaded or _loaded[store][0] != version:
            frames = (
                frame_of(connection, table).select(names.names())
                for table, names in zip(TABLES, (RULES, TICKETS, DIRECTORY), strict=True)
            )
            _loaded[store] = (version, Context(*frames))
    return _loaded[store][1].in_force()


def add_rule(
    store: Database,
    field: str,
    value: str,
    reason: str,
    expires: dt.datetime,
    person: str,
    window: tuple[dt.datetime, dt.datetime] | None = None,
) -> None:
    value = value.strip()
    if field not in RULE_FIELDS or not reason.strip() or not (window if field == "time" else value):
        raise InputError("A rule needs a user, network, merchant or time window, and a reason.")
    if expires.timestamp() <= time.time() or (window and window[0] >= window[1]):
        raise InputError("A rule must expire in the future, and its window must end after it begins.")
    if field == "user":  # the form's first choice, under which people type networks too
        with suppress(ValueError):
            ipaddress.ip_network(value, strict=False)
            field = "network"
    if field == "network":
        try:
            value = str(ipaddress.ip_network(value, strict=False))
        except ValueError:
            raise InputError(f"{value!r} is not a network. Write it like 203.0.113.0/24.") from None
    first, last = (round(moment.timestamp()) for moment in window) if window else (None, None)
    rule = {
        "field": field,
        "value": value,
        "first": first,
        "last": last,
        "reason": reason,
        "expires": round(expires.timestamp()),
    }
    with store.writing() as connection:
        put(connection, schema.rules, [{"id": new_id(), "author": person, "changed_at": time.time(), **rule}])


def end_rule(store: Database, rule: str) -> None:
    """It stays on record, as expired."""
    with store.writing() as connection:
        connection.execute(
            schema.rules.update()
            .where(schema.rules.c.id == rule)
            .values(expires=int(time.time()), changed_at=time.time())
        )


def all_rules(store: Database) -> pl.DataFrame:
    return store.frame(schema.rules.select().order_by(schema.rules.c.expires.desc()))


def replace_export(store: Database, table: sa.Table, rows: pl.DataFrame) -> None:
    """An export is the whole truth of its day: a ticket that was withdrawn since the last one must stop explaining."""
    with store.writing() as connection:
        connection.execute(table.delete())
        put(connection, table, rows.with_columns(changed_at=time.time()))
