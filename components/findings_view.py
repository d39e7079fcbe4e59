"""The findings: their table, the two charts that filter it, and the evidence for one."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
import streamlit as st

from core import results
from core.arrays import Floats, Ints, Mask
from core.cases import triage
from core.cases.database import database
from core.charts import clusters, scores
from core.charts.density import top_rows
from core.findings import Findings
from core.pipeline import Analysis
from core.words import counted

from .cluster_view import MAP_HELP, chosen_axes, map_options
from .finding_cards import finding_cards
from .finding_parts import show_records, when_of
from .presentation import presenting
from .state import Workspace
from .theme import chart, wrapping
from .verdict_view import lesson, verdict_buttons

Evidence = Callable[[Analysis, str | None, Ints], None]
"""Shows a kind's own evidence, given whom a finding is about and its events."""
Preview = Callable[[Analysis, int], None]
"""Shows one event, flagged or not, that was picked on the map."""

SHOWN_FINDINGS = 100
SHOWN_RECORDS = 30
VISIBLE_ROWS = 4
REASON_LETTERS = 150


def _within(values: Floats, ends: list[float]) -> Mask:
    return (values >= min(ends)) & (values <= max(ends))


def _selection(key: str) -> Mapping[str, Any]:
    selection: Mapping[str, Any] = st.session_state.get(key, {}).get("selection", {})
    return selection


def _selected_rows(analysis: Analysis, axes: tuple[str, str], map_key: str, histogram_key: str) -> Ints | None:
    """The flagged events inside what is selected on the charts; None if nothing is."""
    rows = analysis.flags.rows
    tests: list[Mask] = []
    on_map, on_histogram = _selection(map_key), _selection(histogram_key)
    if on_map.get("box") or on_map.get("points"):
        x, y = (clusters.coordinates(analysis, name, slot)[rows] for name, slot in zip(axes, "xy", strict=True))
        boxes = [_within(x, box["x"]) & _within(y, box["y"]) for box in on_map["box"]]
        clicks = (np.isclose(x, point["x"]) & np.isclose(y, point["y"]) for point in on_map["points"])
        tests.append(np.any(boxes or list(clicks), axis=0))
    if on_histogram.get("box") or on_histogram.get("points"):
        half_bar = float(analysis.verdict.scores.max()) / scores.BINS / 2
        bars = [[point["x"] - half_bar, point["x"] + half_bar * 1.001] for point in on_histogram["points"]]
        spans = [box["x"] for box in on_histogram["box"]] or bars
        tests.append(np.any([_within(analysis.verdict.scores[rows], span) for span in spans], axis=0))
    return rows[np.all(tests, axis=0)] if tests else None


def _choose(key: str, rank: int) -> None:
    st.session_state[key] = {"selection": {"rows": [rank], "cells": []}}


def _follow_cell(key: str) -> None:
    """A click anywhere in a row chooses it, as do the arrow keys."""
    cells = [tuple(cell) for cell in _selection(key).get("cells", ())]
    if cells and cells != st.session_state.get(f"{key} cells"):
        st.session_state[key] = {"selection": {"rows": [cells[0][0]], "cells": cells}}
    st.session_state[f"{key} cells"] = cells


def _follow_selection(ids: list[str], key: str) -> None:
    """When the rows change, the mark stays on its finding, or goes to the top. A new key would redraw the table."""
    shown_before = st.session_state.get(f"{key} ids", ids)
    st.session_state[f"{key} ids"], row = ids, next(iter(_selection(key).get("rows", ())), 0)
    chosen = shown_before[row] if 0 < row < len(shown_before) else None
    if (moved := ids.index(chosen) if chosen in ids else 0) != row:
        _choose(key, moved)


def _finding_table(analysis: Analysis, described: pl.DataFrame, key: str) -> int:
    """Gives the rank of the chosen finding."""
    zone, named = analysis.recipe.reading.timezone, described["entity"].count()
    shown = described.select(
        "rank",
        who=pl.coalesce("entity", pl.format("record {}", "record")),
        when=when_of(described, zone),
        events="events",
        score="score",
        verdict="verdict",
        Why=pl.col("reason").str.replace(rf"(?s)^(.{{{REASON_LETTERS}}}).{{2,}}", "${1}…"),
    )
    shown = shown.select(column.name for column in shown if column.null_count() < shown.height)
    _follow_selection(described["id"].to_list(), key)
    picked = st.dataframe(
        shown,
        hide_index=True,
        placeholder="",
        **wrapping(
            shown,
            "Why",
            380,
            VISIBLE_ROWS,
            rank=st.column_config.NumberColumn("#", width=34),
            who=st.column_config.TextColumn(analysis.kind.entity_noun.capitalize() if named else "Record"),
            when=st.column_config.TextColumn("When", help=f"In {zone}", width=125),
            events=st.column_config.NumberColumn("Events", width=58),
            score=st.column_config.NumberColumn("Score", format="%.1f" if shown["score"][0] > 3 else "%.3f", width=54),
            verdict=st.column_config.TextColumn("Verdict", width=80),
        ),
        key=key,
        on_select=lambda: _follow_cell(key),
        selection_mode=("single-row-required", "single-cell"),
        selection_default={"selection": {"rows": [0]}},
    )
    return int(next(iter(picked.selection.rows), 0))


def _chosen(space: Workspace, analysis: Analysis, findings: Findings, finding: dict[str, Any], key: str) -> None:
    """Right under the table, so that a verdict cannot go to a finding that is out of sight."""
    rank, last = finding["rank"] - 1, min(len(findings), SHOWN_FINDINGS) - 1
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            judged = f": {finding['verdict']}" if finding["verdict"] else ""
            st.markdown(f"**Finding {rank + 1} of {len(findings):,}**{judged}", width="stretch")
            st.button("Previous", on_click=_choose, args=(key, rank - 1), disabled=not rank, type="tertiary")
            st.button("Next", on_click=_choose, args=(key, rank + 1), disabled=rank == last, type="tertiary")
            if not presenting():
                verdict_buttons(space, analysis, Findings(findings.table[rank]))
        st.text(f"{finding['entity'] or 'Record ' + str(finding['record'])}: {finding['reason']}")


def _closest_calls(analysis: Analysis) -> None:
    st.info("Nothing passes this threshold. These came closest.")
    scores = analysis.verdict.scores
    rows = analysis.derived("closest", analysis.key("score"), lambda: top_rows(np.arange(len(scores)), scores, 100))
    apart = Findings.merge(analysis.events.table, np.setdiff1d(rows, analysis.flags.hidden), scores, -1)
    described = apart.described(analysis.events.table, analysis.verdict.explain, 3, analysis.kind.offset_words)
    finding_cards(described, analysis.recipe.reading.timezone)


def _evidence(analysis: Analysis, findings: Findings, finding: dict[str, Any], evidence: Evidence) -> None:
    rows = findings.rows(finding["rank"] - 1)
    with st.container(border=True):
        st.markdown(f"**Evidence for finding {finding['rank']}**")
        evidence(analysis, finding["entity"], rows)
        shown = rows if len(rows) <= SHOWN_RECORDS else np.delete(rows, slice(SHOWN_RECORDS // 2, -SHOWN_RECORDS // 2))
        part = f" (the first and last {SHOWN_RECORDS // 2} of {len(rows):,})" if len(rows) > SHOWN_RECORDS else ""
        raw = results.raw_records(analysis, shown)
        if raw:
            st.markdown(f"**Records**{part}")
        for source, records in raw.items():
            st.text(source)
            show_records(records)


def findings_tab(space: Workspace, analysis: Analysis, evidence: Evidence, preview: Preview | None) -> None:
    axes = chosen_axes(analysis)
    # With the data in their keys, selections cannot jump to other records when the data change.
    version = f"{analysis.key('findings')} {st.session_state.get('selections cleared', 0)}"
    map_key, histogram_key = f"map {version} {analysis.key('cluster')} {axes}", f"histogram {version}"
    selected = _selected_rows(analysis, axes, map_key, histogram_key)
    findings = analysis.findings if selected is None else analysis.merge(selected)
    described = findings.described(
        analysis.events.table, analysis.verdict.explain, SHOWN_FINDINGS, analysis.kind.offset_words
    )
    verdicts = triage.verdicts_of(database(), analysis, Findings(findings.table.head(SHOWN_FINDINGS)))["verdict"]
    described = described.with_columns(verdicts.replace(triage.NEW, None))

    rank = None
    with st.container():
        if selected is not None:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"Your selection holds **{counted(len(findings), 'finding')}** of {len(analysis.findings):,}."
                )
                if st.button("Show all"):
                    st.session_state["selections cleared"] = st.session_state.get("selections cleared", 0) + 1
                    st.rerun()
        elif not len(findings):
            _closest_calls(analysis)
        if len(findings):
            key = f"{analysis.kind.name} findings"
            rank = _finding_table(analysis, described, key)
            _chosen(space, analysis, findings, described.row(rank, named=True), key)
        if len(findings) > SHOWN_FINDINGS:
            st.caption(f"The table lists the top {SHOWN_FINDINGS}." + " Save has them all." * (not presenting()))

    lesson(space, analysis)

    selecting = {"on_select": "rerun", "selection_mode": ("points", "box")}
    left, right = st.columns(2)
    with left:
        chart(
            "Cluster map",
            clusters.cluster_map(analysis, *axes, pickable=bool(preview)),
            f"{MAP_HELP} {'Click a dot to see it.' if preview else 'Drag a box to filter the table.'}",
            key=map_key,
            **selecting,
        )
        map_options(analysis)
        if preview and (points := _selection(map_key).get("points")):
            preview(analysis, clusters.nearest_on_map(analysis, *axes, points[0]["x"], points[0]["y"]))
    with right:
        reading = "Most events score low. Those right of the line are flagged. Drag across bars to filter the table."
        chart("Scores", scores.score_histogram(analysis), reading, key=histogram_key, **selecting)
    if rank is not None:
        _evidence(analysis, findings, described.row(rank, named=True), evidence)
