"""Cutting a growing file into pieces that can each be read alone."""

import gzip
import io
import re
from pathlib import Path

from ..records import Intake

LONGEST_RECORD = 64 << 10
NOT_BY_LINE = re.compile(
    rb"\s*(\xef\xbb\xbf)?\s*(<[^\d]|\[\s*[{\n]|\{\s*\n|OFXHEADER|:20:|\{1:)|PK|PAR1|ElfFile|\xff\xfe|\xd0\xcf"
    rb"|(?s:.{0,200}\nLogName=)"
)
# A quote opens a cell only at the cell's start.
_RECORDS = re.compile(rb'(?:(?:[^"\n]++|(?<![^,;\t\n])"(?:[^"]++|"")*+"|(?<=[^,;\t\n])")*+\n)*+')


def opened(path: Path) -> io.BufferedIOBase:
    stream = path.open("rb")
    if stream.peek(2)[:2] != b"\x1f\x8b":
        return stream
    stream.close()
    return gzip.open(path)


def before(stream: io.BufferedIOBase, offset: int, size: int) -> bytes:
    stream.seek(max(0, offset - size))
    return stream.read(min(offset, size))


def whole_records(content: bytes, *, may_be_table: bool) -> bytes:
    """A table's quoted cell may span lines. One that stays open for too long was a stray quote."""
    end = content.rfind(b"\n") + 1
    if may_be_table and b'"' in content and (records := _RECORDS.match(content)):
        end = records.end() if end - records.end() < LONGEST_RECORD else end
    return content[:end]


def header_in(start: bytes, intake: Intake) -> str:
    """All up to the end of the line that names the columns, as Latin-1, which keeps any bytes."""
    text = start[:LONGEST_RECORD].decode("latin-1")
    given = [name for name in intake.roles.values() or intake.raw.columns[:3] if not re.fullmatch(r"column \d+", name)]
    names = [name.encode().decode("latin-1") for name in given]
    for line in re.finditer(r".*\n", text) if names else ():
        if all(name in line[0] for name in names) and not line[0].lstrip().startswith("{"):
            return text[: line.end()]
    return ""
