"""A video as a table of 2 s windows: what moves, and how violent it looks."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from os import cpu_count
from threading import get_ident

import numpy as np

from ... import spread
from ...arrays import Floats, Tick, no_tick
from ...errors import InputError
from ...files import InputFile
from .decode import Reading, frame_rate, from_key_frame, open_video, stated_seconds
from .head import shipped
from .judges import Gate, Judge, Look, MotionJudge, Options, Verdict, choose_judge
from .motion import SCENE_NAMES, Motion, MotionMeter
from .spans import WINDOW_S, Span, Zone, spans
from .weights import Begin

SEGMENT_S = 600.0
"""A whole number of windows."""
MAX_SEGMENTS = 1000
"""A damaged header may state any length."""
LEAD_IN_S = 2 * WINDOW_S
SPARE_FRAMES_RATE = 20
"""From this frame rate up, enough frames are left when those that no other depends on are not decoded."""
WINDOWS_AHEAD = 4
MISSING_S = 1.0


@dataclass(frozen=True)
class Window:
    start_s: float
    end_s: float
    scene: Floats
    verdict: Verdict


@dataclass(frozen=True)
class Windows:
    """A row for each window of one file. A stretch with no frames has no window."""

    start_s: Floats
    end_s: Floats
    scene: Floats
    """The columns of `SCENE_NAMES`."""
    features: Floats
    """NaN where the network was spared a window, which it never is when `thorough`."""
    feature_names: tuple[str, ...]
    violence: Floats
    reasons: list[str]
    model: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Segment:
    windows: list[Window]
    model: str
    feature_names: tuple[str, ...]
    notes: tuple[str, ...]
    reading: Reading
    is_last: bool


def windows(some: Iterable[Span], judge: Judge, zones: Sequence[Zone] = ()) -> Iterator[Window]:
    """While more are decoded, threads measure the motion, and one judges in order, as the gate needs."""

    @cache
    def meter(_thread: int, size: tuple[int, ...]) -> MotionMeter:
        return MotionMeter(size, zones)

    def measured(span: Span) -> Motion:
        return meter(get_ident(), span.samples[0].grey.shape)(span)

    def judged(span: Span, coming: Future[Motion]) -> Window:
        motion = coming.result()
        return Window(span.start_s, span.end_s, motion.row(SCENE_NAMES), judge(span, motion))

    waiting: deque[Future[Window]] = deque()
    with ThreadPoolExecutor(min(3, cpu_count() or 1)) as meters, ThreadPoolExecutor(1) as bench:
        for span in some:
            waiting.append(bench.submit(judged, span, meters.submit(measured, span)))
            if len(waiting) > WINDOWS_AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def quietly(_task: str) -> Tick:
    return no_tick


def _segment(
    file: InputFile, options: Options, start_s: float, stop_s: float, vain_looks: float = 0.0, begin: Begin = quietly
) -> _Segment:
    """The windows that start from `start_s` and before `stop_s`, cut just as they are from the whole file."""
    reading, found, is_last = Reading(start_s), [], False
    judge, notes = choose_judge(options, vain_looks, begin)

    def own(every: Iterable[Span]) -> Iterator[Span]:
        nonlocal is_last
        for span in every:
            if start_s <= span.start_s < stop_s:
                yield span
            if span.end_s >= stop_s:
                return
        is_last = True

    with open_video(file) as (container, stream):
        tick, stated_s = begin(f"Watching {file.name}"), stated_seconds(container, stream)
        if frame_rate(stream) >= SPARE_FRAMES_RATE:
            stream.codec_context.skip_frame = "NONREF"
        timed_frames = from_key_frame(container, stream, start_s - LEAD_IN_S, reading)
        for window in windows(own(spans(timed_frames)), judge, options.zones):
            found.append(window)
            tick(min(1.0, window.end_s / stated_s) if stated_s else 0.0)
    return _Segment(found, judge.model, judge.feature_names, notes, reading, is_last)


def measuring(file: InputFile, options: Options, begin: Begin = quietly) -> Callable[[], Windows]:
    """A call that gives the file's windows. A cluster starts on all its segments now.

    The gate's height depends on all that came before. Here, each segment starts with the true one. A worker cannot
    know it, so its windows pass the true gate afterwards, and any look that it then lacks is one more task.
    """
    with open_video(file) as opened:
        stated_s = stated_seconds(*opened)
    count = min(max(1, round((stated_s or 0) / SEGMENT_S)), MAX_SEGMENTS)
    gate, segments = Gate(shipped().gate), list[_Segment]()

    def start(start_s: float, stop_s: float, *, thorough: bool = options.thorough) -> spread.Held[_Segment]:
        # Weights that could not be had are not sought again for every segment.
        network = options.network and not (segments and segments[0].model == MotionJudge.model)
        work = partial(
            _segment,
            options=replace(options, network=network, thorough=thorough),
            start_s=start_s,
            stop_s=stop_s,
            vain_looks=gate.vain_looks,
            begin=quietly if spread.active() else begin,
        )
        return spread.on_file(work, file)

    def checked(segment: _Segment) -> _Segment:
        if segments and segment.model != segments[0].model:
            raise spread.ClusterFault(f"{file.name}: only some workers have the network's weights. Give them to all.")
        return segment

    def look_at(window: Window) -> Look:
        for again in checked(start(window.start_s, window.start_s + WINDOW_S, thorough=True).get()).windows:
            if again.verdict.evidence and again.verdict.evidence.look:
                return again.verdict.evidence.look
        raise spread.ClusterFault(f"{file.name}: it is too damaged to be split. Scan it with no scheduler.")

    def gated(window: Window) -> Window:
        if not (evidence := window.verdict.evidence):
            return window
        verdict = gate.verdict(evidence, partial(look_at, window), options.thorough)
        return replace(window, verdict=replace(verdict, evidence=None))

    edges = pairwise([*(number * SEGMENT_S for number in range(count)), math.inf])
    coming = spread.gathered(start(*edge) for edge in edges)

    def finish() -> Windows:
        found: list[Window] = []
        for segment in coming:
            if spread.active():
                begin(f"Watching {file.name}")(len(segments) / count)
            segments.append(checked(replace(segment, windows=[])))
            found += map(gated, segment.windows)
            if segment.is_last:
                break
        return _joined(file, found, segments, stated_s)

    return finish


def _joined(file: InputFile, found: Sequence[Window], segments: Sequence[_Segment], stated_s: float | None) -> Windows:
    readings = [segment.reading for segment in segments]
    reading = Reading(
        end_s=max(one.end_s for one in readings),
        damaged_s=next((one.damaged_s for one in readings if one.damaged_s is not None), None),
    )
    if not found:
        raise InputError(f"{file.name}: no frame of it can be decoded. Copy or export it again.")
    end_s = np.array([window.end_s for window in found])
    end_s[-1] = max(reading.end_s, found[-1].start_s + 1e-3)
    return Windows(
        start_s=np.array([window.start_s for window in found]),
        end_s=end_s,
        scene=np.stack([window.scene for window in found]),
        features=np.stack([window.verdict.features for window in found]),
        feature_names=segments[0].feature_names,
        violence=np.array([window.verdict.violence for window in found]),
        reasons=[window.verdict.reason for window in found],
        model=segments[0].model,
        notes=segments[0].notes + _damage(file.name, reading, stated_s),
    )


def _damage(name: str, reading: Reading, stated_s: float | None) -> tuple[str, ...]:
    notes = []
    cut_off = stated_s is not None and stated_s - reading.end_s > MISSING_S
    if reading.damaged_s is not None and not (cut_off and reading.end_s - reading.damaged_s < MISSING_S):
        notes.append(f"{name} is damaged at {reading.damaged_s:.1f} s. What could be decoded was scored.")
    if cut_off:
        notes.append(f"{name} breaks off at {reading.end_s:.1f} s of {stated_s:.1f} s. The part before was scored.")
    return tuple(notes)
