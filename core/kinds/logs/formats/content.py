"""Which reader a file's content calls for."""

import codecs
from contextlib import suppress
from dataclasses import replace

import polars as pl

from ....recipe import Reading
from ....tables.text import decode, within_line_limits
from . import windows
from .documents import JSON_START, json_records
from .found import Origin
from .lines import HEAD_LINES, is_line_log, read_line_log
from .structured import Read, read_json, read_windows
from .syslog import HEADER

START_BYTES = 1 << 18
PACKED_TABLES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")


def head_of(stored: bytes) -> str:
    """The start as text, good enough to tell the format by."""
    wide = stored.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    head = stored[:START_BYTES].decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return head.replace("\r\n", "\n").replace("\r", "\n")


def is_splunk(head: str) -> bool:
    return bool(windows.SPLUNK_SIGN.search(head[:2000])) and '"' not in head.partition("LogName=")[0]


def has_log_lines(head: str) -> bool:
    return is_line_log(head.split("\n", HEAD_LINES)[:HEAD_LINES])


def read_known(stored: bytes, source: str, digest: str, settings: Reading) -> Read | None:
    """None for a file that is in no known format, and may be a table."""
    if stored.startswith(PACKED_TABLES):
        return None
    if stored.startswith(windows.EVTX_START):
        return read_windows(windows.evtx_table(stored, source, digest), settings)
    head = head_of(stored)
    if JSON_START.match(head):
        text = decode(source, stored)
        records = json_records(text)
        return read_json(records, Origin(source, digest, records.to_frame("record"), text.notes), settings)
    if windows.XML_START.match(head):
        return read_windows(windows.xml_table(decode(source, stored), digest), settings)
    if is_splunk(head):
        origin = windows.splunk_table(within_line_limits(decode(source, stored)), digest)
        if not settings.date_order:
            origin = replace(origin, notes=(*origin.notes, "Dates were read month-first, as Splunk writes them."))
        return read_windows(origin, settings.model_copy(update={"date_order": settings.date_order or "month-first"}))
    if has_log_lines(head):
        return read_lines(stored, source, digest, settings)
    if has_event_texts(head) and not settings.columns:
        text = decode(source, stored)
        with suppress(pl.exceptions.PolarsError):
            return read_windows(Origin(source, digest, windows.csv_table(text), text.notes), settings)
    return None


def has_event_texts(head: str) -> bool:
    """A CSV export of Windows events with their messages, whose tabs and line breaks would mislead a guess."""
    header = windows.CSV_HEADER.match(head[:5000])
    names = [name.strip('"').casefold() for name in header[1].split(",")] if header else []
    return windows.WINDOWS.detects(names) and not {"message", "task category"}.isdisjoint(names)


def read_lines(stored: bytes, source: str, digest: str, settings: Reading) -> Read:
    text = within_line_limits(decode(source, stored))
    lines = text.lines()
    origin = Origin(text.source, digest, lines.to_frame("line"), text.notes)
    if lines.head(HEAD_LINES).str.contains(HEADER + r'\{"').sum() > min(lines.len(), HEAD_LINES) / 2:
        # A collector has forwarded a service's JSON by syslog.
        records = lines.set(~lines.str.contains(HEADER + r"\{"), "").str.replace(r"^[^{]*", "")
        if read := read_json(records, origin, settings):
            return read
    return read_line_log(lines, origin, settings)
