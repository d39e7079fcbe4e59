"""Charts of activity by day."""

import plotly.graph_objects as go
import polars as pl

from ...charts.style import GUIDE, ORDINARY, Trace, axis, cluster_colour, dates, figure, text
from ...pipeline import Analysis
from ...recipe import Activity
from .activity import LEVELS, UNKNOWN, level_name
from .classes import SHORT_FOR
from .series import JOULES
from .status import counted_events, survey

LEVEL_COLOURS = {UNKNOWN: "#A9AFB8", 0: "#44AA99", 1: "#DDB84A", 2: "#E58A1F", 3: "#B2182B"}
SHOWN_CLASSES = 10


def level_chart(days: pl.DataFrame, settings: Activity) -> go.Figure:
    traces: list[Trace] = []
    for level, colour in LEVEL_COLOURS.items():
        own = days.filter(level=level)
        heights = own["index"].clip(0.4) if level != UNKNOWN else pl.repeat(0.4, own.height, eager=True)
        bars = {
            "x": own["day"].cast(pl.String).to_list(),
            "y": heights.to_list(),
            "hovertext": own["why"].to_list(),
            "width": 0.85 * 86_400_000,
        }
        traces.append(
            {"type": "bar", "name": level_name(level), "marker": {"color": colour}, "hoverinfo": "x+text", **bars}
        )
    lines = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": cut,
            "y1": cut,
            "line": {"color": LEVEL_COLOURS[level], "dash": "dot"},
        }
        for level, cut in enumerate(sorted(settings.cuts), 1)
    ]
    ticks = {
        "tickvals": [1, *sorted(settings.cuts)],
        "ticktext": [
            "usual",
            *(f"\u2003{cut:g} x: {name}" for cut, name in zip(sorted(settings.cuts), LEVELS[1:], strict=True)),
        ],
    }
    return figure(
        traces,
        280,
        xaxis=axis("Day", type="date"),
        yaxis=axis("Against the baseline", type="log", **ticks),
        shapes=lines,
        barmode="overlay",
        showlegend=True,
    )


def by_class_chart(analysis: Analysis, *, energy: bool) -> go.Figure:
    events = counted_events(analysis).with_columns(
        pl.col("class").fill_null("not classed"),
        day=pl.col("time").dt.convert_time_zone(analysis.recipe.reading.timezone).dt.date(),
    )
    commonest = (
        events["class"].value_counts().sort("count", "class", descending=True)["class"].head(SHOWN_CLASSES - 1).sort()
    )
    value = JOULES.sum() if energy else pl.len()
    named = pl.when(pl.col("class").is_in(commonest.implode())).then("class").otherwise(pl.lit("others"))
    totals = events.group_by(named, "day").agg(value=value).sort("class", "day")
    traces = [
        {
            "type": "bar",
            "name": text(f"{name} ({SHORT_FOR[name]})" if name in SHORT_FOR else name),
            "x": own["day"].cast(pl.String).to_list(),
            "y": own["value"].to_numpy(),
            "marker": {"color": cluster_colour(number)},
        }
        for number, ((name,), own) in enumerate(totals.group_by("class", maintain_order=True))
    ]
    return figure(
        traces,
        300,
        xaxis=axis("Day", type="date"),
        yaxis=axis("Joules" if energy else "Events"),
        barmode="stack",
        showlegend=True,
    )


def rsam_chart(analysis: Analysis) -> go.Figure | None:
    amplitudes = survey(analysis).amplitudes
    if amplitudes is None:
        return None
    ordered = amplitudes.sort("time")
    shown = ordered.group_by(pl.int_range(pl.len()) // (ordered.height // 1000 + 1), maintain_order=True).agg(
        pl.col("time").first(), pl.col("rsam").max()
    )
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": dates(shown["time"].dt.epoch("ms").to_numpy()),
        "y": shown["rsam"].to_numpy(),
    }
    dots |= {"marker": {"color": ORDINARY, "size": 5, "line": {"color": GUIDE, "width": 0}}}
    return figure([dots], 220, xaxis=axis("Time (UTC)", type="date"), yaxis=axis("RSAM", rangemode="tozero"))
