"""Splitting lines into fields: Polars for well-formed lines, a lenient splitter for the rest."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from .text import Text

MAX_LINES_IN_ROW = 100


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    @cached_property
    def quoted(self) -> str:
        return f"{self.quote}[^{self.quote}]*(?:{self.quote * 2}[^{self.quote}]*)*{self.quote}"

    @cached_property
    def _field(self) -> re.Pattern[str]:
        separator = re.escape(self.separator)
        # The equals sign is how spreadsheets are told to keep a cell as text.
        return re.compile(f"(?: *+=?({self.quoted}) *+|([^{separator}]*))(?:{separator}|\\Z)")

    def split(self, line: str) -> list[str]:
        """Trimmed fields. A quote that does not wrap a whole field is an ordinary character."""
        if self.quote not in line:
            return [field.strip() for field in line.split(self.separator)]
        found = self._field.findall(line + self.separator)[:-1]
        return [(quoted[1:-1].replace(self.quote * 2, self.quote) or bare).strip() for quoted, bare in found]

    def take_row(self, lines: Sequence[str], width: int) -> tuple[list[str], int]:
        """The row that starts at the first line, and how many lines it spans."""
        alone = self.split(lines[0])
        opened = next((at for at, field in enumerate(alone) if field.startswith(self.quote)), None)
        if opened is None:
            return alone, 1
        for count in range(2, len(lines) + 1):
            last = lines[count - 1]
            if self.quote not in last.replace(self.quote * 2, ""):
                continue
            # Two stray quotes must not swallow the whole rows between them.
            other = self.split(last)
            if 1 < width <= min(len(alone), len(other)) and _shape(alone[:opened]) == _shape(other[:opened]):
                break
            joined = self.split("\n".join(lines[:count]))
            if any("\n" in field and field.startswith(self.quote) for field in joined):
                break
            if not any(field.startswith(self.quote) and field.count(self.quote) % 2 for field in joined):
                return (joined, count) if len(joined) > 1 or width == 1 else (alone, 1)
        return alone, 1


def _shape(fields: Sequence[str]) -> list[bool]:
    return [field[:1].isdigit() for field in fields]


def split_rows(text: Text, skip: int, dialect: Dialect, width: int) -> pl.DataFrame:
    """The records below the skipped lines: columns "0", "1" and so on, `offset` in lines, and `surplus` of fields."""
    content, quote = text.content, dialect.quote.encode()
    if quote not in content or not (b" " + quote in content or b"=" + quote in content):
        with suppress(pl.exceptions.PolarsError):
            cells = _read_csv(content, skip, dialect, width)
            if quote not in content or skip + cells.height == text.line_count:
                return cells.with_columns(offset=pl.int_range(pl.len()), surplus=False)
    return _split_untidy(text.lines().slice(skip), dialect, width)


def _read_csv(content: bytes, skip: int, dialect: Dialect, width: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.read_csv(
        content, has_header=False, skip_lines=skip, separator=dialect.separator, quote_char=dialect.quote, schema=schema
    )


def _split_untidy(lines: pl.Series, dialect: Dialect, width: int) -> pl.DataFrame:
    separator = f"\\x{ord(dialect.separator):02x}"
    field = f"(?:{dialect.quoted}|[^{dialect.quote}{separator}]*)"
    trimmed = lines.str.strip_chars_end(dialect.separator + " ")
    separators = trimmed.str.replace_all(dialect.quoted, "").str.count_matches(dialect.separator, literal=True)
    tidy = trimmed.str.contains(f"^{field}(?:{separator}{field})*$") & (separators < width)

    rows: list[list[str | int | bool]] = []
    continued: list[int] = []
    texts = [] if tidy.all() else lines.to_list()
    for offset in (~tidy).arg_true():
        if continued and offset <= continued[-1]:
            continue
        fields, count = dialect.take_row(texts[offset : offset + MAX_LINES_IN_ROW], width)
        continued += range(offset + 1, offset + count)
        surplus = any(fields[width:])
        if surplus:
            fields[width - 1 :] = [dialect.separator.join(fields[width - 1 :])]
        rows.append([*fields[:width], *[""] * (width - len(fields)), offset, surplus])

    tidy = tidy.scatter(continued, False) if continued else tidy
    # Polars takes the width from the first row, so a full one leads.
    lead = dialect.separator.join("0" * width) + "\n"
    body = (lead + (trimmed.filter(tidy) + "\n").str.join("").item()).encode()
    cells = _read_csv(body, 0, dialect, width).slice(1)
    cells = cells.with_columns(offset=tidy.arg_true().cast(pl.Int64), surplus=False)
    return pl.concat([cells, pl.DataFrame(rows, schema=cells.schema, orient="row")]).sort("offset")
