"""Events that a feed has met before: in an overlapping export, or in a file that was saved again."""

import polars as pl

from .feed import Batch
from .history import SAME_EVENT, moments, twins, with_checksum

SAVED_AGAIN_SECONDS = 60
"""Rows on both sides of a rotation may look alike by chance, but not over so long a span."""
SAVED_AGAIN_SHARE = 0.9
SAME_ROW = (*SAME_EVENT, "checksum")


def _same_key(rows: pl.DataFrame, history: pl.DataFrame, version: str) -> pl.Series:
    """As in a scan, an id counts once anywhere, and a log's line once across files."""
    keys = rows["key"]
    met = history.filter(pl.col("key").is_in(keys.drop_nulls().implode()))
    elsewhere = met.filter(pl.col("version") != version)
    return (keys.is_in(elsewhere["key"].implode()) | rows["by_id"] & keys.is_in(met["key"].implode())).fill_null(False)


def _spans_long(rows: pl.DataFrame) -> bool:
    timed = rows.filter(~pl.col("timeless")) if "timeless" in rows else rows
    return bool((timed.select(moments(rows).max() - moments(rows).min()).item() or 0) > SAVED_AGAIN_SECONDS)


def _holds_a_version(rows: pl.DataFrame, earlier: pl.DataFrame, fewest_distinct: int) -> bool:
    """Whether nearly all that some earlier version gave is here again, and is too varied for that to be chance."""
    distinct = pl.struct(name for name in SAME_ROW if name in earlier).n_unique()
    varied = (distinct >= fewest_distinct) & (2 * distinct >= pl.len())
    versions = earlier.with_columns(again=twins(earlier, rows, SAME_ROW)).group_by("version")
    return versions.agg(held=(pl.col("again").mean() >= SAVED_AGAIN_SHARE) & varied)["held"].any()


def repeated(rows: pl.DataFrame, history: pl.DataFrame, batch: Batch) -> pl.Series:
    """Rows with no key that look alike are all kept, unless an earlier version of the same file held them."""
    counted = rows["record"] <= batch.records_done
    if batch.version is None or rows.is_empty():
        return counted
    same_key = _same_key(rows, history, batch.version)
    earlier = history.filter(pl.col("version") != batch.version, file=batch.files[0].name)
    if earlier.is_empty():
        return same_key | counted
    rows = with_checksum(rows)
    alike = twins(rows, earlier, SAME_ROW)
    saved_again = alike.any() and (
        _spans_long(rows.filter(alike)) or _holds_a_version(rows, earlier, 1 if batch.records_done else 2)
    )
    if not saved_again:
        return same_key
    # New rows may stand anywhere, so a row's place decides only where the history no longer reaches.
    oldest = earlier.select(moments(earlier).min()).item()
    out_of_reach = pl.col("record") <= batch.records_done - earlier.height if oldest is None else moments(rows) < oldest
    forgotten = rows.select(out_of_reach).to_series()
    return same_key | alike & (rows["key"].is_null() | counted) | forgotten & counted
