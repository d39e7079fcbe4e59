"""Each way of learning, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Mask, Tick
from ..detect.scale import Scaler
from ..recipe import Training
from . import classifiers, splits, swarm
from .examples import Examples
from .metrics import Ranking
from .sampling import Sample

AnyLinear = TypeVar("AnyLinear", bound=classifiers.Linear)

BOOSTING = {
    "learning_rate": 0.05,
    "num_leaves": 15,
    "min_data_in_leaf": 10,
    # With one fraud in a thousand rows, unbounded leaves make LightGBM diverge.
    "lambda_l2": 2.0,
    "max_delta_step": 2.0,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "deterministic": True,
    "force_col_wise": True,
    # Its own threads wait busily for each other, and take fifty times as long once anything else wants a core.
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}
FEW_OF_MANY_CLASSES = {"extra_trees": True, "feature_fraction": 0.3, "num_leaves": 8}
"""Random cuts keep trees from learning a few dozen examples by heart."""
BOOSTING_ROUNDS = 300
BOOSTING_ROWS = 80_000
DISCRIMINANT_ROWS = 20_000
KNOTS = (0.25, 0.5, 0.75, 0.95)
SVM_ROWS = 3000
DENSE_UNITS, DENSE_PASSES = 128, 30
VOTING_ROWS = 10_000
SEARCH_TRAIN_ROWS, SEARCH_CHECK_ROWS = 600, 1500
SEARCH_CHECK_SHARE = 0.5
MIN_MARGIN_SPREAD = 0.2
ROUGHNESS_COST = 0.01
"""AP given up for each tenfold gamma: of settings that do about as well, the smoothest carries over best."""
SEARCH_BOUNDS = np.array([[-2.0, 3.0], [-4.0, 0.0]])
"""log10 of C, and of gamma."""


@dataclass(frozen=True)
class Fit:
    classifier: classifiers.Classifier
    search: swarm.Search | None = None
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    """Loss and accuracy after each pass, for methods that learn in passes."""


@dataclass(frozen=True)
class Method:
    title: str
    fit: Callable[[Examples, Training, Tick], Fit]
    side_by_side: bool = False
    """Whether fits may run on threads at once: they must share no state, such as a global seed."""


def _sample(examples: Examples, settings: Training) -> Sample:
    return Sample.of(examples.features, examples.labels).resampled(settings.resampling)


def _scaled(examples: Examples, settings: Training) -> tuple[Scaler, Sample]:
    scaler, sample = Scaler.fit(examples.features), _sample(examples, settings)
    return scaler, replace(sample, features=classifiers.soft_scores(scaler, sample.features))


def _targets(n_classes: int) -> list[int]:
    return [1] if n_classes == 2 else list(range(n_classes))


def _boosting(examples: Examples, settings: Training, tick: Tick) -> Fit:
    import lightgbm

    sample, n_classes = _sample(examples, settings).capped(BOOSTING_ROWS), len(examples.classes)
    goal: dict[str, Any] = (
        {"objective": "binary"} if n_classes == 2 else {"objective": "multiclass", "num_class": n_classes}
    )
    small = {"min_data_in_leaf": 3, "min_data_in_bin": 1} if len(sample.labels) < 200 else {}
    booster = lightgbm.train(
        BOOSTING | goal | small | (FEW_OF_MANY_CLASSES if n_classes > 2 else {}),
        lightgbm.Dataset(sample.features, sample.labels, weight=sample.weights),
        BOOSTING_ROUNDS,
        callbacks=[lambda state: tick(state.iteration / BOOSTING_ROUNDS)],
        keep_training_booster=True,  # spares writing the trees out and reading them back
    )
    # With two classes the threshold does this. With more, a rare class would otherwise never be named.
    lean = np.bincount(sample.labels, sample.weights, n_classes).clip(1) ** (-0.75 if n_classes > 2 else 0)
    return Fit(classifiers.Boosting(booster.model_to_string().encode(), lean))


def _calibrated(classifier: AnyLinear, sample: Sample, n_classes: int) -> AnyLinear:
    """Margins stretched and shifted into log-odds at the classes' true frequencies."""
    from sklearn.linear_model import LogisticRegression

    margins = classifier.basis(sample.features) @ classifier.weights + classifier.offsets
    weights, offsets = classifier.weights.copy(), classifier.offsets.copy()
    for column, label in enumerate(_targets(n_classes)):
        unit = margins[:, column].std() or 1.0
        logistic = LogisticRegression(C=0.3).fit(margins[:, [column]] / unit, sample.labels == label, sample.weights)
        slope = max(logistic.coef_.item(), 0.1) / unit
        weights[:, column] *= slope
        offsets[column] = offsets[column] * slope + logistic.intercept_.item()
    return replace(classifier, weights=weights, offsets=offsets)


def _discriminant_direction(basis: Floats, wanted: Mask) -> Floats:
    """Fisher's direction. A little ridge copes with constant and repeated columns."""
    centred = basis - np.where(wanted[:, None], basis[wanted].mean(axis=0), basis[~wanted].mean(axis=0))
    within = (centred.T @ centred).astype(np.float64) / len(basis) + 1e-3 * np.eye(basis.shape[1])
    return np.linalg.solve(within, basis[wanted].mean(axis=0) - basis[~wanted].mean(axis=0))


def _flexible_discriminant(examples: Examples, settings: Training, _tick: Tick) -> Fit:
    (scaler, sample), n_classes = _scaled(examples, settings), len(examples.classes)
    sample = sample.capped(DISCRIMINANT_ROWS)
    knots = np.quantile(sample.features, KNOTS, axis=0).astype(np.float32)
    basis = classifiers.hinge_basis(sample.features, knots)
    weights = np.column_stack([_discriminant_direction(basis, sample.labels == label) for label in _targets(n_classes)])
    raw = classifiers.Discriminant(scaler.mean, scaler.spread, weights, np.zeros(weights.shape[1]), knots)
    return Fit(_calibrated(raw, sample, n_classes))


def _for_svm(sample: Sample, per_class: int, direction: Floats | None) -> Sample:
    return sample.capped(per_class, None if direction is None else sample.features @ direction)


def _hard_direction(sample: Sample, n_classes: int) -> Floats | None:
    """A sample of ordinary rows would miss the few that look like fraud, and those are the ones that an SVM needs."""
    if n_classes > 2:
        return None
    some = sample.capped(DISCRIMINANT_ROWS)
    return _discriminant_direction(some.features, some.labels == 1).astype(np.float32)


def _svm(examples: Examples, settings: Training, _tick: Tick, kernel: str, point: Floats | None = None) -> Fit:
    from sklearn.svm import SVC

    (scaler, sample), n_classes = _scaled(examples, settings), len(examples.classes)
    sample = _for_svm(sample, SVM_ROWS, _hard_direction(sample, n_classes))
    cost, gamma = (1.0, 1 / len(examples.names)) if point is None else 10**point
    weights, offsets = np.zeros((len(sample.labels), len(_targets(n_classes)))), []
    for column, label in enumerate(_targets(n_classes)):
        svc = SVC(C=cost, kernel=kernel, gamma=gamma, coef0=1).fit(sample.features, sample.labels == label)
        weights[svc.support_, column] = svc.dual_coef_[0]
        offsets.append(svc.intercept_[0])
    used = weights.any(axis=1)
    raw = classifiers.SupportVectors(
        scaler.mean, scaler.spread, weights[used], np.array(offsets), sample.features[used], kernel, float(gamma)
    )
    return Fit(_calibrated(raw, sample, n_classes))


def _svm_error(examples: Examples, settings: Training) -> Callable[[Floats], float]:
    """1 - AP of an RBF SVM on later training rows. With small samples and fixed distances, a try is quick."""
    from sklearn import config_context
    from sklearn.svm import SVC

    inner, n_classes = splits.hold_out(examples, SEARCH_CHECK_SHARE), len(examples.classes)
    if len(np.unique(examples.labels[inner.train])) < n_classes or len(np.unique(examples.labels[inner.test])) < 2:
        inner = splits.hold_out(replace(examples, order=None, groups=None), SEARCH_CHECK_SHARE)
    scaler, train = _scaled(examples.rows(inner.train), settings)
    direction = _hard_direction(train, n_classes)
    train = _for_svm(train, SEARCH_TRAIN_ROWS, direction)
    check = Sample.of(classifiers.soft_scores(scaler, examples.features[inner.test]), examples.labels[inner.test])
    check = _for_svm(check, SEARCH_CHECK_ROWS, direction)
    among, across = (classifiers.squared_distances(train.features, part.features) for part in (train, check))

    def error_at(point: Floats) -> float:
        cost, gamma = 10 ** point[0], np.float32(10 ** point[1])
        # Tiny kernel values are denormal numbers, which processors are slow at.
        kernel, precisions = np.exp((-gamma * among).clip(-40)), []
        for label in set(_targets(n_classes)) & set(check.labels) & set(train.labels):
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svc = SVC(C=cost, kernel="precomputed", tol=0.01).fit(kernel, train.labels == label)
            margins = svc.dual_coef_[0].astype(np.float32) @ np.exp((-gamma * across[svc.support_]).clip(-40))
            # With C and gamma both tiny the margins are the solver's rounding, and a good AP is luck.
            trust = min(1.0, float(margins.std()) / MIN_MARGIN_SPREAD)
            precisions.append(trust * Ranking.of(check.labels == label, margins, check.weights).average_precision)
        return 1 - float(np.mean(precisions or 0) - ROUGHNESS_COST * (point[1] - SEARCH_BOUNDS[1, 0]))

    return error_at


def _tuned_svm(examples: Examples, settings: Training, tick: Tick, variant: swarm.Variant) -> Fit:
    sizes = settings.model_dump(include={"n_swarms", "n_particles", "n_generations"})
    search = swarm.minimise(_svm_error(examples, settings), SEARCH_BOUNDS, variant, tick=tick, **sizes)
    return replace(_svm(examples, settings, tick, "rbf", search.best), search=search)


def _dense(examples: Examples, settings: Training, tick: Tick) -> Fit:
    """One hidden layer, in batches of 32. A fifth of the training part only watches, to draw the curves."""
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    inner, classes = splits.hold_out(examples, 0.2), np.arange(len(examples.classes))
    scaler, sample = _scaled(examples.rows(inner.train), settings)
    watched = Sample.of(classifiers.soft_scores(scaler, examples.features[inner.test]), examples.labels[inner.test])
    network = MLPClassifier((DENSE_UNITS,), alpha=0.3, batch_size=min(32, len(sample.labels)), random_state=0)
    curves: dict[str, list[float]] = {}
    for done in range(DENSE_PASSES):
        tick(done / DENSE_PASSES)
        network.partial_fit(sample.features, sample.labels, classes=classes)
        for name, part in (("training", sample), ("validation", watched)) if len(inner.test) else ():
            chances = network.predict_proba(part.features)
            curves.setdefault(f"{name} loss", []).append(float(log_loss(part.labels, chances, labels=classes)))
            curves.setdefault(f"{name} accuracy", []).append(float((chances.argmax(axis=1) == part.labels).mean()))
    (hidden_weights, weights), (hidden_offsets, offsets) = network.coefs_, network.intercepts_
    return Fit(
        classifiers.Dense(scaler.mean, scaler.spread, weights, offsets, hidden_weights, hidden_offsets), curves=curves
    )


def _voting(examples: Examples, settings: Training, _tick: Tick, n_neighbors: int) -> Fit:
    scaler, sample = _scaled(examples, settings)
    sample = sample.capped(VOTING_ROWS)
    n_classes = len(examples.classes)
    return Fit(classifiers.Voting(scaler.mean, scaler.spread, sample.features, sample.labels, n_classes, n_neighbors))


METHODS = {
    "boosting": Method("Boosted trees", _boosting, side_by_side=True),
    "fda": Method("Flexible discriminant analysis", _flexible_discriminant),
    "dense": Method("Dense head", _dense),
    "svm": Method("SVM", partial(_svm, kernel="rbf")),
    "svm-linear": Method("Linear SVM", partial(_svm, kernel="linear")),
    "svm-poly": Method("Polynomial SVM", partial(_svm, kernel="poly")),
    "pso-svm": Method("PSO-SVM", partial(_tuned_svm, variant="pso")),
    "mpso-svm": Method("MPSO-SVM", partial(_tuned_svm, variant="mpso")),
    "mmpso-svm": Method("MMPSO-SVM", partial(_tuned_svm, variant="mmpso")),
    "random-svm": Method("Random search SVM", partial(_tuned_svm, variant="random")),
    **{
        f"knn-{count}": Method(f"KNN, {count} nearest", partial(_voting, n_neighbors=count))
        for count in (1, 3, 5, 7, 9)
    },
}
SWARM_METHODS = ("pso-svm", "mpso-svm", "mmpso-svm")
