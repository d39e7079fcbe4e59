"""Fitted classifiers as plain arrays, so that a model file needs no pickle."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..arrays import Floats, Ints
from ..detect.scale import Scaler

if TYPE_CHECKING:
    import lightgbm

BLOCK_ROWS = 2048


def _blocks(rows: Floats) -> list[Floats]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def squared_distances(points: Floats, others: Floats) -> Floats:
    squares: Floats = np.square(points).sum(axis=1)[:, None] - 2 * points @ others.T + np.square(others).sum(axis=1)
    return squares.clip(0)


def soft_scores(scaler: Scaler, features: Floats) -> Floats:
    """Z-scores that grow only slowly beyond 2, so that one wild value cannot put a row out of a kernel's reach."""
    soft: Floats = 2 * np.arcsinh(scaler.apply(features) / 2)
    return soft


def softmax(odds: Floats) -> Floats:
    weights: Floats = np.exp(odds - odds.max(axis=1, keepdims=True))
    chances: Floats = weights / weights.sum(axis=1, keepdims=True)
    return chances


def hinge_basis(points: Floats, knots: Floats) -> Floats:
    """Piecewise-linear splines: each feature, and how far it lies above each of its knots."""
    return np.hstack([points, *((points - knot).clip(0) for knot in knots)])


@dataclass(frozen=True)
class Classifier:
    reads_signals: ClassVar[bool] = False
    """Whether it takes the examples' signals, and not their features."""

    def chances(self, features: Floats) -> Floats:
        """A row an event and a column a class; each row adds up to 1."""
        raise NotImplementedError

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez(buffer, allow_pickle=False, type=type(self).__name__, **arrays)
        return buffer.getvalue()


@dataclass(frozen=True)
class Boosting(Classifier):
    text: bytes
    """In LightGBM's own text format."""
    lean: Floats
    """A factor for each class's chance."""

    @cached_property
    def _booster(self) -> "lightgbm.Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.text.decode())

    def chances(self, features: Floats) -> Floats:
        # LightGBM has one thread count for the whole process, so any other would change it under a running fit.
        predict = partial(self._booster.predict, num_threads=1)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found = np.concatenate([np.asarray(part) for part in pool.map(predict, _blocks(features))])
        leaning = (np.column_stack([1 - found, found]) if found.ndim == 1 else found) * self.lean
        chances: Floats = leaning / leaning.sum(axis=1, keepdims=True)
        return chances


@dataclass(frozen=True)
class Scaled(Classifier):
    """Works on z-scores, a block of rows at a time."""

    mean: Floats
    spread: Floats

    def _chances(self, points: Floats) -> Floats:
        raise NotImplementedError

    def chances(self, features: Floats) -> Floats:
        points = soft_scores(Scaler(self.mean, self.spread), features)
        return np.vstack([self._chances(block) for block in _blocks(points)])


@dataclass(frozen=True)
class Linear(Scaled):
    """Log-odds that are linear in some basis: one column for the second of two classes, or one for each of more."""

    weights: Floats
    offsets: Floats

    def basis(self, points: Floats) -> Floats:
        raise NotImplementedError

    def _chances(self, points: Floats) -> Floats:
        odds = (self.basis(points) @ self.weights + self.offsets).astype(np.float64)
        return softmax(np.hstack([np.zeros_like(odds), odds]) if odds.shape[1] == 1 else odds)


@dataclass(frozen=True)
class Discriminant(Linear):
    knots: Floats

    def basis(self, points: Floats) -> Floats:
        return hinge_basis(points, self.knots)


@dataclass(frozen=True)
class SupportVectors(Linear):
    vectors: Floats
    kernel: str
    gamma: float

    def basis(self, points: Floats) -> Floats:
        if self.kernel == "rbf":
            closeness: Floats = np.exp((-np.float32(self.gamma) * squared_distances(points, self.vectors)).clip(-40))
            return closeness
        products = points @ self.vectors.T
        return products if self.kernel == "linear" else (self.gamma * products + 1) ** 3


@dataclass(frozen=True)
class Dense(Linear):
    hidden_weights: Floats
    hidden_offsets: Floats

    def basis(self, points: Floats) -> Floats:
        hidden: Floats = (points @ self.hidden_weights + self.hidden_offsets).clip(0)
        return hidden


@dataclass(frozen=True)
class Voting(Scaled):
    """The classes of the nearest training rows."""

    points: Floats
    labels: Ints
    n_classes: int
    n_neighbors: int

    def _chances(self, points: Floats) -> Floats:
        count = min(self.n_neighbors, len(self.points))
        nearest = np.argpartition(squared_distances(points, self.points), count - 1, axis=1)[:, :count]
        votes: Floats = np.eye(self.n_classes)[self.labels[nearest]].mean(axis=1)
        return votes


TYPES: dict[str, type[Classifier]] = {
    kind.__name__: kind for kind in (Boosting, Dense, Discriminant, SupportVectors, Voting)
}


def unpack(content: bytes) -> Classifier:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = {name: array if array.ndim else array.item() for name, array in archive.items()}
    return TYPES[arrays.pop("type")](**arrays)
