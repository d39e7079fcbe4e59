"""The order of the stages, and which of them a changed setting must redo."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar, cast

import numpy as np
import polars as pl

from . import sniff
from .arrays import Floats, Ints, Tick
from .cache import Cache
from .context import Context, spans_of
from .detect import cluster, dbscan, neighbours, reasons, thresholds
from .detect.projection import Projection
from .detect.scale import Scaler, Space
from .errors import InputError
from .events import Events, Kind, Verdict
from .files import InputFile
from .findings import Findings
from .informed import with_closed_accounts, with_tickets
from .learn.examples import Examples
from .learn.learned import Learned
from .masking import key_fingerprint
from .model import Model
from .recipe import Recipe
from .records import Intake, Records
from .threads import side_by_side
from .timeline import DAY

Result = TypeVar("Result")
Progress = Callable[[str, float], None]
"""Told what is being done and the share of it that is finished. It may raise to cancel."""


def _measuring(recipe: Recipe) -> object:
    """The settings that shape an event's features, as against those that only find events."""
    extraction = recipe.extraction
    return extraction.model_dump(exclude={"detection"}), extraction.detection.low_hz, extraction.detection.high_hz


@dataclass
class Analysis:
    """Files, a recipe and perhaps a model. Each stage runs when first asked for, and once."""

    kind: Kind
    files: Sequence[InputFile]
    recipe: Recipe
    model: Model | None = None
    cache: Cache | None = None
    neighbour_depth: int = 0
    """How many neighbours to find at least, so that a slider up to there only slices."""
    progress: Progress | None = None
    context: Context = field(default_factory=Context)
    verdict_labels: Ints | None = None
    """For each event, a label from the team's verdicts, in place of the files' own."""
    computed: Counter[str] = field(default_factory=Counter)
    """How often each stage ran, here and in the analyses tuned from this one."""
    _held: dict[str, tuple[str, object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.model is None:
            return
        if self.model.kind != self.kind.name:
            raise InputError(f"The model was trained on {self.model.kind}, not {self.kind.name}. Choose another model.")
        if self.recipe.clusters != self.model.recipe.clusters or _measuring(self.recipe) != _measuring(
            self.model.recipe
        ):
            raise InputError("A model fixes the clusters and how events are measured. Train it again to change them.")
        if self.model.mask_fingerprint != (key_fingerprint() if self.recipe.reading.mask_names else None):
            raise InputError(
                "The model's names are masked differently. Keep its masking setting and key (ODDSIFT_MASK_KEY)."
            )

    def tuned(self, recipe: Recipe) -> "Analysis":
        """The same files with other settings. Stages that the change does not touch are kept."""
        return replace(self, recipe=recipe, progress=None, _held=dict(self._held))

    def _settings(self, stage: str) -> tuple[object, ...]:
        """All that a stage's result depends on, its parents' settings included."""
        recipe, parent, model = self.recipe, self._settings, self.model and self.model.token
        match stage:
            case "read":
                return self.kind.name, [(file.name, file.digest) for file in self.files], recipe.reading, model
            case "extract":
                return parent("read"), recipe.calendar, recipe.extraction
            case "scale":
                return parent("extract"), recipe.features
            case "elbow" | "quality" | "projection":
                return parent("scale"), stage
            case "examples" | "chances":
                return parent("extract"), recipe.training.model_dump(include={"label_delay_days", "labels", "classes"})
            case "reach":
                return parent("scale"), recipe.neighbors.n_neighbors
            case "cluster":
                return parent("reach" if recipe.clusters.method == "dbscan" else "scale"), recipe.clusters
            case "neighbours":
                depth = max(self.neighbour_depth, recipe.neighbors.n_neighbors)
                return parent("cluster" if recipe.neighbors.within_cluster else "scale"), depth, recipe.neighbors.sample
            case "knn":
                return parent("neighbours"), recipe.neighbors, recipe.score.method == "knn_mean"
            case "score" if self.learned:
                return parent("chances"), "learned", self.context.token
            case "score":
                return (
                    parent("cluster" if recipe.score.method == "centroid" else "knn"),
                    recipe.score,
                    self.context.token,
                )
            case "flag" | "findings":
                return parent("score"), recipe.flag
        raise KeyError(stage)

    def key(self, *stages: str) -> str:
        """Changes exactly when the result of one of these stages does."""
        return hashlib.sha256(repr([self._settings(stage) for stage in stages]).encode()).hexdigest()[:24]

    def derived(self, name: str, key: str, compute: Callable[[], Result]) -> Result:
        """The result kept under `name` if it was made for `key`; otherwise a new one, which is then kept."""
        held = self._held.get(name)
        if held is None or held[0] != key:
            value = self.cache.get(name + key) if self.cache else None
            if value is None:
                value = compute()
                self.computed[name] += 1
                if self.cache:
                    self.cache.put(name + key, value)
            held = self._held[name] = (key, value)
        return cast(Result, held[1])

    def kept(self, name: str, depends_on: object, compute: Callable[[], Result]) -> Result:
        """`derived`, for work that depends on something other than a stage."""
        return self.derived(name, hashlib.sha256(repr(depends_on).encode()).hexdigest(), compute)

    def _stage(self, stage: str, compute: Callable[[], Result]) -> Result:
        return self.derived(stage, self.key(stage), compute)

    def begin(self, task: str) -> Tick:
        def tick(share: float) -> None:
            if self.progress:
                self.progress(task, share)

        tick(0)
        return tick

    @property
    def records(self) -> Records:
        def read() -> Records:
            self.begin("Reading")
            try:
                records = self.kind.read(self.files, self.recipe.reading, self.model.memory if self.model else None)
            except InputError as error:
                named = (file for file in self.files if str(error).startswith(file.name))
                for file in () if self.recipe.reading.columns else named:
                    if (kind := sniff.kind_of(file)) not in (None, self.kind.name):
                        raise sniff.elsewhere(file.name, str(kind)) from error
                raise
            if not self.recipe.reading.columns and not self.model:
                sniff.refuse_misplaced(self.kind.name, records.intakes)
            return records

        return self._stage("read", read)

    @property
    def events(self) -> Events:
        def extract() -> Events:
            records = self.records
            self.begin("Measuring each event")
            return self.kind.extract(records, self.recipe, self.model.memory if self.model else None, self)

        return self._stage("extract", extract)

    @property
    def intakes(self) -> Sequence[Intake]:
        return self.events.intakes or self.records.intakes

    @property
    def space(self) -> Space:
        return self._stage("scale", self._scale)

    def _scale(self) -> Space:
        events = self.events
        names = self.model.feature_names if self.model else self.recipe.features.use or events.feature_names
        if missing := [name for name in names if name not in events.feature_names]:
            raise InputError(
                f"{'The model needs' if self.model else 'The recipe names'} features that this input lacks: "
                f"{', '.join(missing)}. It has: {', '.join(events.feature_names)}."
            )
        features = events.features
        if names != events.feature_names:
            features = features[:, [events.feature_names.index(name) for name in names]]
        scaler = self.model.scaler if self.model else Scaler.fit(features, events.spread_floor)
        standard, reduction = scaler.apply(features), self.model.reduction if self.model else None
        if self.recipe.features.components and not self.model:
            reduction = Projection.fit(standard).first(self.recipe.features.components)
        return Space(names, features, scaler, standard, reduction.apply(standard) if reduction else standard, reduction)

    @property
    def projection(self) -> Projection:
        return self._stage("projection", lambda: Projection.fit(self.space.standard))

    @property
    def elbow(self) -> cluster.Elbow:
        return self._stage("elbow", lambda: cluster.fit_elbow(self.space.points, self.begin("Finding clusters")))

    @property
    def quality(self) -> cluster.Quality:
        return self._stage(
            "quality", lambda: cluster.measure_quality(self.space.points, self.elbow, self.begin("Rating clusters"))
        )

    @property
    def reach(self) -> dbscan.Reach:
        return self._stage("reach", lambda: dbscan.Reach.of(self.space.points, self.recipe.neighbors.n_neighbors))

    @property
    def radius(self) -> float:
        return self.recipe.clusters.radius or self.reach.knee

    @property
    def clustering(self) -> cluster.Clustering:
        def assign() -> cluster.Clustering:
            if self.recipe.clusters.method == "dbscan":
                return dbscan.dbscan(self.space.points, self.reach, self.radius, self.recipe.neighbors.n_neighbors)
            return cluster.assign(self.space.points, self._centroids())

        return self._stage("cluster", assign)

    def _centroids(self) -> Floats:
        if self.model:
            return self.model.centroids
        n_clusters = self.recipe.clusters.n_clusters or self.elbow.knee
        if n_clusters <= len(self.elbow.fits):
            return self.elbow.fits[n_clusters - 1]
        return cluster.fit_centroids(self.space.points, n_clusters)

    def _neighbours(self) -> neighbours.Neighbours:
        points, model, settings = self.space.points, self.model, self.recipe.neighbors
        depth = max(self.neighbour_depth, settings.n_neighbors)
        labels, tick = self.clustering.labels if settings.within_cluster else None, self.begin("Finding neighbours")
        reference = (
            None if model is None else model.reduction.apply(model.reference) if model.reduction else model.reference
        )
        if labels is not None:
            pool = (reference, model.reference_labels) if model and reference is not None else None
            return neighbours.nearest_within(points, labels, depth, pool, tick)
        if self.events.neighbour_groups is not None and model is None:
            return neighbours.nearest_within(points, self.events.neighbour_groups, depth, None, tick)
        if self.samples_neighbours and settings.sample:
            return neighbours.nearest_in_sample(points, depth, settings.sample, tick)
        return neighbours.nearest(points, depth, reference, tick)

    @property
    def samples_neighbours(self) -> bool:
        settings = self.recipe.neighbors
        return not (self.model or settings.within_cluster) and len(self.space.points) > (settings.sample or math.inf)

    @property
    def knn_distance(self) -> Floats:
        def measure() -> Floats:
            if not len(self.space.points):
                return np.zeros(0, np.float32)
            found, count = self._stage("neighbours", self._neighbours), self.recipe.neighbors.n_neighbors
            return found.mean(count) if self.recipe.score.method == "knn_mean" else found.kth(count)

        return self._stage("knn", measure)

    @property
    def examples(self) -> Examples:
        def gather() -> Examples:
            make = self.events.examples
            if make is None:
                raise InputError(f"Oddsift does not use labels for {self.kind.name}.")
            self.begin("Preparing to learn")
            return make(self.recipe.training)

        examples = self._stage("examples", gather)
        return examples if self.verdict_labels is None else examples.relabelled(self.verdict_labels)

    @property
    def learned(self) -> Learned | None:
        """The classifier that gives the scores, if one does."""
        scoring = self.recipe.score.method == "recommended" and not self.kind.only_classifies
        return self.model.learned if self.model and scoring else None

    @property
    def chances(self) -> Floats:
        learned = self.model and self.model.learned
        assert learned
        return self._stage("chances", lambda: learned.chances(self.examples))

    @property
    def own_verdict(self) -> Verdict:
        """From the files, and from the directory. Tickets may come and go, so stored reasons leave them out."""
        return self._stage("score", lambda: with_closed_accounts(self._judge(), self.events.table, self.context))

    @property
    def verdict(self) -> Verdict:
        return with_tickets(self.own_verdict, self.events.table, self.context, masked=self.recipe.reading.mask_names)

    def _judge(self) -> Verdict:
        events, space, method = self.events, self.space, self.recipe.score.method
        if learned := self.learned:
            chances = self.chances[:, 1:].sum(axis=1)  # the first class is the ordinary one
            return Verdict(chances, learned.threshold, partial(learned.reasons, self.examples))
        if method == "recommended" and events.judge:
            return events.judge(space, self.knn_distance, self.model.reference if self.model else None)
        scores = self.clustering.distances if method == "centroid" else self.knn_distance
        explain = events.explain_distance or partial(reasons.explain_points, space, phrases=events.phrases)
        return Verdict(scores, thresholds.suggest_threshold(scores), explain)

    @property
    def flags(self) -> thresholds.Flags:
        def apply_rule() -> thresholds.Flags:
            settings, seconds = self.recipe.flag, pl.col("seconds")
            span = self.events.table.select(seconds.max() - seconds.min()).item() if settings.rule == "budget" else 0
            flags = thresholds.flag(self.verdict.scores, settings, self.verdict.threshold, (span or 0) // DAY + 1)
            if settings.rule != "threshold" or not settings.by_entity:
                return flags
            own = self.events.table["entity"].replace_strict(
                settings.by_entity, default=flags.threshold, return_dtype=pl.Float64
            )
            return thresholds.Flags(np.flatnonzero(self.verdict.scores > own.to_numpy()), flags.threshold)

        def allow(flags: thresholds.Flags) -> thresholds.Flags:
            if self.context.rules.is_empty():
                return flags
            hidden = self.context.hidden_by(spans_of(self.events.table[flags.rows])).is_not_null().to_numpy()
            return thresholds.Flags(flags.rows[~hidden], flags.threshold, flags.rows[hidden])

        return self._stage("flag", lambda: allow(apply_rule()))

    def merge(self, rows: Ints) -> Findings:
        return Findings.merge(self.events.table, rows, self.verdict.scores, self.kind.merge_gap_seconds)

    @property
    def findings(self) -> Findings:
        return self._stage("findings", lambda: self.merge(self.flags.rows))

    def finish(self) -> "Analysis":
        """Runs every stage that a result needs, so that errors and waiting happen now."""
        recipe = self.recipe
        if not (self.model or recipe.neighbors.within_cluster or recipe.score.method == "centroid"):
            _ = self.space  # which both need
            side_by_side(lambda: self.knn_distance, lambda: self.clustering)
        _ = self.clustering, self.findings
        return self
