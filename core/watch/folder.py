"""A folder of new and growing files. A file is known by its content, so renaming, copying and truncating do no harm."""

import glob
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import AmbiguousError, InputError
from ..recipe import Reading
from ..records import Intake
from . import window
from .feed import Batch, Feed, Position
from .marks import Mark, Stamp, name_in, replaced, short_hash
from .pieces import NOT_BY_LINE, before, header_in, opened, whole_records
from .whole_files import WholeFiles

BATCH_BYTES = 8 << 20
HEAD_BYTES, TAIL_BYTES = 4096, 256
FINISHED_SECONDS = 60
"""A last line with no line feed is whole once the file has been left alone this long."""


def _marks_of(head: bytes, position: Position) -> list[Mark]:
    marks = position.get("files", [])
    return [mark for mark in marks if "offset" in mark and mark["head"] == short_hash(head[: mark["offset"]])]


class _Piece(NamedTuple):
    """A file's new lines, and all that is needed to score them and move on, even if the file is then gone."""

    path: Path
    stamp: Stamp
    mark: Mark
    head: bytes
    tail: bytes
    context: bytes
    lines: bytes

    def moved(self, size: int) -> Mark:
        offset, tail = self.mark["offset"] + size, (self.tail + self.lines[:size])[-TAIL_BYTES:]
        return {**self.mark, "offset": offset, "head": short_hash(self.head[:offset]), "tail": short_hash(tail)}

    def after(self, size: int, mark: Mark) -> "_Piece":
        taken = self.lines[:size]
        context, tail = window.context_in(self.context + taken), (self.tail + taken)[-TAIL_BYTES:]
        return self._replace(mark=mark, tail=tail, context=context, lines=self.lines[size:])

    @property
    def is_gone(self) -> bool:
        """Moved away, deleted, replaced or truncated."""
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino != self.stamp[2] or status.st_size < self.stamp[1]
        return True


class FolderFeed(Feed):
    pause_seconds = 0.0

    def __init__(self, folder: str, kind: str, name: str | None = None, reading: Reading | None = None) -> None:
        self._folder, self._kind = Path(folder).resolve(), kind
        if not self._folder.is_dir():
            raise InputError(f"{folder}: there is no such folder. Make it, or check the path.")
        super().__init__(name or f"folder {self._folder}")
        self._caught_up: dict[Path, Stamp] = {}
        self._problems: dict[Path, InputError] = {}
        self._unfinished: set[Path] = set()
        self._offered: list[tuple[Path, Stamp]] = []
        self._arrivals: dict[Path, window.Arrivals] = defaultdict(window.Arrivals)
        self._held: dict[Path, _Piece] = {}
        self._name = partial(name_in, self._folder)
        self._stamps: dict[Path, Stamp] = {}
        self._whole = WholeFiles(self._folder, kind, reading or Reading())
        self._piece: _Piece

    @property
    def notes(self) -> list[str]:
        waiting = "{}: the last line has no line end. It is taken once it has, or after a minute without a change."
        unfinished = (waiting.format(self._name(path)) for path in sorted(self._unfinished))
        return [*map(str, self._problems.values()), *unfinished]

    def raise_if_stuck(self) -> None:
        for error in self._problems.values():
            if isinstance(error, AmbiguousError):
                raise InputError(f"{error} Its new rows wait, and all else has been taken.")

    def _changed(self) -> Iterator[tuple[Path, Stamp]]:
        """Oldest first, so that a rotated file's end is taken before its successor's start."""
        stamps = self._stamps = {}
        for path in self._folder.rglob("[!.]*"):
            with suppress(OSError):
                if path.is_file() and (status := path.stat()).st_size and path.suffix not in (".part", ".tmp"):
                    stamps[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
        self._caught_up = {path: stamp for path, stamp in self._caught_up.items() if stamps.get(path) == stamp}
        self._problems = {path: error for path, error in self._problems.items() if path in self._caught_up}
        for path in self._arrivals.keys() - stamps.keys():
            del self._arrivals[path]
        self.holding, self._unfinished = False, set()
        self.trouble = next(map(str, self._problems.values()), None)
        return (
            (path, stamps[path])
            for path in sorted(stamps, key=lambda path: (stamps[path], path))
            if path not in self._caught_up
        )

    def poll(self, position: Position) -> Batch | None:
        for piece in list(self._held.values()):
            if piece.is_gone:  # nothing more will come, and the lines cannot be read again
                del self._held[piece.path]
                known = _marks_of(piece.head, position)
                if piece.mark in known or not known:  # or else a copy of the file has given them
                    return self._batch(piece, len(piece.lines), position)
        for path, stamp in self._changed():
            self._offered = [(path, stamp)]
            try:
                batch = self._take(path, stamp, position)
            except (OSError, EOFError, zlib.error, InputError):  # gone, or half written
                batch = None
            if batch:
                return batch
        return None

    def _take(self, path: Path, stamp: Stamp, position: Position) -> Batch | None:
        with opened(path) as stream:
            head = stream.read(HEAD_BYTES)
            if self._kind in ("video", "seismic") or NOT_BY_LINE.match(head):
                if (progress := self._whole.progress(path, stamp, position)).is_known:
                    self._caught_up[path] = stamp
                    return None
                if self.patient and self._whole.is_ahead(path, self._stamps):
                    return None
                return self._whole.batch(path, self._stamps, progress, position)
            version = short_hash(head + repr(stamp).encode())
            mark: Mark = {"offset": 0, "header": "", "name": self._name(path), "version": version}
            for candidate in sorted(_marks_of(head, position), key=lambda mark: mark["offset"]):
                tail = before(stream, candidate["offset"], TAIL_BYTES)
                if short_hash(tail) == candidate["tail"]:
                    mark = candidate
                elif len(tail) < TAIL_BYTES <= len(head) - TAIL_BYTES and candidate["offset"] >= HEAD_BYTES:
                    self._caught_up[path] = stamp  # an earlier, shorter copy of what has been taken
                    return None
            stream.seek(mark["offset"])
            content, age = stream.read(BATCH_BYTES), time.time() - stamp[0] / 1e9
            is_rest = len(content) < BATCH_BYTES
            lines = content
            if not (is_rest and age > FINISHED_SECONDS):
                lines = whole_records(content, may_be_table="by_line" not in mark) or content * (not is_rest)
            if not lines:
                if content:
                    self._unfinished.add(path)
                else:
                    self._caught_up[path] = stamp
                return None
            taken = before(stream, mark["offset"], window.CONTEXT_BYTES if "by_line" in mark else TAIL_BYTES)
        earlier = self._rotated_away(path, position) if mark["offset"] < window.CONTEXT_BYTES else b""
        if earlier and not mark["offset"]:
            mark = {**mark, "by_line": "line"}
        # A crash leaves runs of NUL, which would make the batch pass for binary data.
        context = window.context_in(earlier + taken).replace(b"\0", b"")
        context = context if "by_line" in mark else mark["header"].encode("latin-1")
        piece = _Piece(path, stamp, mark, head, taken[-TAIL_BYTES:], context, lines)
        ripe = self._arrivals[path].ripe(mark["offset"], lines)
        ripe = len(lines) if is_rest and age >= window.HOLD_SECONDS else ripe
        if path in self._held and not ripe:
            self._held[path], self.holding = piece, True
            return None
        return self._batch(piece, ripe, position)

    def _rotated_away(self, path: Path, position: Position) -> bytes:
        """The end of the log that this file follows on from, such as auth.log.1 for auth.log."""
        siblings = [other for other in path.parent.glob(glob.escape(path.name) + "[.-]*") if other.is_file()]
        for latest in sorted(siblings, key=lambda other: other.stat().st_mtime)[-1:]:
            with opened(latest) as stream:
                for mark in _marks_of(stream.read(HEAD_BYTES), position):
                    if mark.get("by_line") == "line":
                        return window.context_in(before(stream, mark["offset"], window.CONTEXT_BYTES))
        return b""

    def _batch(self, piece: _Piece, ripe: int, position: Position) -> Batch:
        self._piece, mark, name = piece, piece.mark, self._name(piece.path)
        return Batch(
            [self.chunk(name, piece.context + piece.lines, is_line_log=mark.get("by_line") == "line")],
            replaced(position, [mark], [piece.moved(len(piece.lines))], set(map(self._name, self._stamps))),
            Counter(lines=piece.lines.count(b"\n")),
            {name: mark[name] for name in ("columns", "date_order") if name in mark},
            version=mark.get("version", ""),
            window=window.Window(piece.context, piece.lines, ripe),
        )

    def scored(self, batch: Batch, intake: Intake, last_record: int) -> Position:
        *others, mark = batch.position["files"]
        if "key" in mark:
            passed_over = {"malformed": intake.rejected.height, "ignored": intake.ignored}
            mark = {**mark, "records": max(mark["records"], last_record), "passed_over": passed_over}
        elif lines := batch.window_for(intake):
            size = len(lines.taken(intake))
            mark = {**self._piece.moved(size), "by_line": intake.raw.columns[0]}
            self._held.pop(self._piece.path, None)
            if size < len(lines.new):
                self._held[self._piece.path] = self._piece.after(size, mark)
            if not mark["offset"]:
                return {**batch.position, "files": others}
        elif intake.raw.width > 1 and "columns" not in mark:
            # Later pieces of a table need its header, and must be read as this one was.
            columns = {role: name for role, name in intake.roles.items() if role != "id"}
            mark = {**mark, "header": header_in(self._piece.lines, intake), "columns": columns}
        if "offset" in mark and intake.date_order:
            mark = {**mark, "date_order": intake.date_order}
        return {**batch.position, "files": [*others, mark]}

    def refused(self, batch: Batch, error: InputError) -> Batch | None:
        mark = batch.position["files"][-1]
        if ("columns" in mark or "by_line" in mark) and not isinstance(error, AmbiguousError):
            return super().refused(batch, error)
        # More rows may settle it, or only its header has been written. Nothing is lost by trying again when it changes.
        for path, stamp in self._offered:
            self._caught_up[path], self._problems[path] = stamp, error
        self.trouble = str(error)
        return None
