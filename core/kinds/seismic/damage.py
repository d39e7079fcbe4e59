"""A trace as the differences between its samples, with fills, spikes and steps taken out.

Setting a difference to zero removes a jump without leaving an edge for the filter to ring at.
"""

import tempfile
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ...arrays import Floats, Numbers
from .signals import RATE, runs

IN_MEMORY_SAMPLES = 20_000_000
FILL_SECONDS = 1.5
GLITCH_BLOCK = 50
GLITCH_RATIO = 7
CLIPPED_SAMPLES = 6
LARGEST = 1e15

Span = tuple[str, float, float]
"""What is wrong, from and to, in seconds since 1970."""
FILLED, SPIKE, CLIPPED, OVERLAP = "Filled or dead", "Spike or step", "Clipped", "Overlap"


def scratch(length: int, among: int = 0) -> Floats:
    """Zeros, on disk if they, or those that they are `among`, are many."""
    if max(length, among) <= IN_MEMORY_SAMPLES:
        return np.zeros(length, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, "w+", shape=length)


@dataclass(frozen=True)
class Piece:
    channel: str
    source: str
    start: int
    """In samples at `RATE` since 1970."""
    stop: int
    differences: Floats
    ends: tuple[float, float]
    """The first and last sample, to join it to its neighbours."""
    rate: float
    counts: bool
    """Whether the samples are whole numbers."""
    damage: list[Span]

    def outline(self) -> "Piece":
        """All but the samples."""
        return replace(self, differences=np.zeros(0, np.float32))

    def within(self, start: int, stop: int) -> "Piece":
        first, last = max(start, self.start), min(stop, self.stop)
        return replace(
            self,
            start=first,
            stop=last,
            differences=self.differences[first - self.start : last - self.start],
            damage=[span for span in self.damage if span[2] * RATE >= start and span[1] * RATE <= stop],
        )


def _glitches(differences: Floats) -> Numbers:
    """Jumps that stand alone. A real onset, however sharp, is followed by ringing."""
    found = [np.empty(0, np.int64)]
    for begin in range(0, len(differences), 20_000 * GLITCH_BLOCK):
        sizes = np.abs(differences[begin : begin + 20_000 * GLITCH_BLOCK])
        blocks = np.pad(sizes, (0, -len(sizes) % GLITCH_BLOCK)).reshape(-1, GLITCH_BLOCK)
        rows = begin + np.flatnonzero(blocks > (blocks @ np.full(GLITCH_BLOCK, 0.12, np.float32))[:, None])
        around = np.abs(differences.take(rows[:, None] + np.arange(-25, 26), mode="clip"))
        found.append(rows[around[:, 25] > GLITCH_RATIO * np.partition(around, -7)[:, -7]])
    return np.concatenate(found)


def _resampled(differences: Floats, rate: float) -> Floats:
    if abs(rate / RATE - 1) * len(differences) < 2:
        return differences
    ratio = Fraction(RATE / rate).limit_denominator(50)
    if ratio != 1:
        from scipy.signal import resample_poly

        differences = resample_poly(differences, ratio.numerator, ratio.denominator) / float(ratio)
    # What is left is a clock's drift, which a sample dropped or repeated now and then takes up.
    left = RATE / rate / float(ratio)
    if abs(left - 1) * len(differences) >= 2:
        differences = differences[(np.arange(int(len(differences) * left)) / left).astype(np.int64)]
    kept = scratch(len(differences))
    kept[:] = differences
    return kept


def piece_of(channel: str, source: str, start_s: float, rate: float, samples: Numbers) -> Piece:
    differences = scratch(len(samples))
    with np.errstate(all="ignore"):
        np.subtract(samples[1:], samples[:-1], out=differences[1:], dtype=np.float64, casting="unsafe")
    if samples.dtype.kind == "f":
        differences[~(np.abs(differences) < LARGEST)] = 0

    def spans(kind: str, edges: Numbers) -> list[Span]:
        return [(kind, start_s + first / rate, start_s + stop / rate) for first, stop in edges.tolist()]

    # A fill is level, or a straight line between the gap's ends.
    straight = differences[1:] == differences[:-1]
    for shift in (1, 2, 4):
        straight = straight[shift:] & straight[:-shift]
    fills = runs(straight) + np.array([0, 8])
    fills = fills[fills[:, 1] - fills[:, 0] >= min(FILL_SECONDS * rate, len(samples) - 2)]
    for first, stop in fills:
        differences[max(0, first - 1) : stop + 1] = 0
    glitches = _glitches(differences)
    differences[glitches] = 0
    damage = spans(FILLED, fills)
    if differences.any():
        damage += spans(
            SPIKE, np.unique(glitches // round(60 * rate))[:, None] * round(60 * rate) + np.array([0, round(rate)])
        )
        for extreme in (samples.min(), samples.max()):
            rows = np.flatnonzero(samples == extreme)
            rows = rows[differences[rows] == 0]
            rows = rows[np.searchsorted((fills + np.array([-1, 1])).ravel(), rows, "right") % 2 == 0]
            if len(rows) >= CLIPPED_SAMPLES and abs(float(extreme)) >= 100:
                damage += spans(
                    CLIPPED,
                    np.unique(rows // round(10 * rate))[:, None] * round(10 * rate) + np.array([0, round(10 * rate)]),
                )
    counts = samples.dtype.kind in "iu" or bool((samples[:1000] % 1 == 0).all())
    ends = float(samples[0]), float(samples[-1])
    start, differences = round(start_s * RATE), _resampled(differences, rate)
    return Piece(channel, source, start, start + len(differences), differences, ends, rate, counts, damage)
