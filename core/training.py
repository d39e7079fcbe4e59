"""From an analysis to a model, with labels or without, and from a model to its evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from . import results
from .arrays import sample_rows
from .errors import InputError
from .events import Memory
from .learn import trials
from .learn.evaluation import Evaluation, Trial
from .learn.examples import UNLABELLED
from .learn.methods import METHODS
from .masking import key_fingerprint
from .model import Model
from .pipeline import Analysis


def normal_model(analysis: Analysis) -> Model:
    """What is normal here, with the threshold that the flag rule came to."""
    space, clustering = analysis.space, analysis.clustering
    if analysis.recipe.clusters.method == "dbscan":
        raise InputError("A model keeps centroids, and DBSCAN has none. Cluster by K-Means to save one.")
    settled = next(filter(None, (intake.date_order for intake in analysis.intakes)), None)
    recipe = analysis.recipe.changed(
        clusters={"n_clusters": len(clustering.centroids)},
        flag={"rule": "threshold", "threshold": analysis.flags.threshold},
        reading={"labelled": False, "date_order": analysis.recipe.reading.date_order or settled},
        training={"labels": ()},
    )
    # Flagged events stay out of the reference, or the next attack would find them as near neighbours.
    # Where every event is one worth flagging, as seismic ones are, they all stay.
    normal = np.delete(np.arange(len(space.points)), [] if analysis.kind.only_classifies else analysis.flags.rows)
    if not normal.size:
        raise InputError("There is no unflagged event, so there is nothing normal to learn. Raise the threshold.")
    normal = normal[sample_rows(len(normal), recipe.neighbors.sample or len(normal))]
    return Model(
        kind=analysis.kind.name,
        recipe=recipe,
        feature_names=space.names,
        scaler=space.scaler,
        reduction=space.reduction,
        centroids=clustering.centroids,
        reference=space.standard[normal],
        reference_labels=clustering.labels[normal],
        memory=Memory(analysis.kind.remember(analysis.records), analysis.events.facts),
        mask_fingerprint=key_fingerprint() if recipe.reading.mask_names else None,
    )


def has_labels(analysis: Analysis) -> bool:
    if analysis.verdict_labels is not None or (analysis.recipe.training.labels and analysis.kind.only_classifies):
        return True
    return "label" in analysis.events.table and analysis.events.table["label"].is_not_null().any()


def can_evaluate(analysis: Analysis) -> bool:
    """Without a learned model there is only a score, which can be held against two classes and no more."""
    if not has_labels(analysis):
        return False
    if analysis.model and analysis.model.learned:
        return bool((analysis.examples.labels != UNLABELLED).any())
    return not analysis.kind.only_classifies and len(analysis.events.facts.get("classes", (0, 1))) == 2


def label_problem(analysis: Analysis) -> str | None:
    if has_labels(analysis):
        return trials.label_problem(analysis.examples)
    return " ".join(["Nothing is labelled.", *(note for note in results.notes(analysis) if note.startswith("Labels"))])


def compare(analysis: Analysis, methods: Sequence[str]) -> Evaluation:
    names = ", ".join(file.name for file in analysis.files[:3])
    if problem := label_problem(analysis):
        raise InputError(f"{names}: {problem} {analysis.kind.label_help}")
    if unknown := [method for method in methods if method not in analysis.kind.methods]:
        raise InputError(f"There is no method {unknown[0]!r}. Choose from: {', '.join(analysis.kind.methods)}.")
    judged = trials.compare(analysis.examples, methods, analysis.recipe.training, analysis.begin)
    tried = list(judged.trials)
    for title, recipe in analysis.kind.variants(analysis.recipe).items():
        variant = analysis.tuned(recipe)
        variant.progress = analysis.progress
        other = trials.compare(variant.examples, methods, recipe.training, analysis.begin).trials[: len(methods)]
        tried[len(methods) : len(methods)] = [
            replace(one, title=f"{one.title}, {title}", learned=None, fit=None) for one in other
        ]
    return replace(judged, trials=tried)


def labelled_model(analysis: Analysis, judged: Evaluation, index: int) -> Model:
    """One trial's method and threshold, fitted again on every labelled row, so that the newest ones teach it too."""
    trial = judged.trials[index]
    assert trial.learned
    method, tick = trial.learned.method, analysis.begin("Fitting on all rows")
    learned = trials.learn(analysis.examples.labelled(), method, analysis.recipe.training, trial.threshold, tick)
    # The unlabelled half of a model draws the map and the distances. No flag of its own should thin it out.
    unflagged = {"rule": "threshold", "threshold": float(analysis.verdict.scores.max())}
    base = normal_model(analysis.tuned(analysis.recipe.changed(clusters={"method": "kmeans"}, flag=unflagged)))
    recipe = base.recipe.changed(
        score={"method": "recommended"}, flag={"threshold": trial.threshold}, training={"method": method}
    )
    report = {"kind": analysis.kind.name, **results.counts(analysis), "learned": "from labels", **judged.summary(index)}
    report["notes"] = [*results.notes(analysis), *analysis.examples.notes]
    if analysis.kind.only_classifies:
        recipe = recipe.changed(flag=analysis.recipe.flag.model_dump())
    memory = replace(base.memory, facts={**base.memory.facts, "classes": learned.classes})
    return replace(base, recipe=recipe, learned=learned, report=report, memory=memory)


def evaluate(analysis: Analysis) -> Evaluation:
    """The analysis's own scores and flags, from a model or not, against the labels."""
    if not has_labels(analysis):
        raise InputError(f"{analysis.files[0].name}: nothing is labelled. {analysis.kind.label_help}")
    if not can_evaluate(analysis):
        raise InputError(f"{analysis.files[0].name}: these labels need a model that was trained on the same classes.")
    learned = analysis.model.learned if analysis.model and analysis.kind.only_classifies else analysis.learned
    rows = np.flatnonzero(analysis.examples.labels != UNLABELLED)
    examples = analysis.examples.labelled()
    if learned:
        chances = analysis.chances[rows]
    else:
        scores = analysis.verdict.scores[rows].astype(np.float64)
        chances = np.column_stack([1 - scores, scores])
    title = METHODS[learned.method].title if learned else "Without labels"
    threshold = learned.threshold if learned and analysis.kind.only_classifies else analysis.flags.threshold
    trial = Trial(title, examples.by_item(chances), threshold, learned)
    # A baseline's threshold is the best for these very data, which flatters it.
    tried = [trial, *trials.baselines(examples, examples)]
    return Evaluation(examples, "all labelled items given", tried, tuple(results.notes(analysis)))
