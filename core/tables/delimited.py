"""Delimited text as a table of trimmed cells, with every row accounted for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..errors import InputError
from ..records import REJECTED_SCHEMA
from .fields import Dialect, split_rows
from .layout import MAX_COLUMNS, NUMBER, VALUE, find_layout
from .roles import Role
from .text import MAX_LINES, Text

MAX_FOOTER_ROWS = 10
MAX_CELLS = 300_000_000

_PADDING = " \t\n\xa0\u2009\u202f\u3000\u200b\ufeff\x00"
JSON_START = re.compile(rb'\s*+(\[\s*+)?\{\s*+["}]|\s*+\[\s*+[\[\]]')
_OTHER_FORMATS = {
    "JSON": JSON_START,
    "XML or HTML": re.compile(rb"\s*+<[?!]?[A-Za-z][^\n]*>\s*?[\n<]"),
}
_SUMMARY = re.compile(
    r"(grand |sub)?tota(ls?|le|al|ux)\b|sum(me|a|ma)?\b|gesamt|count\b|(generated|exported|printed)\b|итого|合计|合計|"
    r"(\w+ )?(balance|\w*saldo|solde|kontostand)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    source: str
    cells: pl.DataFrame
    """Every data row, as trimmed text with empty as null: row 0 is record 1."""
    lines: pl.Series
    """The physical line on which each row starts."""
    faults: pl.Series
    """Why a row cannot be trusted; null for a sound row."""
    ignored: int
    """Title, footer and repeated header rows. Empty rows are not records."""
    separator: str
    has_header: bool
    format: str = "table"
    notes: tuple[str, ...] = ()
    """Assumptions that the user should know of, as sentences."""
    unit: str = "line"
    """What `lines` counts: "record" in formats that have no lines."""
    remarks: str = ""
    """The title rows, whose dates may settle day against month."""
    written: pl.Series | None = None
    """Each row as it stands in the file, where its cells may not show that."""

    def rejected(self, causes: pl.Series | None = None) -> pl.DataFrame:
        """The rows that have a fault, or a cause that the caller found."""
        causes = self.faults if causes is None else causes
        rows = (self.faults.is_not_null() | causes.is_not_null()).arg_true()
        cause = self.faults[rows].fill_null(causes[rows])
        text = self.cells[rows].select(pl.concat_str(pl.all().fill_null(""), separator=self.separator)).to_series()
        text = text if self.written is None else self.written[rows]
        return pl.DataFrame({"line": self.lines[rows], "cause": cause, "text": text}, schema=REJECTED_SCHEMA)

    def place_of(self, values: pl.Series, value: str) -> str:
        """The file and line at which a column first holds a value, to start a message."""
        return f"{self.source}, {self.unit} {self.lines[(values == value).arg_true()[0]]}"


def refuse_too_many_cells(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source}: over the limit of {MAX_COLUMNS:,} columns. Remove the unused ones.")
    if rows > MAX_LINES or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source}: over the limit of {MAX_CELLS:,} cells or {MAX_LINES:,} rows. Split it into smaller files."
        )


def named_table(source: str, names: list[str], columns: Sequence[pl.Series], format_name: str) -> Table:
    """For formats that name their own columns, and so have no titles or footers to find."""
    if not columns or columns[0].is_empty():
        raise InputError(f"{source}: there are no records in this {format_name} file. Choose a file with rows.")
    cells = pl.DataFrame(dict(zip(_unique_names(names), columns, strict=True)))
    cells = cells.select(pl.all().str.strip_chars(_PADDING).replace("", None))
    lines = pl.int_range(1, cells.height + 1, eager=True).rename("line")
    faults = pl.repeat(None, cells.height, dtype=pl.String, eager=True)
    return Table(source, cells, lines, faults, 0, "\t", has_header=True, format=format_name, unit="record")


def read_table(text: Text, roles: Sequence[Role] = (), dialect: Dialect | None = None) -> Table:
    """Read a table as people save it. The roles' names help to tell the header from a title."""
    for name, start in _OTHER_FORMATS.items():
        if start.match(text.content[:4096]):
            raise InputError(f"{text.source}: this is {name}, which cannot be read here. Export the data as CSV.")
    layout = find_layout(text, lambda name: any(role.name_rank(name) for role in roles), dialect)
    if layout.width * len(text.content) > MAX_CELLS:
        refuse_too_many_cells(text.source, text.line_count, layout.width)
    columns = [str(at) for at in range(layout.width)]
    rows = split_rows(text, layout.lines_above, layout.dialect, layout.width)

    if not text.content.isascii() or b"\x00" in text.content:
        rows = rows.with_columns(pl.col(columns).str.strip_chars(_PADDING))
    elif _may_be_padded(text, layout.dialect):
        rows = rows.with_columns(pl.col(columns).str.strip_chars())
    rows = rows.with_columns(pl.col(column).replace("", None) for column in columns if (rows[column] == "").any())
    if all(rows[column].has_nulls() for column in columns):
        rows = rows.filter(pl.any_horizontal(pl.col(columns).is_not_null()))
    filled_rows = rows.height
    rows = _without_notes(_without_footer(_without_repeated_header(rows, layout.header), columns), columns)
    if rows.is_empty():
        raise InputError(
            f"{text.source}: there are no rows, only a header or lines that form no table. "
            "Export the data as CSV, with its rows."
        )

    while not layout.header and len(columns) > 1 and rows[columns[-1]].null_count() == rows.height:
        columns.pop()
    cells = pl.DataFrame([rows[column] for column in columns])  # `select` would copy them all into one chunk
    cells.columns = _unique_names(layout.header or [""] * len(columns))
    too_many = f"The row has more than {layout.width} fields. Quote any cell that holds the separator."
    return Table(
        source=text.source,
        cells=cells,
        lines=(rows["offset"] + layout.lines_above + 1).rename("line"),
        faults=rows["surplus"].to_frame().select(fault=pl.when("surplus").then(pl.lit(too_many))).to_series(),
        ignored=layout.titles + filled_rows - rows.height,
        separator=layout.dialect.separator,
        has_header=bool(layout.header),
        notes=text.notes,
        remarks="\n".join(text.head(layout.lines_above)),
    )


def _may_be_padded(text: Text, dialect: Dialect) -> bool:
    """Looking beside each space is quicker than trimming every cell."""
    content = text.content
    if dialect.quote.encode() in content or (b"\t" in content and dialect.separator != "\t"):
        return True
    letters, edges = np.frombuffer(content, np.uint8), np.zeros(256, bool)
    edges[[ord(dialect.separator), ord("\n")]] = True
    for start, block in text.blocks():
        spaces = np.flatnonzero(block == ord(" ")) + start
        if edges[letters[spaces - 1]].any() or edges[letters[spaces + 1]].any():
            return True
    return False


def _without_repeated_header(rows: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    named = [(str(at), name) for at, name in enumerate(header) if name]
    if not named or not (rows[named[-1][0]] == named[-1][1]).any():
        return rows
    return rows.filter(~pl.all_horizontal(pl.col(column).eq_missing(name) for column, name in named))


def _without_notes(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Lone phrases between the header and the first row, such as "Posted transactions", and ruled lines."""
    for count, row in enumerate(rows.head(MAX_FOOTER_ROWS).select(columns).iter_rows()):
        first, *others = (cell for cell in row if cell is not None)
        ruled = all(len(cell) > 2 and not cell.strip("-=*_") for cell in (first, *others))
        if not ruled and (len(columns) < 3 or others or " " not in first or VALUE.match(first)):
            return rows.slice(count)
    return rows


def _without_footer(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    count = 0
    for row in rows.tail(MAX_FOOTER_ROWS).select(columns).reverse().iter_rows():
        first, *others = (cell for cell in row if cell is not None)
        has_time = any(VALUE.fullmatch(cell) and not NUMBER.fullmatch(cell) for cell in others)
        remark = len(columns) > 1 and not others and not VALUE.fullmatch(first)
        summary = _SUMMARY.match(first) and (not has_time or len(others) + 1 <= len(columns) / 2)
        if not remark and not summary:
            break
        count += 1
    return rows.head(rows.height - count) if count < rows.height else rows


def _unique_names(header: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for at, written in enumerate(header, 1):
        name = base = " ".join(written.strip(_PADDING).split()) or f"column {at}"
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            name = base = f"({name})"  # Polars would take it for a pattern.
        copies = 1
        while name.casefold() in names:
            copies += 1
            name = f"{base} ({copies})"
        names[name.casefold()] = name
    return list(names.values())
