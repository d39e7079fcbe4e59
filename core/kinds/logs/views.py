"""Charts and tables that only logins have: one user or address, and office hours."""

import numpy as np
import plotly.graph_objects as go
import polars as pl

from ...arrays import Floats, Ints
from ...charts.clusters import flagged_trace
from ...charts.density import Dots, top_rows
from ...charts.style import FLAGGED, GUIDE, HEAT, ORDINARY, Trace, axis, cluster_colour, figure, text
from ...charts.timeline import timeline
from ...pipeline import Analysis
from ...recipe import WEEKDAYS
from .places import countries, network_of, outlines

HOUR_TICKS = {"tickvals": list(range(0, 25, 6)), "ticktext": [f"{hour:02}:00" for hour in range(0, 25, 6)]}
DAY_TICKS = {"tickvals": list(range(7)), "ticktext": list(WEEKDAYS), "range": [6.6, -0.6]}
SHOWN_SOURCES = 200
SUGGESTIONS = 500


def rows_of(analysis: Analysis, who: str) -> Ints:
    """The logins of a user, an address or a network."""

    def find() -> Ints:
        table = analysis.events.table
        addresses = table["source_ip"]
        if "/" in who:
            distinct = addresses.drop_nulls().unique()
            from_there = addresses.is_in(distinct.filter(network_of(distinct, wide=False) == who).implode())
        else:
            from_there = addresses == who
        named = table["entity"] == who
        if not named.any():
            named = table["account"] == who.casefold()
        return (named | from_there).fill_null(False).arg_true().to_numpy().astype(np.int64)

    return analysis.derived("profile rows", analysis.key("extract") + who, find)


def worth_a_look(analysis: Analysis) -> list[str]:
    """Those with findings, then the busiest users."""
    table = analysis.events.table
    busiest = analysis.derived(
        "busiest", analysis.key("extract"), lambda: table["entity"].value_counts(sort=True)["entity"].head(SUGGESTIONS)
    )
    names = pl.concat([analysis.findings.table["entity"].head(SUGGESTIONS), busiest]).unique(maintain_order=True)
    return names.filter(names != "").to_list() or [""]


def tally(analysis: Analysis, rows: Ints) -> dict[str, int]:
    figures = _with_flags(analysis, rows).select(
        Logins=pl.len(),
        Failed=(~pl.col("success")).sum(),
        Flagged=pl.col("flagged").sum(),
        Users=pl.col("account").n_unique(),
        Addresses=pl.col("source_ip").drop_nulls().n_unique(),
        Countries=pl.col("country").drop_nulls().n_unique(),
    )
    return figures.row(0, named=True)


def _clock(logins: pl.DataFrame) -> tuple[Floats, Floats]:
    local = logins["local"].dt
    return (local.hour() + local.minute() / 60).to_numpy(), (local.weekday() - 1.0).to_numpy()


def _with_flags(analysis: Analysis, rows: Ints) -> pl.DataFrame:
    return analysis.events.table[rows].with_columns(flagged=np.isin(rows, analysis.flags.rows))


def login_timeline(analysis: Analysis, rows: Ints) -> go.Figure:
    logins = analysis.events.table.select("local", "success")[rows]
    titles = (f"Date ({analysis.recipe.reading.timezone})", "Time of day")
    seconds = logins["local"].dt.epoch("s").to_numpy()
    chart = timeline(
        analysis, rows, seconds, _clock(logins)[0], titles, dated=True, failed=~logins["success"].to_numpy()
    )
    return chart.update_layout(yaxis={**HOUR_TICKS, "range": [-1, 25]})


def week_heat_map(analysis: Analysis, rows: Ints) -> go.Figure:
    logins = analysis.events.table.select("local", "success")[rows]
    (hours, days), got_in = _clock(logins), logins["success"].to_numpy()
    heat = {
        "type": "heatmap",
        "z": np.histogram2d(days[got_in], hours[got_in], (7, 24), ((0, 7), (0, 24)))[0].astype(np.uint32),
        "x0": 0.5,
        "zmin": 0,
        "colorscale": HEAT,
        "xgap": 2,
        "ygap": 2,
        "colorbar": {"title": {"text": "Logins"}, "thickness": 12},
        "hovertemplate": "%{z:,} logins<extra></extra>",
    }
    flagged = top_rows(np.flatnonzero(np.isin(rows, analysis.flags.rows)), analysis.verdict.scores[rows], 200)
    marks = flagged_trace(analysis, rows[flagged], hours[flagged], days[flagged])
    return figure([heat, marks], 300, xaxis=axis("Time of day", **HOUR_TICKS), yaxis=axis("Day", **DAY_TICKS))


def source_table(analysis: Analysis, rows: Ints) -> pl.DataFrame:
    """Who came from where: flagged pairs first, then the busiest."""
    return (
        _with_flags(analysis, rows)
        .group_by(User="entity", Address="source_ip", Country="country")
        .agg(
            Logins=pl.len(),
            Failed=(~pl.col("success")).sum(),
            Flagged=pl.col("flagged").sum(),
            First=pl.col("local").min(),
            Last=pl.col("local").max(),
        )
        .sort("Flagged", "Logins", "First", descending=[True, True, False])
        .head(SHOWN_SOURCES)
    )


def latest_logins(analysis: Analysis, rows: Ints) -> pl.DataFrame:
    """Newest first. A run of failures from one address is one row."""
    logins = _with_flags(analysis, rows).sort("time", maintain_order=True)
    run = pl.struct("entity", "source_ip", pl.when("success").then(pl.int_range(pl.len())).alias("own")).rle_id()
    return (
        logins.group_by(run.alias("run"), maintain_order=True)
        .agg(
            When=pl.first("local"),
            User=pl.first("entity"),
            Address=pl.first("source_ip"),
            Country=pl.first("country"),
            Outcome=pl.first("outcome"),
            Times=pl.len(),
            Flagged=pl.col("flagged").any(),
        )
        .drop("run")
        .tail(SHOWN_SOURCES)
        .reverse()
    )


def country_map(analysis: Analysis, rows: Ints) -> go.Figure | None:
    """Drawn on plain axes, because Plotly's own maps fetch their outlines from the internet."""
    visited = _with_flags(analysis, rows).group_by("country").agg(pl.len(), pl.col("flagged").sum()).sort("len")
    visited = visited.filter(pl.col("country").is_in(list(countries())))
    if visited.is_empty():
        return None
    borders = outlines()
    traces: list[Trace] = [
        {"type": "scatter", "mode": "lines", "x": borders[:, 0], "y": borders[:, 1], "hoverinfo": "skip"}
    ]
    traces[0] |= {"line": {"color": GUIDE, "width": 0.6}, "opacity": 0.45, "showlegend": False}
    most = visited["len"][-1]
    for name, colour, part in (
        ("No flagged logins", ORDINARY, visited.filter(pl.col("flagged") == 0)),
        ("With flagged logins", FLAGGED, visited.filter(pl.col("flagged") > 0)),
    ):
        places = [countries()[country] for country in part["country"]]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers+text" if visited.height <= 6 else "markers",
                "name": name,
                "x": [place.longitude for place in places],
                "y": [place.latitude for place in places],
                "text": [f"{text(country)}: {logins:,}" for country, logins, _ in part.iter_rows()],
                "textposition": "bottom center" if colour == FLAGGED else "top center",
                "marker": {"color": colour, "size": 11 + 20 * np.sqrt(part["len"].to_numpy() / most), "opacity": 0.85},
                "textfont": {"color": colour, "weight": "bold"},
                "hoverinfo": "text",
            }
        )
    up = {"visible": False, "range": [-57, 80], "scaleanchor": "x", "scaleratio": 1.2, "constrain": "domain"}
    across = {"visible": False, "range": [-170, 180], "constrain": "domain"}
    return figure(traces, 300, xaxis=across, yaxis=up, showlegend=True)


def office_hours_table(analysis: Analysis) -> pl.DataFrame:
    def periods() -> tuple[Ints, Ints]:
        table = analysis.events.table
        period = 2 * table["day_off"].to_numpy().astype(np.int8) + ~table["office_hours"].to_numpy()
        return period, np.bincount(period, minlength=4)

    period, logins = analysis.derived("periods", analysis.key("extract"), periods)
    flagged = np.bincount(period[analysis.flags.rows], minlength=4)
    return pl.DataFrame(
        {
            "Day": ["Working day", "Working day", "Weekend or holiday", "Weekend or holiday"],
            "Time": ["Office hours", "Outside office hours"] * 2,
            "Logins": logins,
            "Flagged": flagged,
            "Flagged per 1,000": (1000 * flagged / np.maximum(logins, 1)).round(1),
        }
    )


def cluster_scatters(analysis: Analysis) -> list[go.Figure]:
    """For each cluster, when in the week its logins fall."""
    hours, days = analysis.derived("week clock", analysis.key("extract"), lambda: _clock(analysis.events.table))
    labels, calendar = analysis.clustering.labels, analysis.recipe.calendar
    dots = analysis.derived("week dots", analysis.key("cluster"), lambda: Dots.of(hours, days, labels))
    office = [
        {
            "type": "line",
            "x0": edge,
            "x1": edge,
            "y0": 0,
            "y1": 1,
            "yref": "paper",
            "line": {"color": GUIDE, "dash": "dot"},
        }
        for edge in (moment.hour + moment.minute / 60 for moment in (calendar.office_start, calendar.office_end))
    ]
    flagged = top_rows(analysis.flags.rows, analysis.verdict.scores, 400)
    charts = []
    for cluster in range(len(analysis.clustering.centroids)):
        rows = flagged[labels[flagged] == cluster]
        traces = [
            dots.trace(cluster, f"Cluster {cluster + 1}", cluster_colour(cluster)),
            flagged_trace(analysis, rows, hours[rows], days[rows]),
        ]
        across = axis("Time of day", range=[-0.5, 24.5], **HOUR_TICKS)
        charts.append(figure(traces, 260, xaxis=across, yaxis=axis("Day", **DAY_TICKS), shapes=office, showlegend=True))
    return charts


def illustrate(analysis: Analysis, who: str | None, rows: Ints) -> go.Figure:
    return login_timeline(analysis, rows_of(analysis, who) if who else rows)
