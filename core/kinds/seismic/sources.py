"""What each file is: waveforms, station metadata, a catalogue, an RSAM series or official levels."""

import gzip
import io
import tempfile
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ...errors import InputError
from ...files import InputFile
from ...mends import Mend, by_column
from ...recipe import Reading
from ...recordings import intake_of
from ...records import Intake
from ...tables import Role, Table, guess_roles, parse_numbers, parse_times, read_table, read_text
from ...tables.roles import mentions, sample_of
from ...tables.times import DATES, joined_time, time_grade
from .activity import LEVELS
from .damage import Piece, piece_of
from .signals import RATE

# Never ObsPy's own guess: that would also try to unpickle the file.
FORMATS = ("MSEED", "SAC", "GSE2", "SEISAN", "SLIST", "TSPAIR", "SACXY", "GSE1", "SH_ASC")
MAX_BYTES = 1 << 30
MAX_SAMPLES = 300_000_000
MAX_TRACES = 100_000
LOWEST_RATE, HIGHEST_RATE = 5, 5000
ROLES = (
    Role(
        "time",
        "Time",
        words="time datetime onset origin timestamp date waktu tanggal seconds",
        whole_names="t",
        if_unnamed=time_grade,
    ),
    Role(
        "date",
        "Date, if apart from the time",
        words="date tanggal",
        if_named=lambda sample: time_grade(sample) == DATES,
    ),
    Role(
        "level",
        "Official level",
        words="level status alert",
        if_named=lambda sample: _levels(sample).null_count() < sample.len() / 2,
    ),
    Role("magnitude", "Magnitude", words="magnitude mag ml md mw", avoid="type error"),
    Role("class", "Class", words="class label", whole_names="type eventtype"),
    Role("rsam", "RSAM", words="rsam"),
)


@dataclass(frozen=True)
class Source:
    intake: Intake
    pieces: list[Piece] = field(default_factory=list)
    inventory: Any = None
    catalogue: pl.DataFrame | None = None
    """`source`, `record`, `time`, `magnitude` and `class`."""
    rsam: pl.DataFrame | None = None
    levels: pl.DataFrame | None = None

    def outline(self) -> "Source":
        """All but the samples."""
        return replace(self, pieces=[piece.outline() for piece in self.pieces])


def _levels(values: pl.Series) -> pl.Series:
    english, roman = ("normal", "advisory", "watch", "warning"), ("i", "ii", "iii", "iv")
    numbers = {
        str(word).lower(): number for words in (LEVELS, english, roman, "1234") for number, word in enumerate(words)
    }
    return (
        values.str.to_lowercase()
        .str.extract(r"(?:level\s*)?(\w+)")
        .replace_strict(numbers, default=None, return_dtype=pl.Int8)
    )


def _content(file: InputFile) -> bytes:
    try:
        with file.path.open("rb") as stream:
            packed = stream.peek(2)[:2] == b"\x1f\x8b"
            too_large = file.path.stat().st_size > MAX_BYTES
            content = (
                b""
                if too_large
                else gzip.GzipFile(fileobj=stream).read(MAX_BYTES // 2 + 1)
                if packed
                else stream.read()
            )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file.name}: damaged or cut short. Copy the file again.") from error
    if too_large or (packed and len(content) > MAX_BYTES // 2):
        raise InputError(f"{file.name}: over the limit of 1 GB (512 MB unpacked). Split it into days.")
    return content


def _format_of(content: bytes) -> str | None:
    from obspy.core.util.misc import buffered_load_entry_point

    # Some checks take only a path. For miniSEED, which may be long, the start is enough.
    with tempfile.NamedTemporaryFile() as start:
        start.write(content[: 1 << 20] if content[6:7] in b"DRQM" and content[:6].isdigit() else content)
        start.flush()
        for name in FORMATS:
            with suppress(Exception):
                if buffered_load_entry_point("obspy", f"obspy.plugin.waveform.{name}", "isFormat")(start.name):
                    return name
    return None


def _waveforms(file: InputFile, content: bytes, format_name: str) -> Source:
    import obspy

    try:
        with warnings.catch_warnings(record=True, action="always") as complaints:
            traces = obspy.read(io.BytesIO(content), format_name, check_compression=False)
    except Exception as error:  # each of ObsPy's readers fails in its own way
        raise InputError(f"{file.name}: this {format_name} file is damaged. Export it again.") from error
    if (
        len(traces) > MAX_TRACES
        or sum(len(trace) * max(1, 100 * trace.stats.delta) for trace in traces if trace.stats.delta <= 1 / LOWEST_RATE)
        > MAX_SAMPLES
    ):
        raise InputError(f"{file.name}: over the limit of {MAX_SAMPLES:,} samples or {MAX_TRACES:,} traces. Split it.")
    usable = [
        trace
        for trace in traces
        if LOWEST_RATE <= trace.stats.sampling_rate <= HIGHEST_RATE
        and trace.data.dtype.kind in "iuf"
        and len(trace) > 20
        and abs(trace.stats.starttime.timestamp) < 7e9
    ]
    if not usable:
        raise InputError(
            f"{file.name}: it has no trace of {LOWEST_RATE} to {HIGHEST_RATE} samples a second. Give a faster channel."
        )
    notes = [f"{file.name}: parts are damaged or cut short; the rest was read."] * any(
        "Deprecat" not in one.category.__name__ and format_name == "MSEED" for one in complaints or ()
    )
    if len(usable) < len(traces):
        notes.append(
            f"{file.name}: {len(traces) - len(usable)} traces were left out as too slow, too short or not numbers."
        )
    pieces = [
        piece_of(trace.id, file.name, trace.stats.starttime.timestamp, trace.stats.sampling_rate, trace.data)
        for trace in usable
    ]
    return Source(intake_of(file, format_name, 0, notes), pieces)


def _xml(file: InputFile, content: bytes) -> Source:
    import obspy

    if b"<!DOCTYPE" in content or b"<!ENTITY" in content:
        raise InputError(f"{file.name}: XML with a DOCTYPE is refused. Export plain StationXML or QuakeML.")
    try:
        if b"FDSNStationXML" in content[:2000]:
            return Source(
                intake_of(file, "StationXML", 0, ()), inventory=obspy.read_inventory(io.BytesIO(content), "STATIONXML")
            )
        rows = [
            (
                (event.origins or event.picks)[0].time.datetime,
                event.magnitudes[0].mag if event.magnitudes else None,
                event.event_type,
            )
            for event in obspy.read_events(io.BytesIO(content), "QUAKEML")
        ]
    except Exception as error:
        raise InputError(f"{file.name}: this is not readable StationXML or QuakeML. Export it again.") from error
    table = pl.DataFrame(
        rows, {"time": pl.Datetime("us", "UTC"), "magnitude": pl.Float64, "class": pl.String}, orient="row"
    )
    return Source(
        intake_of(file, "QuakeML", table.height, ()),
        catalogue=table.with_columns(source=pl.lit(file.name), record=pl.int_range(1, pl.len() + 1)),
    )


def _sample_table(file: InputFile, table: Table, seconds: pl.Series, time_column: str | None) -> list[Piece]:
    """Each other column of numbers is a channel. A pause in the times is a gap."""
    order = seconds.arg_sort()[seconds.null_count() :]
    moments = seconds[order].to_numpy()
    steps = np.diff(moments)
    usual = steps[(steps > 0) & (steps < 1.6 * np.median(steps))].mean()
    edges = [0, *(np.flatnonzero((steps > 1.6 * usual) | (steps == 0)) + 1), len(moments)]
    station = "".join(filter(str.isalnum, file.name.rsplit("/")[-1].split(".")[0]))[:8]
    pieces = []
    for values in table.cells.drop(time_column or [], strict=False):
        numbers = parse_numbers(values, table)[order]
        if numbers.null_count() < numbers.len() / 2:
            spans = [(first, stop) for first, stop in pairwise(edges) if stop - first > 20][:MAX_TRACES]
            pieces += [
                piece_of(
                    f".{station}..{values.name}",
                    file.name,
                    moments[first],
                    round(1 / usual, 4),
                    numbers[first:stop].to_numpy(),
                )
                for first, stop in spans
            ]
    if not pieces:
        raise InputError(f"{file.name}: no column holds samples. Bring a time and a column of numbers.")
    return pieces


def _tabular(file: InputFile, settings: Reading) -> Source:
    table = read_table(read_text(file), ROLES)
    cells, roles = table.cells, guess_roles(file.name, table.cells, ROLES, settings.columns)
    if "time" not in roles:
        if not settings.sample_rate:
            raise InputError(
                f"{file.name}: this is no known waveform format, and as a table it has no time. For bare samples, give "
                f"their rate with {Mend.SAMPLE_RATE}."
            )
        seconds = pl.int_range(cells.height, eager=True) / settings.sample_rate
        return Source(
            intake_of(file, "samples", 0, ["The samples have no clock, so they start in 1970."]),
            _sample_table(file, table, seconds, None),
        )
    notes: tuple[str, ...] = ()
    if time_grade(sample_of(cells[roles["time"]])):
        times = parse_times(joined_time(cells, roles), settings, table)
        seconds, notes = times.values.dt.epoch("us") / 1e6, times.notes
    else:
        seconds = parse_numbers(cells[roles["time"]], table)
    seconds = seconds.set(table.faults.is_not_null() | (seconds.abs() > 7e9).fill_null(False), None)
    if seconds.null_count() == seconds.len():
        raise InputError(f"{file.name}: no time in {roles['time']!r} can be read. Name the column {by_column('time')}.")
    rejected = table.rejected(
        pl.select(pl.when(seconds.is_null()).then(pl.lit("The time is missing or cannot be read."))).to_series()
    )
    rows = pl.DataFrame({"time": (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))})

    def intake(format_name: str, events: int = 0) -> Intake:
        raw = cells if events else cells.head()
        return Intake(
            file.name, file.digest, format_name, events, raw, rejected, table.ignored, roles=roles, notes=notes
        )

    def series_intake(format_name: str, used: pl.DataFrame) -> Intake:
        """Like samples, the rows that are used are no events, and are not counted among the records."""
        note = f"The {used.height:,} values in {file.name} were read as {format_name}."
        ignored = table.ignored + cells.height - rejected.height - used.height
        return replace(intake(format_name), ignored=ignored, notes=(*notes, note))

    pace = seconds.drop_nulls().sort().diff().median()
    if isinstance(pace, float) and 1 / HIGHEST_RATE <= pace <= 1 / LOWEST_RATE and seconds.len() > 100:
        return Source(intake("samples"), _sample_table(file, table, seconds, roles["time"]))
    if "level" in roles:
        levels = rows.with_columns(level=_levels(cells[roles["level"]])).drop_nulls()
        return Source(series_intake("official levels", levels), levels=levels)
    if "rsam" in roles:
        bands = (
            [roles["rsam"]]
            if "rsam" in settings.columns
            else [name for name in cells.columns if mentions(name, "rsam")]
        )
        typical = pl.DataFrame([parse_numbers(cells[name], table) for name in bands]).select(
            pl.concat_list(pl.all()).list.median()
        )
        rsam = rows.with_columns(rsam=typical.to_series()).drop_nulls()
        return Source(series_intake("RSAM", rsam), rsam=rsam)
    catalogue = rows.with_columns(
        (cells[roles["class"]] if "class" in roles else pl.lit(None, pl.String)).alias("class"),
        magnitude=parse_numbers(cells[roles["magnitude"]], table) if "magnitude" in roles else pl.lit(None, pl.Float64),
        source=pl.lit(file.name),
        record=pl.int_range(1, pl.len() + 1),
    ).drop_nulls("time")
    return Source(intake("catalogue", catalogue.height), catalogue=catalogue)


def read_source(file: InputFile, settings: Reading) -> Source:
    content = _content(file)
    if content.lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"<":
        return _xml(file, content)
    if format_name := _format_of(content):
        return _waveforms(file, content, format_name)
    if b"\0\0\0" in content[:4096]:
        raise InputError(f"{file.name}: this is not miniSEED, SAC, GSE2, SEISAN or text. Export it as miniSEED.")
    return _tabular(file, settings)


def span_of(file: InputFile, settings: Reading) -> tuple[float, float] | None:
    """When its waveforms begin and end, in seconds since 1970; None if it is readable, but holds none."""
    pieces = read_source(file, settings).pieces
    return (min(one.start for one in pieces) / RATE, max(one.stop for one in pieces) / RATE) if pieces else None


def looks_like_seismic(file: InputFile) -> bool:
    """Waveforms, or a table with a magnitude or an RSAM. Any table with a time could pass as a catalogue."""
    try:
        source = read_source(file, Reading(date_order="day-first"))
    except InputError:
        return False
    return bool(source.pieces or source.inventory or source.intake.roles.keys() & {"magnitude", "rsam", "level"})
