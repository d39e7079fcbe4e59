"""A workbook (xlsx, xlsb, xls or ods) as a table."""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..archives import MAX_SWELLING, SPARE_BYTES, swells
from ..errors import InputError
from .delimited import Table, read_table
from .fields import Dialect
from .roles import Role
from .sheet_text import TOO_LARGE
from .text import MAX_BYTES, Text, within_line_limits

ZIP_START = b"PK\x03\x04"
WORKBOOK_STARTS = (ZIP_START, b"\xd0\xcf\x11\xe0")
MAX_SECONDS = 600

_MARKS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def _format_and_size(source: str, stored: bytes) -> tuple[str, int]:
    if not stored.startswith(ZIP_START):
        return "xls", len(stored)
    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            sizes = {member.filename.replace("\\", "/").lower(): member.file_size for member in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{source}: this workbook or zip archive is damaged or cut short. Copy it again.") from None
    for mark, name in _MARKS.items():
        if mark in sizes:
            return name, sum(sizes.values())
    raise InputError(f"{source}: this is a zip archive or a document, not a workbook. Unpack it, or name it .zip.")


def read_workbook(source: str, stored: bytes, roles: Sequence[Role]) -> Table:
    """The fullest visible sheet. Lines are the sheet's row numbers."""
    format_name, size = _format_and_size(source, stored)
    too_large = InputError(
        f"{source}: past the limit for a workbook ({MAX_BYTES >> 30} GB unpacked, {MAX_SWELLING} times its own size, "
        "and no cells far from the table). Save the sheet as CSV."
    )
    if size > MAX_BYTES or swells(len(stored), size):
        raise too_large
    memory, max_bytes = 4 * SPARE_BYTES + 16 * size, min(MAX_BYTES, SPARE_BYTES + 4 * size)
    program = [sys.executable, "-P", str(Path(__file__).with_name("sheet_text.py")), str(memory), str(max_bytes)]
    try:
        done = subprocess.run(program, input=stored, capture_output=True, timeout=MAX_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise too_large from None
    if done.returncode == TOO_LARGE or b"memory allocation" in done.stderr or b"limit exceeded" in done.stderr:
        raise too_large
    if done.returncode:
        raise InputError(
            f"{source}: the workbook is damaged, has a password, or is past the limit on cells. Save the sheet as CSV."
        )
    first, _, content = done.stdout.partition(b"\n")
    if not content.strip():
        raise InputError(f"{source}: the workbook is empty. Choose a file with records in it.")
    about = json.loads(first)
    others = ", ".join(repr(name) for name in about["sheets"][:20] if name != about["read"])
    note = f"Only the fullest sheet, {about['read']!r}, was read. Save another ({others}) as its own file to read it."
    text = within_line_limits(Text(source, content, (note,) if others else ()))
    # A CSV file that was opened with the wrong separator lies whole in the first column.
    return replace(read_table(text, roles, Dialect("\t") if b"\t" in content else None), format=format_name)
