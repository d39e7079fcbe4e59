"""Events that a feed has met before: in an overlapping export, or in a file that was saved again."""

import polars as pl

from .feed import Batch
from .history import moments, twins

SAVED_AGAIN_SECONDS = 60
"""Rows on both sides of a rotation may look alike by chance, but not over so long a span."""
NO = pl.Series([False])


def _spans_long(rows: pl.DataFrame) -> bool:
    return bool((rows.select(moments(rows).max() - moments(rows).min()).item() or 0) > SAVED_AGAIN_SECONDS)


def _same_key(rows: pl.DataFrame, history: pl.DataFrame, version: str) -> pl.Series:
    """As in a scan, an id counts once anywhere, and a log's line once across files."""
    keys = rows["key"]
    met = history.filter(pl.col("key").is_in(keys.drop_nulls().implode()))
    elsewhere = met.filter(pl.col("version") != version)
    return (keys.is_in(elsewhere["key"].implode()) | rows["by_id"] & keys.is_in(met["key"].implode())).fill_null(False)


def repeated(rows: pl.DataFrame, history: pl.DataFrame, batch: Batch) -> pl.Series:
    """Rows with no key that look alike are all kept, unless an earlier version of the same file held them."""
    if batch.version is None:
        return pl.repeat(False, rows.height, eager=True)
    earlier = history.filter(pl.col("version") != batch.version, file=batch.files[0].name)
    timed = rows.select(moments(rows).is_not_null()).to_series() & ~rows.get_column("timeless", default=NO)
    alike = rows["key"].is_null() & timed & twins(rows, earlier)
    saved_again = bool(batch.records_done) or _spans_long(rows.filter(alike))
    taken = _same_key(rows, history, batch.version) | alike & saved_again
    counted = rows["record"] <= batch.records_done
    if batch.records_done and earlier.height:
        # New rows may stand anywhere, so a row's place decides only where the history cannot.
        forgotten = rows.select(moments(rows) < earlier.select(moments(earlier).min()).item()).to_series()
        counted &= ~timed | forgotten.fill_null(False) & taken.any()
    return taken | counted
