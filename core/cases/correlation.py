"""Reading ticket and directory exports."""

import polars as pl

from ..context import DIRECTORY, TICKETS
from ..errors import InputError
from ..files import InputFile
from ..recipe import Reading
from ..tables import Role, Table, guess_roles, load_table, parse_times
from ..tables.roles import mentions, sample_of
from ..tables.times import DATES, time_grade
from ..timeline import DAY
from ..words import counted

USER = (
    "samaccountname userprincipalname upn username userid login user account assignedto assignee implementer "
    "engineer requester requestedby email mail"
)
TICKET_ROLES = (
    Role("start", "Start", required=True, words="plannedstart start begin from opens", if_named=time_grade),
    Role("end", "End", required=True, words="plannedend end finish until to closes", if_named=time_grade),
    Role(
        "ticket",
        "Ticket",
        required=True,
        words="ticketid changeid number key ticket change id reference",
        avoid="user type",
    ),
    Role("user", "User", words=USER, whole_names="name who owner"),
    Role("state", "Approval", words="approval approved state status", avoid="by date"),
    Role("title", "Title", words="shortdescription summary title subject description reason"),
)
DIRECTORY_ROLES = (
    Role(
        "left",
        "Last day",
        words="termination terminated leave left departure departed exit enddate lastday disabled expiration expires",
        if_named=time_grade,
    ),
    Role("state", "State", words="useraccountcontrol enabled disabled suspended active status state"),
    Role("user", "User", required=True, words=USER, whole_names="name"),
)
APPROVED = (
    r"^(approved|authori[sz]ed|scheduled|implement\w*|in progress|review|complete\w*|closed|done|resolved|yes|true|1)$"
)
CLOSED = (
    r"^(disabled|inactive|terminated|departed|left|leaver|former|deleted|deprovisioned|deactivated|suspended|resigned"
    r"|retired|offboarded)$"
)
DISABLED_FLAG = 2
"""In Active Directory's userAccountControl."""


def _read(file: InputFile, roles: tuple[Role, ...]) -> tuple[Table, dict[str, str]]:
    table = load_table(file, roles)
    found = guess_roles(file.name, table.cells, roles, {})
    if missing := [role.label.lower() for role in roles if role.required and role.name not in found]:
        raise InputError(f"{file.name}: no column was recognised as the {missing[0]}. Name one column {missing[0]!r}.")
    return table, found


def _seconds(table: Table, column: str, settings: Reading, *, end: bool = False) -> pl.Series:
    """A bare date that ends something means the end of that day."""
    seconds = parse_times(table.cells[column], settings, table).values.dt.epoch("s")
    return seconds + DAY if end and time_grade(sample_of(table.cells[column])) == DATES else seconds


def read_tickets(file: InputFile, settings: Reading) -> tuple[pl.DataFrame, str]:
    """The approved windows, and a sentence that accounts for every row."""
    table, roles = _read(file, TICKET_ROLES)
    cells, empty = table.cells, pl.lit("")
    rows = cells.select(
        ticket=roles["ticket"],
        # Where the export names people, a ticket that names nobody must not excuse everybody.
        account=pl.col(roles["user"]).str.to_lowercase().str.extract_all(r"[^;,|]+")
        if "user" in roles
        else pl.lit([""]),
        first=_seconds(table, roles["start"], settings),
        last=_seconds(table, roles["end"], settings, end=True),
        title=pl.col(roles["title"]).fill_null("") if "title" in roles else empty,
        approved=pl.col(roles["state"]).str.to_lowercase().str.contains(APPROVED).fill_null(False)
        if "state" in roles
        else True,
    )
    sound = rows.filter(table.faults.is_null(), pl.col("first") <= pl.col("last")).drop_nulls()
    approved = sound.filter("approved")
    words = (
        f"{file.name}: {counted(approved.height, 'approved window')}, {sound.height - approved.height:,} not approved, "
        f"and {rows.height - sound.height:,} lacking a ticket, a user or times."
    )
    if "user" not in roles:
        words += " No column names a user, so each window applies to everyone."
    windows = approved.explode("account").with_columns(pl.col("account").str.strip_chars()).select(TICKETS.names())
    return windows.unique(["ticket", "account", "first"], keep="last"), words


def read_directory(file: InputFile, settings: Reading) -> tuple[pl.DataFrame, str]:
    """The closed accounts, and a sentence that accounts for every row."""
    table, roles = _read(file, DIRECTORY_ROLES)
    if not {"state", "left"} & roles.keys():
        raise InputError(
            f"{file.name}: no column says whether an account is in use. Add one named Enabled, Status or Left."
        )
    since = _seconds(table, roles["left"], settings, end=True) if "left" in roles else pl.lit(None, pl.Int64)
    closed = pl.lit(False)
    if "state" in roles:
        state = pl.col(roles["state"]).str.to_lowercase()
        says_off = ("true", "yes", "1") if mentions(roles["state"], "disabled suspended") else ("false", "no", "0")
        by_flag = state.cast(pl.Int64, strict=False) & DISABLED_FLAG != 0
        closed = (
            by_flag
            if mentions(roles["state"], "useraccountcontrol")
            else state.is_in(says_off) | state.str.contains(CLOSED)
        )
    rows = table.cells.select(
        account=pl.col(roles["user"]).str.to_lowercase(), since=since, closed=closed.fill_null(False)
    )
    sound = rows.filter(table.faults.is_null()).drop_nulls("account")
    found = sound.filter(pl.col("closed") | pl.col("since").is_not_null())
    found = found.with_columns(
        state=pl.when(pl.col("since").is_null()).then(pl.lit("disabled")).otherwise(pl.lit("closed"))
    )
    words = (
        f"{file.name}: {counted(found.height, 'account')} disabled or with a last day, "
        f"{sound.height - found.height:,} in use, and {rows.height - sound.height:,} unreadable."
    )
    return found.select(DIRECTORY.names()).unique("account", keep="last"), words
