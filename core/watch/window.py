"""New lines of a log, read with their neighbours, because several records may tell of one login."""

import time
from collections import deque
from dataclasses import dataclass
from functools import cached_property

from ..records import Intake

HOLD_SECONDS = 3.0
"""How long a record waits for the rest of its login."""
HELD_BYTES = 256 << 10
CONTEXT_BYTES = 512 << 10


def line_count(content: bytes) -> int:
    return len(content.splitlines())


def context_in(taken: bytes) -> bytes:
    """The last whole lines of what has been taken."""
    return taken if len(taken) < CONTEXT_BYTES else taken[-CONTEXT_BYTES:].partition(b"\n")[2]


@dataclass(frozen=True)
class Window:
    context: bytes
    """Lines that an earlier batch took."""
    new: bytes
    ripe: int
    """How many of the new bytes have waited long enough."""

    @cached_property
    def _line_counts(self) -> tuple[int, int, int]:
        """Of the context, the ripe lines and all new ones."""
        return line_count(self.context), line_count(self.new[: self.ripe]), line_count(self.new)

    @property
    def lines(self) -> int:
        before, _, new = self._line_counts
        return before + new

    def taken(self, intake: Intake) -> bytes:
        return self.new[: self.ripe] if intake.joins_records else self.new

    def records(self, intake: Intake) -> range:
        before, ripe, new = self._line_counts
        return range(before + 1, before + 1 + (ripe if intake.joins_records else new))


class Arrivals:
    """When a stream of lines grew."""

    def __init__(self) -> None:
        self._ends: deque[tuple[float, int]] = deque()
        self._ripe_end = self._end = 0

    def ripe(self, start: int, lines: bytes) -> int:
        """How many bytes of `lines`, which begin at `start` in the stream, need wait no longer."""
        end, now = start + len(lines), time.monotonic()
        if end < self._end:  # a file has been truncated
            self._ends, self._ripe_end = deque(), 0
        if end != self._end:
            self._ends.append((now, end))
        self._end = end
        while self._ends and now - self._ends[0][0] >= HOLD_SECONDS:
            self._ripe_end = self._ends.popleft()[1]
        return max(self._ripe_end - start, lines.rfind(b"\n", 0, max(0, len(lines) - HELD_BYTES)) + 1)
