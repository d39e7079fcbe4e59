"""Scores and reasons of logins, with what the team's directory and tickets add to them."""

from dataclasses import replace

import numpy as np
import polars as pl

from .arrays import Ints
from .context import Context, spans_of
from .events import Verdict


def _joined(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def with_closed_accounts(verdict: Verdict, events: pl.DataFrame, context: Context) -> Verdict:
    if context.directory.is_empty() or "success" not in events:
        return verdict
    closed = context.closed(events)

    def explain(rows: Ints) -> list[str]:
        """Of a login that is otherwise ordinary, no more need be said."""
        odd = verdict.scores[rows] > verdict.threshold / 4
        parts = zip(closed[rows], verdict.explain(rows), odd, strict=True)
        return [_joined(state, reason if is_odd or not state else None) for state, reason, is_odd in parts]

    scores = verdict.scores + closed.is_not_null().to_numpy() * np.float32(2 * verdict.threshold + 1e-3)
    return Verdict(scores, verdict.threshold, explain)


def with_tickets(verdict: Verdict, events: pl.DataFrame, context: Context, *, masked: bool) -> Verdict:
    if context.tickets.is_empty() or "success" not in events:
        return verdict

    def explain(rows: Ints) -> list[str]:
        reasons = verdict.explain(rows)
        spans = spans_of(events[rows]).with_columns(pl.Series("reason", reasons, pl.String))
        return list(map(_joined, context.explained_by(spans, masked=masked), reasons))

    return replace(verdict, explain=explain)
