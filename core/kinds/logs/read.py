"""Login logs of any known format as one table of events."""

import datetime as dt
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from ... import spread
from ...errors import InputError
from ...files import InputFile
from ...mends import Mend, by_column
from ...recipe import Reading
from ...records import REJECTED_SCHEMA, Intake, Records
from ...tables import RoleError, guess_roles
from ...tables.load import table_from_bytes
from ...tables.roles import PREVIEW_ROWS, find_column, mentions, resolve_choices
from ...tables.text import read_bytes
from ...tables.times import SECOND
from ...threads import side_by_side
from .columns import ROLES
from .formats import content as known
from .formats import windows
from .formats.accounts import with_accounts
from .formats.documents import JSON_START, first_records, paths_in
from .formats.plain import read_columns
from .formats.structured import Read, is_known, read_export
from .places import locate

COLUMNS = ("source", "record", "time", "entity", "account", "source_ip", "country", "success", "timeless")
STAND_IN_START = dt.datetime(2000, 1, 3, 12, tzinfo=dt.UTC)
MAX_PEEKED_WORKBOOK = 4 << 20

_READ = ("record", "time", "entity", "source_ip", "country", "success", "key", "by_id", "exact")
_AMOUNTS = "amount amt betrag montant importe valor importo bedrag debit credit price total balance"
_TIMELESS = (
    "Logins with no time: {:,}. Each was given a stand-in that keeps the input order, "
    "so findings about their hour or pace mean little."
)


def read_logs(files: Sequence[InputFile], settings: Reading, *, live: bool = False) -> Records:
    """Every login in the files, in input order, with an account of all other records. A live batch may hold none."""
    if not files:
        raise InputError("No file was given. Name at least one.")
    chosen = resolve_choices(settings.columns, ROLES)
    sources = pl.Enum(list(dict.fromkeys(file.name for file in files)))
    frames: list[pl.DataFrame] = []
    intakes: list[Intake] = []
    refusals: list[InputError] = []
    by_content: dict[bytes, Intake] = {}
    parse = partial(_parse, settings=settings, several=len(files) > 1, travels=spread.active())
    for file, result in zip(files, spread.per_file(parse, files), strict=True):
        content, read = result()
        if first := by_content.get(content):
            intakes.append(first.repeated_as(file))
            continue
        if isinstance(read, InputError):
            refusals.append(read)
            intakes.append(_passed_over(file, read))
            continue
        events, intake = read
        if events.is_empty() and not (live and (file.is_line_log or intake.rejected.is_empty())):
            refusals.append(_nothing_survives(intake))
            if not file.among_others:
                raise refusals[-1]
            intake = replace(intake, notes=(f"{file.name} holds no logins.",))
        else:
            frames.append(events.select(*_READ, source=pl.lit(file.name, sources), file=pl.lit(len(intakes))))
        intakes.append(intake)
        by_content[content] = intake
    if not frames:
        raise refusals[0]
    _check_choices_were_used(chosen, intakes)
    return _joined(pl.concat(frames), intakes, (*COLUMNS, "key", "by_id") if live else COLUMNS)


def looks_like_log(file: InputFile) -> bool:
    """Whether the file starts like a known log, or like a table with a time, a user and no amount."""
    try:
        start = read_bytes(file, known.START_BYTES)
        if start.startswith(known.PACKED_TABLES):
            # These have their index at the end, so only a small one can be looked into.
            return file.path.stat().st_size <= MAX_PEEKED_WORKBOOK and _is_login_table(file.name, read_bytes(file))
        head = known.head_of(start)
        if JSON_START.match(head):
            records = first_records(head)
            return is_known(paths_in(records)) or _is_login_table(file.name, "\n".join(records).encode())
        if windows.XML_START.match(head):
            return bool(re.search(r"<EventID[\s>]", head))
        if start.startswith(windows.EVTX_START) or known.is_splunk(head) or known.has_log_lines(head):
            return True
        if known.has_event_texts(head):
            return True
        whole_lines = head if len(start) < known.START_BYTES else head.rpartition("\n")[0]
        return _is_login_table(file.name, whole_lines.encode())
    except (InputError, OSError, pl.exceptions.PolarsError):
        return False


def _is_login_table(source: str, stored: bytes) -> bool:
    cells = table_from_bytes(source, stored, ROLES).cells
    if is_known([name.casefold() for name in cells.columns]):
        return True
    if any(mentions(name, _AMOUNTS) for name in cells.columns):
        return False
    roles = guess_roles(source, cells, ROLES, {})
    # Under any name, a column of numbers with cents is an amount.
    others = cells.drop(roles.values()).head(50)
    has_cents = any(each.count() and each.str.contains(r"^[-+]?[0-9.,]*[.,][0-9]{2}$").all() for each in others)
    return "user" in roles and not roles.keys().isdisjoint(("time", "date")) and ("address" in roles or not has_cents)


def _read_file(file: InputFile, stored: bytes, settings: Reading, several: bool) -> Read:
    if file.is_line_log:
        return known.read_lines(stored, file.name, file.digest, settings)
    if read := known.read_known(stored, file.name, file.digest, settings):
        return read
    table = table_from_bytes(file.name, stored, ROLES)
    return read_export(table, file.digest, settings) or read_columns(table, file.digest, settings, several)


def _parse(file: InputFile, settings: Reading, several: bool, travels: bool) -> tuple[bytes, Read | InputError]:
    """A hash of the unpacked content, and the logins or why the file is passed over. Raw cells do not travel."""
    stored = read_bytes(file)
    content = hashlib.sha256(stored).digest() if several else b""
    try:
        events, intake = _read_file(file, stored, settings, several)
    except InputError as error:
        # A log that cannot be read must not pass for a file that has no logins.
        if not file.among_others or looks_like_log(file):
            raise
        return content, InputError(str(error)) if travels else error
    if events.is_empty():
        return content, (events, replace(intake, raw=intake.raw.head(PREVIEW_ROWS)) if travels else intake)
    return content, (events.select(_READ), replace(intake, raw=intake.raw.clear()) if travels else intake)


def _passed_over(file: InputFile, error: InputError) -> Intake:
    note = f"{file.name} holds no logins and was passed over. {error}"
    nothing = pl.DataFrame(schema=REJECTED_SCHEMA)
    return Intake(file.name, file.digest, "other", 0, pl.DataFrame(), nothing, notes=(note,))


def _joined(events: pl.DataFrame, intakes: list[Intake], columns: Sequence[str]) -> Records:
    """Drops what was read twice, names the accounts and countries, and gives every event a time."""
    key, time = pl.col("key"), pl.col("time")
    events = events.filter(key.is_null() | key.is_first_distinct()).with_columns(timeless=time.is_null())
    counts = events.group_by("file").agg(pl.len(), pl.col("timeless").sum()).rows_by_key("file", unique=True)
    for at, intake in enumerate(intakes):
        kept, timeless = counts.get(at, (0, 0))
        intakes[at] = intake.keeping(kept, (*intake.notes, _TIMELESS.format(timeless)) if timeless else intake.notes)
    in_order = pl.lit(STAND_IN_START) + pl.duration(microseconds=pl.int_range(pl.len()) * SECOND)
    events = events.with_columns(time.forward_fill().backward_fill().fill_null(in_order))
    named, countries = side_by_side(lambda: with_accounts(events), lambda: locate(events))
    return Records(named.with_columns(country=countries).select(columns), intakes)


def _check_choices_were_used(chosen: dict[str, str], intakes: Sequence[Intake]) -> None:
    """Among several files a choice applies to those that have the column, but one of them must."""
    columns = list(dict.fromkeys(column for intake in intakes if intake.roles for column in intake.raw.columns))
    for name in chosen.values():
        if columns and name.strip() and not find_column(columns, name):
            raise InputError(f"No file has a column {name!r}. The columns are: {', '.join(columns[:50])}.")


def _nothing_survives(intake: Intake) -> InputError:
    if intake.rejected.is_empty() and not intake.roles:
        return InputError(
            f"{intake.source}: this is a log ({intake.format}), but no record in it is a login. "
            "Choose the log that holds the logins, such as auth.log, secure or the Security log."
        )
    if intake.rejected.is_empty():
        return InputError(f"{intake.source}: every row is a logout, so there are no logins. Export the logins as well.")
    line, cause, _ = intake.rejected.row(0)
    message = f"{intake.source}: no row could be read as a login. Line {line}: {cause}"
    if not intake.roles:
        return InputError(message)
    used = ", ".join(f"{role}={column}" for role, column in intake.roles.items())
    mend = f"The columns used were {used}; change one {by_column()}, or {Mend.DROPPED_COLUMN}."
    return RoleError(f"{message} {mend}", intake.source, intake.raw.head(PREVIEW_ROWS), intake.roles)
