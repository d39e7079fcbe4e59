"""A column of written times as instants in UTC."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ..errors import AmbiguousError, InputError
from ..mends import Mend
from ..recipe import Reading
from .dates import CLOCK_MARK, order_shown_in, read_surround, zone_offsets
from .delimited import Table
from .distinct import per_distinct

SECOND = 1_000_000
DAY = 86_400 * SECOND
EARLIEST, LATEST = 0, int(dt.datetime(2201, 1, 1, tzinfo=dt.UTC).timestamp()) * SECOND
MAX_TIME_CHARS = 80
DATES, CLOCKS, COUNTS, STAMPS = 1, 2, 3, 4

_SPREADSHEET_EPOCH_DAYS = 25_569
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{1,9})?(Z| UTC|([-+])(0\d|1[0-4]):?([0-5]\d))?", re.ASCII)
_NUMBER = r"^[0-9]{5,19}(?:[.,][0-9]+)?$"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_RESPELLINGS = (
    (_COMPACT + r"[T _-]?([0-2]\d)([0-5]\d)([0-5]\d)(\D|$)", "${1}-${2}-${3} ${4}:${5}:${6}${7}"),
    (_COMPACT + r"[T _-]?([0-2]\d)([0-5]\d)(\D|$)", "${1}-${2}-${3} ${4}:${5}${6}"),
    (_COMPACT + r"([T ]|$)", "${1}-${2}-${3}${4}"),
    (r"^(\S{6,10},?[ T_]\d\d?)[.-](\d\d)[.-](\d\d)", "${1}:${2}:${3}"),
    (r"^(\S{6,10},? \d\d?)[.h](\d\d)( |$)", "${1}:${2}${3}"),
    (r"( \d\d?) ?([AaPp][Mm])$", "${1}:00 ${2}"),
)
_CLOCK = (
    r"(?s)^(?P<before>|.*?[^0-9+])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,:](?P<fraction>[0-9]+))?)?(?P<after>.*)$"
)
_SURROUND_SCHEMA = pl.Schema(
    {"day_first": pl.Date, "month_first": pl.Date, "afternoon": pl.Boolean, "offset": pl.Int64, "short_year": pl.String}
)


@dataclass(frozen=True)
class Times:
    values: pl.Series
    """Datetime in microseconds, UTC; null where the text is not a time."""
    notes: tuple[str, ...]


def parse_times(values: pl.Series, settings: Reading, table: Table | None = None) -> Times:
    """Read a column of times, however they are spelled. The table lets a message name the file and line."""
    wall, offset = _read_epochs(values) or _read_iso(values)
    notes: list[str] = []
    if wall.null_count() > values.null_count():
        rows = (wall.is_null() & values.is_not_null()).arg_true()
        texts = values[rows]
        # With a plain last clock set to midnight, a million texts become a few hundred.
        clocks = per_distinct(texts.str.tail(9), lambda tails: tails.str.to_time(" %H:%M:%S", strict=False))
        clocks = clocks.set(~texts.str.contains(r"[0-9,] \d\d:\d\d:[0-5]\d$"), None).cast(pl.Int64) // 1000
        days = (texts.str.head(-8) + "00:00:00").zip_with(clocks.is_not_null(), texts)
        parts = per_distinct(days, lambda distinct: _read_parts(distinct, settings.timezone))
        parts = parts.with_columns(text=texts, clock=pl.col("clock") + clocks.fill_null(0))
        order = _date_order(parts, settings, values, table, notes)
        wall = wall.scatter(rows, parts[order] + parts["clock"].fill_null(0))
        offset = offset.scatter(rows, parts["offset"])
        if (parts[order].is_not_null() & parts["clock"].is_null()).any():
            notes.append("Dates with no time of day were read as midnight.")
    times = to_utc(wall, offset, settings.timezone)
    return Times(times.values.rename(values.name), (*notes, *times.notes))


def joined_time(cells: pl.DataFrame, roles: Mapping[str, str]) -> pl.Series:
    """The text of the `time` column, after that of the `date` column if there is one."""
    times = cells[roles["time"]]
    if roles.get("date", times.name) == times.name:
        return times
    # Spreadsheets give a bare date a clock of midnight.
    dates = per_distinct(cells[roles["date"]], lambda days: days.str.replace(r"[T ](0?0:00|12:00)[0:.]*(Z| AM)?$", ""))
    return dates + " " + times


def to_utc(wall: pl.Series, offset: pl.Series, timezone: str) -> Times:
    """Wall-clock microseconds as instants: by their offset in minutes or, where that is null, in the time zone."""
    wall = wall.set(~wall.is_between(EARLIEST, LATEST).fill_null(True), None)
    instants = wall - offset * (60 * SECOND)
    notes = []
    if instants.null_count() > wall.null_count():
        notes.append(f"Times with no zone were read as {timezone}.")
        # An hour that a clock change skips keeps the offset of the day before.
        local = _in_zone(wall, timezone)
        if local.null_count() > wall.null_count():
            local = local.fill_null(_in_zone(wall - DAY, timezone) + DAY)
        instants = instants.fill_null(local)
    return Times(instants.cast(pl.Datetime("us", "UTC")), tuple(notes))


def time_grade(sample: pl.Series) -> int:
    """What most of a sample holds: STAMPS, COUNTS (epochs or serials), CLOCKS, DATES, or 0 for none of these."""
    half = sample.len() / 2
    if sample.is_empty() or sample.str.contains(r"\d\D*\d\D*\d").sum() < half:
        return 0
    if sum(bool(_ISO.fullmatch(value)) for value in sample) >= half:
        return DATES if sample.len() > 1 and sample.str.contains("[T ]00:00:00").all() else STAMPS
    if sample.str.contains(r"^\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?[A-Za-z.]{0,4}(?:[-+][\d:]+)?$").sum() >= half:
        return CLOCKS
    parts = _read_parts(sample, "UTC").filter(pl.coalesce("day_first", "month_first").is_not_null())
    if parts.height < half:
        return 0
    if (parts["clock"].fill_null(0) == 0).all():
        return DATES
    return COUNTS if sample.str.contains(_NUMBER).sum() >= half else STAMPS


def _in_zone(wall: pl.Series, timezone: str) -> pl.Series:
    if timezone == "UTC":
        return wall
    try:
        local = wall.cast(pl.Datetime("us")).dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    except pl.exceptions.ComputeError:
        raise InputError(f"The time zone {timezone!r} cannot be used. Use a name such as Europe/Berlin.") from None
    return local.dt.epoch("us")


def _read_epochs(values: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """The quick path for whole seconds, milliseconds or microseconds since 2001."""
    first = values.drop_nulls().first()
    if not isinstance(first, str) or not first.isdecimal() or len(first) not in (10, 13, 16):
        return None
    per_second = 10 ** (len(first) - 10)
    counts = values.cast(pl.Int64, strict=False)
    counts = counts.set(~counts.is_between(10**9 * per_second, 41 * 10**8 * per_second).fill_null(True), None)
    return counts * (SECOND // per_second), counts * 0


def _read_iso(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The quick path: each fixed ISO spelling in a sample is one pass of Polars' fixed-width parser."""
    spellings: dict[str, int | None] = {}
    for value in values.gather_every(values.len() // 50 + 1).drop_nulls():
        if iso := _ISO.fullmatch(value):
            digits = len(iso[2] or ".") - 1
            fraction = "" if not digits else f"%.{digits}f" if digits % 3 == 0 else "%.f"
            minutes = int(f"{iso[4]}1") * (int(iso[5]) * 60 + int(iso[6])) if iso[4] else 0 if iso[3] else None
            spellings[f"%Y-%m-%d{iso[1]}%H:%M:%S{fraction}{iso[3] or ''}"] = minutes
    wall = pl.repeat(None, values.len(), dtype=pl.Int64, eager=True)
    offset = wall.clone()
    for spelling, minutes in spellings.items():
        rows = wall.is_null().arg_true()
        unread = values if rows.len() == values.len() else values[rows]
        parsed = unread.str.to_datetime(spelling, time_unit="us", strict=False, cache=False).dt.epoch("us")
        if not parsed.has_nulls() and unread is values:
            return parsed, pl.repeat(minutes, values.len(), dtype=pl.Int64, eager=True)
        wall, offset = wall.scatter(rows, parsed), offset.scatter(rows, minutes)
    return wall, offset


def _read_parts(values: pl.Series, timezone: str) -> pl.DataFrame:
    """For each text: its midnight under both date orders and its clock, in microseconds, and its offset."""
    text = values.str.strip_chars("'\"").str.head(MAX_TIME_CHARS).str.normalize("NFKC")
    for pattern, replacement in _RESPELLINGS:
        text = text.str.replace(pattern, replacement)
    number = text.set(~text.str.contains(_NUMBER), None).str.replace(",", ".", literal=True)
    cut = text.str.extract_groups(_CLOCK).struct.unnest()
    surround = (cut["before"] + CLOCK_MARK + cut["after"]).fill_null(text.set(number.is_not_null(), None))
    zones = zone_offsets(timezone)

    def read_all(distinct: pl.Series) -> pl.DataFrame:
        return pl.DataFrame([read_surround(each, zones) for each in distinct], schema=_SURROUND_SCHEMA, orient="row")

    hour, minute, second = (pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "second"))
    afternoon = pl.col("afternoon").cast(pl.Int64)
    hour_of_day = pl.when(afternoon.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * afternoon)
    seconds = hour_of_day * 3600 + minute * 60 + second.fill_null(0)
    sound = ((seconds <= 86_400) & (minute < 60) & (second.fill_null(0) <= 60)).fill_null(True)
    fraction = pl.col("fraction").str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    counted = _read_numbers(number)
    midnight = counted["wall"] // DAY * DAY
    return cut.hstack(per_distinct(surround, read_all)).select(
        *(
            pl.when(sound).then(pl.col(order).dt.epoch("us")).fill_null(midnight)
            for order in ("day_first", "month_first")
        ),
        pl.col("offset").fill_null(counted["offset"]),
        "short_year",
        clock=(seconds * SECOND + fraction).fill_null(counted["clock"]),
    )


def _read_numbers(numbers: pl.Series) -> pl.DataFrame:
    """Spreadsheet serials and epochs, told apart by size: no two units overlap between 1973 and 2100."""
    size, whole = pl.col("text").cast(pl.Float64), pl.col("text").cast(pl.Int64, strict=False)
    is_serial = size.is_between(_SPREADSHEET_EPOCH_DAYS + 1100, 73_000)
    serial = ((size - _SPREADSHEET_EPOCH_DAYS) * 86_400).round().cast(pl.Int64, strict=False) * SECOND
    units = [pl.when(is_serial).then(serial)]
    for per_second in (1, 10**3, 10**6, 10**9):
        exact = (
            whole * SECOND
            if per_second == 1
            else whole * 1000
            if per_second == 1000
            else whole // (per_second // SECOND)
        )
        rounded = (size * (SECOND / per_second)).round().cast(pl.Int64, strict=False)
        units.append(pl.when((size / per_second).is_between(1e8, 4.1e9)).then(exact.fill_null(rounded)))
    wall = pl.coalesce(units)
    return numbers.to_frame("text").select(
        wall=wall,
        clock=pl.when(~is_serial | whole.is_null()).then(wall % DAY),
        offset=pl.when(~is_serial).then(pl.lit(0, pl.Int64)),
    )


def _date_order(
    parts: pl.DataFrame, settings: Reading, values: pl.Series, table: Table | None, notes: list[str]
) -> str:
    """The column of `parts` that holds the dates as they were meant."""

    def place(text: str) -> str:
        return f"{table.place_of(values, text) if table else values.name}: {text!r}"

    day, month = pl.col("day_first"), pl.col("month_first")
    only_day = parts.filter(day.is_not_null() & month.is_null())["text"]
    only_month = parts.filter(month.is_not_null() & day.is_null())["text"]
    either = parts.filter(day != month)["text"]
    short = parts.drop_nulls("short_year")
    if short.height:
        notes.append("In dates with a two-digit year, the year was taken to come last.")
        numbers = short["short_year"].unique().str.split(" ")
        if not settings.date_order and numbers.list.last().n_unique() > max(numbers.list.first().n_unique(), 2):
            raise AmbiguousError(f"{place(short['text'][0])} may start with its year. Write years with four digits.")
    if settings.date_order:
        if (against := (only_month if settings.date_order == "day-first" else only_day).len()) > 0:
            notes.append(f"{against:,} dates cannot be {settings.date_order}. Check the date order in the settings.")
        return settings.date_order.replace("-", "_")
    mend = f"Say which with {Mend.DATE_ORDER}."
    if only_day.len() and only_month.len():
        raise AmbiguousError(
            f"{place(only_day[0])} has the day first, but {place(only_month[0])} has the month first. {mend}"
        )
    if either.len() and not only_day.len() and not only_month.len():
        if table and (shown := order_shown_in(table)):
            notes.append(f"Dates were read {shown}, as other dates in the file can be read no other way.")
            return shown.replace("-", "_")
        raise AmbiguousError(
            f"{place(either[0])} could have the day or the month first, and no date settles it. {mend}"
        )
    order = "month-first" if only_month.len() else "day-first"
    if only_day.len() or only_month.len():
        notes.append(f"Dates were read {order}, as some of them can be read no other way.")
    return order.replace("-", "_")
