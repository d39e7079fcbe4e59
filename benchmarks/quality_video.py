"""How well fights are found: `python -m benchmarks.quality_video [CACHE]`, with CACHE as in `train_video_heads`."""

import sys
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from core.arrays import Floats
from core.kinds.video import head, weights, xclip
from core.kinds.video.decode import Picture
from core.kinds.video.head import THRESHOLD, Heads
from core.kinds.video.judges import VAIN_LOOKS, Gate, NetworkJudge
from core.kinds.video.measure import quietly, windows
from core.kinds.video.spans import spans

from .report import print_table
from .speed_video import CALM, pictures
from .train_video_heads import CLIPS, N_MOTION, Rows, clip_rows, fit_heads, fit_svm, labels, measured

Row = dict[str, object]
REPEATS = 5
WIDTH, HEIGHT, RATE = 768, 432, 10
MINUTES = 30
N_FIGHTS = 10


def gated(heads: Heads, rows: Rows, vain_looks: float) -> Floats:
    """Each clip as a file of its own, with the gate starting at some height."""
    gates = {clip: Gate(heads.gate, vain_looks) for clip in rows.clips}
    both = heads.motion.odds(rows.features[:, :N_MOTION]), heads.network.odds(rows.features)
    return np.array(
        [gates[clip].odds(motion, network.item) for clip, motion, network in zip(rows.clips, *both, strict=True)]
    )


def default_odds(train: Rows, test: Rows) -> dict[str, Floats]:
    heads = fit_heads(train)
    return {
        "Default: motion and X-CLIP": gated(heads, test, 0),
        "Default, gate half raised": gated(heads, test, VAIN_LOOKS / 2),
        "Default, gate fully raised": gated(heads, test, VAIN_LOOKS),
        "Motion only": heads.motion.odds(test.features[:, :N_MOTION]),
        "X-CLIP's phrases alone": test.features[:, N_MOTION],
        "Baseline: amount of movement": test.features[:, 0] - np.median(train.features[:, 0]),
    }


def cross_validated(rows: Rows, score: Callable[[Rows, Rows], dict[str, Floats]]) -> Iterator[Row]:
    """A clip's score is its highest window's, and it is flagged from 0 up."""
    firsts = np.unique(rows.clips, return_index=True)[1]
    fights, figures = rows.fights[firsts], []
    for seed in range(REPEATS):
        found: dict[str, Floats] = {}
        for _, held in StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(
            firsts, fights, rows.groups[firsts]
        ):
            test = np.isin(rows.clips, held)
            for name, odds in score(rows.only(~test), rows.only(test)).items():
                np.maximum.at(found.setdefault(name, np.full(len(firsts), -np.inf)), rows.clips[test], odds)
        figures += [
            {
                "Model": name,
                "ROC AUC": roc_auc_score(fights, odds),
                "Accuracy": ((odds >= 0) == fights).mean(),
                "Fights flagged": (odds[fights] >= 0).mean(),
                "Others flagged": (odds[~fights] >= 0).mean(),
            }
            for name, odds in found.items()
        ]
    yield from pl.DataFrame(figures).group_by("Model", maintain_order=True).mean().iter_rows(named=True)


def paper(gamma: float, cache: Path | None) -> Iterator[Row]:
    def score(train: Rows, test: Rows) -> dict[str, Floats]:
        return {f"Paper preset, gamma {gamma}": fit_svm(train).chances(test.features)[:, 1] - THRESHOLD}

    return cross_validated(clip_rows("paper", gamma, cache), score)


def calm() -> Iterator[Row]:
    for path in sorted(CALM.iterdir()):
        for network in (True, False):
            found = measured(path, network=network)
            flagged, highest = int((found.violence >= THRESHOLD).sum()), found.violence.max()
            yield {"Calm footage": path.name, "Model": found.model, "Flagged": flagged, "Highest score": highest}


def spliced_film(fights: list[Path]) -> Iterator[tuple[str, Picture]]:
    """The calm files in turn, so with a hard cut at each change. Every three minutes, a dark spell and a fight."""
    footage = (
        ("calm" if index else "cut", picture)
        for path in cycle(sorted(CALM.iterdir()))
        for index, picture in enumerate(pictures(path, WIDTH, HEIGHT, RATE))
    )
    for path in fights:
        for index, (what, picture) in enumerate(islice(footage, MINUTES * 60 * RATE // len(fights) + 3)):
            dark = range(30 * RATE, 45 * RATE)
            yield "light" if index in (dark.start, dark.stop) else what, picture // 4 if index in dark else picture
            if index == 120 * RATE:
                yield from ((path.name, each) for each in pictures(path, WIDTH, HEIGHT, RATE))


def spliced(rows: Rows) -> Iterator[Row]:
    """One fight from each of some groups, drawn blind. The heads are fitted without those groups."""
    listed, draw = labels(), np.random.default_rng(0)
    groups = draw.choice(np.unique(rows.groups[rows.fights]), N_FIGHTS, replace=False)
    fights = [CLIPS / listed[draw.choice(rows.clips[rows.fights & (rows.groups == each)])]["file"] for each in groups]
    heads, shown = fit_heads(rows.only(~np.isin(rows.groups, groups))), []

    def feed() -> Iterator[tuple[float, av.VideoFrame]]:
        for index, (what, picture) in enumerate(spliced_film(fights)):
            shown.append(what)
            yield index / RATE, av.VideoFrame.from_ndarray(picture, "bgr24")

    scores: dict[str, list[float]] = {}
    for window in windows(spans(feed()), NetworkJudge(heads, weights.load(xclip.XCLIP, quietly), (), False)):
        # The change of picture at a window's first frame belongs to it, and so does the cut back from a fight.
        inside = set(shown[max(0, round(window.start_s * RATE) - 1) : round(window.end_s * RATE)])
        what = next((name for name in [*(path.name for path in fights), "light", "cut"] if name in inside), "calm")
        scores.setdefault(what, []).append(window.verdict.violence)
    others = np.concatenate([scores[name] for name in ("calm", "cut", "light")])
    for what, found in sorted(scores.items(), key=lambda each: -max(each[1])):
        yield {
            f"Spliced into {MINUTES} minutes": what,
            "Windows": len(found),
            "Highest score": max(found),
            "Calm windows above it": int((others > max(found)).sum()),
        }


def main(cache: Path | None) -> None:
    rows = clip_rows("default", 1.5, cache)
    papers = [row for gamma in head.PAPER_GAMMAS for row in paper(gamma, cache)]
    print_table(pl.DataFrame([*cross_validated(rows, default_odds), *papers]), 3)
    print_table(pl.DataFrame(list(calm())))
    print_table(pl.DataFrame(list(spliced(rows))))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
