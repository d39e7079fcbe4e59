"""What an event looks like at one station: its waveform, spectrum and cepstrum in numbers."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...arrays import Floats
from . import signals
from .record import Track
from .signals import RATE

BEFORE, AFTER = 6, 66
"""Seconds of an event's window."""
WINDOW_RATE = RATE // 2
FRAME, HOP = 64, 16
FRAME_RATE = WINDOW_RATE / HOP
# Nothing above 16 Hz is used: slower instruments lack it, and the instrument must not give the class away.
BAND_EDGES = np.array([0.7, 1.9, 3.4, 5.0, 7.3, 11.2, 16.0])
BANDS = [f"{low:.0f} to {high:.0f} Hz" for low, high in pairwise(BAND_EDGES)]
SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
CEPSTRAL = 8
PLAIN = (
    "Main frequency (Hz)",
    "Spectrum width (Hz)",
    "High against low frequencies",
    "Duration (s)",
    "Rise time (s)",
    "Spikiness",
    "Signal to noise (log)",
)
NAMES = (
    *PLAIN,
    "Mean frequency (Hz)",
    "Spectral entropy",
    "Envelope bumps",
    "Envelope roughness",
    "Sharpness of the onset",
    "Early against peak energy",
    "Frequency drift",
    *(f"Time to {share:.0%} of the energy (log)" for share in SHARES[1:]),
    *(
        f"{what}, {band}"
        for what in ("Share", "Early share", "Late share", "Delay", "Spread in time", "Peakedness")
        for band in BANDS
    ),
    *(f"Cepstrum {number}" for number in range(1, CEPSTRAL + 1)),
)


def window(track: Track, onset: int, stop: int | None = None) -> Floats:
    """At `WINDOW_RATE`, scaled to a peak of 1, and silent from `stop`, where the next event begins."""
    samples = track.cut(onset - BEFORE * RATE, onset + AFTER * RATE)
    if stop is not None:
        samples[stop - onset + BEFORE * RATE :] = 0
    halved: Floats = (samples[::2] + samples[1::2]) / (2 * np.abs(samples).max() or 1)
    return halved


def spectrogram(windows: Floats) -> tuple[Floats, Floats]:
    """The frequencies, and the power by frame and frequency."""
    frames = np.lib.stride_tricks.sliding_window_view(windows, FRAME, axis=-1)[..., ::HOP, :]
    return np.fft.rfftfreq(FRAME, 1 / WINDOW_RATE), np.square(
        np.abs(np.fft.rfft(frames * np.hanning(FRAME).astype(np.float32)))
    )


def band_power(windows: Floats) -> Floats:
    frequencies, power = spectrogram(windows)
    members = np.digitize(frequencies, BAND_EDGES)[:, None] == np.arange(1, len(BAND_EDGES))
    by_band: Floats = power @ members.astype(np.float32)
    return by_band


def spectrum(samples: Floats, size: int = 512) -> tuple[Floats, Floats]:
    """Welch's mean over half-overlapping frames, up to the highest band."""
    padded = np.pad(samples, (size // 4, max(size // 2, size - len(samples))))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[:: size // 4]
    frequencies, power = (
        np.fft.rfftfreq(size, 1 / WINDOW_RATE),
        np.square(np.abs(np.fft.rfft(frames * np.hanning(size)))).mean(axis=0),
    )
    kept = (frequencies >= BAND_EDGES[0]) & (frequencies <= BAND_EDGES[-1])
    return frequencies[kept], power[kept] + 1e-12 * power.max() + 1e-30


def cepstrum(power: Floats) -> Floats:
    return np.fft.irfft(np.log(power / power.max()))[: len(power)]


def _measures(samples: Floats) -> Iterator[float]:
    """In the order of `NAMES`, so that the plain ones cost only their own work."""
    samples, bands = samples.astype(np.float64), band_power(samples).astype(np.float64)
    total, lead = bands.sum(axis=1), int((BEFORE - 1) * FRAME_RATE) - 2
    heard = total > 0
    before = bands[:lead][heard[:lead]]
    noise = np.quantile(bands[heard], 0.1, axis=0) * 2 if heard.any() else bands[0]
    noise = np.minimum(before.mean(axis=0), 2 * noise) if len(before) > 3 else noise
    tiny = 1e-6 * total.max() + 1e-30
    smooth = np.convolve(total, np.ones(5) / 5, "same")
    peak = lead + int(smooth[lead:].argmax())

    # The event runs from where it rises out of the noise to where it sinks back for two seconds.
    loud = smooth > max(1.8 * noise.sum(), 0.002 * smooth[peak])
    loud[peak] = True
    spans = signals.runs(signals.widened(loud.astype(np.float32), 3, 3) > 0)
    first, last = spans[(spans[:, 0] <= peak) & (spans[:, 1] > peak)][0]
    first, last = max(first + 3, lead - 2) if first + 3 <= peak else peak, max(last - 3, peak + 1)
    last = min(max(last, first + 4), len(total))
    excess = (bands[first:last] - noise).clip(0) + tiny / len(BANDS)
    envelope, seconds = excess.sum(axis=1), np.arange(last - first) / FRAME_RATE
    part = samples[first * HOP : last * HOP + FRAME]
    frequencies, power = spectrum(part)
    weights = power / power.sum()
    mean_frequency = weights @ frequencies
    yield from [
        frequencies[np.convolve(power, np.ones(5), "same").argmax()],
        np.sqrt(weights @ np.square(frequencies - mean_frequency)),
        np.log10(excess[:, 3:].sum() / excess[:, :2].sum()),
        (last - first) / FRAME_RATE,
        max(0, peak - first) / FRAME_RATE,
        np.log10(np.mean(part**4) / (np.mean(part**2) ** 2 + 1e-30) + 1),
        np.log10((smooth[peak] + tiny) / (noise.sum() + tiny)) / 2,
    ]
    times = np.interp(SHARES, envelope.cumsum() / envelope.sum(), seconds)
    shares = np.log10(excess.sum(axis=0) / envelope.sum())
    early, late = excess[: max(2, min(8, len(excess) // 3))], excess[len(excess) // 2 :]
    early_shares, late_shares = (np.log10(rows.sum(axis=0) / rows.sum()) for rows in (early, late))
    delays = seconds @ excess / excess.sum(axis=0)
    spreads = np.sqrt((np.square(seconds[:, None] - delays) * excess).sum(axis=0) / excess.sum(axis=0))
    relative, scale = smooth[first:last] / (smooth[peak] + tiny), spreads.mean() + 0.3
    yield from [
        mean_frequency,
        -weights @ np.log(weights),
        len(signals.runs(relative > 0.4)),
        np.abs(np.diff(np.log(envelope + 0.02 * envelope.max()))).mean(),
        np.diff(np.log(smooth[max(0, first - 4) : max(peak, first) + 2] + tiny + 0.001 * smooth[peak])).max(),
        np.log10(early.sum(axis=1).mean() / envelope.max()),
        (10**late_shares - 10**early_shares) @ BAND_EDGES[1:],
        *np.log10(times[1:] - times[0] + 0.2),
        *shares,
        *early_shares,
        *late_shares,
        *(delays - seconds @ envelope / envelope.sum()) / scale,
        *np.log10((spreads + 0.3) / scale),
        *np.log10(excess.max(axis=0) / excess.mean(axis=0)),
        *cepstrum(power)[1 : CEPSTRAL + 1],
    ]


def plain(samples: Floats) -> Floats:
    """One window's `PLAIN` features."""
    return np.nan_to_num(np.fromiter(_measures(samples), np.float32, len(PLAIN)))


def describe(windows: Floats) -> Floats:
    """A row of `NAMES` for each window."""
    return np.nan_to_num(np.array([list(_measures(samples)) for samples in windows], np.float32)).reshape(
        -1, len(NAMES)
    )
