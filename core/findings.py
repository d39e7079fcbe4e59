"""Flagged events merged into things to look at, so that one burst is one row."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from .arrays import Floats, Ints


@dataclass(frozen=True)
class Findings:
    """Highest score first."""

    table: pl.DataFrame
    """`entity`, `start`, `end`, `events`, `score`, `peak` (the row of the top event) and `rows`."""

    @classmethod
    def merge(cls, events: pl.DataFrame, rows: Ints, scores: Floats, gap_seconds: int) -> "Findings":
        """An event with no subject stands alone. With no clock, all of a subject's events go together."""
        flagged = events.select("subject", "seconds", "time")[rows].with_columns(row=rows, score=scores[rows])
        same_subject = (pl.col("subject") == pl.col("subject").shift()).fill_null(False)
        follows = same_subject & (pl.col("seconds").diff() <= gap_seconds).fill_null(True)
        merged = (
            flagged.sort("subject", "seconds", "row")
            .group_by((~follows).cum_sum().alias("finding"))
            .agg(
                entity=pl.col("subject").first(),
                start=pl.col("time").first(),
                end=pl.col("time").last(),
                offset=pl.col("seconds").first(),
                events=pl.len(),
                score=pl.col("score").max(),
                peak=pl.col("row").get(pl.col("score").arg_max()),
                rows="row",
            )
        )
        return cls(merged.drop("finding").sort("score", "peak", descending=[True, False]))

    def __len__(self) -> int:
        return self.table.height

    def rows(self, rank: int) -> Ints:
        """The events of one finding, in time order. Ranks start at 0."""
        rows: Ints = self.table["rows"][rank].to_numpy()
        return rows

    def described(
        self,
        events: pl.DataFrame,
        explain: Callable[[Ints], list[str]],
        limit: int | None,
        offset_words: Callable[[float], str] | None = None,
    ) -> pl.DataFrame:
        """The first findings with their `id`, `reason` and, given `offset_words`, their place in the recording."""
        chosen = self.table if limit is None else self.table.head(limit)
        peaks = chosen["peak"].to_numpy().astype(np.int64)
        top_events = events.select("source", "record", "subject", "entity", "seconds")[peaks]
        # An event with a name and a time is the same event in any file; another is known only by its place.
        # Where records are found and not read, another search may give the same place to another event.
        is_found = "identity" in events
        identities = [
            (subject, entity, seconds)
            if subject is not None and seconds is not None
            else (source, record, *[seconds] * is_found)
            for source, record, subject, entity, seconds in top_events.iter_rows()
        ]
        return chosen.select(
            pl.Series("id", [hashlib.sha256(repr(facts).encode()).hexdigest()[:16] for facts in identities], pl.String),
            pl.int_range(1, pl.len() + 1).alias("rank"),
            pl.col("entity").fill_null(top_events["entity"]),
            "start",
            "end",
            *([pl.Series("at", list(map(offset_words, chosen["offset"])), pl.String)] if offset_words else []),
            "events",
            "score",
            pl.Series("reason", explain(peaks), pl.String),
            top_events["source"],
            top_events["record"],
        )
