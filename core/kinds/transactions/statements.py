"""Bank statements in OFX, MT940 and CAMT as one table: a row an entry, with money out negative."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from ...errors import InputError
from ...tables import Table
from ...tables.delimited import named_table
from .camt import camt_entries
from .mt940 import mt940_entries
from .ofx import ofx_entries

MAX_BYTES = 256 << 20
MAX_ENTRIES = 2_000_000
COLUMNS = ["Date", "Amount", "Currency", "Account", "Payee", "Category", "Memo", "Transaction id"]

Reader = Callable[[str, bytes, list[str]], pl.DataFrame | Iterator[tuple[str | None, ...]]]
"""From a file's name and bytes to its entries, in the order of `COLUMNS`. It may add to the notes."""

_FORMATS: dict[str, tuple[re.Pattern[bytes], Reader]] = {
    "OFX": (re.compile(rb"\A\W*+(?:OFXHEADER|OFX>)|^[ \t]*+(?:<\?[^<]*+)*+<OFX[ >]", re.I | re.M), ofx_entries),
    "CAMT": (re.compile(rb"\A[^\w<]*+<.*<(?:\w++:)?BkToCstmr(?:Stmt|AcctRpt|DbtCdtNtfctn)\b", re.S), camt_entries),
    "MT940": (re.compile(rb"(?:^|[\r\n]):25:.{0,400}?[\r\n]:(?:28C?|60[FM]|61):", re.S), mt940_entries),
}


def statement_format(stored: bytes) -> str | None:
    head = stored[:8192].replace(b"\0", b"")  # so that UTF-16 shows too
    return next((name for name, (start, _) in _FORMATS.items() if start.search(head)), None)


def read_statement(source: str, stored: bytes, format_name: str) -> Table:
    if len(stored) > MAX_BYTES or sum(map(stored.count, (b"<STMTTRN>", b"Ntry/>", b":61:"))) > MAX_ENTRIES:
        raise InputError(
            f"{source}: over the limit for a statement ({MAX_BYTES >> 20} MB, {MAX_ENTRIES:,} entries). "
            "Download a shorter period."
        )
    notes: list[str] = []
    rows = _FORMATS[format_name][1](source, stored, notes)
    if not isinstance(rows, pl.DataFrame):
        rows = pl.DataFrame(list(rows), dict.fromkeys(COLUMNS, pl.String), orient="row")
    rows.columns = COLUMNS
    # Statements have no thousands marks, so 1.234 is a little over one.
    rows = rows.with_columns(pl.col("Amount").str.replace(r"^([-+]?\d+)[.,](\d{3})$", "${1}.${2}0"))
    return replace(named_table(source, COLUMNS, rows.get_columns(), format_name), notes=tuple(notes))
