"""How things move in a window, from optical flow, with the camera's own movement taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import av
import cv2
import numpy as np

from ...arrays import Floats, Numbers
from .decode import Picture
from .spans import Sample, Span, Zone, blank_zones

SCENE_NAMES = (
    "Movement",
    "Top speed",
    "Area moving",
    "Jerkiness",
    "Disorder",
    "Back and forth",
    "Camera movement",
    "Brightness",
    "Sudden change",
    "Position across",
    "Position down",
)
MOTION_NAMES = (
    "Movement",
    "Top speed",
    "Area moving",
    "Acceleration",
    "Jerkiness",
    "Disorder",
    "Back and forth",
    "Change of shape",
    "Speed for size",
    "Turning",
    "Slow turning",
    "Up and down",
    "Staying in place",
    "Struggle",
)
NOISE_LEVELS = 10
"""Grey levels. A smaller change is taken for sensor or codec noise."""
STILL_PIXELS = 4
MOVING_SPEED = 0.02
"""Picture sizes a second, as are all speeds here; the size is the square root of the area."""
CUT_LIKENESS = 0.6
LIGHT_STEP = 0.15
STEADY_PIXELS = 0.2
CAMERA_ERROR = 0.2
"""A share of the camera's movement. Less than this, left after taking it out, is blur and parallax."""
STRIDE = 2

# On pictures this small, OpenCV's own threads spend a third of their time waiting. Windows run side by side instead.
cv2.setNumThreads(1)


@dataclass(frozen=True)
class Motion:
    values: dict[str, float]
    """By the names in `SCENE_NAMES` and `MOTION_NAMES`."""
    frames: list[av.VideoFrame]
    """Those kept from the longest stretch with no cut or jump in the light, which is all that is measured."""
    energy: Floats
    """A small map of where things moved."""
    broken: bool

    def row(self, names: Sequence[str]) -> Floats:
        return np.array([self.values[name] for name in names], np.float32)


class MotionMeter:
    """For one thread, and pictures of one size."""

    def __init__(self, size: tuple[int, ...], zones: Sequence[Zone]) -> None:
        height, width = size
        self._zones, self._size = zones, float(np.sqrt(height * width))
        self._watched = blank_zones(np.ones((height, width), np.uint8), zones)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(7)
        self._flow.setGradientDescentIterations(6)
        grid = np.dstack(np.meshgrid(np.arange(0, width, STRIDE) / width, np.arange(0, height, STRIDE) / height))
        self._places = places = grid.astype(np.float32)
        self._basis = np.dstack([np.ones(places.shape[:2], np.float32), places - 0.5])
        self._probes = np.nonzero(self._watched[::STRIDE, ::STRIDE] * (np.indices(places.shape[:2]) % 4 == 2).all(0))
        self._probe_basis = self._basis[self._probes]

    def __call__(self, span: Span) -> Motion:
        samples = [span.before, *span.samples] if span.before else span.samples
        greys = [blank_zones(each.grey.copy(), self._zones) if self._zones else each.grey for each in samples]
        shots: list[list[int]] = [[0]]
        steps: dict[int, _Step] = {}
        sudden = 0.0
        for index, (earlier, later) in enumerate(pairwise(greys), 1):
            change = cv2.absdiff(earlier, later)
            sudden = max(sudden, cv2.mean(change)[0] / 255)
            if np.count_nonzero(change > NOISE_LEVELS) >= STILL_PIXELS:
                step = self._step(earlier, later, change, samples[index].seconds - samples[index - 1].seconds)
                if step is None:
                    shots.append([])
                else:
                    steps[index] = step
            shots[-1].append(index)
        shot = max(reversed(shots), key=len)
        moving = [steps[index] for index in shot if index in steps]
        values, energy = self._summary(moving, max(1, len(shot) - 1))
        values |= {"Brightness": cv2.mean(greys[shot[-1]], self._watched)[0] / 255, "Sudden change": sudden}
        own = _frames([samples[index] for index in shot if samples[index] is not span.before])
        return Motion(values, own or _frames(span.samples)[:1], energy, len(shots) > 1)

    def _step(self, earlier: Picture, later: Picture, change: Numbers, seconds: float) -> "_Step | None":
        """None at a cut or a jump in the light, where flow means nothing."""
        light = [cv2.mean(grey)[0] + NOISE_LEVELS for grey in (earlier, later)]
        if abs(np.log(light[0] / light[1])) > LIGHT_STEP:
            return None
        no_guess: Any = None
        flow = self._flow.calc(earlier, later, no_guess)
        coarse = cv2.resize(flow, self._places.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        fit = self._camera(coarse)
        shift = float(np.hypot(*fit[0]))
        followed = later
        if shift > STEADY_PIXELS:
            followed = self._followed(earlier, later, fit)
            change = cv2.absdiff(earlier, followed)
        if cv2.mean(change)[0] > NOISE_LEVELS and self._likeness(earlier, followed) < CUT_LIKENESS:
            return None
        # Flow spreads over plain walls and floors, so it counts only where the picture changed.
        changed = cv2.dilate(change, np.ones((3, 3), np.uint8))[::STRIDE, ::STRIDE] > NOISE_LEVELS
        own = (coarse.view(np.complex64)[..., 0] - self._camera_flow(fit)) * changed
        if shift > STEADY_PIXELS:
            own *= np.abs(own) > CAMERA_ERROR * shift
        scale = 1 / (seconds * self._size)
        return _Step(own * np.float32(scale), shift * scale)

    def _camera(self, flow: Numbers) -> Numbers:
        """The pan, zoom and roll that most of the picture follows: a shift, and its change across and down."""
        basis, seen = self._probe_basis, flow[self._probes]
        fit = np.zeros((3, 2), np.float32)
        if len(seen) < 8:
            return fit
        # A fixed camera is the usual case, and needs no fit.
        if np.count_nonzero(np.abs(seen.view(np.complex64)) < STEADY_PIXELS / 2) > len(seen) / 2:
            return fit
        fit[0] = np.sort(seen, axis=0)[len(seen) // 2]
        for _ in range(2):
            weighted = basis.T / (np.square(seen - basis @ fit).sum(axis=1) + np.float32(0.02))
            fit = np.linalg.solve(weighted @ basis + np.eye(3, dtype=np.float32) / 100, weighted @ seen)
        return np.ascontiguousarray(fit, np.float32)

    def _camera_flow(self, fit: Numbers) -> Numbers:
        flow: Numbers = (self._basis.reshape(-1, 3) @ fit).view(np.complex64).reshape(self._basis.shape[:2])
        return flow

    def _followed(self, earlier: Picture, later: Picture, fit: Numbers) -> Picture:
        """The later picture as the camera would have seen it, had it kept still. What left the view is filled in."""
        height, width = later.shape
        warp = np.column_stack([np.eye(2) + fit[1:].T / [width, height], fit[0] - fit[1:].sum(axis=0) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        followed = earlier.copy()
        cv2.warpAffine(later, warp, (width, height), followed, flags, cv2.BORDER_TRANSPARENT)
        return blank_zones(followed, self._zones)

    def _likeness(self, earlier: Picture, later: Picture) -> float:
        one, other = (each[self._watched > 0].astype(np.float32) for each in (earlier, later))
        one, other = one - one.mean(), other - other.mean()
        return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + 1e-6))

    def _summary(self, steps: list["_Step"], n_steps: int) -> tuple[dict[str, float], Floats]:
        values = dict.fromkeys(SCENE_NAMES + MOTION_NAMES, 0.0) | {"Position across": 0.5, "Position down": 0.5}
        if not steps:
            return values, np.zeros(self._places.shape[:2], np.float32)
        flows = np.stack([step.flow for step in steps])
        speeds = np.abs(flows)
        energy = speeds.sum(axis=0)
        # Ratios to this are free of the scene's scale, and fade to zero as movement fades into noise.
        noise = MOVING_SPEED * n_steps * 5
        total = float(energy.sum()) + noise
        changes = np.abs(np.diff(flows, axis=0))
        busy = (speeds > MOVING_SPEED).sum(axis=0, dtype=np.float32) / n_steps
        area = float(busy.mean())
        tall = flows.reshape(-1, flows.shape[2])
        local = cv2.blur(tall.view(np.float32).reshape(*tall.shape, 2), (9, 9)).view(np.complex64)
        undone = (energy - np.abs(flows.sum(axis=0))).clip(0)
        top_speed = _top(speeds) / n_steps
        values |= {
            "Movement": float(energy.mean()) / n_steps,
            "Top speed": top_speed,
            "Area moving": area,
            "Acceleration": _top(changes) / n_steps,
            "Jerkiness": float(changes.sum()) / total,
            "Disorder": max(0.0, float(energy.sum() - np.abs(local).sum())) / total,
            "Back and forth": float(undone.sum()) / total,
            "Change of shape": float(np.abs(np.diff(flows, axis=1)).sum()) / total,
            "Speed for size": top_speed / float(np.sqrt(area + 0.005)),
            "Turning": _turning(flows, 1, noise),
            "Slow turning": _turning(flows, 3, noise),
            "Up and down": float(np.abs(flows.imag).sum()) / total,
            "Staying in place": float((energy * busy).sum()) / total,
            "Struggle": _top(undone[None]) / n_steps,
            "Camera movement": sum(step.camera for step in steps) / n_steps,
        }
        across, down = 0.5 + np.tensordot(energy, self._places - 0.5, 2) / total
        return values | {"Position across": float(across), "Position down": float(down)}, energy


@dataclass(frozen=True)
class _Step:
    flow: Numbers
    """Complex: across, and down."""
    camera: float


def _top(maps: Numbers) -> float:
    """The mean of each map's highest hundredth, added up."""
    if not len(maps):
        return 0.0
    flat = np.sort(maps.reshape(len(maps), -1), axis=1)
    return float(flat[:, -flat.shape[1] // 100 :].mean(axis=1).sum())


def _turning(flows: Numbers, lag: int, noise: float) -> float:
    """One minus the cosine between the movements at one place, `lag` steps apart. Walkers keep their direction."""
    products = flows[lag:] * flows[:-lag].conj()
    speeds = np.sqrt(np.abs(products))
    return float((speeds - products.real / (speeds + 1e-6)).sum() / (speeds.sum() + noise))


def _frames(samples: list[Sample]) -> list[av.VideoFrame]:
    return [sample.frame for sample in samples if sample.frame is not None]
