"""JSON and JSON Lines as a table of text, with nested fields under dotted names."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import polars as pl

from ..errors import InputError
from .delimited import Table, named_table, read_table, refuse_too_many_cells
from .fields import Dialect
from .roles import Role
from .text import Text, within_line_limits

MAX_DEPTH = 32
MAX_DOCUMENT_BYTES = 256 << 20
MAX_CONTAINERS = 10_000_000
BATCH = 5000

Record = dict[str, Any]
_OBJECT = re.compile(r'\s*+\{\s*+["}]')
_BETWEEN = re.compile(r"[\s,]*")


class DamagedJsonError(InputError):
    pass


def _decimal(written: str) -> str:
    return written + "0" if written[-4:-3] == "." else written  # 1.234 could be taken for a thousand and more


# Numbers stay as they were written, so long ids keep their digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=_decimal, parse_constant=lambda _: None, strict=False)


def read_json(text: Text, roles: Sequence[Role]) -> Table:
    try:
        return _read_lines(within_line_limits(text)) if is_json_lines(text) else _read_document(text, roles)
    except RecursionError:
        raise InputError(f"{text.source}: nested over the limit of {MAX_DEPTH} levels. Export flat records.") from None
    except UnicodeEncodeError:
        raise InputError(f"{text.source}: a \\u escape holds half a character. Export the file again.") from None


def is_json_lines(text: Text) -> bool:
    """Most of the first lines are whole objects; a comment or a cut line among them is only rejected."""
    lines = [line.rstrip() for line in text.head(50) if line.strip()]
    whole = sum(bool(_OBJECT.match(line)) and line.endswith("}") for line in lines)
    return len(lines) > 1 and whole >= len(lines) / 2 and not lines[0].endswith(("[", "{")) and lines[0][0] != "["


def _record(line: str) -> Record | None:
    try:
        value, end = _DECODER.raw_decode(line)
    except json.JSONDecodeError:
        return None
    return value if isinstance(value, dict) and line[end:] in ("", ",") else None


def _read_lines(text: Text) -> Table:
    lines = text.lines().str.strip_chars()
    filled = (lines != "").arg_true()
    lines = lines[filled]
    broken: list[int] = []

    def batches() -> Iterator[list[Record]]:
        for start in range(0, lines.len(), BATCH):
            records = list(map(_record, lines.slice(start, BATCH).to_list()))
            broken.extend(at for at, record in enumerate(records, start) if record is None)
            yield [record or {} for record in records]

    table = _tabulate(text.source, batches(), lines.len(), "JSON Lines")
    table = replace(table, lines=(filled + 1).cast(pl.Int64).rename("line"), unit="line")
    if not broken:
        return table
    faults = table.faults.clone().scatter(broken, "The line is not one whole JSON object. It may be cut short.")
    return replace(table, faults=faults, written=lines)


def documents_in(text: Text, decoder: json.JSONDecoder) -> Iterator[Any]:
    """One JSON value, or several in a row."""
    if len(text.content) > MAX_DOCUMENT_BYTES or text.content.count(b"{") + text.content.count(b"[") > MAX_CONTAINERS:
        raise InputError(
            f"{text.source}: over the limit for one JSON document ({MAX_DOCUMENT_BYTES >> 20} MB, and "
            f"{MAX_CONTAINERS:,} objects and lists). Save it as JSON Lines."
        )
    content, at = text.content.decode(), 0
    while (gap := _BETWEEN.match(content, at)) and gap.end() < len(content):
        try:
            value, at = decoder.raw_decode(content, gap.end())
        except json.JSONDecodeError as error:
            raise DamagedJsonError(
                f"{text.source}, line {error.lineno}: the JSON is damaged or cut short at character {error.colno}. "
                "Export the file again."
            ) from None
        yield value


def _lists_in(wrapper: Record, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    for name, value in wrapper.items():
        if isinstance(value, dict):
            yield from _lists_in(value, f"{path}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict | list):
            yield path + name, value


def _unwrapped(document: Any, notes: list[str]) -> list[Any]:
    """The rows of a document: itself, its longest list, or its columns turned over."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if lists := dict(_lists_in(document)):
        name = max(lists, key=lambda name: len(lists[name]))
        rows = lists[name]
        if len(rows) * len(rows[0]) < len(document):
            return [document]  # one record that has a short list in it
        if len(lists) > 1:
            notes.append(f"Only the longest list, {name!r}, was read.")
        header = document.get("columns")
        return [header, *rows] if isinstance(rows[0], list) and isinstance(header, list) else rows
    parts = list(document.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(key.isdecimal() for key in parts[0]):
            return parts  # records under their ids
        parts = [list(part.values()) for part in parts if part.keys() == parts[0].keys()]
    if len(parts) == len(document) and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def _read_document(text: Text, roles: Sequence[Role]) -> Table:
    notes: list[str] = []
    documents = list(documents_in(text, _DECODER))
    if len(documents) == 1:
        rows = _unwrapped(documents[0], notes)
    else:
        rows = list(chain.from_iterable(each if isinstance(each, list) else [each] for each in documents))
    if rows and all(isinstance(row, list) for row in rows):
        grid = io.StringIO()
        csv.writer(grid, delimiter="\t", lineterminator="\n").writerows(
            [" ".join((_cell(value) or "").split()) for value in row] for row in rows
        )
        table = read_table(within_line_limits(Text(text.source, grid.getvalue().encode())), roles, Dialect("\t"))
        return replace(table, format="JSON", unit="record", notes=tuple(notes))
    records = (row if isinstance(row, dict) else {} for row in rows)
    table = _tabulate(text.source, iter(lambda: list(islice(records, BATCH)), []), len(rows), "JSON")
    faults = [None if isinstance(row, dict) else "The record is not a JSON object." for row in rows]
    return replace(table, faults=pl.Series(faults, dtype=pl.String), notes=tuple(notes))


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False)


def _columns(source: str, records: list[Record], path: str, depth: int) -> Iterator[tuple[str, pl.Series]]:
    """A column at a time, which is several times faster than flattening each record."""
    if depth > MAX_DEPTH:
        raise RecursionError
    names = dict.fromkeys(chain.from_iterable(records))
    refuse_too_many_cells(source, 1, len(names))
    for name in names:
        values = [record.get(name) for record in records]
        kinds = set(map(type, values)) - {type(None)}
        if dict in kinds:
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(source, inner, f"{path}{name}.", depth + 1)
            if kinds == {dict}:
                continue
            values = [None if isinstance(value, dict) else value for value in values]
        if kinds == {bool}:
            yield path + name, pl.Series(values, dtype=pl.Boolean).cast(pl.String)
        else:
            yield path + name, pl.Series(values if kinds <= {str} else list(map(_cell, values)), dtype=pl.String)


def _tabulate(source: str, batches: Iterable[list[Record]], height: int, format_name: str) -> Table:
    columns: dict[str, pl.Series] = {}
    done = 0
    for records in batches:
        for name, values in _columns(source, records, "", 1):
            if name not in columns:
                refuse_too_many_cells(source, height, len(columns) + 1)
                columns[name] = pl.Series(dtype=pl.String)
            column = columns[name]
            if column.len() > done:  # both "a.b" and "b" inside "a"
                column, values = column.head(done), column.slice(done).fill_null(values)
            columns[name] = column.extend_constant(None, done - column.len()).append(values)
        done += len(records)
    whole = [column.extend_constant(None, height - column.len()).rechunk() for column in columns.values()]
    return named_table(source, list(columns), whole, format_name)
