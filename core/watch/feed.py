"""What every feed gives the loop."""

import math
import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import InputError
from ..files import InputFile
from ..records import Intake
from .window import Window

Position = dict[str, Any]
"""Where a feed has got to, as JSON."""
RETRY_SECONDS = 2


@dataclass(frozen=True)
class Batch:
    files: Sequence[InputFile]
    position: Position
    """Where the feed is once these have been scored."""
    counts: Counter[str] = field(default_factory=Counter)
    reading: Mapping[str, Any] = field(default_factory=dict)
    records_done: int = 0
    """Of a file that must be read whole: how many of its records an earlier batch took."""
    passed_over: Mapping[str, int] = field(default_factory=dict)
    """Of such a file: how many were malformed or ignored then."""
    version: str | None = None
    """Of a file: the same while it grows, and another once it is written anew."""
    window: Window | None = None
    """Of a log that is read by line."""
    starts_at: float | None = None
    """For a piece of live footage, in seconds since 1970."""
    onsets_within: tuple[float, float] = (-math.inf, math.inf)
    """Of waveforms: events outside may be cut short or lack a station, and belong to another batch."""

    def window_for(self, intake: Intake) -> Window | None:
        """None where the lines turned out to be a table, or not to be a record each."""
        by_line = self.window and intake.raw.shape == (self.window.lines, 1)
        return self.window if by_line else None


def without_secrets(address: str) -> str:
    """Cameras take passwords before the host, in the query and even in the path, so only the host and port are kept."""
    scheme, found, rest = address.partition("://")
    if not found:
        return address
    return f"{scheme}://{re.split(r'[/?#]', rest.rpartition('@')[2])[0]}"


class Feed:
    pause_seconds = 5.0
    """With `--once`, how long a pause means that there is no more."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.trouble: str | None = None
        self.holding = False
        """Whether lines are waiting for the rest of their login."""
        self.patient = False
        """Whether there will be another chance to take what waits."""
        self.stopping = threading.Event()
        self._scratch = TemporaryDirectory(prefix="oddsift-")

    @property
    def scratch(self) -> Path:
        return Path(self._scratch.name)

    @property
    def notes(self) -> list[str]:
        """What has not been taken, and why."""
        return [self.trouble] if self.trouble else []

    def raise_if_stuck(self) -> None:
        """For input that waits for the operator."""

    def start(self, position: Position) -> None:
        """Begins to listen."""

    def poll(self, position: Position) -> Batch | None:
        """What has come since `position`; None if nothing has."""
        raise NotImplementedError

    def scored(self, batch: Batch, _intake: Intake, _last_record: int, /) -> Position:
        """The position to commit, given how the batch was read."""
        return batch.position

    def refused(self, batch: Batch, _error: InputError, /) -> Batch | None:
        """What to commit for a batch that cannot be read. None keeps the position, to try again."""
        return replace(batch, counts=batch.counts + Counter(malformed=max(1, batch.counts["lines"])))

    def chunk(self, name: str, content: bytes, *, is_line_log: bool = False) -> InputFile:
        (self.scratch / "chunk").write_bytes(content)
        return replace(InputFile.at(self.scratch / "chunk", name), among_others=True, is_line_log=is_line_log)
