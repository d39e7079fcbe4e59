"""Running counts over the events that share a key, for all events at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .arrays import Ints, Mask, Numbers
from .errors import InputError

HOUR = 3600
DAY = 24 * HOUR
NONE = -1
STEP = 2.0**-20


def numbered(values: pl.Series) -> tuple[Ints, pl.Series]:
    """A small number for each distinct value, and 0 for a missing one; and the value of each number."""
    distinct = values.drop_nulls().unique(maintain_order=True)
    numbers = (values.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32) + 1).fill_null(0)
    return numbers.to_numpy(), pl.concat([distinct.clear(1), distinct])


def codes(values: pl.Series) -> Ints:
    return numbered(values)[0].astype(np.int64)


@dataclass(frozen=True)
class Ordered:
    """New events after a model's history, in time order. With no time, in the order given."""

    table: pl.DataFrame
    places: Ints
    """For each new event, its row in `table`."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, new: pl.DataFrame, history: pl.DataFrame | None, time: str, *, live: bool = False) -> "Ordered":
        notes: tuple[str, ...] = ()
        timed, table = not new[time].has_nulls(), new
        if history is not None:
            if history.schema != new.schema:
                raise InputError("The model's history does not fit this kind of input. Train it again.")
            if timed and not live and (history[time] > new[time].min()).any():
                history = history.filter(pl.col(time) < new[time].min())
                notes = ("The model's history overlaps these files, so only its earlier part was used.",)
            table = pl.concat([history, new])
        places = np.arange(table.height)
        if timed and not table[time].is_sorted():
            order = np.argsort(table[time].to_physical().to_numpy(), kind="stable")
            table, places[order] = table[order], places.copy()
        return cls(table, places[table.height - new.height :], notes)

    def new_rows_of(self, frame: pl.DataFrame) -> pl.DataFrame:
        """From a row for each of `table`'s to a row for each new event."""
        unmoved = np.array_equal(self.places, np.arange(frame.height - len(self.places), frame.height))
        return frame.tail(len(self.places)) if unmoved else frame[self.places]


def stable_order(key: Ints) -> Ints:
    """Sorting the key and the position as one number is a stable sort, several times faster than argsort."""
    bits = len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(key, kind="stable")
    packed = key.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(key))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _in_steps(values: Numbers) -> Numbers:
    """Whole steps add up exactly, so neither the order nor other groups leave rounding in a group's sums."""
    return np.rint(values / STEP) if values.dtype.kind == "f" else values


def _from_steps(sums: Numbers, values: Numbers) -> Numbers:
    return sums * STEP if values.dtype.kind == "f" else sums


def totals_by(key: Ints, values: Numbers) -> Numbers:
    """`Timeline.total` for one small key, with no sorting."""
    return _from_steps(np.bincount(key, _in_steps(values)).astype(np.int64), values)[key]


class Timeline:
    """Events grouped by keys, which are not negative. Every result is in the events' own order.

    Each group's events must be in time order, or else `in_time` lists the rows in that order.
    """

    def __init__(self, seconds: Ints, *keys: Ints, in_time: Ints | None = None) -> None:
        self._seconds, self._order = seconds, in_time
        key = keys[0] if keys else np.zeros(len(seconds), np.int8)
        for number, other in enumerate(keys[1:]):
            key = np.unique(key, return_inverse=True)[1] if number else key  # three keys might not fit in 64 bits
            key = key.astype(np.int64) * (int(other.max(initial=0)) + 1) + other
        key = self._grouped(key)
        if (key[1:] < key[:-1]).any():
            order = stable_order(key)
            key, self._order = key[order], order if in_time is None else in_time[order]
        opens = np.ones(len(key), bool)
        np.not_equal(key[1:], key[:-1], out=opens[1:])
        self._starts = np.flatnonzero(opens)
        self._sizes = np.diff(self._starts, append=len(key))
        self._stops = self._starts + self._sizes

    def _grouped(self, values: Numbers) -> Numbers:
        return values if self._order is None else values[self._order]

    def _restored(self, grouped: Numbers) -> Numbers:
        if self._order is None:
            return grouped
        restored = np.empty_like(grouped)
        restored[self._order] = grouped
        return restored

    def _for_each(self, of_groups: Numbers) -> Numbers:
        return np.repeat(of_groups, self._sizes)

    def _rows(self, places: Ints, missing: Mask | Ints) -> Ints:
        """From places in the grouped order."""
        rows = places if self._order is None else self._order.take(places, mode="clip")
        rows[missing] = NONE
        return self._restored(rows)

    def _running(self, values: Numbers) -> Numbers:
        running = np.zeros(len(values) + 1, np.int64)
        running[1:] = self._grouped(_in_steps(values))
        return _from_steps(np.cumsum(running, out=running), values)

    def _lift(self) -> Ints:
        """Added to values, it keeps each group above all before it, so that one pass serves every group."""
        return self._for_each(np.arange(len(self._starts)) << 36)

    def _clock(self, seconds: Ints) -> Ints:
        clock: Ints = self._lift() + self._grouped(seconds - self._seconds.min(initial=2**62)).clip(-1)
        return clock

    def _marked_before(self, among: Mask) -> Ints:
        """For each place, and the end, the last marked place before it."""
        marked = np.zeros(len(among) + 1, np.int64)
        np.multiply(self._grouped(among), np.arange(1, len(among) + 1), out=marked[1:])
        return np.maximum.accumulate(marked, out=marked) - 1

    def before(self, values: Numbers) -> Numbers:
        """The sum over the group's earlier events."""
        running = self._running(values)
        return self._restored(running[:-1] - self._for_each(running[self._starts]))

    def total(self, values: Numbers) -> Numbers:
        sums = np.add.reduceat(self._grouped(_in_steps(values)).astype(np.int64), self._starts)
        return self._restored(self._for_each(_from_steps(sums, values)))

    def window(self, seconds_back: int, *values: Numbers, seconds_ahead: int = 0) -> list[Numbers]:
        """For each array, the sum over the group's events in a window around this one, itself included."""
        clock = self._clock(self._seconds)
        first = np.searchsorted(clock, clock - seconds_back)
        stop = np.searchsorted(clock, clock + seconds_ahead, "right") if seconds_ahead else slice(1, None)
        return [self._restored(running[stop] - running[first]) for running in map(self._running, values)]

    def changes(self, values: Numbers | None = None) -> Mask:
        """Each group's first event, and those whose value is not that of the one before."""
        changed = np.zeros(len(self._seconds), bool)
        if values is not None:
            grouped = self._grouped(values)
            changed[1:] = grouped[1:] != grouped[:-1]
        changed[self._starts] = True
        return self._restored(changed)

    def previous(self, among: Mask | None = None) -> Ints:
        """The row of the group's latest earlier event, or `NONE`."""
        if among is None:
            return self._rows(np.arange(-1, len(self._seconds) - 1), self._starts)
        latest = self._marked_before(among)[:-1]
        return self._rows(latest, latest < self._for_each(self._starts))

    def following(self, among: Mask | None = None) -> Ints:
        """The row of the group's next event, or `NONE`."""
        soonest = np.arange(1, len(self._seconds) + 1)
        if among is None:
            return self._rows(soonest, self._stops - 1)
        marked = np.where(self._grouped(among), soonest - 1, len(among))
        soonest[:-1] = np.minimum.accumulate(marked[::-1])[::-1][1:]
        return self._rows(soonest, soonest >= self._for_each(self._stops))

    def _stop_at(self, seconds: Ints) -> Ints:
        return np.searchsorted(self._clock(self._seconds), self._clock(seconds), "right")

    def until(self, seconds: Ints, *values: Numbers) -> list[Numbers]:
        """For each array, the sum over the group's events up to each event's own given moment."""
        stop = self._stop_at(seconds)
        return [
            self._restored(running[stop] - self._for_each(running[self._starts]))
            for running in map(self._running, values)
        ]

    def latest(self, seconds: Ints, among: Mask) -> Ints:
        """The row of the group's last such event up to each event's own given moment, or `NONE`."""
        latest = self._marked_before(among)[self._stop_at(seconds)]
        return self._rows(latest, latest < self._for_each(self._starts))

    def highest_before(self, values: Numbers) -> Numbers:
        """The largest of the group's earlier values, which are whole and not negative; 0 if there is none."""
        lift = self._lift()
        highest = np.zeros(len(values), np.int64)
        highest[1:] = np.maximum.accumulate(self._grouped(values) + lift)[:-1]
        return self._restored(np.maximum(highest - lift, 0))

    def since(self, row: Ints) -> Numbers:
        """Seconds between each event and another row; infinite where that row is `NONE`."""
        apart: Numbers = np.abs(self._seconds - self._seconds[row]).astype(np.float32)
        apart[row == NONE] = np.inf
        return apart
