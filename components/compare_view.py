"""The Compare tab: the current settings beside others, and where the result is stable."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl
import streamlit as st

from core import comparison
from core.charts.stability import sweep_map
from core.comparison import Comparison
from core.detect.cluster import ELBOW_CLUSTERS
from core.detect.stability import STABLE_OVERLAP
from core.errors import InputError
from core.pipeline import Analysis, Progress
from core.words import counted

from .controls import PRESETS
from .finding_cards import finding_cards
from .jobs import Job
from .state import SLIDER_NEIGHBORS, Workspace, bound
from .theme import chart, problem, table

Result = TypeVar("Result")

CHANGES = {"n_neighbors": "Other neighbours", "n_clusters": "Other clusters", "threshold": "Other threshold"}
MEANINGS = {
    "default": "Oddsift's own score. It did better than the published method in most of our tests.",
    "paper": "A research paper's method, as published. It usually finds less than the recommended score.",
    "knn": "Plain distance from the nearest look-alikes. It knows nothing of this kind of data.",
}
SHOWN_FINDINGS = 3
DOWNLOADS = {("video", "paper")}
"""Presets that fetch a network, and so must never start just because the tab was opened."""


def _waited(name: str, key: str, work: Callable[[Progress], Result]) -> Result | None:
    """The result of `work`, which runs once for each key. None if it was cancelled."""
    slot = f"compare {name}"
    held: tuple[str, Job[Result] | None] | None = st.session_state.get(slot)
    if held is None or held[0] != key:
        if held and held[1]:
            held[1].cancel()
        held = st.session_state[slot] = (key, Job(work))
    if (job := held[1]) is None:
        st.button("Cancelled. Start again", key=f"again {name}", on_click=lambda: st.session_state.pop(slot))
        return None

    def cancel() -> None:
        job.cancel()
        st.session_state[slot] = (key, None)

    return job.result(cancel)


def forget_comparisons(kind: str) -> None:
    """They hold on to files that the visitor has removed."""
    for name in (kind, f"sweep {kind}"):
        _, job = st.session_state.pop(f"compare {name}", ("", None))
        if job:
            job.cancel()


def _other(space: Workspace, analysis: Analysis) -> tuple[str, Analysis]:
    """The title and the analysis, not yet run, of what the visitor compares with."""
    kind, recipe = space.kind.name, analysis.recipe
    chosen: dict[str, Any] = st.session_state.setdefault(f"{kind} compared with", {})

    def setting(name: str, suggested: object) -> dict[str, Any]:
        return bound(f"{kind} compare {name}", chosen.get(name, suggested), lambda new: chosen.update({name: new}))

    titles = {name: PRESETS[name] for name in space.kind.presets} | CHANGES
    labels = {name: title + " (needs a download)" * ((kind, name) in DOWNLOADS) for name, title in titles.items()}
    if analysis.model or recipe.clusters.method == "dbscan":
        del titles["n_clusters"]
    if chosen.get("what") not in titles:
        chosen.pop("what", None)
    first = next(name for name in titles if name != space.preset and (kind, name) not in DOWNLOADS)
    choice, detail = st.columns([2, 3], vertical_alignment="bottom")
    what = choice.selectbox("Compare with", list(titles), format_func=labels.__getitem__, **setting("what", first))
    changes: dict[str, dict[str, Any]]
    if what == "n_neighbors":
        suggested = 15 if recipe.neighbors.n_neighbors < 10 else 5
        count = detail.slider("How many neighbours", 1, SLIDER_NEIGHBORS, **setting(what, suggested))
        title, changes = counted(count, "neighbour"), {"neighbors": {what: count}}
    elif what == "n_clusters":
        suggested = len(analysis.clustering.centroids) % ELBOW_CLUSTERS + 1
        count = detail.slider("How many clusters", 1, ELBOW_CLUSTERS, **setting(what, suggested))
        title, changes = counted(count, "cluster"), {"clusters": {what: count}}
    elif what == "threshold":
        # A threshold is remembered only for the scale of scores that it was chosen on.
        name = f"threshold {recipe.extraction.method} {recipe.score.method} {bool(analysis.learned)}"
        suggested_level = float(f"{1.25 * analysis.flags.threshold:.3g}")
        level = detail.number_input("Flag scores above", step=0.1, format="%g", **setting(name, suggested_level))
        title, changes = f"Threshold {level:g}", {"flag": {"rule": "threshold", what: level}}
    else:
        detail.caption(MEANINGS[what])
        return titles[what], comparison.with_preset(analysis, what)
    return title, analysis.tuned(recipe.changed(**changes))


def _labels(result: Comparison, title: str) -> None:
    current, other = result.current.merit, result.other.merit
    if current is None or other is None:
        return
    if result.better is None:
        verdict = "**Both are about as good.**"
    else:
        verdict = f"**Better: {'Current settings' if result.better is result.current else title}**, "
        verdict += (
            "by the balance of real cases caught and false alarms."
            if result.rank_alike
            else "by how well the real cases are put first."
        )
    if max(current.average_precision, other.average_precision) < current.chance + comparison.CLEAR_LEAD:
        verdict = "**Neither does clearly better than chance.**"
    st.markdown(f"This data has labels. {verdict}")
    meanings = {
        "Ranking quality": "Average precision: 100% puts every real case first, whatever the threshold.",
        "Flags that are real": "Precision.",
        "Real cases caught": "Recall.",
    }
    rows = [
        *(
            (name, 100 * merit.average_precision, 100 * merit.precision, 100 * merit.recall)
            for name, merit in (("Current settings", current), (title, other))
        ),
        ("Picking at random", 100 * current.chance, 100 * current.chance, None),
    ]
    config = {name: st.column_config.NumberColumn(help=meaning, format="%.1f%%") for name, meaning in meanings.items()}
    table(pl.DataFrame(rows, ["Setting", *meanings], orient="row"), column_config=config)
    if result.current.analysis.learned:
        st.caption("If the model was trained on these files, this flatters it.")


def _side_by_side(result: Comparison, title: str) -> None:
    current, other = result.current, result.other
    noun, zone = current.analysis.kind.event_noun, current.analysis.recipe.reading.timezone
    figures = {
        "Current settings flag": f"{len(current.analysis.flags.rows):,}",
        f"{title} {'flag' if title.endswith('s') else 'flags'}": f"{len(other.analysis.flags.rows):,}",
        "Both flag": f"{result.both:,}",
        "Overlap": f"{result.overlap:.0%}",
    }
    for slot, (label, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        slot.metric(label, value)
    scored = [side.analysis.events.table.height for side in (current, other)]
    note = f"Overlap is the share of all flagged {noun}s that both flag."
    if scored[0] != scored[1]:
        note += f" The two do not score the same {noun}s: {scored[0]:,} now, against {scored[1]:,}."
    st.caption(note)
    _labels(result, title)
    groups = {
        "Current settings only": (current, current.alone),
        "Both": (current, current.shared),
        f"{title} only": (other, other.alone),
    }
    for slot, (heading, (side, rows)) in zip(st.columns(len(groups)), groups.items(), strict=True):
        with slot:
            st.markdown(f"**{heading}**  \n{counted(len(rows), noun)}")
            if len(rows):
                finding_cards(side.top(rows, SHOWN_FINDINGS), zone)


def _stability(analysis: Analysis) -> None:
    sweep = _waited(
        f"sweep {analysis.kind.name}",
        f"{analysis.key('flag')} {analysis.recipe.neighbors.n_neighbors}",
        lambda progress: comparison.sweep(replace(analysis.tuned(analysis.recipe), progress=progress)),
    )
    if sweep is None:
        return
    low, high = sweep.stable_range
    reading = [
        "Each cell is another setting, and its overlap with what is flagged now (the framed cell).",
        "Where the cells stay deep blue, the result hardly depends on the setting.",
        f"Thresholds from {low:.3g} to {high:.3g} keep at least {STABLE_OVERLAP:.0%}."
        if low < high
        else "Here a small change of threshold changes the result.",
        "" if sweep.neighbours_matter else "The number of neighbours makes no difference here.",
    ]
    chart("How stable is the result?", sweep_map(sweep, analysis.kind.event_noun), " ".join(reading))


def compare_tab(space: Workspace, analysis: Analysis) -> None:
    title, other = _other(space, analysis)

    def work(progress: Progress) -> Comparison:
        other.progress = progress
        result = comparison.compare(analysis, other.finish())
        other.progress = None
        return result

    try:
        if result := _waited(space.kind.name, analysis.key("flag") + other.key("flag", "cluster"), work):
            _side_by_side(result, title)
    except InputError as error:
        problem("These settings cannot be used on this data.", error)
    _stability(analysis)
