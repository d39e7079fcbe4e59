"""One HTML file that tells the whole story of an analysis, offline and on paper."""

import base64
import datetime as dt
import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go
import polars as pl
from plotly.offline import get_plotlyjs

from .. import results
from ..charts import clusters, scores
from ..findings import Findings
from ..home import has_store
from ..pipeline import Analysis

LISTED_FINDINGS = 25
ILLUSTRATED_FINDINGS = 8
SHOWN_RECORDS = 6
SHOWN_COLUMNS = 9


def _verdicts(analysis: Analysis, found: Findings) -> list[dict[str, Any]]:
    """Notes and assignees are free text that may name people, so masking withholds them."""
    if not has_store() or not len(found):
        return [{"verdict": None, "log": []}] * len(found)
    from . import database, triage

    store = database.database()
    judged = triage.verdicts_of(store, analysis, found)
    log = triage.log_of(store, judged["id"].drop_nulls().head(LISTED_FINDINGS).to_list())
    log = log.with_columns(at=pl.from_epoch(pl.col("changed_at").cast(pl.Int64)).dt.strftime("%d %b %Y %H:%M UTC"))
    shown = log.clear() if analysis.recipe.reading.mask_names else log
    return [
        {
            "verdict": row["verdict"],
            "log": shown.filter(finding=row["id"]).to_dicts() if row["id"] and rank < LISTED_FINDINGS else [],
        }
        for rank, row in enumerate(judged.iter_rows(named=True))
    ]


def _file_namer(analysis: Analysis) -> Callable[[str], str]:
    """A file's name may hold a person's, so with masking a text speaks of "file 1", which its SHA-256 identifies."""
    if not analysis.recipe.reading.mask_names:
        return str
    names = dict.fromkeys(file.name for file in analysis.files)
    numbered = {name: f"file {number}" for number, name in enumerate(names, 1)}
    any_name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?!\w)")
    return partial(any_name.sub, lambda found: numbered[found[0]])


def _shown(picture: go.Figure | bytes | None) -> Mapping[str, str] | None:
    if isinstance(picture, bytes):
        return {"jpeg": base64.b64encode(picture).decode()}
    # Plotly's JSON escapes <, > and /, so it cannot close the script element that holds it.
    return {"figure": picture.to_json()} if picture else None


def _overview(analysis: Analysis) -> dict[str, tuple[go.Figure, str]]:
    if not analysis.events.table.height:
        return {}
    axes = clusters.default_axes(analysis)
    return {
        "Scores": (scores.score_histogram(analysis), "Events right of the line are flagged."),
        "Cluster map": (clusters.cluster_map(analysis, *axes), "Colours are groups of similar events."),
        "Elbow plot": (clusters.elbow_plot(analysis), "Past the bend, another cluster adds little."),
        "KNN distances": (scores.knn_histogram(analysis), "An event far from its neighbours has few look-alikes."),
    }


def _findings(analysis: Analysis, views: Any, verdicts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    zone, listed = analysis.recipe.reading.timezone, []
    described = results.finding_table(analysis, LISTED_FINDINGS).with_columns(
        pl.col("start").dt.convert_time_zone(zone).dt.strftime("%d %b %Y %H:%M")
    )
    for rank, finding in enumerate(described.drop("end").iter_rows(named=True)):
        finding |= verdicts[rank]
        if rank < ILLUSTRATED_FINDINGS:
            rows = analysis.findings.rows(rank)
            raw = results.raw_records(analysis, rows[-SHOWN_RECORDS:]).values()
            finding["records"] = [table.select(table.columns[:SHOWN_COLUMNS]) for table in raw]
            finding["picture"] = _shown(views.illustrate(analysis, finding["entity"], rows))
        listed.append(finding)
    return listed


def _changed_settings(analysis: Analysis) -> str:
    usual = analysis.kind.presets["default"].model_dump(mode="json")
    return "; ".join(
        f"{section}.{name} = {value}"
        for section, settings in analysis.recipe.model_dump(mode="json", exclude={"version"}).items()
        for name, value in settings.items()
        if value != usual[section][name]
    )


def render(analysis: Analysis) -> bytes:
    views = import_module(f"..kinds.{analysis.kind.name}.views", __package__)
    verdicts, times = _verdicts(analysis, analysis.findings), analysis.events.table["time"].drop_nulls()
    charts = getattr(views, "overview", lambda _: {})(analysis) | _overview(analysis)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.ChainableUndefined, trim_blocks=True)
    environment.filters["with_file_names"] = _file_namer(analysis)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return template.render(
        kind=analysis.kind,
        summary=results.summary(analysis),
        period=(times.min(), times.max()) if times.len() else None,
        made=dt.datetime.now(dt.UTC),
        tally=pl.Series("verdict", [one["verdict"] for one in verdicts], pl.String)
        .drop_nulls()
        .value_counts(sort=True)
        .rows(),
        charts=[(title, _shown(figure), reading) for title, (figure, reading) in charts.items()],
        findings=_findings(analysis, views, verdicts),
        recipe=analysis.recipe.to_toml(),
        changed_settings=_changed_settings(analysis),
        plotly=get_plotlyjs(),
    ).encode()
