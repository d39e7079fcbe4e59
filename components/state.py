"""What a visitor has loaded and set for one kind. It outlives widgets, so it survives a page switch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from core.archives import unpacked
from core.cache import Cache
from core.cases import knowledge
from core.cases.database import database
from core.context import Context
from core.events import Kind
from core.files import InputFile
from core.kinds import load_kind
from core.model import Model
from core.pipeline import Analysis, Progress
from core.recipe import Recipe

from .jobs import Job

SLIDER_NEIGHBORS = 20


@dataclass(frozen=True)
class Request:
    """All that a result depends on."""

    files: Sequence[InputFile]
    recipe: Recipe
    model: Model | None = None
    rate_clusters: bool = False
    knowledge: tuple[int, ...] = ()
    """Changes with the team's rules, tickets and directory."""


@dataclass(frozen=True)
class Kept:
    """An analysis in the store, and the request that it was last saved with."""

    id: str
    name: str
    shared: bool
    request: Request
    findings_behind: bool = False


@dataclass
class Workspace:
    kind: Kind
    request: Request
    preset: str | None = "default"
    """The preset that the recipe started from."""
    showing_sample: bool = False
    from_demo: bool = False
    """The demo's settings suit its sample, and must not pass to the visitor's own files."""
    kept: Kept | None = None
    spool: TemporaryDirectory[str] = field(default_factory=lambda: TemporaryDirectory(prefix="oddsift-"))
    """Holds the uploads. It is removed when the visitor's session ends."""
    cache: Cache = field(default_factory=Cache)
    _running: tuple[Request, Job[Analysis]] | None = None
    _finished: tuple[Request, Analysis] | None = None

    @property
    def recipe(self) -> Recipe:
        return self.request.recipe

    def ask(self, **changes: Any) -> None:
        self.request = replace(self.request, **changes)

    def change(self, **sections: Mapping[str, Any]) -> None:
        self.ask(recipe=self.recipe.changed(**sections))

    @property
    def origin(self) -> str:
        first, *others = self.request.files
        return "the simulated sample" if self.showing_sample else first.name + f" and {len(others)} more" * bool(others)

    def analysis(self, *, for_training: bool = False) -> Analysis:
        """The result for the current request, waiting for it if need be."""
        context = knowledge.context(database())
        request = replace(self.request, knowledge=context.token)
        if for_training:
            by_file = {"labelled": bool(self.kind.labelled_sample)}
            request = replace(request, model=None, recipe=self.recipe.changed(reading=by_file))
        if self._running is None or self._running[0] != request:
            self._stop()
            self._running = (request, Job(lambda progress: self._analyse(request, context, progress)))
        analysis = self._running[1].result(on_cancel=self.undo)
        self._finished = (request, analysis)
        return analysis

    def _analyse(self, request: Request, context: Context, progress: Progress) -> Analysis:
        if self._finished and (self._finished[0].files, self._finished[0].model) == (request.files, request.model):
            analysis = self._finished[1].tuned(request.recipe)
        else:
            analysis = Analysis(
                self.kind, unpacked(request.files), request.recipe, request.model, self.cache, SLIDER_NEIGHBORS
            )
        analysis.progress, analysis.context = progress, context
        analysis.finish()
        _ = analysis.elbow, analysis.knn_distance, request.rate_clusters and analysis.quality
        analysis.progress = None
        return analysis

    def _stop(self) -> None:
        if self._running:
            self._running[1].cancel()
        self._running = None

    def undo(self) -> None:
        """Back to the last result, or to the empty page."""
        self._stop()
        self.request = self._finished[0] if self._finished else replace(self.request, files=())
        self.change(reading={"labelled": False})

    def forget(self) -> None:
        """Drops the files and all that was made from them."""
        self._stop()
        self._finished, self.kept, self.cache = None, None, Cache()
        self.spool = TemporaryDirectory(prefix="oddsift-")
        self.ask(files=())
        st.session_state.pop(f"run {self.kind.name}", None)


def workspace(kind_name: str) -> Workspace:
    key = f"workspace {kind_name}"
    if key not in st.session_state:
        kind = load_kind(kind_name)
        st.session_state[key] = Workspace(kind, Request((), kind.presets["default"]))
    found: Workspace = st.session_state[key]
    return found


def bound(key: str, value: object, apply: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments for a widget that shows `value` and hands a new one to `apply`."""
    # Writing an unchanged value would pull a slider back under a moving hand.
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: apply(st.session_state[key])}
