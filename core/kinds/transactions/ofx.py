"""The entries of an OFX or QFX statement."""

import html
import re
from collections.abc import Iterator

from ...errors import InputError
from ...tables.text import decode

_TAG = re.compile(r"<(/?[\w.]++)>\s*+(?:<!\[CDATA\[(.{0,1000}?)\]\]>|([^<]*+))", re.DOTALL)
_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?[.:\d]*)?\s*(?:\[([-+]?\d\d?(?:\.\d+)?)?.*)?")


def _time(written: str) -> str:
    if not (found := _TIME.fullmatch(written)):
        return written
    year, month, day, hour, minute, second, zone = found.groups("")
    if not (hour + minute + second).strip("0"):
        return f"{year}-{month}-{day}"  # a bare date, which its zone must not move to the day before
    time = f"{year}-{month}-{day} {hour}:{minute}:{second or '00'}"
    if not zone:
        return time
    hours, _, part = zone.lstrip("+-").partition(".")
    minutes = int(part) if part in ("30", "45") else int(float(f"0.{part}") * 60)  # banks write both 5.30 and 5.5
    return f"{time}{'-' if zone[0] == '-' else '+'}{hours:0>2}:{minutes:02}"


def ofx_entries(source: str, stored: bytes, notes: list[str]) -> Iterator[tuple[str | None, ...]]:
    """Version 1 leaves its fields unclosed, so the tags are taken as a flat run, which suits version 2 as well."""
    text = decode(source, stored)
    notes += text.notes
    outer: dict[str, str] = {}
    fields: dict[str, str] | None = None
    trades = 0
    for found in _TAG.finditer(text.content.decode()):
        tag = found[1].upper()
        if tag in ("STMTTRN", "/STMTTRN", "/BANKTRANLIST"):
            if fields is not None:
                yield (
                    _time(fields.get("DTPOSTED") or fields.get("DTUSER", "")),
                    fields.get("TRNAMT"),
                    fields.get("CURSYM") if "CURRENCY" in fields else outer.get("CURDEF"),
                    outer.get("ACCTID"),
                    fields.get("NAME") or fields.get("MEMO"),
                    *map(fields.get, ("TRNTYPE", "MEMO", "FITID")),
                )
            fields = {} if tag == "STMTTRN" else None
        elif tag[0] != "/":
            trades += tag == "INVTRAN"
            (outer if fields is None else fields)[tag] = (found[2] or html.unescape((found[3] or "")[:1000])).strip()
        elif tag == "/OFX":
            outer = {}
    if outer or fields is not None:
        raise InputError(f"{source}: the OFX statement is cut short. Download it again.")
    if trades:
        notes.append(f"{trades:,} investment entries were not read, since they are not payments.")
