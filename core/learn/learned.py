"""A classifier in use, and why it gave an answer: how much each value adds, against the usual one."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, sample_rows
from ..detect.reasons import plain_number
from .classifiers import Classifier
from .examples import Examples

IMPORTANCE_ROWS = 300
BLOCK_CELLS = 4_000_000


def _log_odds(chances: Floats, wanted: Ints) -> Floats:
    own = chances[np.arange(len(wanted)), wanted].clip(1e-12, 1 - 1e-12)
    odds: Floats = np.log(own / (1 - own))
    return odds


@dataclass(frozen=True)
class Learned:
    """A classifier with all that is needed to use it on other examples."""

    method: str
    classifier: Classifier
    names: tuple[str, ...]
    classes: tuple[str, ...]
    usual: Floats
    """Each feature's median in training."""
    threshold: float

    def chances(self, examples: Examples) -> Floats:
        return examples.answers(self.classifier, self.names)

    def _effects(self, features: Floats) -> Floats:
        """For each row and feature, the log-odds lost if that one value were the usual one."""
        width = features.shape[1]
        effects, step = [np.empty((0, width))], max(1, BLOCK_CELLS // width**2)
        for block in (features[at : at + step] for at in range(0, len(features), step)):
            chances = self.classifier.chances(block)
            wanted = np.ones(len(block), int) if len(self.classes) == 2 else chances.argmax(axis=1)
            altered = np.where(np.eye(width, dtype=bool), self.usual, block[:, None]).reshape(-1, width)
            without = _log_odds(self.classifier.chances(altered), wanted.repeat(width)).reshape(-1, width)
            effects.append(_log_odds(chances, wanted)[:, None] - without)
        return np.vstack(effects)

    def importance(self, examples: Examples) -> Floats:
        """The mean size of each feature's effect, on the rows of the class to find or, with more classes, on any."""
        rows = np.flatnonzero(examples.labels >= (len(self.classes) == 2))
        chosen = examples.rows(rows[sample_rows(len(rows), IMPORTANCE_ROWS)])
        sizes: Floats = np.abs(self._effects(chosen.columns(self.names))).sum(axis=0) / max(1, len(chosen.labels))
        return sizes

    def reasons(self, examples: Examples, rows: Ints) -> list[str]:
        features = examples.rows(rows).columns(self.names)
        if examples.descriptions is not None and len(rows):
            called = self.classifier.chances(features)[:, 1:].argmax(axis=1) + 1
            described = zip(called, examples.descriptions[rows], strict=True)
            return [f"like {self.classes[label]} to your model; {what}" for label, what in described]

        def clause(index: int, value: float) -> str:
            name = self.names[index]
            if np.isnan(value):
                return f"{name} is not known"
            if name in examples.words:
                return examples.words[name](value)
            return f"{name} is {plain_number(value)}, usually about {plain_number(self.usual[index])}"

        reasons = []
        for values, effects in zip(features, self._effects(features), strict=True):
            strongest = [index for index in np.argsort(-effects)[:3] if effects[index] > max(0, 0.2 * effects.max())]
            reasons.append("; ".join(clause(index, values[index]) for index in strongest) or "no one value stands out")
        if examples.particulars is None:
            return reasons
        openings = examples.particulars(examples.items[rows])
        return [f"{opening}: {why}" if opening else why for opening, why in zip(openings, reasons, strict=True)]
