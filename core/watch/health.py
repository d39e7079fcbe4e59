"""How the feeds are doing, as the store has it."""

import time

import polars as pl
import sqlalchemy as sa

from ..cases import schema
from ..cases.database import Database
from .loop import COUNTS

GONE_SECONDS = 30


def feeds(store: Database) -> pl.DataFrame:
    """A process that was killed cannot say so; its heartbeat stopping does."""
    table, alerts = store.frame(schema.feeds), schema.alerts
    unsent = store.frame(
        sa.select(alerts.c.feed.label("name"), sa.func.count().label("alerts_waiting"))
        .where(alerts.c.sent_at.is_(None))
        .group_by(alerts.c.feed)
    )
    gone = (pl.col("changed_at") < time.time() - GONE_SECONDS) & (pl.col("state") != "Stopped")
    counts = pl.col("counts").str.json_decode(pl.Struct(dict.fromkeys(COUNTS, pl.Int64))).struct.unnest().fill_null(0)
    state = pl.when(gone).then(pl.lit("Not running")).otherwise("state")
    return (
        table.join(unsent, on="name", how="left")
        .with_columns(counts, pl.col("alerts_waiting").fill_null(0), state=state)
        .sort("name")
    )


def newest_findings(store: Database, limit: int) -> pl.DataFrame:
    findings = schema.findings
    wanted = sa.select(*schema.LISTED).where(findings.c.feed.is_not(None))
    return store.frame(wanted.order_by(findings.c.changed_at.desc(), findings.c.strength.desc()).limit(limit))
