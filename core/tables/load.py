"""The one way from a file to a table, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace

from ..files import InputFile
from .delimited import JSON_START, Table, read_table
from .json_records import is_json_lines, read_json
from .parquet import PARQUET_START, read_parquet
from .roles import Role
from .text import Text, decode, read_bytes, within_line_limits
from .workbooks import WORKBOOK_STARTS, read_workbook

GLANCE_BYTES = 1 << 18


def load_table(file: InputFile, roles: Sequence[Role] = ()) -> Table:
    """Recognised by content, never by name. The roles' names help to tell the header from a title."""
    return table_from_bytes(file.name, read_bytes(file), roles)


def glance(file: InputFile, roles: Sequence[Role] = ()) -> Table:
    """The first rows of a long text, and all of any other table."""
    stored = read_bytes(file, GLANCE_BYTES)
    if len(stored) == GLANCE_BYTES:
        stored = stored[: stored.rfind(b"\n") + 1] if is_lined(stored) else read_bytes(file)
    return table_from_bytes(file.name, stored, roles)


def table_from_bytes(source: str, stored: bytes, roles: Sequence[Role] = ()) -> Table:
    if stored.startswith(WORKBOOK_STARTS):
        return read_workbook(source, stored, roles)
    if stored.startswith(PARQUET_START):
        return read_parquet(source, stored)
    return table_from_text(decode(source, stored), roles)


def is_lined(start: bytes) -> bool:
    """Whether a file that starts so can be cut after any line and still be read."""
    binary = start.startswith((*WORKBOOK_STARTS, PARQUET_START, b"\xff\xfe", b"\xfe\xff"))
    return not binary and (not JSON_START.match(start[:4096]) or b"}\n{" in start.replace(b"\r", b""))


def table_from_text(text: Text, roles: Sequence[Role] = ()) -> Table:
    if not JSON_START.match(text.content[:4096]) and not is_json_lines(text):
        return read_table(within_line_limits(text), roles)
    table = read_json(text, roles)
    return replace(table, notes=(*text.notes, *table.notes))
