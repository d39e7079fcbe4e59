"""Filters and detector curves on plain arrays."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Numbers

RATE = 100
"""Every channel is brought to this many samples a second."""
STEP = 10
"""Samples to one value of a detector's curve."""
CURVE_RATE = RATE // STEP
CORNERS = 4
FILTER_CYCLES = 12


@lru_cache
def band_kernel(low_hz: float, high_hz: float) -> Floats:
    """Takes the differences between samples, and gives the samples through a causal Butterworth band-pass.

    Cut off where it has died away, it makes a chunk's result the same as the whole record's.
    """
    length = int(FILTER_CYCLES * RATE * max(1 / low_hz, 1 / (high_hz - low_hz)))
    angle = np.pi * np.arange(1, 4 * length) / (4 * length)
    low, high = np.tan(np.pi * np.array([low_hz, high_hz]) / RATE)
    analogue = 1j * np.tan(angle / 2)
    prototype = (analogue**2 + low * high) / (analogue * (high - low))
    poles = np.exp(1j * np.pi * (2 * np.arange(CORNERS) + CORNERS + 1) / (2 * CORNERS))
    response = 1 / np.prod(prototype[:, None] - poles, axis=1) / (1 - np.exp(-1j * angle))
    return np.fft.irfft(np.concatenate([[0], response, [0]]))[:length].astype(np.float32)


def sliding_products(samples: Floats, kernels: Sequence[Floats]) -> Iterator[Floats]:
    """For each kernel, its dot product with the samples from every position on. One spectrum of the data serves all."""
    import cv2  # its transforms take a fifth of the time of NumPy's

    longest = max(map(len, kernels))
    size = 1 << max(11, int(np.ceil(np.log2(6 * longest))))
    hop = size - longest + 1
    padded = np.zeros(-(-len(samples) // hop) * hop + longest - 1, np.float32)
    padded[: len(samples)] = samples
    spectra = cv2.dft(np.ascontiguousarray(sliding_window_view(padded, size)[::hop]), flags=cv2.DFT_ROWS)
    products, row = np.empty(spectra.shape, np.float32), np.zeros((1, size), np.float32)
    for kernel in kernels:
        row[0, : len(kernel)], row[0, len(kernel) :] = kernel, 0
        gains = cv2.dft(row, flags=cv2.DFT_ROWS | cv2.DFT_SCALE)
        # A spectrum is packed as a real number at either end, and complex ones between.
        np.multiply(spectra[:, :: size - 1], gains[:, :: size - 1], out=products[:, :: size - 1])
        inner = [values[:, 1:-1].view(np.complex64) for values in (spectra, gains, products)]
        np.multiply(inner[0], inner[1].conj(), out=inner[2])
        cv2.dft(products, products, cv2.DFT_ROWS | cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT)
        yield products[:, :hop].flatten()[: len(samples)]


def band_pass(differences: Floats, kernel: Floats) -> Floats:
    """The first `len(kernel) - 1` differences only run the filter in, and have no output."""
    return next(sliding_products(differences, [kernel[::-1]]))[: len(differences) - len(kernel) + 1]


def trailing_sum(values: Numbers, length: int) -> Floats:
    """Over the last `length` values up to each one, along the last axis. In float64, as a day's energy needs."""
    sums: Floats = np.cumsum(values, axis=-1, dtype=np.float64)
    sums[..., length:] -= sums[..., :-length].copy()
    return sums


def leading_sum(values: Numbers, length: int) -> Floats:
    return trailing_sum(np.concatenate([values, np.zeros(length - 1, values.dtype)]), length)[length - 1 :]


def sta_lta(energy: Floats, short: int, long: int) -> Floats:
    """The classic ratio of trailing means; 0 until the long window is full."""
    ratio = trailing_sum(energy, short) / short / np.maximum(trailing_sum(energy, long) / long, np.finfo(float).tiny)
    ratio[..., : long - 1] = 0
    return ratio


def _inverse_spreads(samples: Floats, length: int, quiet: float) -> Floats:
    """Of the `length` samples from each position on, and 0 where they are quiet or run past the end."""
    import cv2

    scales = np.zeros(len(samples), np.float32)
    if len(samples) >= length:
        running = cv2.integral2(samples[None], sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
        sums, squares = (np.subtract(each[1, length:], each[1, :-length]) for each in running)
        sums *= sums
        sums /= length
        spread = np.subtract(squares, sums, out=squares)
        heard = spread > max(quiet * length, 1e-10 * spread.max(), np.finfo(float).tiny)
        np.divide(1, np.sqrt(spread, out=spread, where=heard), out=scales[: len(spread)], where=heard, casting="unsafe")
    return scales


def correlations(samples: Floats, templates: Sequence[Floats], quiet: float = 0.0) -> Iterator[Floats]:
    """Pearson's correlation of each template with the samples from every position on.

    It is 0 where the samples' variance is at most `quiet`: over a filled gap, rounding would correlate.
    """
    centred = [template - template.mean() for template in templates]
    units = [template / (np.linalg.norm(template) or 1) for template in centred]
    scales: dict[int, Floats] = {}
    for unit, products in zip(units, sliding_products(samples, units), strict=True):
        length = len(unit)
        if length not in scales:
            scales[length] = _inverse_spreads(samples, length, quiet)
        yield np.multiply(products, scales[length], out=products)


def pooled(values: Floats) -> Floats:
    """The highest of every `STEP` values."""
    highest = values[::STEP].copy()
    for offset in range(1, STEP):
        part = values[offset::STEP]
        np.maximum(highest[: len(part)], part, out=highest[: len(part)])
    return highest


def block_sums(values: Floats) -> Floats:
    """Over every `STEP` values along the last axis, whose length is a multiple of it."""
    sums: Floats = values.reshape(*values.shape[:-1], -1, STEP) @ np.ones(STEP, np.float32)
    return sums


def lagged_products(samples: Floats, lag: int) -> Floats:
    earlier = np.zeros_like(samples)
    earlier[..., lag:] = samples[..., :-lag]
    return block_sums(samples * earlier)


def autocorrelation(products: Floats, energy: Floats, window: int) -> Floats:
    """At one lag over a trailing window, as a size. The paper's denominator is squared: as printed, it sums to zero."""
    size: Floats = np.abs(trailing_sum(products, window)) / np.maximum(
        trailing_sum(energy, window), np.finfo(float).tiny
    )
    return size.clip(max=1)


def widened(curve: Floats, back: int, ahead: int) -> Floats:
    """The highest value from `back` places before each to `ahead` places after it."""
    padded = np.pad(curve, [(0, 0)] * (curve.ndim - 1) + [(back, ahead)])
    covered, width = 1, back + ahead + 1
    while covered < width:
        shift = min(covered, width - covered)
        padded, covered = np.maximum(padded[..., :-shift], padded[..., shift:]), covered + shift
    return padded


def runs(marked: Numbers) -> Numbers:
    """The start and stop of every run of true values, a row each."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def onset_of(samples: Floats) -> int:
    """Where the samples split best into a quieter and a louder part (Akaike's criterion)."""
    if len(samples) < 40:
        return 0
    power, before = np.cumsum(np.square(samples, dtype=np.float64)), np.arange(1, len(samples))
    floor = 1e-6 * power[-1] / len(samples) + np.finfo(float).tiny
    first, second = power[:-1] / before + floor, (power[-1] - power[:-1]) / before[::-1] + floor
    misfit = np.where(second > first, before * np.log(first) + before[::-1] * np.log(second), np.inf)
    return int(misfit[10:-10].argmin()) + 10
