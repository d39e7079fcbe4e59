"""The three models that score a window: motion alone, motion and X-CLIP, and the paper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from . import vgg, weights, xclip
from .head import THRESHOLD, Heads, chance, paper_svm, shipped
from .motion import MOTION_NAMES, Motion
from .spans import Span, Zone
from .weights import Begin

Method = Literal["default", "paper"]

# Speeds and areas span decades, so they count by their logarithm, from a floor that is about their noise.
FLOORS = {
    "Movement": 1e-4,
    "Top speed": 0.01,
    "Area moving": 1e-3,
    "Acceleration": 0.01,
    "Speed for size": 0.1,
    "Struggle": 0.005,
}
FAST, JERKY, TANGLED, RESEMBLES = 0.15, 0.9, 0.1, 0.5
VAIN_LOOKS = 10
VAIN_SHARE = 0.03


@dataclass(frozen=True)
class Look:
    """What the network made of a window."""

    features: Floats
    odds: float


@dataclass(frozen=True)
class Evidence:
    """What is known of a window whichever way the gate decides."""

    moves: Floats
    odds: float
    reason: str
    look: Look | None = None


@dataclass(frozen=True)
class Verdict:
    features: Floats
    violence: float
    reason: str
    evidence: Evidence | None = None
    """Of a verdict that depends on the gate."""


class Judge(Protocol):
    @property
    def model(self) -> str: ...

    @property
    def feature_names(self) -> tuple[str, ...]: ...

    def __call__(self, span: Span, motion: Motion, /) -> Verdict: ...


def motion_features(motion: Motion) -> Floats:
    values = motion.values | {name: np.log1p(motion.values[name] / floor) for name, floor in FLOORS.items()}
    return np.array([values[name] for name in MOTION_NAMES], np.float32)


def describe(motion: Motion) -> str:
    values = motion.values
    if not values["Area moving"]:
        words = "the camera moves" if values["Camera movement"] > 0.02 else "almost no movement"
    else:
        traits = ["fast" if values["Top speed"] > FAST else "slow"]
        traits += ["jerky"] * (values["Jerkiness"] > JERKY)
        words = f"{', '.join(traits)} movement{' in several directions' * (values['Disorder'] > TANGLED)}"
    return words + ", with a cut or a change of light" * motion.broken


@dataclass(frozen=True)
class MotionJudge:
    heads: Heads
    model: str = "motion only"
    feature_names: tuple[str, ...] = MOTION_NAMES

    def __call__(self, _span: Span, motion: Motion, /) -> Verdict:
        features = motion_features(motion)
        return Verdict(features, chance(float(self.heads.motion.odds(features))), describe(motion))


@dataclass
class Gate:
    """Which windows the network sees. It costs over ten times what motion does, so it cannot see them all.

    Each look that finds nothing raises the gate, and it sinks again with time. So it settles where the camera's
    liveliest few windows pass. It never shuts out one that motion alone would flag.
    """

    lowest: float
    vain_looks: float = 0.0

    def odds(self, by_motion: float, by_network: Callable[[], float]) -> float:
        self.vain_looks = max(0.0, self.vain_looks - VAIN_SHARE)
        if by_motion < self.lowest * (1 - self.vain_looks / VAIN_LOOKS):
            return by_motion
        odds = by_network()
        self.vain_looks = min(VAIN_LOOKS, self.vain_looks + (odds < 0))
        return odds

    def verdict(self, evidence: Evidence, look: Callable[[], Look], thorough: bool) -> Verdict:
        """When `thorough`, every window gets the network's features; the scores are the same."""
        seen, passed = evidence.look, False

        def by_network() -> float:
            nonlocal seen, passed
            seen, passed = seen or look(), True
            return seen.odds

        odds, looks = self.odds(evidence.odds, by_network), np.full(1 + xclip.WIDTH, np.nan, np.float32)
        if passed or thorough:
            seen = seen or look()
            looks = seen.features
        reason = evidence.reason + ", and the pictures resemble a fight" * bool(passed and looks[0] > RESEMBLES)
        return Verdict(np.append(evidence.moves, looks), chance(odds), reason, replace(evidence, look=seen))


class NetworkJudge:
    """For one file or camera."""

    model = "motion and X-CLIP"
    """Saved models know their features by this name."""
    feature_names = (*MOTION_NAMES, "Likeness to a fight", *(f"X-CLIP {index}" for index in range(xclip.WIDTH)))

    def __init__(
        self, heads: Heads, session: Any, zones: Sequence[Zone], thorough: bool, vain_looks: float = 0.0
    ) -> None:
        self._heads, self._session, self._zones, self._thorough = heads, session, zones, thorough
        self._gate = Gate(heads.gate, vain_looks)

    def __call__(self, _span: Span, motion: Motion, /) -> Verdict:
        moves = motion_features(motion)

        def look() -> Look:
            video, fits = xclip.embed(self._session, xclip.pictures(motion, self._zones), self._heads.phrases)
            features = np.append(np.float32(xclip.zero_shot(fits)), video)
            return Look(features, float(self._heads.network.odds(np.append(moves, features))))

        evidence = Evidence(moves, float(self._heads.motion.odds(moves)), describe(motion))
        return self._gate.verdict(evidence, look, self._thorough)


class PaperJudge:
    model = "VGG16 and SVM"
    feature_names = tuple(f"VGG16 {index}" for index in range(vgg.WIDTH))

    def __init__(self, session: Any, gamma: float, zones: Sequence[Zone]) -> None:
        self._session, self._gamma, self._zones, self._svm = session, gamma, zones, paper_svm(gamma)

    def __call__(self, span: Span, _motion: Motion, /) -> Verdict:
        features = vgg.embed(self._session, vgg.key_frame(span, self._zones), self._gamma)
        violence = float(self._svm.chances(features[None])[0, 1])
        like = "fights" if violence >= THRESHOLD else "ordinary footage"
        return Verdict(features, violence, f"the key frame is more like those of {like}")


@dataclass(frozen=True)
class Options:
    method: Method = "default"
    gamma: float = 1.5
    zones: tuple[Zone, ...] = ()
    network: bool = True
    thorough: bool = False
    weights_folder: Path | None = field(default_factory=weights.named_folder)


def choose_judge(options: Options, vain_looks: float, begin: Begin) -> tuple[Judge, tuple[str, ...]]:
    """With a note, if it is not the one that was asked for."""
    if options.method == "paper":
        if not options.network:
            raise InputError("The paper's method needs VGG16. Switch the network on, or use the default method.")
        try:
            return PaperJudge(weights.load(vgg.VGG16, begin, options.weights_folder), options.gamma, options.zones), ()
        except weights.Unavailable as error:
            raise InputError(f"The paper's method needs VGG16, but {error}") from error
    if not options.network:
        return MotionJudge(shipped()), ("The video network is switched off.",)
    try:
        session = weights.load(xclip.XCLIP, begin, options.weights_folder)
    except weights.Unavailable as error:
        return MotionJudge(shipped()), (f"The video network is not available: {error}",)
    return NetworkJudge(shipped(), session, options.zones, options.thorough, vain_looks), ()
