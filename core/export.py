"""CSV that is safe to open in a spreadsheet."""

import io
from pathlib import Path

import polars as pl
import polars.selectors as cs

from .files import PathName, replacing

FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"


def _inert(text: pl.Expr) -> pl.Expr:
    """An apostrophe keeps a spreadsheet from running a cell such as =1+1."""
    text = text.cast(pl.String)
    return pl.when(text.str.contains(FORMULA_START)).then("'" + text).otherwise(text).name.keep()


def _write(table: pl.DataFrame, target: Path | io.BytesIO) -> None:
    def runs(text: pl.Expr) -> pl.Expr:
        return text.cast(pl.String).str.contains(FORMULA_START).any()

    risky = table.select(runs(cs.string()), runs((cs.enum() | cs.categorical()).unique()))
    safe = table.with_columns(
        *(_inert(pl.nth(table.get_column_index(column.name))) for column in risky if column.item()),
        cs.datetime().dt.replace_time_zone(None),
    )
    safe.columns = pl.DataFrame({"name": table.columns}).select(_inert(pl.col("name"))).to_series().to_list()
    safe.write_csv(target, datetime_format="%FT%T%.fZ")


def csv_bytes(table: pl.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel garbles names that are not ASCII."""
    buffer = io.BytesIO()
    _write(table, buffer)
    return b"\xef\xbb\xbf" + buffer.getvalue()


def write_csv(table: pl.DataFrame, path: PathName) -> None:
    with replacing(path) as draft:
        _write(table, draft)
