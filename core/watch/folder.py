"""A folder of new and growing files. A file is known by its content, so renaming, copying and truncating do no harm."""

import gzip
import hashlib
import io
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..files import InputFile
from ..records import Intake
from . import window
from .feed import Batch, Feed, Position

Mark = dict[str, Any]
"""How much of one file has been taken: `offset`, hashes of its `head` and `tail`, and how to read the rest."""

BATCH_BYTES = 8 << 20
HEAD_BYTES, TAIL_BYTES = 4096, 256
STILL_SECONDS = 1.0
FINISHED_SECONDS = 60
"""A last line with no line feed is whole once the file has been left alone this long."""
COMPANION_SECONDS = 600
REMEMBERED_GONE = 1000
NOT_BY_LINE = re.compile(
    rb"\s*(\xef\xbb\xbf)?\s*(<[^\d]|\[\s*[{\n]|\{\s*\n|OFXHEADER|:20:|\{1:)|PK|PAR1|ElfFile|\xff\xfe|\xd0\xcf|(?s:.{0,200}\nLogName=)"
)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _opened(path: Path) -> io.BufferedIOBase:
    stream = path.open("rb")
    if stream.peek(2)[:2] != b"\x1f\x8b":
        return stream
    stream.close()
    return gzip.open(path)


def _before(stream: io.BufferedIOBase, offset: int, size: int) -> bytes:
    stream.seek(max(0, offset - size))
    return stream.read(min(offset, size))


class _Reading(NamedTuple):
    """The lines of a file that are being scored."""

    path: Path
    mark: Mark
    head: bytes
    tail: bytes
    lines: bytes

    def moved(self, size: int) -> Mark:
        offset, tail = self.mark["offset"] + size, (self.tail + self.lines[:size])[-TAIL_BYTES:]
        return {**self.mark, "offset": offset, "head": _hash(self.head[:offset]), "tail": _hash(tail)}


class FolderFeed(Feed):
    pause_seconds = 0.0

    def __init__(self, folder: str, kind: str, name: str | None = None) -> None:
        self._folder, self._kind = Path(folder).resolve(), kind
        if not self._folder.is_dir():
            raise InputError(f"{folder}: there is no such folder. Make it, or check the path.")
        super().__init__(name or f"folder {self._folder}")
        self._caught_up: dict[Path, tuple[int, ...]] = {}
        self._problems: dict[Path, str] = {}
        self._offered: list[tuple[Path, tuple[int, ...]]] = []
        self._arrivals: dict[Path, window.Arrivals] = defaultdict(window.Arrivals)
        self._held: set[Path] = set()
        self._reading: _Reading

    def _changed(self) -> Iterator[tuple[Path, tuple[int, ...]]]:
        """Oldest first, so that a rotated file's end is taken before its successor's start."""
        stamps = {}
        for path in self._folder.rglob("[!.]*"):
            with suppress(OSError):
                if path.is_file() and (status := path.stat()).st_size and path.suffix not in (".part", ".tmp"):
                    stamps[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
        self._caught_up = {path: stamp for path, stamp in self._caught_up.items() if stamps.get(path) == stamp}
        self._problems = {path: cause for path, cause in self._problems.items() if path in self._caught_up}
        for path in self._arrivals.keys() - stamps.keys():
            del self._arrivals[path]
        self._held &= stamps.keys()
        self.holding = False
        self.trouble = next(iter(self._problems.values()), None)
        return (
            (path, stamps[path])
            for path in sorted(stamps, key=lambda path: (stamps[path], path))
            if path not in self._caught_up
        )

    def poll(self, position: Position) -> Batch | None:
        for path, stamp in self._changed():
            self._offered = [(path, stamp)]
            try:
                batch = self._take(path, stamp, position)
            except (OSError, EOFError, zlib.error):  # gone, or half written
                batch = None
            if batch:
                return batch
        return None

    def _take(self, path: Path, stamp: tuple[int, ...], position: Position) -> Batch | None:
        name, marks = path.relative_to(self._folder).as_posix(), position.get("files", [])
        with _opened(path) as stream:
            head = stream.read(HEAD_BYTES)
            if self._kind in ("video", "seismic") or NOT_BY_LINE.match(head):
                return self._whole(path, stamp, _hash(head[:512] + name.encode() * (self._kind != "video")), position)
            same_start = [mark for mark in marks if "offset" in mark and mark["head"] == _hash(head[: mark["offset"]])]
            mark: Mark = {"offset": 0, "header": ""}
            for candidate in sorted(same_start, key=lambda mark: mark["offset"]):
                tail = _before(stream, candidate["offset"], TAIL_BYTES)
                if _hash(tail) == candidate["tail"]:
                    mark = candidate
                elif len(tail) < TAIL_BYTES <= len(head) - TAIL_BYTES and candidate["offset"] >= HEAD_BYTES:
                    self._caught_up[path] = stamp  # an earlier, shorter copy of what has been taken
                    return None
            stream.seek(mark["offset"])
            content = stream.read(BATCH_BYTES)
            finished = len(content) < BATCH_BYTES and time.time() - stamp[0] / 1e9 > FINISHED_SECONDS
            lines = (
                content if finished else content[: content.rfind(b"\n") + 1] or content * (len(content) == BATCH_BYTES)
            )
            if not lines:
                if not content:
                    self._caught_up[path] = stamp
                return None
            taken = _before(stream, mark["offset"], window.CONTEXT_BYTES if "by_line" in mark else TAIL_BYTES)
        ripe = self._arrivals[path].ripe(mark["offset"], lines)
        if len(content) < BATCH_BYTES and time.time() - stamp[0] / 1e9 >= window.HOLD_SECONDS:
            ripe = len(lines)
        if path in self._held and not ripe:
            self.holding = True
            return None
        self._reading = _Reading(path, mark, head, taken[-TAIL_BYTES:], lines)
        # A crash leaves runs of NUL, which would make the batch pass for binary data.
        context = (
            window.context_in(taken).replace(b"\0", b"") if "by_line" in mark else mark["header"].encode("latin-1")
        )
        return Batch(
            [self.chunk(name, context + lines, is_line_log=mark.get("by_line") == "line")],
            self._with(position, mark, self._reading.moved(len(lines))),
            Counter(lines=lines.count(b"\n")),
            {"columns": mark["columns"]} if "columns" in mark else {},
            window=window.Window(context, lines, ripe),
        )

    def _with(self, position: Position, old: Mark, new: Mark) -> Position:
        kept = [mark for mark in position.get("files", []) if mark is not old]
        return {**position, "files": [*kept[-len(self._caught_up) - REMEMBERED_GONE - 1 :], new]}

    def _whole(self, path: Path, stamp: tuple[int, ...], key: str, position: Position) -> Batch | None:
        """A file that cannot be read from the middle is read again, and what was taken before is passed over."""
        mark: Mark = next((mark for mark in position.get("files", []) if mark.get("key") == key), {"records": 0})
        if mark.get("size") == stamp[1]:
            self._caught_up[path] = stamp
            return None
        time.sleep(max(0.0, min(STILL_SECONDS, STILL_SECONDS - (time.time() - stamp[0] / 1e9))))
        growing = path.stat().st_size != stamp[1]
        if growing and self._kind != "seismic":
            return None
        paths = [path]
        if self._kind == "seismic":  # other stations' files of the same time confirm its events
            others = (other for other in self._folder.rglob("[!.]*") if other.is_file() and other != path)
            paths += [other for other in others if abs(other.stat().st_mtime - stamp[0] / 1e9) < COMPANION_SECONDS][:50]
        files = [
            replace(InputFile.at(one, one.relative_to(self._folder).as_posix()), among_others=one != path)
            for one in paths
        ]
        moved = {"key": key, "size": stamp[1], "records": mark["records"]}
        return Batch(files, self._with(position, mark, moved), records_done=mark["records"] * (self._kind != "seismic"))

    def scored(self, batch: Batch, intake: Intake, last_record: int) -> Position:
        *others, mark = batch.position["files"]
        if "key" in mark:
            mark = {**mark, "records": max(mark["records"], last_record)}
        elif lines := batch.window_for(intake):
            size = len(lines.taken(intake))
            mark = {**self._reading.moved(size), "by_line": intake.raw.columns[0]}
            (self._held.add if size < len(lines.new) else self._held.discard)(self._reading.path)
            if not mark["offset"]:
                return {**batch.position, "files": others}
        elif intake.raw.width > 1 and "columns" not in mark:
            # Later pieces of a table need its header, and must be read as this one was.
            start = batch.files[0].path.read_bytes()[: 1 << 16].decode("latin-1")
            names = [name.encode().decode("latin-1") for name in intake.roles.values() or intake.raw.columns[:2]]
            named = (
                line
                for line in re.finditer(r".*\n", start)
                if all(name in line[0] for name in names) and not line[0].lstrip().startswith("{")
            )
            header = start[: found.end()] if (found := next(named, None)) else ""
            columns = {role: name for role, name in intake.roles.items() if role != "id"}
            mark = {**mark, "header": header, "columns": columns}
        return {**batch.position, "files": [*others, mark]}

    def refused(self, batch: Batch, cause: str) -> Batch | None:
        mark = batch.position["files"][-1]
        if "columns" in mark or "by_line" in mark:
            return super().refused(batch, cause)
        # Perhaps only its header has been written. Nothing is lost by trying again when it changes.
        for path, stamp in self._offered:
            self._caught_up[path], self._problems[path] = stamp, cause
        self.trouble = cause
        return None
