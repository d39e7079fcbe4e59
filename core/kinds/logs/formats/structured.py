"""Records with named fields, from JSON or a table, read by the service that wrote them."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from ....recipe import Reading
from ....records import Intake
from ....tables import Table, Times, parse_times
from .documents import paths_in, pick
from .found import Origin, found, settle
from .lines import read_line_log
from .services import DUO, ENTRA, GOOGLE, MICROSOFT_365, OKTA, Service
from .windows import WINDOWS

SERVICES = (OKTA, MICROSOFT_365, ENTRA, DUO, GOOGLE, WINDOWS)
_ENVELOPES = ("", "result.", "_source.", "auditdata.", "data.", "event.", "detail.")
"""Where Splunk, Elasticsearch and other collectors put the vendor's record."""
_JOURNAL = ("__REALTIME_TIMESTAMP", "_HOSTNAME", "SYSLOG_IDENTIFIER", "_COMM", "_PID", "MESSAGE")
_UTC_COLUMNS = {"timegenerated", "timegenerated [utc]", "systemtime"}

Read = tuple[pl.DataFrame, Intake]


def detect(names: Collection[str]) -> tuple[Service, str] | None:
    """The service that has such fields, and the envelope around them."""
    for envelope in _ENVELOPES:
        inside = {name.removeprefix(envelope) for name in names if name.startswith(envelope)}
        if service := next((service for service in SERVICES if service.detects(inside)), None):
            return service, envelope
    return None


def is_known(names: Collection[str]) -> bool:
    return "auditdata" in names or "__realtime_timestamp" in names or detect(names) is not None


def _chosen_by_hand(names: Collection[str], settings: Reading) -> bool:
    return any(role != "label" and name.casefold() in names for role, name in settings.columns.items())


def read_json(records: pl.Series, origin: Origin, settings: Reading) -> Read | None:
    """None if no known service wrote it, or the user has named its fields."""
    seen = paths_in(records)
    if "__realtime_timestamp" in seen:
        return _read_journal(records, origin, settings)
    if "auditdata" in seen:
        records = pick(records, [seen["auditdata"]])[0][0]
        seen = paths_in(records)
    known = detect(seen)
    if not known or _chosen_by_hand(seen, settings):
        return None
    service, envelope = known
    outer = next(path[:1] for name, path in seen.items() if name.startswith(envelope)) if envelope else ()
    parents = {path[:size] for path in seen.values() for size in range(len(path))}
    paths = {}
    for name in (name for names in service.fields.values() for name in names.split("|") if name):
        # A rare field, such as an error, may be missing from the sample.
        path = seen.get(envelope + name.casefold(), (*outer, *name.split(".")))
        under_text = ".".join(path[:-1]).casefold() in seen and path[:-1] not in parents
        if path not in parents and not under_text and "'" not in "".join(path):
            paths[name.casefold()] = path
    values, broken = pick(records, list(paths.values()))
    fields = pl.DataFrame(dict(zip(paths, values, strict=True)))
    blank = records.str.strip_chars().eq_missing("")
    faults = pl.select(pl.when(broken & ~blank).then(pl.lit("The record is not valid JSON, or is nested too deep.")))
    return _read(service, fields, records, faults.to_series(), origin, settings)


def read_export(table: Table, digest: str, settings: Reading) -> Read | None:
    """None if the table is no known service's export, or the user has named its columns."""
    cells = table.cells.rename(str.casefold)
    if _chosen_by_hand(cells.columns, settings):
        return None
    origin = Origin(table.source, digest, table.cells, table.notes, table.lines)
    if "auditdata" in cells.columns:
        read = read_json(cells["auditdata"], origin, settings)
    elif known := detect(cells.columns):
        fields = cells.select(
            pl.col(name).alias(name.removeprefix(known[1])) for name in cells.columns if name.startswith(known[1])
        )
        read = _read(known[0], fields, None, table.faults, origin, settings)
    else:
        return None
    return read and (read[0], replace(read[1], ignored=read[1].ignored + table.ignored))


def read_windows(origin: Origin, settings: Reading) -> Read:
    fields = origin.raw.rename(str.casefold)
    codes = [name for name in WINDOWS.fields["code"].casefold().split("|") if name in fields.columns]
    no_code = pl.coalesce(*codes, pl.repeat(None, pl.len(), dtype=pl.String)).is_null()
    faults = fields.select(pl.when(no_code).then(pl.lit("The event is cut short."))).to_series()
    return _read(WINDOWS, fields, None, faults, origin, settings)


def _read(
    service: Service, cells: pl.DataFrame, texts: pl.Series | None, faults: pl.Series, origin: Origin, settings: Reading
) -> Read:
    nothing = pl.lit(None, pl.String)
    present = {
        field: [name for name in names.casefold().split("|") if name in cells.columns and cells[name].count()]
        for field, names in service.fields.items()
    }
    rows = cells.select(
        **{
            field: pl.coalesce(*(pl.col(name).replace("", None) for name in names), nothing)
            for field, names in present.items()
        },
        record=pl.int_range(1, pl.len() + 1),
        text=nothing if texts is None else texts,
        fault=faults,
    )
    no_time = pl.when(pl.col("stamp").is_null()).then(pl.lit("The time is missing."))
    attempts = pl.concat(
        [
            service.read(rows.filter(pl.col("fault").is_null())).with_columns(cause=no_time),
            found(rows.drop_nulls("fault"), cause=pl.col("fault")),
        ]
    ).sort("record")
    column = next(iter(present["stamp"]), "")
    # TimeGenerated is UTC in Sentinel, and local in PowerShell, which also writes MachineName.
    utc = (service.utc and column != "date") or (column in _UTC_COLUMNS and "machinename" not in cells.columns)
    stamps = attempts["stamp"].rename(origin.source)
    times = parse_times(stamps, settings.model_copy(update={"timezone": "UTC"}) if utc else settings)
    notes = tuple(note for note in times.notes if not (utc and "no zone" in note))
    return settle(attempts, Times(times.values, notes), origin, service.name)


def _read_journal(records: pl.Series, origin: Origin, settings: Reading) -> Read:
    """Each entry is written out as the syslog line that it would have been."""
    values, _ = pick(records, [(name,) for name in _JOURNAL])
    micros = pl.col("__REALTIME_TIMESTAMP").cast(pl.Int64, strict=False)
    time = pl.when(micros.is_between(0, 2**53)).then(micros).cast(pl.Datetime("us"))
    line = pl.format(
        "{} {} {}[{}]: {}",
        time.dt.strftime("%FT%T%.6fZ"),
        pl.col("_HOSTNAME").fill_null("-"),
        pl.coalesce("SYSLOG_IDENTIFIER", "_COMM"),
        pl.col("_PID").fill_null("0"),
        pl.col("MESSAGE").str.replace_all("\n", " ", literal=True),
    )
    lines = pl.DataFrame(dict(zip(_JOURNAL, values, strict=True))).select(line.fill_null("")).to_series()
    return read_line_log(lines, origin, settings)
