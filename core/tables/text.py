"""A file's bytes as UTF-8 text, within limits."""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from charset_normalizer import CharsetMatch, from_bytes
from numpy.typing import NDArray

from ..errors import InputError
from ..files import InputFile

MAX_BYTES = 1 << 30
MAX_UNPACKED_BYTES = 1 << 29
MAX_LINE_BYTES = 1 << 20
MAX_LINES = 50_000_000
BLOCK_BYTES = 1 << 18

# Left to choose among all code pages, the detector takes short Western files for others, or for UTF-16 with no
# byte-order mark. So the list is short, and has an order of preference.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp932", "gb18030"]

_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive. Unpack it, or save the sheet as CSV",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "a picture, not text. Choose a CSV or log file",
    (b"%PDF-",): "a PDF document. Export the data as CSV",
    (b"ElfFile\x00",): "a Windows event log. Scan it as access logs",
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "an archive. Unpack it first",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


@dataclass(frozen=True)
class Text:
    source: str
    content: bytes
    """UTF-8 with no byte-order mark; every line ends in a line feed."""
    notes: tuple[str, ...] = ()

    def head(self, count: int) -> list[str]:
        """The first lines, blank ones included; fewer if they are very long."""
        lines = self.content[: MAX_LINE_BYTES + 1].split(b"\n", count)[:-1]
        return [line.decode() for line in lines]

    @cached_property
    def line_count(self) -> int:
        return sum(int(np.count_nonzero(block == ord("\n"))) for _, block in self.blocks())

    def blocks(self) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Pieces that fit the processor's cache, with their offsets."""
        letters = np.frombuffer(self.content, np.uint8)
        return ((start, letters[start : start + BLOCK_BYTES]) for start in range(0, len(letters), BLOCK_BYTES))

    def lines(self) -> pl.Series:
        return pl.read_lines(self.content).to_series()


def read_text(file: InputFile) -> Text:
    """Unpack and decode a file, or say why it is not usable text."""
    return within_line_limits(decode(file.name, read_bytes(file)))


def _preference(match: CharsetMatch) -> tuple[bool, bool]:
    """Bytes are almost never valid Unicode by chance, however odd the text looks."""
    names = match.could_be_from_charset
    return any(name.startswith("utf") for name in names), "cp1252" in names and match.chaos < 0.2


def decode(source: str, stored: bytes) -> Text:
    """With no limit on lines, since a whole JSON or XML document may be one."""
    for signatures, problem in _NOT_TEXT.items():
        if stored.startswith(signatures):
            raise InputError(f"{source}: this is {problem}.")
    candidates = ["utf_8"] if stored.isascii() else ENCODINGS  # ASCII fits every code page, and needs no guess
    matches = from_bytes(stored, cp_isolation=candidates, threshold=10, preemptive_behaviour=False)
    match = max(matches, key=_preference, default=None)
    content = b"" if match is None else stored if match.encoding == "utf_8" else match.output()
    content = content.removeprefix(b"\xef\xbb\xbf")
    if match is None or len(_CONTROL.findall(content[:4096])) > len(content[:4096]) / 20:
        raise InputError(f"{source}: this is not text in a known encoding. Save it as CSV in UTF-8.")
    if not content or content.isspace():
        raise InputError(f"{source}: the file is empty. Choose a file with records in it.")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content.endswith(b"\n"):
        content = content.removesuffix(b"\x1a") + b"\n"
    name = min(match.could_be_from_charset, key=lambda name: name != "cp1252").replace("cp", "Windows-")
    guessed = f"The file is not UTF-8 and was read as {name}. If letters look wrong, save it as UTF-8."
    return Text(source, content, () if name.startswith(("utf", "ascii")) else (guessed,))


def within_line_limits(text: Text) -> Text:
    _refuse_long_lines(text.source, text.content)
    if len(text.content) > MAX_LINES and text.line_count > MAX_LINES:
        raise InputError(f"{text.source}: over the limit of {MAX_LINES:,} lines. Split it into smaller files.")
    return text


def read_bytes(file: InputFile, first: int | None = None) -> bytes:
    """The file's content, or only its first bytes, unpacked if it is gzipped."""
    try:
        if file.path.stat().st_size > MAX_BYTES:
            raise InputError(f"{file.name}: over the limit of {MAX_BYTES >> 20:,} MB. Split it into smaller files.")
        with file.path.open("rb", buffering=0) as stream:
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            if not packed:
                return stream.read(first or -1)
            with gzip.open(stream) as unpacked:
                content = unpacked.read(first or MAX_UNPACKED_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{file.name}: the gzip data is damaged or cut short. Copy the file again.") from None
    except OSError as error:
        raise InputError(f"{file.name}: cannot be read ({error.strerror}). Check the path.") from error
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file.name}: unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20:,} MB. Unpack it, or split it."
        )
    return content


def _refuse_long_lines(source: str, content: bytes) -> None:
    start = 0
    while start < len(content):
        end = content.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = content.count(b"\n", 0, start) + 1
            raise InputError(
                f"{source}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MB. "
                "Save the data as CSV, with one record a line."
            )
        start = end + 1
