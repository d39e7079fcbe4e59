"""From waveforms to events. Every detector gives a curve on which 1 is its trigger level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...arrays import Floats, Mask, Tick
from ...recipe import Detection
from . import signals, templates
from .record import DAY_SAMPLES, Stretch, Track, in_chunks
from .signals import CURVE_RATE, RATE, STEP
from .templates import Matches, Template

LEVELS = {
    "combined": 4.0,
    "sta_lta": 3.0,
    "template": 0.6,
    "autocorrelation": 0.8,
    "windows": 0.75,
    "hybrid_template": 1.2,
    "hybrid_autocorrelation": 1.5,
}
MATCH_SPREADS = 5.5
FAINT_MATCHES_A_DAY = 200
FAMILY_MARGIN = 1.35
"""Nobody asked for a family's repeats, so they must be the surer."""
COINCIDENCE = 2 * CURVE_RATE
"""How far apart one event may arrive at two stations."""
SAME_EVENT = 5 * CURVE_RATE
SECOND_EVENT = 6
LOUD, LOUD_MATCH = 5, 0.65
BACKGROUND_BLOCK, BACKGROUND_BLOCKS = 5 * CURVE_RATE, 61


@dataclass(frozen=True)
class Pick:
    onset: int
    """In samples from the stretch's start."""
    score: float
    stations: int
    template: str | None = None
    correlation: float | None = None
    by_template_alone: bool = False
    until: int | None = None
    """Where the next event begins."""


@dataclass(frozen=True)
class Detected:
    curve: Floats
    picks: Sequence[Pick]
    loud: Mask | None = None
    """Where the energy is well above the background."""


def level_of(settings: Detection) -> float:
    return settings.level or LEVELS[settings.detector]


def _steps(seconds: float) -> int:
    return max(1, round(seconds * CURVE_RATE))


def background(track: Track) -> Floats:
    """The energy between events: the lower third of five minutes' blocks. For every `STEP` samples."""
    edges = np.arange(0, len(track.energy), BACKGROUND_BLOCK)
    counts = np.add.reduceat(track.valid, edges, dtype=np.int32)
    blocks = np.where(
        counts > BACKGROUND_BLOCK // 2, np.add.reduceat(track.energy, edges) / np.maximum(counts, 1), np.inf
    )
    padded = np.pad(blocks.astype(np.float32), BACKGROUND_BLOCKS // 2, constant_values=np.inf)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, BACKGROUND_BLOCKS))
    usual = windows[np.arange(len(blocks)), np.isfinite(windows).sum(axis=1) // 3]
    floored: Floats = np.maximum(usual, track.floor)
    return floored.repeat(BACKGROUND_BLOCK)[: len(track.energy)]


def _energy_curves(track: Track, settings: Detection) -> tuple[Floats, Floats, Floats]:
    """The coming seconds' energy against three things: the long past, which marks events; the seconds just before,
    which marks one on the heels of another; and the whole stretch's quiet, which sizes them."""
    short, long = _steps(settings.sta_seconds), _steps(settings.lta_seconds)
    coming, quiet = (signals.leading_sum(track.energy, short) / short).astype(np.float32), background(track)
    heard = signals.trailing_sum(track.valid, long)
    past = np.roll(signals.trailing_sum(track.energy, long) / np.maximum(heard, 1), 1).astype(np.float32)
    # After a gap, what was going on is unknown until a few seconds have been heard.
    ready = (signals.trailing_sum(track.valid, short + 1) > short) & (heard >= min(long, 3 * CURVE_RATE))
    just_before, usual = np.roll(coming, short), np.median(quiet[::BACKGROUND_BLOCK])
    return coming / np.maximum(past, quiet) * ready, coming / np.maximum(just_before, quiet) * ready, coming / usual


def _classic(track: Track, settings: Detection) -> Floats:
    long = _steps(settings.lta_seconds)
    whole = signals.trailing_sum(track.valid, long) == long
    return np.where(
        whole, signals.sta_lta(np.maximum(track.energy, track.floor), _steps(settings.sta_seconds), long), 0
    )


def _at_lag(track: Track, settings: Detection) -> Floats:
    lag, window = max(1, round(settings.lag_seconds * RATE)), _steps(settings.sta_seconds)
    lead = -(-lag // STEP)
    products = in_chunks(
        len(track.samples),
        lambda start, stop: signals.lagged_products(track.cut(start - lead * STEP, stop), lag)[lead:],
    )
    whole = signals.trailing_sum(track.valid, window) == window
    energy = STEP * np.maximum(track.energy, track.floor)
    return np.where(whole, signals.autocorrelation(np.concatenate(list(products)), energy, window), 0)


def _across_stations(stretch: Stretch, curves: Sequence[Floats]) -> Floats:
    """Where two stations have data, the geometric mean of the two highest curves: one alone cannot make an event."""
    if len(curves) == 1:
        return curves[0]
    first, second = np.zeros((2, len(curves[0])), np.float32)
    listening = np.zeros(len(first), np.int16)
    for track, curve in zip(stretch.tracks, curves, strict=True):
        wide = signals.widened(curve, COINCIDENCE, COINCIDENCE)
        first, second = np.maximum(first, wide), np.maximum(second, np.minimum(first, wide))
        listening += signals.trailing_sum(track.valid, SAME_EVENT) == SAME_EVENT
    return np.where(listening > 1, np.minimum(np.sqrt(first * second), 2.5 * second), first)


def _triggers(curve: Floats) -> list[tuple[int, int]]:
    """Stretches that reach 1 and stay above 0.6, with close ones joined."""
    spans: list[tuple[int, int]] = []
    edges = signals.runs(curve > 0.6)
    for start, stop in edges[np.maximum.reduceat(curve, edges[:, 0]) >= 1].tolist() if len(edges) else ():
        start += int(np.argmax(curve[start:stop] >= 1))
        if spans and start - spans[-1][1] < SAME_EVENT:
            start = spans.pop()[0]
        spans.append((start, stop))
    return spans


def _onset(
    stretch: Stretch, curves: Sequence[Floats], start: int, stop: int, *, follows: bool = False
) -> tuple[int, int]:
    """The first arrival among the stations that saw it best, and how many saw it."""
    first, last = max(0, start - (2 if follows else 4) * CURVE_RATE), min(stop, start + 4 * CURVE_RATE) + 3 * CURVE_RATE
    peaks = np.array([curve[first:last].max() for curve in curves])
    onsets = []
    for number in np.argsort(-peaks)[:3]:
        track = stretch.tracks[number]
        if peaks[number] >= min(1, peaks.max()):
            begins = first + int(track.valid[first:last].argmax())
            ends = max(start, first + int(track.energy[first:last].argmax())) + 3
            onsets.append(begins * STEP + signals.onset_of(track.samples[begins * STEP : ends * STEP]))
    return min(onsets), max(1, int((peaks >= 0.6).sum()))


def by_energy(stretch: Stretch, settings: Detection) -> Detected:
    if not stretch.tracks:
        return Detected(np.zeros(stretch.length // STEP, np.float32), [])
    level = level_of(settings) if settings.detector == "combined" else LEVELS["combined"]
    onsets, jumps, sizes = zip(*(_energy_curves(track, settings) for track in stretch.tracks), strict=True)
    curves = [curve / np.float32(level) for curve in onsets]
    curve, jump, size = (_across_stations(stretch, each) for each in (curves, jumps, sizes))
    picks = []
    for first, last in _triggers(curve):
        for start, stop in _split(first, last, jump, size):
            onset, stations = _onset(stretch, curves, start, stop, follows=start > first)
            # Large and sudden ranks first, and what a second station confirms above what it could not.
            strength = size[start : stop + CURVE_RATE].max() * np.sqrt(jump[start:stop].max() / level).clip(max=3)
            confirmed = 1 if stations >= min(2, len(curves)) else 0.4
            picks.append(Pick(onset, 1 + float(np.log10(max(confirmed * strength / level, 1.001))), stations))
    return Detected(curve, picks, size > LOUD)


def _split(first: int, last: int, jump: Floats, size: Floats) -> list[tuple[int, int]]:
    """One trigger becomes two events where, seconds on, the energy leaps to well above the first one's."""
    starts = [first]
    for start, stop in signals.runs(jump[first:last] >= SECOND_EVENT) + first:
        leap = int(start + jump[start:stop].argmax())
        if (
            leap - starts[-1] > SAME_EVENT + COINCIDENCE
            and size[leap : leap + SAME_EVENT].max() > 2 * size[starts[-1] : leap - SAME_EVENT].max()
        ):
            starts.append(leap)
    return [(start, stop if stop == last else stop - SAME_EVENT) for start, stop in pairwise([*starts, last])]


def _sustained(curve: Floats, peak: int) -> bool:
    """Tremor of the right pitch matches a template all along, where a repeat matches once."""
    around = curve[max(0, peak - 4 * SAME_EVENT) : peak + 4 * SAME_EVENT]
    own = curve[max(0, peak - SAME_EVENT) : peak + SAME_EVENT]
    return int(np.count_nonzero(around) - np.count_nonzero(own)) > 10


def _with_matches(
    stretch: Stretch, found: Detected, matches: Matches, bank: Sequence[Template], *, chosen: bool
) -> Detected:
    """Energy's events, named by the template that they match, and the weak repeats that only a template finds."""
    curve = matches.significance / np.float32(MATCH_SPREADS)
    peaks = np.flatnonzero(
        (curve >= (0.75 if chosen else FAMILY_MARGIN)) & (curve == signals.widened(curve, SAME_EVENT, SAME_EVENT))
    )
    picks, onsets = list(found.picks), np.array([pick.onset // STEP for pick in found.picks], int)
    if chosen:  # whoever brings a template is looking for its repeats, so other events rank after those
        picks = [replace(pick, score=1 + (pick.score - 1) / 50) for pick in picks]
    loud = signals.widened(found.curve, SAME_EVENT, 0) >= 1
    # A loud repeat correlates almost perfectly, so there a middling match is only another event of similar pitch.
    assert found.loud is not None
    for peak in peaks[~found.loud[peaks] | (matches.correlation[peaks] >= LOUD_MATCH)].tolist():
        template = bank[matches.template[peak]]
        facts = {"template": template.name, "correlation": float(matches.correlation[peak])}
        # A match with the user's own template counts in full. A family's weak repeats rank below clear events.
        score = float(curve[peak] if chosen else 1 + 0.3 * np.log10(curve[peak]) + 1e-3)
        near = int(np.abs(onsets - peak).argmin()) if len(onsets) else None
        if near is not None and abs(onsets[near] - peak) <= SAME_EVENT:
            if curve[peak] >= 1:
                onset = peak * STEP if chosen else picks[near].onset
                picks[near] = replace(picks[near], onset=onset, score=picks[near].score + (score - 1) * chosen, **facts)
        elif chosen or not (loud[peak] or _sustained(curve, peak)):
            picks.append(Pick(peak * STEP, score, len(template.waves_for(stretch)), by_template_alone=True, **facts))
    return Detected(np.maximum(found.curve, curve), sorted(picks, key=lambda pick: pick.onset))


def _published(stretch: Stretch, settings: Detection, bank: Sequence[Template], tick: Tick) -> Detected:
    name, tracks, short = settings.detector, stretch.tracks, _steps(settings.sta_seconds)
    matches = templates.match(stretch, bank if name.endswith("template") else (), tick)
    if name == "template":
        curves = [matches.correlation]
    elif name == "windows":
        curves = [templates.window_against_window(track, tick) for track in tracks]
    elif name == "autocorrelation":
        curves = [_at_lag(track, settings) for track in tracks]
    else:
        curves = [_classic(track, settings) for track in tracks]
    if name == "hybrid_template":  # the ratio peaks a short window after the match does
        curves = [curve * signals.widened(matches.correlation, short, 0) for curve in curves]
    elif name == "hybrid_autocorrelation":
        curves = [curve * _at_lag(track, settings) for curve, track in zip(curves, tracks, strict=True)]
    curves = [(curve / level_of(settings)).astype(np.float32) for curve in curves]
    curve, picks = _across_stations(stretch, curves), []
    # Correlation with noise is never far below its level, so only the peaks themselves make a trigger.
    for start, stop in _triggers(
        curve if name in ("sta_lta", "hybrid_template", "hybrid_autocorrelation") else curve * (curve >= 1)
    ):
        peak = start + int(curve[start:stop].argmax())
        pick = Pick(peak * STEP, float(curve[peak]), len(tracks))
        if name != "template":
            onset, stations = _onset(stretch, curves, start, stop)
            pick = replace(pick, onset=onset, stations=stations)
        if bank and name.endswith("template"):
            best = max(0, peak - short) + int(matches.significance[max(0, peak - short) : peak + 1].argmax())
            pick = replace(
                pick, template=bank[matches.template[best]].name, correlation=float(matches.correlation[best])
            )
        picks.append(pick)
    return Detected(curve, picks)


def _without_faintest(picks: Sequence[Pick], length: int) -> list[Pick]:
    """Many templates make thousands of chance matches below the threshold, and each would have to be described."""
    faint = sorted((pick.score for pick in picks if pick.by_template_alone and pick.score < 1), reverse=True)
    room = FAINT_MATCHES_A_DAY * max(1, round(length / DAY_SAMPLES))
    floor = faint[room] if len(faint) > room else 0
    return [pick for pick in picks if pick.score > floor or not pick.by_template_alone]


def own_picks(stretch: Stretch, found: Detected) -> list[Pick]:
    return [pick for pick in found.picks if pick.onset in stretch.own]


def second_pass(
    stretch: Stretch, found: Detected, settings: Detection, bank: Sequence[Template], tick: Tick, chosen: bool
) -> Detected:
    """The stretch's own events, given what `by_energy` found. `chosen` says that the templates are the user's."""
    if stretch.tracks and settings.detector != "combined":
        found = _published(stretch, settings, bank, tick)
    elif stretch.tracks and bank:
        matches = templates.match(stretch, bank, tick, 0.7 * MATCH_SPREADS, whiten=True)
        found = _with_matches(stretch, found, matches, bank, chosen=chosen)
    clear = np.array([pick.onset for pick in found.picks if not pick.by_template_alone] + [1 << 60])
    picks = [
        replace(pick, until=int(clear[np.searchsorted(clear, pick.onset + 4 * RATE)]))
        for pick in _without_faintest(own_picks(stretch, found), len(stretch.own))
    ]
    return Detected(found.curve, picks)
