"""Templates: from files, from chosen events, and from the families of events that repeat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...arrays import Floats, Ints, Tick
from . import signals
from .record import Stretch, Track, in_chunks
from .signals import RATE, STEP

LEAD, LENGTH = RATE // 2, 5 * RATE
LONGEST = 30 * RATE
SLACK = RATE
ALIKE = 0.7
MAX_FAMILIES = 10
WHITENER, WHITENER_FLOOR = 128, 0.02
NOISE_WINDOWS, NOISE_LENGTH = 7, 60 * RATE


@dataclass(frozen=True)
class Template:
    name: str
    waves: Mapping[str, Floats]
    """By station, all starting at one moment, so that their delays count too."""
    onset: int
    """Samples from the start."""
    members: Sequence[Mapping[str, Floats]] = ()
    """For a family, the aligned waves that were stacked."""

    def waves_for(self, stretch: Stretch) -> dict[int, Floats]:
        """By the number of the track. A template from none of these stations is tried on the first."""
        by_code = {station.split(".")[-1]: wave for station, wave in self.waves.items()}
        codes = [track.station.split(".")[-1] for track in stretch.tracks]
        found = {number: by_code[code] for number, code in enumerate(codes) if code in by_code}
        return found if found or self.members else {0: next(iter(self.waves.values()))}


@dataclass(frozen=True)
class Matches:
    """For every `STEP` samples, the best template whose onset falls there."""

    correlation: Floats
    significance: Floats
    """In spreads of that template's correlation with noise."""
    template: Ints


def from_event(stretch: Stretch, name: str, onset: int) -> Template:
    waves = {track.station: track.cut(onset - LEAD, onset - LEAD + LENGTH) for track in stretch.tracks}
    return Template(name, {station: wave for station, wave in waves.items() if wave.any()}, LEAD)


def loudest_onset(stretch: Stretch) -> tuple[Track, int]:
    loudest = max(stretch.tracks, key=lambda track: track.energy.max() / (np.median(track.energy) + track.floor))
    peak = int(loudest.energy.argmax()) * STEP
    early = max(0, peak - 10 * RATE)
    return loudest, early + signals.onset_of(loudest.samples[early : peak + STEP])


def from_file(name: str, stretch: Stretch) -> Template:
    """A short file is used whole; of a long one, the part from its loudest event's onset."""
    loudest, onset = loudest_onset(stretch)
    if stretch.length > LONGEST:
        return from_event(stretch, name, onset)
    quiet_before = onset and loudest.energy[: onset // STEP + 1].mean() < 0.1 * loudest.energy[onset // STEP :].mean()
    return Template(
        name, {track.station: np.array(track.samples) for track in stretch.tracks}, onset if quiet_before else 0
    )


def surroundings(stretch: Stretch, onset: int) -> dict[str, Floats]:
    """By station, a template's window with `SLACK` on either side."""
    return {track.station: track.cut(onset - LEAD - SLACK, onset - LEAD + LENGTH + SLACK) for track in stretch.tracks}


def find_families(events: Sequence[Mapping[str, Floats]]) -> list[Template]:
    """Among events' `surroundings`: groups that look alike, each stacked."""
    stations = [station for event in events for station in event]
    if len(events) < 2:
        return []
    main = max(sorted(set(stations)), key=stations.count)

    def aligned(event: Mapping[str, Floats], shift: int) -> dict[str, Floats]:
        return {station: samples[SLACK + shift :][:LENGTH] for station, samples in event.items()}

    def wave(event: Mapping[str, Floats], station: str) -> Floats:
        window = event.get(station, np.zeros(LENGTH, np.float32))
        return window / (np.linalg.norm(window) or np.float32(1))

    waves = np.array([wave(aligned(event, 0), main) for event in events])
    shifts = np.arange(-SLACK, SLACK + 1)
    best, lag = np.zeros((len(waves),) * 2, np.float32), np.zeros((len(waves),) * 2, np.int64)
    padded = np.pad(waves, ((0, 0), (SLACK, SLACK)))
    for shift in shifts:
        alike = waves @ padded[:, SLACK + shift : SLACK + shift + LENGTH].T
        lag[alike > best], best = shift, np.maximum(best, alike)
    families: list[Template] = []
    linked = best >= ALIKE
    while len(families) < MAX_FAMILIES and linked.sum(axis=1).max() >= 2:
        centre = int((linked * best).sum(axis=1).argmax())
        rows = np.flatnonzero(linked[centre]).tolist()
        members = [aligned(events[row], int(lag[centre, row])) for row in rows]
        stacks = {
            station: np.mean([wave(member, station) for member in members], axis=0) for station in sorted(set(stations))
        }
        # A station at which the members do not add up would only add noise.
        coherent = {
            station: stack
            for station, stack in stacks.items()
            if station == main or np.square(stack).sum() > 0.3 + 0.7 / len(rows)
        }
        families.append(Template(f"family {len(families) + 1}", coherent, LEAD, members))
        linked[rows], linked[:, rows] = False, False
    return families


def _whitener(track: Track) -> Floats:
    """A short filter that evens out the track's noise. A weak repeat then shows at the frequencies where it can."""
    frames = np.array(
        [track.cut(start, start + WHITENER) for start in np.linspace(0, len(track.samples), 600).astype(int)]
    )
    frames = frames[frames.any(axis=1)] * np.hanning(WHITENER)
    power = np.median(np.square(np.abs(np.fft.rfft(frames))), axis=0) if len(frames) else np.ones(WHITENER // 2 + 1)
    gains = 1 / np.sqrt(power / (power.max() or 1) + WHITENER_FLOOR)
    return (np.roll(np.fft.irfft(gains / gains.max()), WHITENER // 2) * np.hanning(WHITENER + 1)[:-1]).astype(
        np.float32
    )


def _whitened(samples: Floats, whitener: Floats | None) -> Floats:
    if whitener is None:
        return samples
    return next(signals.sliding_products(np.pad(samples, (WHITENER // 2, 0)), [whitener]))[: len(samples)]


def _across_stations(
    stretch: Stretch,
    templates: Sequence[Template],
    waves: Sequence[dict[int, Floats]],
    whiteners: Sequence[Floats | None],
    start: int,
    stop: int,
) -> Iterator[tuple[int, Floats]]:
    """Each template's mean correlation over its stations, for onsets from `start` to `stop`."""
    lead = max(template.onset for template in templates) + WHITENER
    longest = max((len(wave) for own in waves for wave in own.values()), default=0) + WHITENER
    streams = {
        number: signals.correlations(
            _whitened(track.cut(start - lead, stop + longest), whiteners[number]), own, 1e-4 * track.floor
        )
        for number, track in enumerate(stretch.tracks)
        if (own := [each[number] for each in waves if number in each])
    }
    for index, (template, numbers) in enumerate(zip(templates, waves, strict=True)):
        parts = [next(streams[number])[lead - template.onset :][: stop - start] for number in numbers]
        if len(parts) == 1:
            yield index, parts[0]
        elif parts:
            # With a station down, its zeros lower the mean about as much as the noise rises.
            yield (
                index,
                np.sum(parts, axis=0)
                / np.sqrt(len(parts) * np.maximum(np.count_nonzero(parts, axis=0), 1), dtype=np.float32),
            )


def match(
    stretch: Stretch, templates: Sequence[Template], tick: Tick, least: float = 0, *, whiten: bool = False
) -> Matches:
    """Matches of a significance below `least` are left at 0, which is much quicker."""
    size = stretch.length // STEP
    found = Matches(np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.int16))
    if not templates or not stretch.tracks:
        return found
    whiteners = [_whitener(track) if whiten else None for track in stretch.tracks]
    waves = [
        {number: _whitened(wave, whiteners[number]) for number, wave in template.waves_for(stretch).items()}
        for template in templates
    ]
    correlate = partial(_across_stations, stretch, templates, waves, whiteners)
    heard: list[list[Floats]] = [[] for _ in templates]
    for start in np.unique(np.linspace(0, max(0, stretch.length - NOISE_LENGTH), NOISE_WINDOWS).astype(int)):
        for index, values in correlate(start, min(start + NOISE_LENGTH, stretch.length)):
            heard[index].append(values[::7][values[::7] != 0])
    noise = [
        max(0.03, 1.4826 * float(np.median(np.abs(np.concatenate(parts))))) if sum(map(len, parts)) > 100 else 0.12
        for parts in heard
    ]

    def scan(start: int, stop: int) -> None:
        for index, values in correlate(start, stop):
            if least:
                rows = np.flatnonzero(values > np.float32(np.tanh(least * noise[index])))
                rows = rows[np.argsort(values[rows])]  # of several in one step, the highest is written last
                steps, best = (start + rows) // STEP, values[rows]
            else:
                steps, best = np.arange(start // STEP, stop // STEP), signals.pooled(values)
            significance = np.arctanh(best.clip(0, 0.999)) / noise[index]
            better = significance > found.significance[steps]
            steps = steps[better]
            found.significance[steps], found.correlation[steps], found.template[steps] = (
                significance[better],
                best[better].clip(max=1),
                index,
            )

    list(in_chunks(stretch.length, scan, tick))
    return found


def window_against_window(track: Track, tick: Tick) -> Floats:
    """For every `STEP` samples, how well the window there matches any other within the same chunk."""

    def scan(start: int, stop: int) -> Floats:
        samples, best = track.cut(start, stop), np.zeros(stop - start, np.float32)
        firsts = range(0, len(samples) - LENGTH + 1, LENGTH // 2)
        windows = [samples[first : first + LENGTH] for first in firsts]
        for first, values in zip(
            firsts, signals.correlations(samples, windows, 1e-3 * track.floor) if windows else (), strict=True
        ):
            values[max(0, first - 2 * LENGTH) : first + 2 * LENGTH] = 0
            np.maximum(best, values, out=best)
        return signals.pooled(best)

    return np.concatenate(list(in_chunks(len(track.samples), scan, tick)))
