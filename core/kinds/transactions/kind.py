"""Transactions as the pipeline sees them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...events import Events, Kind, Memory, Workshop
from ...learn.examples import Examples
from ...recipe import TEXTBOOK_KNN, Recipe, Training
from ...records import Records
from ...timeline import DAY, Ordered
from . import signs
from .columns import ROLES
from .examples import make_examples
from .history import History, amount_scale
from .judge import PaymentJudge
from .layout import Layout, other
from .leaks import fair_order
from .paper import LOG, RARITY, paper_features, plain_features
from .read import read_transactions

MAX_LEVELS = 16
SPREAD_FLOORS = {"default": 0.5, "paper": 0.2, "plain": 0}
"""For our own features, in points or log amounts: one that hardly varies must not be blown up by z-scoring."""
HISTORY_DAYS = 400
# Wide tables make exact neighbours slow, and the recommended score hardly needs them.
DEFAULT = Recipe().changed(neighbors={"sample": 4096})
PAPER = DEFAULT.changed(
    extraction={"method": "paper"},
    features={"components": 3},
    clusters={"n_clusters": 3},
    score={"method": "centroid"},
    flag={"rule": "share"},
    training={"test_share": 0.35},
)


def _history_columns(layout: Layout) -> list[str]:
    return ["seconds", "time", "account", "merchant", "category", "amount", "label", *map(other, layout.categories)]


def _facts(table: pl.DataFrame, layout: Layout) -> dict[str, Any]:
    """What is fitted once, on the earlier part, so that a test part has no say in it."""
    early = (
        table if table["seconds"].has_nulls() else table.filter(pl.col("seconds") <= pl.col("seconds").quantile(0.5))
    )
    levels = {
        name: sorted(values)
        for name, column in layout.category_columns.items()
        if len(values := early[column].drop_nulls().unique()) <= MAX_LEVELS
    }
    return {
        "scale": amount_scale(early["amount"].fill_null(0)),
        "levels": levels,
        "out_is_negative": bool((early["amount"] < 0).sum() > early.height / 2),
        "clock": not table["time"].has_nulls() and early["time"].dt.time().n_unique() > 2,
    }


def _new_categories(table: pl.DataFrame, layout: Layout, known: pl.DataFrame) -> list[str]:
    notes = []
    for name, column in layout.category_columns.items():
        new = table[column].drop_nulls()
        new = new.filter(~new.is_in(known[column].unique().implode()))
        if new.len():
            values = new.unique(maintain_order=True)
            notes.append(
                f"New to the model in {name}: {values.len():,} values on {new.len():,} rows, "
                f"such as {', '.join(values.head(3))}."
            )
    return notes


def _phrase(name: str, value: float) -> str:
    if name.startswith(RARITY):
        return f"a {name.removeprefix(RARITY)} with 1 in {np.exp(value):,.0f} of the payments"
    return f"{name.removesuffix(LOG).lower()} about {signs.money(np.expm1(value))}"


def _with_clock(table: pl.DataFrame, timezone: str, facts: Mapping[str, Any]) -> pl.DataFrame:
    local = pl.col("time").dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    incoming = pl.col("amount") > 0 if facts["out_is_negative"] else pl.col("amount") < 0
    return table.with_columns(local=local, hours=(local.dt.hour() + 1) // 3 % 8, incoming=incoming.fill_null(False))


def _extract(records: Records, recipe: Recipe, memory: Memory | None, _work: Workshop) -> Events:
    layout = Layout(**records.facts["layout"])
    facts = memory.facts if memory else _facts(records.table, layout)
    ordered = Ordered.of(
        records.table.select(_history_columns(layout)),
        memory.history if memory else None,
        "seconds",
        live=bool(memory and memory.live),
    )
    table, past = (_with_clock(frame, recipe.reading.timezone, facts) for frame in (records.table, ordered.table))
    table = table.with_columns(subject="entity")
    points, quoted = (
        frame[ordered.places] if frame.width else frame
        for frame in signs.weigh(History(past, facts["scale"]), layout, clock=facts["clock"])
    )
    method, judge = recipe.extraction.method, None
    if method == "paper":
        features = paper_features(table, layout, memory.learned_from if memory else table)
    elif method == "plain":
        features = plain_features(table, layout)
    else:
        features = plain_features(table, layout, log_amount=True)
        features.columns = [f"{name} (column)" if name in points else name for name in features.columns]
        judge = PaymentJudge(table, layout, points, quoted, features.columns if layout.numbers else [])
        features = features.hstack(points.get_columns())

    def examples(training: Training) -> Examples:
        shuffled = None if memory else fair_order(past)
        history = History(past if shuffled is None else past[shuffled], facts["scale"])
        places, sign_points, notes = ordered.places, points, []
        if shuffled is not None:
            places = np.argsort(shuffled)[places]
            weighed, _ = signs.weigh(history, layout, clock=facts["clock"])
            sign_points = weighed[places] if weighed.width else weighed
            notes.append("The order of the rows gives the label away, so rows that no time sets apart were shuffled.")
        made = make_examples(
            history,
            places,
            table,
            layout,
            facts["levels"],
            sign_points,
            delay_days=training.label_delay_days,
            clock=facts["clock"],
            keep=None if memory else recipe.reading.keep,
        )
        return replace(made, notes=(*notes, *made.notes))

    return Events(
        table,
        features.cast(pl.Float32).to_numpy(),
        tuple(features.columns),
        spread_floor=np.array(
            [
                SPREAD_FLOORS[method] * (name.removesuffix(" (column)") not in layout.numbers)
                for name in features.columns
            ]
        ),
        judge=judge,
        phrases={
            name: partial(_phrase, name) for name in features.columns if name.endswith(LOG) or name.startswith(RARITY)
        },
        notes=(*ordered.notes, *(_new_categories(table, layout, memory.history) if memory else ())),
        facts={**records.facts, **facts},
        examples=examples,
    )


def _remember(records: Records) -> pl.DataFrame:
    history = records.table.select(_history_columns(Layout(**records.facts["layout"])))
    if history["seconds"].has_nulls():
        return history
    return history.filter(pl.col("seconds") >= pl.col("seconds").max() - HISTORY_DAYS * DAY).sort(
        "seconds", maintain_order=True
    )


KIND = Kind(
    name="transactions",
    event_noun="transaction",
    entity_noun="customer",
    roles=ROLES,
    presets={"default": DEFAULT, "paper": PAPER, "knn": TEXTBOOK_KNN},
    read=read_transactions,
    extract=_extract,
    remember=_remember,
    export_columns=("amount",),
    merge_gap_seconds=14 * DAY,
    methods=("boosting", "fda", "svm", "pso-svm", "mpso-svm", "mmpso-svm", "random-svm"),
    labels_arrive_late=True,
    enough_events=50,
    label_help="Bring a table with a column that marks fraud, such as 1 for fraud and 0 for clean.",
)
