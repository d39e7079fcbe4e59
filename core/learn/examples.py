"""What a kind hands over for learning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ..arrays import Floats, Ints, Numbers
from ..errors import InputError
from .classifiers import Classifier

UNLABELLED = -1


@dataclass(frozen=True)
class Examples:
    """One row an event. With two classes, the second is the one to find."""

    features: Floats
    """May hold NaN."""
    names: tuple[str, ...]
    labels: Ints
    """An index into `classes`, or `UNLABELLED`."""
    classes: tuple[str, ...]
    items: Ints
    """Rows with one number are judged together, as the windows of one clip are."""
    origins: pl.DataFrame
    """`source` and `record`."""
    order: Numbers | None = None
    """Time, in any unit. Later rows are then the test."""
    groups: Ints | None = None
    """Rows with one number stay on one side of a split."""
    amounts: Floats | None = None
    """What is lost if the row is missed."""
    baselines: Mapping[str, Floats] = field(default_factory=dict)
    """Scores that need no learning."""
    words: Mapping[str, Callable[[float], str]] = field(default_factory=dict)
    """For some features, a value in plain words."""
    signals: Floats | None = None
    """For each row, the samples that its features came from."""
    order_words: str = "by time"
    descriptions: pl.Series | None = None
    """For each row, a reason that says more than its features would."""
    particulars: Callable[[Ints], pl.Series] | None = None
    """For some items, which one it is, to open its reason with."""
    written: tuple[str, ...] = ()
    """The classes as the predictions file spells them, if not by name."""
    notes: tuple[str, ...] = ()

    def rows(self, chosen: Ints) -> "Examples":
        def part(values: Numbers | None) -> Numbers | None:
            return None if values is None else values[chosen]

        return replace(
            self,
            features=self.features[chosen],
            labels=self.labels[chosen],
            items=self.items[chosen],
            origins=self.origins[chosen],
            descriptions=None if self.descriptions is None else self.descriptions[chosen],
            signals=part(self.signals),
            order=part(self.order),
            groups=part(self.groups),
            amounts=part(self.amounts),
            baselines={name: scores[chosen] for name, scores in self.baselines.items()},
        )

    def relabelled(self, by_event: Ints) -> "Examples":
        """With labels of 0 and 1 for each event. Rows are events, or else items are."""
        by_row = len(by_event) == len(self.labels)
        labels, items = (by_event, np.arange(len(by_event))) if by_row else (by_event[self.items], self.items)
        own_files = self.groups is not None and len(np.unique(self.groups)) < 10
        order = np.arange(len(labels)) if own_files and self.order is None else self.order
        return replace(self, labels=labels, items=items, classes=("benign", "confirmed"), written=(), order=order)

    def labelled(self) -> "Examples":
        known = np.flatnonzero(self.labels != UNLABELLED)
        return self if len(known) == len(self.labels) else self.rows(known)

    def columns(self, names: tuple[str, ...]) -> Floats:
        if missing := [name for name in names if name not in self.names]:
            raise InputError(f"The model needs features that this input lacks: {', '.join(missing[:10])}.")
        return self.features if names == self.names else self.features[:, [self.names.index(name) for name in names]]

    def answers(self, classifier: Classifier, names: tuple[str, ...]) -> Floats:
        """A classifier's chances for every row."""
        return classifier.chances(
            self.signals if classifier.reads_signals and self.signals is not None else self.columns(names)
        )

    def first_rows(self) -> Ints:
        """One row for each item, in the order of the items' numbers."""
        if (np.diff(self.items) > 0).all():
            return np.arange(len(self.items))
        return np.unique(self.items, return_index=True)[1]

    def by_item(self, values: Floats) -> Floats:
        """The mean over each item's rows, for each column of `values`."""
        position = np.unique(self.items, return_inverse=True)[1]
        return np.column_stack([np.bincount(position, column) for column in values.T]) / np.bincount(position)[:, None]

    def class_counts(self) -> Ints:
        labels = self.labels[self.first_rows()]
        return np.bincount(labels[labels != UNLABELLED], minlength=len(self.classes))
