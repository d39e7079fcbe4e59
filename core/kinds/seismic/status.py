"""What an analysis holds beyond its events, and the volcano's activity from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ...arrays import Floats
from ...pipeline import Analysis
from ...results import classified
from ...spread import Held
from . import activity, series
from .detectors import Detected
from .record import Day, Stretch
from .search import Located

CAVEAT = "This level is an aid computed from these files. It is not the official alert."


@dataclass(frozen=True)
class Searched:
    stretch: Stretch
    curve: Floats


@dataclass(frozen=True)
class Survey:
    """All that the views need beyond the events' table."""

    days: Sequence[Day]
    found: Sequence[Held[Detected]]
    located: Sequence[Located]
    listed: pl.DataFrame | None
    """A catalogue that came with waveforms. It is history for the activity level."""
    amplitudes: pl.DataFrame | None
    official: pl.DataFrame | None

    @property
    def detected(self) -> list[Searched]:
        """With every sample, so only for charts."""
        return [Searched(day.stretch.get(), one.get().curve) for day, one in zip(self.days, self.found, strict=True)]


def survey(analysis: Analysis) -> Survey:
    found: Survey = analysis.events.payload
    return found


def counted_events(analysis: Analysis) -> pl.DataFrame:
    """The flagged events, and those of a catalogue that came with the waveforms."""
    table, listed = classified(analysis), survey(analysis).listed
    own = table[analysis.flags.rows].select("time", "magnitude", "class", listed=pl.col("stations").is_null())
    if listed is None:
        return own
    # Where both cover a day, the catalogue alone counts, or events would count twice.
    day = pl.col("time").dt.convert_time_zone(analysis.recipe.reading.timezone).dt.date()
    own = own.filter(~day.is_in(listed.select(day).to_series().implode()))
    return pl.concat([listed.select("time", "magnitude", "class", listed=True), own])


def daily(analysis: Analysis) -> pl.DataFrame | None:
    """None for labelled clips, which say nothing of the time between them."""
    found, recipe = survey(analysis), analysis.recipe

    def assess() -> pl.DataFrame:
        days = series.by_day(counted_events(analysis), found.amplitudes, recipe.reading.timezone)
        return activity.assess(days, recipe.activity) if days.height else days

    if found.located and not found.days:
        return None
    days = analysis.derived("activity", analysis.key("flag") + repr(recipe.activity), assess)
    return days if days.height else None


def summary(analysis: Analysis) -> dict[str, Any]:
    days = daily(analysis)
    if days is None:
        return {}
    ahead = activity.outlook(days, analysis.recipe.activity)
    shown = days.select(
        pl.col("day").cast(pl.String), "coverage", *activity.MEASURES, "index", level="status", why="why"
    )
    return {
        "activity": {
            "level": days["status"][-1],
            "why": days["why"][-1],
            "caveat": CAVEAT,
            "outlook": {**vars(ahead), "tomorrow": activity.level_name(ahead.tomorrow)},
            "days": shown.to_dicts(),
        }
    }
