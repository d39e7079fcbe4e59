"""JSON as one text a record, and named fields out of those texts."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from ....errors import InputError
from ....tables.json_records import DamagedJsonError, documents_in
from ....tables.text import MAX_LINE_BYTES, Text, within_line_limits

JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
MAX_NESTING = 128
SAMPLE_RECORDS = 100
BATCH = 4000

_LISTS = ("value", "records", "items", "authlogs", "response", "results", "data", "events", "logs", "hits", "entries")
_WRAPPED = re.compile(rf'"(?:{"|".join(_LISTS)})"\s*:\s*\[', re.IGNORECASE)


def json_records(file: Text) -> pl.Series:
    """The records of JSON Lines, of an array, or of one or more pages of an API's answer."""
    first = file.content[: MAX_LINE_BYTES + 1].lstrip().partition(b"\n")[0].decode(errors="replace")
    if _is_a_record(first):
        return within_line_limits(file).lines()
    try:
        texts = [json.dumps(record) for page in documents_in(file, json.JSONDecoder()) for record in _records_in(page)]
    except DamagedJsonError:
        if file.content.count(b"}\n{") >= file.line_count / 3:  # JSON Lines whose first line is broken
            return within_line_limits(file).lines()
        raise
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{file.source}: the JSON is nested over {MAX_NESTING} deep or holds a vast number.") from None
    return pl.Series(texts, dtype=pl.String)


def _is_a_record(line: str) -> bool:
    """A wrapper is known by its shape, since a record may hold a list under such a name too."""
    with suppress(ValueError, RecursionError):
        if line.startswith("{") and line.rstrip().endswith("}"):
            page = json.loads(line)
            return not _WRAPPED.search(line) or _records_in(page) == [page]
    return False


def first_records(head: str) -> pl.Series:
    """The whole records in the start of a file."""
    decoder = json.JSONDecoder()
    texts: list[str] = []
    wrapper = _WRAPPED.search(head[:1000])
    opening = wrapper and head.count(":", 0, wrapper.start()) <= 8
    at = wrapper.end() if wrapper and opening and '"id"' not in head[: wrapper.start()] else 0
    with suppress(ValueError, RecursionError):
        while len(texts) < SAMPLE_RECORDS and (at := head.find("{", at)) >= 0:
            record, at = decoder.raw_decode(head, at)
            texts.append(json.dumps(record))
    return pl.Series(texts, dtype=pl.String)


def _records_in(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and len(document) <= 8 and "id" not in document:
        for key, value in document.items():
            if key.lower() in _LISTS and isinstance(value, list):
                return value
            if key.lower() in _LISTS and isinstance(value, dict) and (inner := _records_in(value)) != [value]:
                return inner
    return [document]


def paths_in(records: pl.Series) -> dict[str, tuple[str, ...]]:
    """The paths to the plain values of a sample, by their dotted names in lower case."""
    paths: dict[str, tuple[str, ...]] = {}

    def walk(value: Any, path: tuple[str, ...]) -> None:
        if isinstance(value, dict) and len(path) < 6:
            for key, inner in value.items():
                walk(inner, (*path, key))
        elif path and not isinstance(value, dict | list):
            paths.setdefault(".".join(path).casefold(), path)

    for text in (*records.head(SAMPLE_RECORDS), *records.gather_every(records.len() // SAMPLE_RECORDS + 1)):
        with suppress(ValueError, RecursionError, TypeError):
            walk(json.loads(text), ())
    return paths


def pick(records: pl.Series, paths: Sequence[tuple[str, ...]]) -> tuple[list[pl.Series], pl.Series]:
    """The text at each path, and which records are no JSON object."""
    # Polars holds a tree of every record that it is given, which takes ten times the room of the text.
    parts = [_pick(records.slice(at, BATCH), paths) for at in range(0, max(1, records.len()), BATCH)]
    columns = zip(*(values for values, _ in parts), strict=True)
    return [pl.concat(column, rechunk=True) for column in columns], pl.concat([broken for _, broken in parts])


def _pick(records: pl.Series, paths: Sequence[tuple[str, ...]]) -> tuple[list[pl.Series], pl.Series]:
    stripped = records.str.strip_chars()
    broken = ~(stripped.str.starts_with("{") & stripped.str.ends_with("}")).fill_null(False)
    # The quick parser has no limit on nesting. The slow one has, so it sees doubtful records first.
    doubtful = (records.str.count_matches("{", literal=True) + records.str.count_matches("[", literal=True)) > 100
    for suspects in (doubtful.fill_null(False), ~broken):
        broken |= suspects & records.set(~suspects, None).str.json_path_match("$").is_null()
        sound = records.set(broken, None)
        with suppress(pl.exceptions.PolarsError):
            decoded = sound.str.json_decode(_shape(paths))
            if decoded.len() == records.len():
                return [_at(decoded, path) for path in paths], broken
    # A field is text in one record and an object in another.
    return [sound.str.json_path_match("$" + "".join(f"['{key}']" for key in path)) for path in paths], broken


def _shape(paths: Sequence[tuple[str, ...]]) -> pl.Struct:
    below: dict[str, list[tuple[str, ...]]] = {}
    for first, *rest in paths:
        below.setdefault(first, []).extend([tuple(rest)] if rest else [])
    return pl.Struct({key: _shape(inner) if inner else pl.String for key, inner in below.items()})


def _at(values: pl.Series, path: tuple[str, ...]) -> pl.Series:
    for key in path:
        values = values.struct.field(key)
    return values if values.dtype == pl.String else pl.repeat(None, values.len(), dtype=pl.String, eager=True)
