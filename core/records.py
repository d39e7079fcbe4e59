"""What reading gives: typed rows, and an account of every record that is not among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from .files import InputFile

REJECTED_SCHEMA = pl.Schema({"line": pl.Int64, "cause": pl.String, "text": pl.String})


@dataclass(frozen=True)
class Intake:
    """How one file was read. Its records are events, ignored, duplicates or rejected."""

    source: str
    digest: str
    format: str
    events: int
    raw: pl.DataFrame
    """The file's records as text, with all its columns: row 0 is record 1."""
    rejected: pl.DataFrame
    ignored: int = 0
    duplicates: int = 0
    roles: dict[str, str] = field(default_factory=dict)
    """Role to column name; empty for formats with no columns."""
    notes: tuple[str, ...] = ()
    """Assumptions that the user should know of, as sentences."""
    joins_records: bool = False
    """Whether a later record could yet change an event, because the format writes several about one."""

    @property
    def read(self) -> int:
        return self.events + self.ignored + self.duplicates + self.rejected.height

    @property
    def date_order(self) -> str | None:
        """As the file settled it. A day's worth of later dates may not."""
        said = " ".join(self.notes)
        return next((order for order in ("day-first", "month-first") if f"Dates were read {order}" in said), None)

    def keeping(self, events: int, notes: tuple[str, ...]) -> "Intake":
        """After the other events turned out to be duplicates."""
        return replace(self, events=events, duplicates=self.duplicates + self.events - events, notes=notes)

    def repeated_as(self, file: InputFile) -> "Intake":
        copy = self.keeping(0, (f"{file.name} has the same content as {self.source}.",))
        return replace(copy, source=file.name, digest=file.digest)


@dataclass(frozen=True)
class Records:
    """Rows in input order, with `source`, `record`, `time`, `entity` and the kind's own columns.

    For a live feed, tables also have `key`, a hash that a repeat of the record would share, and `by_id`: whether it
    comes from an id, and not from the record's text.
    """

    table: pl.DataFrame
    intakes: Sequence[Intake]
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What was worked out about the files, as JSON values."""
    payload: Any = None
    """What was read that is no table, such as waveforms."""


def without_repeats(events: pl.DataFrame, earlier: Sequence[pl.DataFrame], key: Sequence[str]) -> pl.DataFrame:
    """Drops rows whose `key` came before. A guessed id may be a row number, so its key holds more than `id`."""
    if "id" not in events.columns:
        return events
    seen = pl.concat([frame.select(key) for frame in (*earlier, events) if "id" in frame.columns])
    if seen["id"].n_unique() == seen.height:
        return events
    is_new = seen.select(pl.struct(key).is_first_distinct() | pl.col("id").is_null()).to_series()
    return events.filter(is_new.tail(events.height))
