"""Remakes the video heads that ship, from the public clips: `python -m benchmarks.train_video_heads [CACHE]`.

CACHE is a folder that keeps the clips' features between runs. Empty it when the features change.
"""

import csv
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVC

from core.arrays import Floats, Ints, Mask, Numbers
from core.detect.scale import Scaler
from core.files import InputFile
from core.kinds.video import head, weights, xclip
from core.kinds.video.graph import Graph
from core.kinds.video.head import Head, Heads
from core.kinds.video.judges import Method, NetworkJudge, Options
from core.kinds.video.measure import Windows, measuring, quietly
from core.kinds.video.motion import MOTION_NAMES
from core.learn.classifiers import SupportVectors, soft_scores

from .report import DATA

CLIPS = DATA / "video" / "surv"
N_MOTION = len(MOTION_NAMES)
START, END = "<|startoftext|>", "<|endoftext|>"
MARGIN_ODDS = 2.0
COST = 0.1
# How freely each part is fitted, beside a motion feature. The 512 numbers of the vector share theirs.
PHRASE_SCALE, VECTOR_SCALE = 2.0, 4.0
PHRASE_PRIOR = 0.5
"""Added to the weight of the phrases' fit: it owes nothing to these cameras, so it should carry best to others."""
FALSE_ALARMS = 0.08
"""The share of ordinary windows, from groups not seen, that reach the threshold."""
FIGHTS_GATED, GATE_MARGIN = 0.01, 0.5
"""At its lowest, the gate is this margin of log-odds below all but this share of the fights."""


@dataclass(frozen=True)
class Rows:
    """A row a window."""

    features: Floats
    clips: Ints
    fights: Mask
    groups: Numbers

    def only(self, rows: Mask | Ints) -> "Rows":
        return Rows(self.features[rows], self.clips[rows], self.fights[rows], self.groups[rows])


def measured(
    path: Path, method: Method = "default", gamma: float = 1.5, *, thorough: bool = False, network: bool = True
) -> Windows:
    file = InputFile.at(path)
    found = measuring(file, Options(method, gamma, network=network, thorough=thorough))()
    if network and found.model == "motion only":
        raise SystemExit(found.notes[0])
    return found


def labels() -> list[dict[str, str]]:
    with (CLIPS / "labels.csv").open() as stream:
        return list(csv.DictReader(stream))


def clip_rows(method: Method, gamma: float, cache: Path | None) -> Rows:
    listed, path = labels(), cache / f"{method}-{gamma}.npz" if cache else None
    if path and path.exists():
        with np.load(path) as saved:
            features, clips = saved["features"], saved["clips"]
    else:
        each = [measured(CLIPS / clip["file"], method, gamma, thorough=True).features for clip in listed]
        features, clips = np.vstack(each), np.repeat(np.arange(len(each)), [len(rows) for rows in each])
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, features=features, clips=clips)
    fights, groups = (np.array([clip[name] for clip in listed])[clips] for name in ("label", "group"))
    return Rows(features, clips, fights == "fight", groups)


def phrase_vectors() -> Floats:
    """From X-CLIP's text encoder. Every word of the phrases is one token, so no tokeniser is needed."""
    words = json.loads(weights.find(xclip.XCLIP, quietly, "vocab.json").read_bytes())
    phrases = [phrase.split() for phrase in xclip.VIOLENT + xclip.PEACEFUL]
    length = max(map(len, phrases)) + 2
    tokens = [
        [words[START], *(words[f"{word}</w>"] for word in phrase), *[words[END]] * (length - 1 - len(phrase))]
        for phrase in phrases
    ]
    graph = Graph(weights.find(xclip.XCLIP, quietly), quantised=False)
    x, causal = graph.input("tokens", len(tokens), length, xclip.WIDTH), np.triu(np.full((length, length), -1e9), 1)
    for layer in range(12):
        x = graph.block(x, f"text_model.encoder.layers.{layer}", 8, mask=causal)
    x = graph.linear(graph.norm(x, "text_model.final_layer_norm"), "text_projection")
    meanings, places = (graph.weight(f"text_model.embeddings.{of}_embedding.weight") for of in ("token", "position"))
    states = weights.session(graph.finish(x)).run(None, {"tokens": meanings[tokens] + places[:length]})[0]
    return np.array([state[len(phrase) + 1] for state, phrase in zip(states, phrases, strict=True)])


def _logistic(rows: Rows, n_features: int) -> tuple[Head, Floats]:
    """A head at its threshold, and the log-odds of each row when its group is left out."""
    features = rows.features[:, :n_features].astype(np.float64)
    mean, scale, prior = features.mean(axis=0), 1 / features.std(axis=0), np.zeros(n_features)
    if n_features > N_MOTION:
        scale[N_MOTION] *= PHRASE_SCALE
        scale[N_MOTION + 1 :] = VECTOR_SCALE / np.sqrt(features[:, N_MOTION + 1 :].var(axis=0).sum())
        prior[N_MOTION] = PHRASE_PRIOR / PHRASE_SCALE
    points, model = (features - mean) * scale, LogisticRegression(C=COST)
    unseen = points @ prior + cross_val_predict(
        model, points, rows.fights, groups=rows.groups, cv=GroupKFold(5), method="decision_function"
    )
    threshold = np.quantile(unseen[~rows.fights], 1 - FALSE_ALARMS)
    slopes = (model.fit(points, rows.fights).coef_[0] + prior) * scale
    return Head(slopes, float(model.intercept_[0] - slopes @ mean - threshold)), unseen - threshold


def fit_heads(rows: Rows) -> Heads:
    (motion, unseen), (network, _) = _logistic(rows, N_MOTION), _logistic(rows, rows.features.shape[1])
    gate = np.quantile(unseen[rows.fights], FIGHTS_GATED) - GATE_MARGIN
    return Heads(motion, network, float(gate), head.shipped().phrases)


def fit_svm(rows: Rows) -> SupportVectors:
    """An RBF SVM with the usual settings. A curve fitted to so few groups' margins is noise, so its slope is fixed."""
    scaler, gamma = Scaler.fit(rows.features), 1 / rows.features.shape[1]
    points = soft_scores(scaler, rows.features)
    svc = SVC(gamma=gamma, class_weight="balanced").fit(points, rows.fights)
    slopes, offsets = MARGIN_ODDS * svc.dual_coef_.T, MARGIN_ODDS * svc.intercept_
    return SupportVectors(scaler.mean, scaler.spread, slopes, offsets, points[svc.support_], "rbf", gamma)


def main(cache: Path | None) -> None:
    # Measuring needs the phrases, and heads of the right size, whose scores are not used.
    blank = (Head(np.zeros(size), 0.0) for size in (N_MOTION, len(NetworkJudge.feature_names)))
    Heads(next(blank), next(blank), 0.0, phrase_vectors()).save(head.FOLDER / "default.npz")
    head.shipped.cache_clear()
    fit_heads(clip_rows("default", 1.5, cache)).save(head.FOLDER / "default.npz")
    for gamma in head.PAPER_GAMMAS:
        head.paper_path(gamma).write_bytes(fit_svm(clip_rows("paper", gamma, cache)).pack())


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
