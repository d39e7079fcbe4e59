"""Transaction tables as typed rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain

import polars as pl

from ... import spread
from ...errors import InputError
from ...events import Memory
from ...files import InputFile
from ...masking import aliases, mask
from ...mends import by_column
from ...recipe import Reading
from ...records import Intake, Records, without_repeats
from ...tables import Table, parse_numbers, parse_times
from ...tables.distinct import per_distinct
from ...tables.load import GLANCE_BYTES, glance, table_from_bytes
from ...tables.roles import RoleError, resolve_choices
from ...tables.text import read_bytes
from ...tables.times import joined_time
from .columns import MONEY_OUT, ROLES
from .labels import own_label_words, read_labels
from .layout import MONEY, UNIT_SECONDS, Layout, find_layout, other, settle_roles
from .ledger import balance_rows, signed_side
from .statements import read_statement, statement_format

LARGEST = 1e18
"""Beyond this a number is a marker for "missing", and its square would overflow."""


def _load(source: str, stored: bytes) -> Table:
    if format_name := statement_format(stored):
        return read_statement(source, stored, format_name)
    return table_from_bytes(source, stored, ROLES)


def looks_like_transactions(file: InputFile) -> bool:
    """Whether a file is a bank statement, or a table with an amount. Of long text, only the start is looked at."""
    try:
        if statement_format(read_bytes(file, GLANCE_BYTES)):
            return True
        table = glance(file, ROLES)
        return bool(MONEY & settle_roles(replace(table, cells=table.cells.head(1000)), Reading()).keys())
    except InputError:
        return False


def _numbers(table: Table, column: str) -> pl.Series:
    numbers = parse_numbers(table.cells[column], table)
    return numbers.set((numbers.abs() > LARGEST).fill_null(False), None)


def _amounts(table: Table, columns: Mapping[str, str]) -> pl.Series | None:
    """Money out is negative where the file says which way it went."""
    if "amount" in columns:
        amounts = _numbers(table, columns["amount"])
        if "direction" not in columns:
            return amounts
        out = table.cells[columns["direction"]].str.to_lowercase().is_in(MONEY_OUT).fill_null(False)
        return (-amounts.abs()).zip_with(out, amounts)
    sides = [
        signed_side(_numbers(table, columns[role]), sign)
        for role, sign in (("debit", -1), ("credit", 1))
        if role in columns
    ]
    if not sides:
        return None
    known = pl.any_horizontal(pl.all().is_not_null())
    return pl.DataFrame(sides).select(pl.when(known).then(pl.sum_horizontal(pl.all()))).to_series()


def _folded(values: pl.Series) -> pl.Series:
    return per_distinct(values, lambda distinct: distinct.str.to_lowercase())


def _typed(
    table: Table, layout: Layout, columns: Mapping[str, str], settings: Reading
) -> tuple[pl.DataFrame, list[str]]:
    cells, notes = table.cells, []
    rows = pl.select(record=pl.int_range(1, cells.height + 1)).with_columns(
        time=pl.lit(None, pl.Datetime("us", "UTC")),
        seconds=pl.lit(None, pl.Int64),
        amount=pl.lit(None, pl.Float64),
        label=pl.lit(None, pl.Boolean),
        **{name: pl.lit(None, pl.String) for name in ("entity", "account", "merchant", "category")},
    )
    found: dict[str, pl.Series] = {}
    if "time" in columns and layout.time_unit:
        seconds = _numbers(table, columns["time"]) * UNIT_SECONDS[layout.time_unit]
        found["seconds"] = seconds.set((seconds.abs() > 2**34).fill_null(False), None).cast(pl.Int64)
        notes.append(f"{columns['time']} was read as a count of {layout.time_unit}.")
    elif "time" in columns:
        times = parse_times(joined_time(cells, columns), settings, table)
        found |= {"time": times.values, "seconds": times.values.dt.epoch("s")}
        notes += times.notes
    if (amounts := _amounts(table, columns)) is not None:
        found["amount"] = amounts
    if not table.has_header and {"debit", "credit"} <= columns.keys():
        notes.append(f"Money out was read from {columns['debit']}, and money in from {columns['credit']}.")
    if "label" in columns:
        words = layout.label_words or ({} if "label" in layout.roles else own_label_words(cells[columns["label"]]))
        found["label"] = per_distinct(cells[columns["label"]], lambda distinct: read_labels(distinct, words))
        if words:
            clean, fraud = sorted(words, key=words.__getitem__)
            notes.append(f"In {columns['label']}, {fraud!r} was read as fraud and {clean!r} as clean.")
        if unknown := found["label"].null_count() - cells[columns["label"]].null_count():
            notes.append(
                f"{unknown:,} labels were not understood, and count as missing. Write 1 for fraud and 0 for clean."
            )
    if "customer" in columns:
        found |= {"entity": cells[columns["customer"]], "account": _folded(cells[columns["customer"]])}
    found |= {role: _folded(cells[columns[role]]) for role in ("merchant", "category") if role in columns}
    if place := columns.get("merchant") or columns.get("category"):
        found["place"] = cells[place]
    found |= {other(name): _folded(cells[columns[other(name)]]) for name in layout.categories}
    for name in layout.numbers:
        found[other(name)] = _numbers(table, columns[other(name)])
        if unread := found[other(name)].null_count() - cells[columns[other(name)]].null_count():
            notes.append(f"{unread:,} values of {name} are not numbers, and count as missing.")
    if "id" in columns:
        found["id"] = cells[columns["id"]]
    return rows.with_columns(**found), notes


def _read_file(
    file: InputFile, table: Table, layout: Layout, columns: Mapping[str, str], settings: Reading
) -> tuple[pl.DataFrame, Intake]:
    rows, notes = _typed(table, layout, columns, settings)
    has_amount = bool(MONEY & columns.keys())
    causes = rows.select(
        pl.when(pl.col("seconds").is_null() & ("time" in columns))
        .then(pl.lit("The time is missing or cannot be read. Write it like 2026-01-31 08:00:00."))
        .when(pl.col("amount").is_null() & has_amount)
        .then(pl.lit("The amount is missing or is not a number."))
    ).to_series()
    balances = balance_rows(table, columns) & table.faults.is_null() & has_amount
    if balances.any():
        notes.append(f"{balances.sum():,} rows that only state a balance were ignored.")
        causes = causes.set(balances, None)
    events = rows.filter(table.faults.is_null() & causes.is_null() & ~balances)
    roles = {role: name for role, name in columns.items() if not role.startswith("#")}
    rejected = table.rejected(causes)
    if events.is_empty() and rejected.is_empty():
        raise InputError(f"{file.name}: there are balances, but no payments. Export a longer period.")
    if events.is_empty():
        line, cause, _ = rejected.row(0)
        place = f"{table.unit.title()} {line}"
        message = f"{file.name}: no row could be read. {place}: {cause} Correct a column {by_column()}."
        raise RoleError(message, file.name, table.cells.head(), roles)
    return events, Intake(
        file.name,
        file.digest,
        table.format,
        events.height,
        table.cells,
        rejected,
        table.ignored + int(balances.sum()),
        roles=roles,
        notes=tuple(notes),
    )


def _layout_notes(layout: Layout) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for name, cause in layout.left_out.items():
        by_cause.setdefault(cause, []).append(name)
    return [f"Left out, because {cause}: {', '.join(names[:20])}." for cause, names in by_cause.items()]


def _masked(records: Records, layout: Layout) -> Records:
    if layout.pays_people:
        # With the customers' own prefix, someone who both pays and is paid keeps one alias.
        payees = aliases(records.table["merchant"], "customer")
        records = replace(records, table=records.table.with_columns(merchant=payees, place=payees))
    return mask(records, "customer")


def _parse(
    file: InputFile, layout: Layout | None, settings: Reading, decided_by: str, keep_raw: bool
) -> tuple[Layout, pl.DataFrame, Intake]:
    table = _load(file.name, read_bytes(file))
    layout = layout or find_layout(table, settings)
    if not (layout.numbers or MONEY & layout.roles.keys()):
        message = (
            f"{file.name}: there is no amount, and no other column of numbers that changes. Name the amount "
            f"{by_column('amount')}. The columns are: {', '.join(table.cells.columns[:50])}."
        )
        raise RoleError(message, file.name, table.cells.head(), dict(layout.roles))
    columns = layout.matched_to(table, resolve_choices(settings.columns, ROLES), decided_by)
    events, intake = _read_file(file, table, layout, columns, settings)
    notes = (*table.notes, *intake.notes, *_layout_notes(layout))
    return layout, events, replace(intake, notes=notes, raw=intake.raw if keep_raw else intake.raw.clear())


def read_transactions(files: Sequence[InputFile], settings: Reading, memory: Memory | None) -> Records:
    """The first file, or the model, decides what the columns are."""
    chosen = resolve_choices(settings.columns, ROLES)
    layout = Layout(**memory.facts["layout"]) if memory else None
    sources = pl.Enum(list(dict.fromkeys(file.name for file in files)))
    parse = partial(
        _parse, settings=settings, decided_by="the model" if memory else files[0].name, keep_raw=not spread.active()
    )
    distinct: dict[str, InputFile] = {}
    for file in files:
        distinct.setdefault(file.digest, file)
    waiting = list(distinct.values())
    parsed = [] if layout else [next(spread.per_file(partial(parse, layout=None), [waiting.pop(0)]))()]
    layout = layout or parsed[0][0]
    results = chain(parsed, (result() for result in spread.per_file(partial(parse, layout=layout), waiting)))
    identity = ["id"] if chosen.get("id") else ["id", "seconds", "account", "amount"]
    frames: list[pl.DataFrame] = []
    intakes: list[Intake] = []
    for file in files:
        if first := next((intake for intake in intakes if intake.digest == file.digest), None):
            intakes.append(first.repeated_as(file))
            continue
        _, events, intake = next(results)
        events = without_repeats(events, frames, identity)
        if memory and memory.live:
            key = (
                pl.when(pl.col("id").is_not_null()).then(pl.struct(identity).hash()) if "id" in events else pl.lit(None)
            )
            events = events.with_columns(key=key.cast(pl.UInt64), by_id=True)
        frames.append(events.with_columns(source=pl.lit(file.name, sources)))
        intakes.append(intake.keeping(events.height, intake.notes))
    rows = pl.concat([frame.drop("id", strict=False) for frame in frames])
    records = Records(rows.with_columns(pl.col("entity").first().over("account")), intakes, {"layout": asdict(layout)})
    return _masked(records, layout) if settings.mask_names else records
