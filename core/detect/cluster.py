"""K-Means, and the three ways to choose the number of clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask, Tick, no_tick, sample_rows

ELBOW_CLUSTERS = 10
FIT_ROWS = 8192
ERROR_ROWS = 65_536
QUALITY_ROWS = 2000
RESTARTS = 3
MAX_ITERATIONS = 100
SETTLED = 1e-4
BLOCK_ROWS = 8192
GAP_REFERENCES = 5


@dataclass(frozen=True)
class Clustering:
    centroids: Floats
    labels: Ints
    distances: Floats
    """From each point to its own centroid."""
    noise: int | None = None
    """The label of the points that belong to no cluster, if there are any."""

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.centroids))


@dataclass(frozen=True)
class Elbow:
    """One fit for each number of clusters, from 1 up."""

    fits: tuple[Floats, ...]
    errors: Floats
    """Summed squared distance of the points to their centroids."""

    @property
    def knee(self) -> int:
        """The number of clusters that lies farthest below the line from the first error to the last."""
        chord = np.linspace(self.errors[0], self.errors[-1], len(self.errors))
        return int(np.argmax(chord - self.errors)) + 1


@dataclass(frozen=True)
class Quality:
    """Silhouette and gap statistic for each fit of an elbow."""

    silhouette: Floats
    gap: Floats
    gap_error: Floats

    @property
    def gap_choice(self) -> int:
        """Tibshirani's rule: the fewest clusters that the next number does not clearly beat."""
        good_enough = self.gap[:-1] >= self.gap[1:] - self.gap_error[1:]
        return int(np.argmax(np.append(good_enough, True))) + 1


def _columns(points: Floats) -> Floats:
    """One feature a row. With few features and clusters, NumPy is several times faster along the points."""
    return np.ascontiguousarray(points.T)


def _is_closest(columns: Floats, centroids: Floats) -> Mask:
    """One row a centroid, marking the points that it is closest to."""
    closeness = centroids @ columns
    closeness -= 0.5 * np.square(centroids).sum(axis=1, keepdims=True)
    closest: Mask = closeness == closeness.max(axis=0)
    return closest


def _squared_lengths(offsets: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->j", offsets, offsets)
    return lengths


def assign(points: Floats, centroids: Floats) -> Clustering:
    labels, distances = np.empty(len(points), np.int8), np.empty(len(points), np.float32)
    numbers = np.arange(len(centroids), dtype=np.int8)[:, None]
    for start in range(0, len(points), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        columns = _columns(points[block])
        labels[block] = (_is_closest(columns, centroids) * numbers).max(axis=0)
        distances[block] = np.sqrt(_squared_lengths(columns - centroids.T.take(labels[block], axis=1)))
    return Clustering(centroids, labels, distances)


def _error(points: Floats, centroids: Floats) -> float:
    return float(np.square(assign(points, centroids).distances, dtype=np.float64).sum())


def _spread_out(points: Floats, start: Floats, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ from `start`. It stops early where there are fewer distinct points than clusters."""
    chosen, columns = list(start), _columns(points)
    gaps = np.square(assign(points, start).distances)
    while len(chosen) < n_clusters and gaps.any():
        running = np.cumsum(gaps, dtype=np.float64)
        candidates = np.searchsorted(running, rng.random(3) * running[-1], side="right")
        outcomes = [np.minimum(gaps, _squared_lengths(columns - points[row, :, None])) for row in candidates]
        best = int(np.argmin([outcome.sum() for outcome in outcomes]))
        chosen.append(points[candidates[best]])
        gaps = outcomes[best]
    return np.array(chosen)


def _lloyd(points: Floats, centroids: Floats) -> Floats:
    columns = _columns(points)
    with_ones = np.column_stack([points, np.ones(len(points), np.float32)])
    for _ in range(MAX_ITERATIONS):
        totals = _is_closest(columns, centroids).astype(np.float32) @ with_ones
        sums, sizes = totals[:, :-1], totals[:, -1:]
        moved = np.where(sizes > 0, sums / np.maximum(sizes, 1), centroids).astype(np.float32)
        shift, centroids = np.square(moved - centroids).sum(), moved
        if shift < SETTLED:
            break
    return centroids


def fit_centroids(points: Floats, n_clusters: int, fewer: Floats | None = None, seed: int = 0) -> Floats:
    """Centroids fitted on a sample, largest cluster first. Also starting from `fewer` keeps an elbow falling."""
    if not len(points):
        return np.zeros((1, points.shape[1]), np.float32)
    sample = points[sample_rows(len(points), FIT_ROWS, seed)]
    rng = np.random.default_rng([seed, n_clusters])
    # Few clusters are quick to fit, and they are the ones that people read meaning into.
    restarts = max(RESTARTS, 24 // n_clusters) if n_clusters > 1 else 1
    starts = [*sample[rng.integers(len(sample), size=(restarts, 1))], *([] if fewer is None else [fewer])]
    fits = [_lloyd(sample, _spread_out(sample, start, n_clusters, rng)) for start in starts]
    best = min(fits, key=lambda centroids: _error(sample, centroids))
    sizes = assign(sample, best).sizes
    return best[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def fit_elbow(points: Floats, tick: Tick = no_tick) -> Elbow:
    """Fits for 1 to 10 clusters, or as many as there are distinct points."""
    if not len(points):
        return Elbow((np.zeros((1, points.shape[1]), np.float32),), np.zeros(1))
    fits: list[Floats] = []
    for n_clusters in range(1, ELBOW_CLUSTERS + 1):
        tick((n_clusters - 1) / ELBOW_CLUSTERS)
        centroids = fit_centroids(points, n_clusters, fits[-1] if fits else None)
        if len(centroids) < n_clusters:
            break
        fits.append(centroids)
    measured = points[sample_rows(len(points), ERROR_ROWS)]
    errors = np.array([_error(measured, centroids) for centroids in fits]) * len(points) / len(measured)
    return Elbow(tuple(fits), errors)


def measure_quality(points: Floats, elbow: Elbow, tick: Tick = no_tick) -> Quality:
    from sklearn.metrics import pairwise_distances, silhouette_score

    sample = points[sample_rows(len(points), QUALITY_ROWS)]
    distances = pairwise_distances(sample)
    rng = np.random.default_rng(0)
    shapeless = rng.uniform(sample.min(axis=0), sample.max(axis=0), (GAP_REFERENCES, *sample.shape)).astype(np.float32)
    rows = []
    for centroids in elbow.fits:
        tick((len(centroids) - 1) / len(elbow.fits))
        labels = assign(sample, centroids).labels
        defined = 1 < len(np.unique(labels)) < len(sample)
        silhouette = silhouette_score(distances, labels, metric="precomputed") if defined else np.nan
        errors = [_error(reference, fit_centroids(reference, len(centroids))) for reference in shapeless]
        logs = np.log(np.maximum([_error(sample, centroids), *errors], 1e-12))
        rows.append((silhouette, logs[1:].mean() - logs[0], logs[1:].std() * np.sqrt(1 + 1 / GAP_REFERENCES)))
    return Quality(*np.array(rows).T)
