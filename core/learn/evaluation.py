"""An honest account of how good each method's answers are."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from . import metrics
from .examples import Examples
from .learned import Learned
from .methods import Fit


@dataclass(frozen=True)
class Trial:
    """One method's, or baseline's, answers for the test items."""

    title: str
    chances: Floats
    threshold: float
    learned: Learned | None = None
    fit: Fit | None = None
    seconds: float | None = None
    folds: Sequence[dict[str, float]] = field(default_factory=list)
    """Figures from cross-validation inside the training part."""
    ranking_figures: dict[str, float] = field(default_factory=dict)
    """Filled when first needed. No threshold changes them, so copies share them."""


@dataclass(frozen=True)
class Evaluation:
    test: Examples
    description: str
    trials: Sequence[Trial]
    """The methods in the order asked for, then the baselines."""
    notes: tuple[str, ...] = ()
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    """Stays the same when only a threshold changes."""

    @cached_property
    def truth(self) -> Ints:
        return self.test.labels[self.test.first_rows()]

    @property
    def main_figure(self) -> str:
        return "ap" if len(self.test.classes) == 2 else "f1"

    def figures(self, trial: Trial) -> dict[str, float]:
        if not trial.ranking_figures:
            trial.ranking_figures.update(metrics.ranking_figures(self.truth, trial.chances))
        return trial.ranking_figures | metrics.decision_figures(self.confusion(trial))

    def table(self) -> pl.DataFrame:
        rows = []
        for trial in self.trials:
            row: dict[str, Any] = {"method": trial.title, **self.figures(trial), "seconds": trial.seconds}
            if not trial.learned and trial.seconds is None:
                row["mse"] = row["mse"] if trial.title.startswith("Everything") else None  # a rank is no chance
            for name in (self.main_figure, "recall", "specificity"):
                values = [fold[name] for fold in trial.folds]
                row[f"cv_{name}"] = float(np.mean(values)) if values else None
                row[f"cv_{name}_spread"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
            rows.append(row)
        return pl.DataFrame(rows).with_columns(pl.exclude("method").cast(pl.Float64).fill_nan(None))

    def confusion(self, trial: Trial) -> Ints:
        return metrics.confusion(self.truth, metrics.decide(trial.chances, trial.threshold), len(self.test.classes))

    def predictions(self) -> pl.DataFrame:
        """The first trial's answer for each item."""
        trial, names = self.trials[0], pl.Series(self.test.written or self.test.classes)
        return self.test.origins[self.test.first_rows()].with_columns(
            names.gather(self.truth).alias("label"),
            names.gather(metrics.decide(trial.chances, trial.threshold)).alias("class"),
            score=trial.chances[:, 1] if len(names) == 2 else trial.chances.max(axis=1),
        )

    def summary(self, index: int = 0) -> dict[str, Any]:
        table, first = self.table().to_dicts(), self.trials[index]
        matrix = self.confusion(first)
        by_class = pl.DataFrame({"class": self.test.classes, "items": matrix.sum(axis=1), **metrics.per_class(matrix)})
        return {
            "tested_on": self.description,
            "items": len(self.truth),
            "threshold": first.threshold,
            **table[index],
            "classes": by_class.to_dicts(),
            "confusion": matrix.tolist(),
            "comparison": table,
            "notes": list(self.notes),
        }


def at_threshold(evaluation: Evaluation, index: int, threshold: float) -> Evaluation:
    trials = list(evaluation.trials)
    trials[index] = replace(trials[index], threshold=threshold)
    return replace(evaluation, trials=trials)
