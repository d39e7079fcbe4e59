"""Any other table or JSON, read by the roles of its columns."""

from collections.abc import Sequence

import polars as pl

from ....errors import InputError
from ....mends import by_column
from ....recipe import Reading
from ....records import Intake
from ....tables import RoleError, Table, guess_roles, require_roles
from ....tables.outcomes import LOGOUT, OUTCOME, SUCCESS, is_logout, read_outcomes
from ....tables.roles import PREVIEW_ROWS, find_column, resolve_choices, sample_of
from ....tables.times import CLOCKS, joined_time, time_grade
from ....threads import side_by_side
from ..columns import ACTION, ROLES, canonical_addresses
from .zones import zoned_times


def read_columns(table: Table, digest: str, settings: Reading, among_others: bool) -> tuple[pl.DataFrame, Intake]:
    cells = table.cells
    if cells.width == 1:
        raise InputError(
            f"{table.source}: this is neither a known log nor a table with a time and a user. "
            "Export the log as CSV, with commas, semicolons or tabs between the columns."
        )
    chosen = resolve_choices(settings.columns, ROLES)
    if among_others:
        chosen = {role: name for role, name in chosen.items() if not name.strip() or find_column(cells.columns, name)}
    roles = settle_roles(table, chosen)
    nothing = pl.repeat(None, cells.height, dtype=pl.String, eager=True)
    read, addresses = side_by_side(
        lambda: (zoned_times(joined_time(cells, roles), roles["time"], table, settings), *_outcomes(cells, roles)),
        lambda: canonical_addresses(cells[roles["address"]]) if "address" in roles else nothing,
    )
    times, outcomes, outcome_notes = read
    logouts = outcomes.eq_missing(LOGOUT)
    if action := guess_roles(table.source, cells.drop(roles.values()), [ACTION], {}).get(ACTION.name):
        logouts |= is_logout(cells[action])

    rows = (
        cells[roles["user"]]
        .replace("-", None)
        .to_frame("entity")
        .with_columns(
            record=pl.int_range(1, pl.len() + 1),
            time=times.values,
            source_ip=addresses,
            country=cells[roles["country"]] if "country" in roles else nothing,
            success=outcomes == SUCCESS,
        )
    )
    if "id" in roles:
        rows = rows.with_columns(id=cells[roles["id"]])
        if "id" not in chosen and not _ids_name_records(rows):
            rows = rows.drop("id")
            del roles["id"]
    causes = rows.select(
        pl.when(logouts)
        .then(None)
        .when(pl.col("time").is_null())
        .then(pl.lit("The time is missing or cannot be read. Write it like 2026-01-31 08:00:00."))
        .when(pl.col("entity").is_null())
        .then(pl.lit("The user is missing."))
        .when(pl.col("success").is_null())
        .then(pl.lit("The outcome is missing or unknown. Write success or failure."))
    ).to_series()
    sound = table.faults.is_null()
    key = pl.lit(None, pl.UInt64)
    if "id" in roles:
        # A guessed id may be a row number, so its key holds more than the id.
        others: list[str | pl.Expr] = (
            [] if "id" in chosen else ["time", pl.col("entity").str.to_lowercase(), "source_ip", "success"]
        )
        key = pl.when(pl.col("id").is_not_null()).then(pl.struct("id", *others).hash())
    events = rows.with_columns(key=key, by_id=True, exact=False).filter(sound & causes.is_null() & ~logouts)
    return events, Intake(
        source=table.source,
        digest=digest,
        format=table.format,
        events=events.height,
        raw=cells,
        rejected=table.rejected(causes),
        ignored=table.ignored + int((sound & logouts).sum()),
        roles=roles,
        notes=(*table.notes, *times.notes, *outcome_notes),
    )


def _outcomes(cells: pl.DataFrame, roles: dict[str, str]) -> tuple[pl.Series, Sequence[str]]:
    if "outcome" in roles:
        return read_outcomes(cells[roles["outcome"]])
    successes = pl.repeat(SUCCESS, cells.height, dtype=OUTCOME, eager=True)
    return successes, ["No column gives the outcome, so every login counts as a success."]


def settle_roles(table: Table, chosen: dict[str, str]) -> dict[str, str]:
    """The guessed roles, with `date` kept only where the time column needs it."""
    roles = guess_roles(table.source, table.cells, ROLES, chosen)
    if "time" not in roles and "date" in roles:
        roles["time"] = roles.pop("date")
    if "time" in roles:
        clock_only = time_grade(sample_of(table.cells[roles["time"]])) == CLOCKS
        if clock_only and "date" not in roles:
            raise RoleError(
                f"{table.source}: the column {roles['time']!r} holds times of day, and no column was recognised as "
                f"their date. Name it {by_column('date')}.",
                table.source,
                table.cells.head(PREVIEW_ROWS),
                roles,
            )
        if not clock_only and "date" not in chosen:
            roles.pop("date", None)
    require_roles(table.source, table.cells, ROLES, roles)
    return roles


def _ids_name_records(rows: pl.DataFrame) -> bool:
    """An id that repeats on other logins more than on copies of one belongs to a user, a session or a type."""
    known = rows.drop_nulls("id")
    ids = known["id"].n_unique()
    if ids == known.height:
        return True
    logins = known.n_unique(["id", "time", "entity"])
    return logins - ids <= known.height - logins
