"""The header of a syslog line, and the time in it."""

import calendar
import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from ....mends import Mend
from ....recipe import Reading
from ....tables import Times, parse_times
from ....tables.dates import MONTHS

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}"
_CLASSIC = rf"[A-Za-z]{{3}} +[0-9]{{1,2}} (?:[0-9]{{4}} )?{_CLOCK}(?:\.[0-9]+)?(?: UTC| GMT)?"
_CTIME = rf"[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} +[0-9]{{1,2}} {_CLOCK} [0-9]{{4}}"
_ISO = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}(?:[.,][0-9]+)?(?:Z|[-+][0-9]{{2}}:?[0-9]{{2}})?"
ANY_STAMP = rf"(?:{_CLASSIC}|{_CTIME}|{_ISO})"
STAMP = rf"^\s*(?:<[0-9]+>(?:1 )?)?({ANY_STAMP}):? +"
HOST = r"(?:\S*[^\s:] +)?(?:[a-z0-9]+\.[a-z]+ )?"
STRUCTURED = r'(?:-|(?:\[(?:[^"\]]|"(?:[^"\\]|\\.)*")*\])+)'
SYSLOG_LINE = rf"{STAMP}{HOST}[\w./()@-]+(?:\[[0-9]+\])?: |^<[0-9]+>1 "
# The second stamp is the device's own, after that of the server which stored the line.
HEADER = (
    rf"^\s*(?:<[0-9]+>1 \S+ \S+ \S+ \S+ \S+ {STRUCTURED} \u{{feff}}?|(?:<[0-9]+> ?)?"
    rf"(?:{ANY_STAMP}:? +{HOST}(?:\S*: +)?)?)(?:{ANY_STAMP}(?: [A-Z]{{3,4}})?:? +{HOST}(?:: +)?)?"
)
YEARLESS = r"^[A-Za-z]{3} +[0-9]+ [0-9]+:"


@dataclass(frozen=True)
class LineFormat:
    name: str
    start: str
    """Detects a line by what follows its header, so that text quoted by another program is not taken for one."""
    marks: tuple[str, ...]
    """Every line about a login holds one of these, which spares the others the patterns."""
    read: Callable[[pl.DataFrame], pl.DataFrame]
    """From `record` and `line` to attempts. One with no stamp gets that of its header."""

    @property
    def pattern(self) -> str:
        return f"{HEADER}(?:{self.start})"


def line_times(lines: pl.Series, wanted: pl.Series, own: pl.Series, settings: Reading) -> tuple[pl.Series, Times]:
    """The stamps and times of the wanted lines, where `own` stamps beat the header's."""
    if not own.has_nulls():
        return own, _through_clock_changes(parse_times(own, settings), settings.timezone)
    stamps, notes = _with_years(lines.str.head(64).str.extract(STAMP), settings.year)
    stamps = own.fill_null(stamps[wanted])
    times = _through_clock_changes(parse_times(stamps, settings), settings.timezone)
    return stamps, Times(times.values, (*notes, *times.notes))


def _with_years(stamps: pl.Series, given: int | None) -> tuple[pl.Series, tuple[str, ...]]:
    """Every line helps to follow the year, not only the logins."""
    yearless = stamps.str.contains(YEARLESS).fill_null(False).arg_true()
    if yearless.is_empty():
        return stamps, ()
    classic = stamps[yearless]
    after_month = classic.str.slice(3).str.strip_chars_start()
    days = pl.DataFrame(
        {
            "month": classic.str.head(3).str.to_lowercase().replace_strict(MONTHS, default=None),
            "day": after_month.str.head(2).str.strip_chars_end().cast(pl.Int64, strict=False),
            "clock": after_month.str.slice(2).str.strip_chars_start(),
        }
    )
    step = (pl.col("month") * 31 + pl.col("day")).forward_fill().diff()
    # Half a year back is New Year; a whole year forward is a line of December written late.
    turn = pl.when(step < -183).then(1).when(step >= 369).then(-1).otherwise(0)
    days = days.with_columns(years_on=turn.cum_sum())
    year = given or _latest_year(days)
    date = (
        pl.col("years_on") + year,
        pl.col("month").cast(pl.String).str.zfill(2),
        pl.col("day").cast(pl.String).str.zfill(2),
    )
    dated = days.select(pl.format("{}-{}-{} {}", *date, "clock")).to_series().fill_null("no date")
    guessed = f"The log has no year, so its first line was put in {year}. Change that with {Mend.YEAR}."
    return stamps.scatter(yearless, dated), () if given else (guessed,)


def _through_clock_changes(times: Times, timezone: str) -> Times:
    """In the hour that autumn repeats, a log in time order steps back where the second pass starts."""
    if timezone == "UTC" or not times.notes:
        return times
    time = pl.col("time")
    wall = time.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    later = wall.dt.replace_time_zone(timezone, ambiguous="latest").dt.convert_time_zone("UTC")
    step = time.forward_fill().diff().dt.total_seconds()
    rows = times.values.to_frame("time").with_columns(later=later, step=step, day=wall.dt.date())
    if (rows["step"] < 0).sum() > (rows["step"] > 0).sum():
        return times
    stepped_back = ((pl.col("step") < -120) & (pl.col("later") != time)).fill_null(False).cum_max().over("day")
    return Times(rows.select(pl.when(stepped_back).then("later").otherwise(time)).to_series(), times.notes)


def _latest_year(days: pl.DataFrame) -> int:
    """The latest first year that puts no line in the future, and 29 February in a leap year."""
    # Today's date in the zone furthest ahead, since the log's zone may not be the one in the settings.
    today = _now() + dt.timedelta(hours=14)
    known = days.select("years_on", "month", "day").drop_nulls().unique().rows()
    years_on, month, day = max(known, default=(0, 1, 1))
    latest = today.year - years_on - ((month, day) > (today.month, today.day))
    leap_days = [years_on for years_on, month, day in known if (month, day) == (2, 29)]
    fitting = (year for year in range(latest, latest - 8, -1) if all(calendar.isleap(year + on) for on in leap_days))
    return next(fitting, int(latest))


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)
