"""Pieces of traces put together: filtered, on one clock, one channel a station, and a day at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise
from os import cpu_count
from typing import NamedTuple, TypeVar

import numpy as np

from ... import spread
from ...arrays import Floats, Mask, Tick, no_tick
from ...spread import Held
from ...timeline import DAY
from . import signals
from .damage import FILLED, OVERLAP, Piece, Span, scratch
from .signals import RATE, STEP
from .sources import Source

Result = TypeVar("Result")

CHUNK = 1800 * RATE
PAUSE = 600 * RATE
"""With no data on any channel for this long, a new stretch begins."""
DAY_SAMPLES = DAY * RATE
SHORTEST_DAY = 3 * 3600 * RATE
"""Less than this before or after midnight stays with its neighbour, since each day measures its own noise."""
MARGIN = 600 * RATE
"""How much of its neighbours a day sees: more than the longest average, or event."""
MINUTE = 60 * RATE
ROUNDING_NOISE = 0.3
"""In counts squared. A channel that only flickers by a count is no quieter than this."""


@dataclass(frozen=True)
class Track:
    channel: str
    samples: Floats
    """Band-passed, and 0 where there are no data."""
    energy: Floats
    """The mean square of every `STEP` samples."""
    valid: Mask
    """For every `STEP` samples."""
    pieces: Sequence[Piece]
    """Their outlines."""
    damage: Sequence[Span]

    @property
    def station(self) -> str:
        return ".".join(self.channel.split(".")[:2])

    @property
    def floor(self) -> float:
        return ROUNDING_NOISE if self.pieces[0].counts else float(np.finfo(np.float32).tiny)

    def cut(self, start: int, stop: int) -> Floats:
        """Samples, with zeros for what lies outside."""
        window = np.zeros(stop - start, np.float32)
        inside = self.samples[max(start, 0) : max(stop, 0)]
        window[max(-start, 0) :][: len(inside)] = inside
        return window


@dataclass(frozen=True)
class Stretch:
    start: int
    """In samples since 1970. Positions in its tracks count from here."""
    tracks: Sequence[Track]
    """What detection uses: each station's vertical channel, or else its most complete one."""
    channels: Sequence[Track]
    own: range
    """The positions whose events are its own. The rest is the margin of the days around it."""

    @property
    def length(self) -> int:
        return len(self.channels[0].samples)


@dataclass(frozen=True)
class Recording:
    """A file's outline, and the whole of it wherever that was read."""

    outline: Source
    whole: Held[Source]


@dataclass(frozen=True)
class Day:
    """A stretch of up to about a day, wherever it was filtered. Positions are in samples since 1970."""

    start: int
    own: range
    stretch: Held[Stretch]


class _Listed(NamedTuple):
    piece: Piece
    recording: int
    number: int


def in_chunks(length: int, work: Callable[[int, int], Result], tick: Tick = no_tick) -> Iterator[Result]:
    """`work(start, stop)` for each chunk, on all cores, in order."""
    starts = range(0, length, CHUNK)
    pool = ThreadPoolExecutor(min(8, cpu_count() or 1))
    try:
        for start, result in zip(
            starts, pool.map(lambda start: work(start, min(start + CHUNK, length)), starts), strict=True
        ):
            tick(start / length)
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _cut(source: Source, numbers: dict[int, int], start: int, stop: int) -> list[tuple[int, Piece]]:
    """`numbers` says which pieces, by their rank in the channel."""
    return [(rank, source.pieces[number].within(start, stop)) for rank, number in numbers.items()]


def _track(*cuts: list[tuple[int, Piece]], start: int, length: int, among: int, kernel: Floats) -> Track:
    """Where pieces overlap, the earlier one is kept."""
    pieces = [piece for _, piece in sorted(chain(*cuts), key=lambda ranked: ranked[0])]
    valid, damage = np.zeros(length // STEP, bool), []
    parts: list[tuple[int, Floats]] = []
    last = None
    for piece in pieces:
        skipped = max(0, last.stop - piece.start) if last else 0
        if skipped > 1:
            damage.append((OVERLAP, piece.start / RATE, (piece.start + min(skipped, len(piece.differences))) / RATE))
        if skipped >= len(piece.differences):
            continue
        first, follows = piece.start + skipped - start, last is not None and piece.start - last.stop < STEP
        parts.append((first, piece.differences[skipped:]))
        if last and piece.start == last.stop and piece.rate == RATE:
            join = piece.ends[0] - last.ends[1]
            if abs(join) <= 3 * np.abs(piece.differences[:50]).max():
                parts.append((first, np.array([join], np.float32)))
        valid[max(0, first // STEP - 1) if follows else -(-first // STEP) : (piece.stop - start) // STEP] = True
        for kind, begins, ends in piece.damage:
            if kind == FILLED:
                valid[
                    max(first, round(begins * RATE) - start) // STEP : max(0, -(-(round(ends * RATE) - start) // STEP))
                ] = False
        damage += piece.damage
        last = piece
    samples, energy = scratch(length, among), np.empty(length // STEP, np.float32)
    firsts = np.array([(first, first + len(values)) for first, values in parts])

    def fill(begin: int, stop: int) -> None:
        origin = begin - len(kernel) + 1
        differences = np.zeros(stop - origin, np.float32)
        for index in np.flatnonzero((firsts[:, 0] < stop) & (firsts[:, 1] > origin)):
            first, values = parts[index]
            inside = values[max(0, origin - first) : stop - first]
            differences[max(0, first - origin) :][: len(inside)] = inside
        steps = slice(begin // STEP, stop // STEP)
        samples[begin:stop] = passed = signals.band_pass(differences, kernel) * valid[steps].repeat(STEP)
        energy[steps] = signals.block_sums(np.square(passed)) / STEP

    list(in_chunks(length, fill))
    return Track(pieces[0].channel, samples, energy, valid, [piece.outline() for piece in pieces], damage)


def _stretch(*channels: Track, start: int, own: range) -> Stretch:
    best: dict[str, Track] = {}
    for track in sorted(
        channels, key=lambda track: -track.valid.mean() * (2 if track.channel.upper().endswith("Z") else 1)
    ):
        if track.valid.any():
            best.setdefault(track.station, track)
    return Stretch(start, [best[station] for station in sorted(best)], channels, own)


def _unbroken(listed: Iterable[_Listed]) -> list[list[_Listed]]:
    groups: list[list[_Listed]] = []
    reach = 0
    for one in sorted(listed, key=lambda one: (one.piece.start, -one.piece.stop)):
        if not groups or one.piece.start > reach + PAUSE:
            groups.append([])
            reach = one.piece.stop
        groups[-1].append(one)
        reach = max(reach, one.piece.stop)
    return groups


def _days(group: Sequence[_Listed], recordings: Sequence[Recording], kernel: Floats) -> Iterator[Day]:
    """More than a day is cut at midnight, UTC."""
    first, last = group[0].piece.start // STEP * STEP, -(-max(one.piece.stop for one in group) // STEP) * STEP
    midnights = range(-(-(first + SHORTEST_DAY) // DAY_SAMPLES) * DAY_SAMPLES, last - SHORTEST_DAY, DAY_SAMPLES)
    for begins, ends in pairwise([first, *(midnights if last - first > DAY_SAMPLES else ()), last]):
        # Whole minutes from the record's start, so that two days average over the same blocks where they meet.
        start, stop = first + max(0, begins - MARGIN - first) // MINUTE * MINUTE, min(last, ends + MARGIN)
        inside = [one for one in group if one.piece.start < stop and one.piece.stop > start]
        tracks = []
        for _, own in groupby(sorted(inside, key=lambda one: one.piece.channel), lambda one: one.piece.channel):
            wanted: dict[int, dict[int, int]] = {}
            for rank, one in enumerate(own):
                wanted.setdefault(one.recording, {})[rank] = one.number
            cuts = [
                spread.hold(partial(_cut, numbers=numbers, start=start, stop=stop), recordings[recording].whole)
                for recording, numbers in wanted.items()
            ]
            track = partial(_track, start=start, length=stop - start, among=last - first, kernel=kernel)
            tracks.append(spread.hold(track, *cuts))
        stretch = spread.hold(partial(_stretch, start=start, own=range(begins - start, ends - start)), *tracks)
        yield Day(start, range(begins, ends), stretch)


def assemble(recordings: Sequence[Recording], low_hz: float, high_hz: float, tick: Tick = no_tick) -> list[Day]:
    """Planned from the outlines alone, so on a cluster no samples come here."""
    listed = (
        _Listed(piece, recording, number)
        for recording, one in enumerate(recordings)
        for number, piece in enumerate(one.outline.pieces)
    )
    kernel = signals.band_kernel(low_hz, high_hz)
    days = [day for group in _unbroken(listed) for day in _days(group, recordings, kernel)]
    for done, day in enumerate(days):
        tick(done / len(days))
        day.stretch.wait()
    return days
