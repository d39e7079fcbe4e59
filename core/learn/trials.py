"""Trying methods on a split, beside the baselines."""

import os
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..arrays import Ints, Tick, no_tick, sample_rows
from ..errors import InputError
from ..recipe import Training
from . import metrics, splits
from .evaluation import Evaluation, Trial
from .examples import Examples
from .learned import Learned
from .methods import METHODS, SWARM_METHODS, Fit, Method

MIN_TO_FIND = 10
MIN_PER_CLASS = 4
MIN_IN_TRAINING = 3


def label_problem(examples: Examples) -> str | None:
    """Why these labels cannot be learned from, if so."""
    counts, least = examples.class_counts(), MIN_TO_FIND if len(examples.classes) == 2 else MIN_PER_CLASS
    if not counts.any():
        return "Nothing is labelled."
    if np.count_nonzero(counts) == 1:
        return f"Every label is {examples.classes[counts.argmax()]!r}, and learning needs at least two classes."
    if counts.min() < least:
        rare = examples.classes[counts.argmin()]
        return f"Only {counts.min()} are labelled {rare!r}. Learning and testing need at least {least}."
    return None


def _has_every_class(examples: Examples, rows: Ints, least: int) -> bool:
    return bool(np.bincount(examples.labels[rows], minlength=len(examples.classes)).min() >= least)


def _learned(examples: Examples, method: str, fit: Fit, threshold: float) -> Learned:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a feature may be unknown throughout
        usual = np.nan_to_num(np.nanmedian(examples.features[sample_rows(len(examples.labels), 5000)], axis=0))
    return Learned(method, fit.classifier, examples.names, examples.classes, usual, threshold)


def learn(examples: Examples, method: str, settings: Training, threshold: float, tick: Tick) -> Learned:
    return _learned(examples, method, METHODS[method].fit(examples, settings, tick), threshold)


def _timed_fits(
    method: Method, examples: Examples, parts: Sequence[Ints], settings: Training, tick: Tick
) -> list[tuple[Fit, float]]:
    """A fit to each part of the rows, with the seconds that it took."""
    shares = np.zeros(len(parts))

    def timed_fit(number: int) -> tuple[Fit, float]:
        def own_tick(share: float) -> None:
            shares[number] = share
            tick(float(shares.mean()))

        own, started = examples.rows(parts[number]), time.perf_counter()
        fit = method.fit(own, settings, own_tick)
        own_tick(1)
        return fit, time.perf_counter() - started

    if not method.side_by_side:
        return list(map(timed_fit, range(len(parts))))
    largest_first = sorted(range(len(parts)), key=lambda number: -len(parts[number]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        done = dict(zip(largest_first, pool.map(timed_fit, largest_first), strict=True))
    return [done[number] for number in range(len(parts))]


def _try_method(method: str, train: Examples, test: Examples, settings: Training, tick: Tick) -> Trial:
    usable = [
        fold
        for fold in splits.folds(train)
        if _has_every_class(train, fold.train, 2) and len(np.unique(train.labels[fold.test])) > 1
    ]
    parts = [*(fold.train for fold in usable), np.arange(len(train.labels))]
    *fold_fits, (fit, seconds) = _timed_fits(METHODS[method], train, parts, settings, tick)
    answers = []
    for fold, (fold_fit, _) in zip(usable, fold_fits, strict=True):
        held = train.rows(fold.test)
        answers.append((held.labels[held.first_rows()], held.by_item(held.answers(fold_fit.classifier, held.names))))
    threshold = 0.5
    if answers and len(train.classes) == 2:
        truth, chances = map(np.concatenate, zip(*answers, strict=True))
        threshold = metrics.Ranking.of(truth == 1, chances[:, 1]).best_threshold
    learned = _learned(train, method, fit, threshold)
    folds = [
        metrics.ranking_figures(truth, chances)
        | metrics.decision_figures(metrics.confusion(truth, metrics.decide(chances, threshold), len(train.classes)))
        for truth, chances in answers
    ]
    return Trial(METHODS[method].title, test.by_item(learned.chances(test)), threshold, learned, fit, seconds, folds)


def baselines(known: Examples, test: Examples) -> list[Trial]:
    """Always the commonest class of `known`, and each score that needs no learning, cut where it did best there."""
    commonest = 0 if len(known.classes) == 2 else int(known.class_counts().argmax())
    always = np.tile(np.eye(len(known.classes))[commonest], (len(test.first_rows()), 1))
    trials = [Trial(f"Everything is {known.classes[commonest]}", always, 0.5)]
    for title, scores in test.baselines.items():
        ranking = metrics.Ranking.of(known.labels == 1, known.baselines[title])
        trials.append(Trial(title, test.by_item(np.column_stack([-scores, scores])), ranking.best_threshold))
    return trials


def compare(
    examples: Examples,
    methods: Sequence[str],
    settings: Training,
    begin: Callable[[str], Tick] = lambda _: no_tick,
) -> Evaluation:
    """Fits, resampling, tuning and thresholds see the training part only."""
    examples = examples.labelled()
    split = splits.hold_out(examples, settings.test_share)
    if not _has_every_class(examples, split.train, MIN_IN_TRAINING) or len(np.unique(examples.labels[split.test])) < 2:
        raise InputError(
            f"The test part is {splits.describe(examples, settings.test_share)}, which leaves it or the training part "
            "with too few of a class. Bring labels from the whole period or from more groups, or change the test share."
        )
    train, test = examples.rows(split.train), examples.rows(split.test)
    trials = []
    for method in methods:
        trials.append(_try_method(method, train, test, settings, begin(f"Training {METHODS[method].title}")))
    searches = [trial.fit.search for trial in trials if trial.fit and trial.fit.search]
    if set(methods) & set(SWARM_METHODS) and "random-svm" not in methods:
        per_generation = settings.n_swarms * settings.n_particles
        generations = -(-max(len(search.errors) for search in searches) // per_generation)
        same_budget = settings.model_copy(update={"n_generations": generations})
        trials.append(_try_method("random-svm", train, test, same_budget, begin("Random search, for comparison")))
    return Evaluation(test, splits.describe(examples, settings.test_share), [*trials, *baselines(train, test)])
