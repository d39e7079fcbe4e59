"""A log of one record a line, in which several programs may have written."""

from dataclasses import replace

import polars as pl

from ....recipe import Reading
from ....records import Intake
from .appliances import ASA, FREERADIUS, OPENVPN
from .firewalls import CEF, FORTIGATE, PALO_ALTO
from .found import ECHO_KINDS, Origin, settle
from .sshd import probes, read_sshd
from .syslog import SYSLOG_LINE, line_times

FORMATS = (CEF, ASA, FORTIGATE, PALO_ALTO, OPENVPN, FREERADIUS)
HEAD_LINES = 200

# Colour codes come with a copy from a terminal, and runs of NUL with a crash.
_TERMINAL_NOISE = r"\x1b\[[0-9;]*[mK]|\x00+"


def _cleaned(lines: pl.Series) -> pl.Series:
    return lines.str.replace_all(_TERMINAL_NOISE, "").str.replace_all("\xa0", " ", literal=True)


def is_line_log(head: list[str]) -> bool:
    lines = _cleaned(pl.Series([line[:2000] for line in head if line.strip()], dtype=pl.String))
    if lines.str.contains(SYSLOG_LINE).sum() > lines.len() / 3:
        return True
    # These start in ways that no table does, so one line among a server's chatter is enough.
    return any(lines.str.contains(each.pattern).any() for each in FORMATS)


def read_line_log(written: pl.Series, origin: Origin, settings: Reading) -> tuple[pl.DataFrame, Intake]:
    lines = _cleaned(written)
    rows = lines.to_frame("line").with_columns(record=pl.int_range(1, pl.len() + 1))
    parts = {"sshd": read_sshd(rows)}
    for number, each in enumerate(FORMATS):
        marked = rows.filter(pl.col("line").str.contains_any(list(each.marks)))
        if marked.height and (own := marked.filter(pl.col("line").str.contains(each.pattern))).height:
            parts[each.name] = each.read(own).with_columns(pl.col("echo") + number * ECHO_KINDS)
    attempts = pl.concat(parts.values()).unique("record", keep="first").sort("record")
    stamps, times = line_times(lines, attempts["record"] - 1, attempts["stamp"], settings)
    name = ", ".join(name for name, part in parts.items() if part.height) or "syslog"
    events, intake = settle(attempts.with_columns(stamp=stamps), times, origin, name, probes(rows, attempts["address"]))
    return events, replace(intake, joins_records=intake.joins_records or OPENVPN.name in parts)
