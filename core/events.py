"""The one shape that every kind of input takes, and what a kind must supply to get there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from .arrays import Floats, Ints, Tick
from .detect.reasons import Phrases
from .detect.scale import Space
from .files import InputFile
from .learn.examples import Examples
from .recipe import Reading, Recipe, Training
from .records import Intake, Records
from .tables.roles import Role

Result = TypeVar("Result")


@dataclass(frozen=True)
class Verdict:
    """A kind's recommended score for each event."""

    scores: Floats
    threshold: float
    explain: Callable[[Ints], list[str]]


Judge = Callable[[Space, Floats, Floats | None], Verdict]
"""Weighs the chosen features, given the KNN distances and, with a model, its z-scored training events."""


@dataclass(frozen=True)
class Memory:
    """What a model keeps for its kind, to treat later files as it did the first."""

    history: pl.DataFrame
    facts: Mapping[str, Any]
    before_feed: pl.DataFrame | None = None
    """The model's own history, where a feed has carried `history` on."""

    @property
    def live(self) -> bool:
        """In a feed, an event older than the history is a late one, and not the same data given again."""
        return self.before_feed is not None

    @property
    def learned_from(self) -> pl.DataFrame:
        return self.history if self.before_feed is None else self.before_feed


class Workshop(Protocol):
    """What an extraction may use."""

    @property
    def files(self) -> Sequence[InputFile]: ...

    def begin(self, task: str) -> Tick: ...

    def kept(self, name: str, depends_on: object, compute: Callable[[], Result]) -> Result: ...


@dataclass(frozen=True)
class Events:
    table: pl.DataFrame
    """One row for each row of `features`: the records' columns, and `subject`, whom a finding would be about.

    Where the subject does not tell one finding from another for good, `identity` does.
    """
    features: Floats
    feature_names: tuple[str, ...]
    spread_floor: float | Floats = 0.0
    judge: Judge | None = None
    """With no judge, the recommended score is the KNN distance."""
    explain_distance: Callable[[Ints], list[str]] | None = None
    """Replaces the general wording of why an event is far from the others."""
    left_out: pl.DataFrame | None = None
    """Records that this method does not score, with a `reason`. Both tables then have `row`, the input order."""
    notes: tuple[str, ...] = ()
    phrases: Phrases = field(default_factory=dict)
    map_axes: tuple[str, str] | None = None
    """Features, or "Score", that make a clearer map than the principal components do."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What a model must remember besides the history, as JSON values."""
    examples: Callable[[Training], Examples] | None = None
    payload: Any = None
    """Whatever else the kind's own views need."""
    neighbour_groups: Ints | None = None
    """Neighbours are sought among the events with the same number, as within one camera."""
    intakes: Sequence[Intake] | None = None
    """In place of the records' own, where only extraction finds out what a file holds."""


@dataclass(frozen=True)
class Kind:
    name: str
    event_noun: str
    """Singular, as on the page: "login"."""
    entity_noun: str
    roles: Sequence[Role]
    presets: Mapping[str, Recipe]
    read: Callable[[Sequence[InputFile], Reading, Memory | None], Records]
    extract: Callable[[Records, Recipe, Memory | None, Workshop], Events]
    """With a model's memory, only earlier events may shape an event's features."""
    remember: Callable[[Records], pl.DataFrame]
    """The history that a model keeps."""
    export_columns: tuple[str, ...]
    merge_gap_seconds: int
    """Flagged events of one subject that are at most this far apart make one finding."""
    offset_words: Callable[[float], str] | None = None
    """How to say an event's `seconds` where there is no clock."""
    methods: tuple[str, ...] = ()
    """The ways of learning from labels that suit it, best first."""
    labels_arrive_late: bool = False
    label_help: str = ""
    """How to bring labels, as a sentence."""
    labelled_sample: Callable[[Path], None] | None = None
    """Fills a folder with simulated labelled files, where the ordinary sample has no labels."""
    variants: Callable[[Recipe], Mapping[str, Recipe]] = lambda _: {}
    """Other ways of measuring that a comparison of methods should show too."""
    summary: Callable[[Any], Mapping[str, Any]] = lambda _: {}
    """What the kind adds to an analysis's summary."""
    enough_events: int = 0
    """With fewer, a result comes with a warning."""
    only_classifies: bool = False
    """Whether a learned model names each event's class, and leaves its score alone."""
