"""A folder's files that cannot be read from the middle. Each is read again, and what was taken is passed over."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import InputFile
from ..recipe import Reading
from .feed import Batch, Position
from .marks import Mark, Stamp, name_in, replaced, short_hash
from .pieces import before, opened

Span = tuple[float, float]

STILL_SECONDS = 1.0
KEY_BYTES, PRINT_BYTES = 512, 4096
BACKGROUND_SECONDS = 600
"""How much of the waveforms before and after a file the detector needs."""
EDGE_SECONDS = 60
"""An event this close to the end of one file may show only once the next has come."""
SAME_END_SECONDS = 2
LAGGING_SECONDS = 60
"""How long a station's file may stand still, and yet be waited for."""
MOST_COMPANIONS = 150


def _print(path: Path, size: int) -> str:
    """Of the first `size` bytes, from four places in them, since footage may be too long to read twice."""
    with path.open("rb") as stream:
        return short_hash(b"".join(before(stream, size * quarter // 4, PRINT_BYTES) for quarter in range(1, 5)))


class Progress(NamedTuple):
    before: Mark
    """Empty for a new file."""
    after: Mark

    @property
    def is_done(self) -> bool:
        return self.before.get("size") == self.after["size"] and self.before.get("print") in (None, self.after["print"])

    @property
    def is_known(self) -> bool:
        return self.is_done and self.before.get("name") == self.after["name"]


class WholeFiles:
    def __init__(self, folder: Path, kind: str, reading: Reading) -> None:
        self._name, self._kind, self._reading = partial(name_in, folder), kind, reading
        self._spans: dict[tuple[Path, Stamp], Span | None] = {}

    def _moved(self, position: Position, old: list[Mark], new: list[Mark], present: Iterable[Path]) -> Position:
        return replaced(position, old, new, set(map(self._name, present)))

    def progress(self, path: Path, stamp: Stamp, position: Position) -> Progress:
        """A file with the same content under any name, or else an earlier state of this one."""
        size, is_video = stamp[1], self._kind == "video"
        with opened(path) as stream:
            key = short_hash(stream.read(KEY_BYTES) + self._name(path).encode() * (not is_video))
        after: Mark = {"key": key, "size": size, "print": _print(path, size), "name": self._name(path)}
        marks = position.get("files", [])
        same = [mark for mark in marks if (mark.get("size"), mark.get("print")) == (size, after["print"])]
        same.sort(key=lambda mark: mark["name"] != after["name"])

        def grew(mark: Mark) -> bool:
            if not is_video or "print" not in mark:  # 0.1.0 kept no prints
                return bool(mark.get("key") == key)
            # One camera's clips may all start alike, and a recorder may rewrite the start when it is done.
            related = mark["key"] == key or mark["name"] == after["name"]
            return bool(related and mark["size"] < size and mark["print"] == _print(path, mark["size"]))

        found: Mark = same[0] if same else next(filter(grew, reversed(marks)), {})
        progress = Progress(found, after | {"records": found.get("records", 0)})
        if progress.is_done and "span" in found:
            self._spans[path, stamp] = found["span"]
        return progress

    def batch(self, path: Path, stamps: Mapping[Path, Stamp], progress: Progress, position: Position) -> Batch | None:
        """None while it is being written. Waveforms can be read meanwhile."""
        if progress.is_done:  # a copy needs a mark of its own, since the original's may move on
            outdated = [progress.before] * ("print" not in progress.before)
            return Batch([], self._moved(position, outdated, [progress.before | progress.after], stamps))
        changed, size = stamps[path][:2]
        time.sleep(max(0.0, min(STILL_SECONDS, STILL_SECONDS - (time.time() - changed / 1e9))))
        if self._kind == "seismic":
            return self._waveforms(path, stamps, progress, position)
        if path.stat().st_size != size:
            return None
        return Batch(
            [InputFile.at(path, self._name(path))],
            self._moved(position, [progress.before], [progress.after], stamps),
            records_done=progress.after["records"],
            passed_over=progress.before.get("passed_over", {}),
            version=progress.after["print"],
        )

    def _spans_of(self, stamps: Mapping[Path, Stamp]) -> dict[Path, Span | None]:
        """When each readable file's waveforms begin and end; None for metadata, a catalogue or a series."""
        from ..kinds.seismic.sources import span_of

        self._spans = {known: self._spans[known] for known in stamps.items() if known in self._spans}
        for path, stamp in stamps.items() - self._spans.keys():
            with suppress(InputError):
                self._spans[path, stamp] = span_of(InputFile(self._name(path), path, ""), self._reading)
        return {path: span for (path, _), span in self._spans.items()}

    def is_ahead(self, path: Path, stamps: Mapping[Path, Stamp]) -> bool:
        """Whether another station's file is being written and has got less far. That one's batches search both."""
        spans = self._spans_of(stamps) if self._kind == "seismic" else {}
        own = spans.get(path)
        return own is not None and any(
            span
            and own[0] + EDGE_SECONDS < span[1] < own[1] - SAME_END_SECONDS
            and abs(time.time() - stamps[other][0] / 1e9) < LAGGING_SECONDS
            for other, span in spans.items()
        )

    def _waveforms(self, path: Path, stamps: Mapping[Path, Stamp], progress: Progress, position: Position) -> Batch:
        """With the other stations' files of that time, which confirm its events, and those just before and after."""
        spans = self._spans_of(stamps)
        timed = {other: span for other, span in spans.items() if span}
        if path not in timed:
            beside_waveforms = path in spans and timed
            files = [] if beside_waveforms else [InputFile.at(path, self._name(path))]
            return Batch(files, self._moved(position, [progress.before], [progress.after], stamps))
        first, last = timed[path]
        near = [
            other
            for other, (begins, ends) in sorted(timed.items(), key=lambda item: abs(item[1][0] - first))
            if other != path and begins < last + BACKGROUND_SECONDS and ends > first - BACKGROUND_SECONDS
        ][:MOST_COMPANIONS]
        within = (first - EDGE_SECONDS, last + SAME_END_SECONDS)
        covered = {path: progress} | {
            other: self.progress(other, stamps[other], position)
            for other in near
            if within[0] <= timed[other][0] and timed[other][1] <= within[1]
        }
        old = [one.before for one in covered.values() if one.is_known or not one.is_done]
        new = [one.after | {"span": timed[other]} for other, one in covered.items()]
        files = [
            replace(InputFile.at(one, self._name(one)), among_others=one != path)
            for one in (path, *near, *sorted(spans.keys() - timed.keys())[:MOST_COMPANIONS])
        ]
        return Batch(files, self._moved(position, old, new, stamps), onsets_within=within)
