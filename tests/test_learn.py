from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as reference
from sklearn.svm import SVC

from core.arrays import no_tick
from core.detect.scale import Scaler
from core.learn import classifiers, metrics, splits, swarm, trials
from core.learn.examples import Examples
from core.learn.methods import METHODS
from core.learn.sampling import Sample
from core.recipe import Training

SMALL_SEARCH = Training(n_swarms=2, n_particles=3, n_generations=3)
FUNCTIONS = {
    "sphere": (lambda p: np.square(p - 1.3).sum(), 0.001),
    "rosenbrock": (lambda p: 100 * (p[1] - p[0] ** 2) ** 2 + (1 - p[0]) ** 2, 0.1),
    "rastrigin": (lambda p: 20 + (np.square(p) - 10 * np.cos(2 * np.pi * p)).sum(), 1.0),
    "ackley": (
        lambda p: 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.square(p).mean())) - np.exp(np.cos(2 * np.pi * p).mean()),
        0.1,
    ),
}
BOX = np.array([[-4.0, 5.0], [-4.0, 5.0]])


def make_examples(n_classes=2, size=600, **fields):
    rng = np.random.default_rng(0)
    labels = (rng.random(size) < 0.15).astype(int) if n_classes == 2 else rng.integers(n_classes, size=size)
    features = (rng.normal(size=(size, 4)) + 4 * np.eye(4)[labels]).astype(np.float32)
    features[::17, 3] = np.nan
    origins = pl.DataFrame({"source": ["a"] * size, "record": range(size)})
    return Examples(
        features,
        tuple("wxyz"),
        labels,
        tuple("abc"[:n_classes]),
        **{"items": np.arange(size), "origins": origins, **fields},
    )


@pytest.mark.parametrize("variant", ["pso", "mpso", "mmpso"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_swarms_solve_standard_functions_better_than_chance(name, variant):
    function, tolerance = FUNCTIONS[name]

    def typical(variant):
        return np.median(
            [min(swarm.minimise(function, BOX, variant, n_generations=50, seed=seed).errors) for seed in range(3)]
        )

    assert typical(variant) < min(tolerance, typical("random"))


def test_a_search_keeps_to_its_box_and_budget_and_replaces_only_by_a_fitter_swarm():
    searches = {
        variant: swarm.minimise(FUNCTIONS["rastrigin"][0], BOX, variant)
        for variant in ("pso", "mpso", "mmpso", "random")
    }
    assert {len(searches[variant].errors) for variant in ("pso", "mpso", "random")} == {250}
    search = searches["mmpso"]
    assert 250 < len(search.errors) <= 250 + 9 * 5 * swarm.REPLACEMENT_TRIES
    assert ((np.array(search.points) >= -4) & (np.array(search.points) <= 5)).all()
    generation, number = search.replacements[0]
    own = np.array(search.errors)[(np.array(search.swarms) == number) & (np.array(search.generations) <= generation)]
    assert own[-5:].min() < own[:5].min()


def test_figures_equal_scikit_learns():
    rng = np.random.default_rng(1)
    truth, weights = rng.random(500) < 0.2, rng.random(500)
    scores = (truth * 0.3 + rng.random(500) * 0.7).round(1)
    assert metrics.Ranking.of(truth, scores, weights).average_precision == pytest.approx(
        reference.average_precision_score(truth, scores, sample_weight=weights)
    )
    chances = np.column_stack([1 - scores, scores])
    found = metrics.ranking_figures(truth.astype(int), chances)
    found |= metrics.decision_figures(metrics.confusion(truth, metrics.decide(chances, 0.5), 2))
    assert found == pytest.approx(
        {
            "ap": reference.average_precision_score(truth, scores),
            "roc_auc": reference.roc_auc_score(truth, scores),
            "mse": reference.brier_score_loss(truth, scores),
            "precision": reference.precision_score(truth, scores > 0.5),
            "recall": reference.recall_score(truth, scores > 0.5),
            "specificity": reference.recall_score(~truth, scores <= 0.5),
            "f1": reference.f1_score(truth, scores > 0.5),
            "accuracy": reference.accuracy_score(truth, scores > 0.5),
        }
    )


def test_splits_keep_time_order_and_whole_groups():
    timed = make_examples(order=np.arange(600) // 7)
    for split in (splits.hold_out(timed, 0.3), *splits.folds(timed)):
        assert timed.order[split.train].max() < timed.order[split.test].min()
    grouped = make_examples(groups=np.arange(600) % 41)
    for split in (splits.hold_out(grouped, 0.3), *splits.folds(grouped)):
        assert not set(grouped.groups[split.train]) & set(grouped.groups[split.test])
        assert 150 < len(split.test) < 230


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("knn-3", "knn-7", "knn-9")])
def test_every_method_learns_and_survives_packing(method, n_classes):
    examples = make_examples(n_classes)
    train, test = examples.rows(np.arange(400)), examples.rows(np.arange(400, 600))
    classifier = METHODS[method].fit(train, SMALL_SEARCH, no_tick).classifier
    chances = classifier.chances(test.features)
    assert (chances.argmax(axis=1) == test.labels).mean() > 0.94
    np.testing.assert_array_equal(classifiers.unpack(classifier.pack()).chances(test.features), chances)


@pytest.mark.parametrize(("method", "kernel"), [("svm", "rbf"), ("svm-linear", "linear"), ("svm-poly", "poly")])
def test_our_svm_ranks_as_scikit_learns_does(method, kernel):
    examples = make_examples()
    points = classifiers.soft_scores(Scaler.fit(examples.features), examples.features)
    margins = SVC(kernel=kernel, gamma=0.25, coef0=1).fit(points, examples.labels).decision_function(points)
    chances = METHODS[method].fit(examples, Training(), no_tick).classifier.chances(examples.features)[:, 1]
    assert np.corrcoef(np.log(chances / (1 - chances)), margins)[0, 1] > 0.9999


def test_resampling_evens_the_classes_and_capping_keeps_their_weight():
    examples = make_examples()
    sample, (common, rare) = Sample.of(examples.features, examples.labels), examples.class_counts()
    assert np.bincount(sample.resampled("under").labels).tolist() == [rare, rare]
    assert np.bincount(sample.resampled("over").labels).tolist() == [common, common]
    capped = sample.capped(120, suspicion=examples.features[:, 0])
    np.testing.assert_allclose(np.bincount(capped.labels, capped.weights), [common, rare])


def test_nothing_is_learned_from_the_test_part():
    examples = make_examples(order=np.arange(600))
    spoiled = make_examples(order=np.arange(600))
    spoiled.labels[420:] = 1 - spoiled.labels[420:]
    settings = SMALL_SEARCH.model_copy(update={"resampling": "over"})
    honest, misled = (trials.compare(data, ["boosting", "mmpso-svm"], settings) for data in (examples, spoiled))
    assert [trial.title for trial in honest.trials] == [
        "Boosted trees",
        "MMPSO-SVM",
        "Random search SVM",
        "Everything is a",
    ]
    assert len(honest.trials[2].fit.search.errors) >= len(honest.trials[1].fit.search.errors)
    for one, other in zip(honest.trials, misled.trials, strict=True):
        np.testing.assert_array_equal(one.chances, other.chances)
        assert one.threshold == other.threshold


def test_fits_side_by_side_equal_fits_in_turn_and_print_nothing(monkeypatch, capfd):
    examples, shares = make_examples(size=300, order=np.arange(300)), []
    together = trials.compare(examples, ["boosting"], Training(), lambda _: shares.append).trials[0]
    monkeypatch.setitem(METHODS, "boosting", replace(METHODS["boosting"], side_by_side=False))
    monkeypatch.setattr(classifiers, "BLOCK_ROWS", 16)
    in_turn = trials.compare(examples, ["boosting"], Training()).trials[0]
    np.testing.assert_array_equal(together.chances, in_turn.chances)
    assert (together.threshold, together.folds) == (in_turn.threshold, in_turn.folds)
    assert max(shares) == 1
    assert not capfd.readouterr().out


def test_reasons_and_importance_name_the_feature_that_decides():
    examples = make_examples()
    learned = trials.learn(examples, "svm", Training(), 0.5, no_tick)
    assert set(np.argsort(learned.importance(examples))[-2:]) == {0, 1}
    assert all(
        reason[:5] in ("w is ", "x is ") for reason in learned.reasons(examples, np.flatnonzero(examples.labels)[:9])
    )
