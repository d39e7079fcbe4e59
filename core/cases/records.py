"""An analysis's findings as the store keeps them."""

import hashlib
import json
from itertools import chain

import numpy as np
import polars as pl

from .. import results
from ..findings import Findings
from ..pipeline import Analysis

EVIDENCE_ROWS = 12
FINDINGS_WITH_EVIDENCE = 2000


def identified(analysis: Analysis, findings: Findings) -> pl.DataFrame:
    """`who`, `first` and `last`: two findings are the same where `who` is and their spans overlap.

    None of it comes from a setting, a file's name or a row's place, so a verdict outlives all three.
    """
    table = analysis.events.table
    peaks, ends = table[findings.table["peak"]], findings.table["rows"].list
    contents = peaks.drop("source", "record", "row", "label", strict=False).drop(pl.selectors.temporal())
    names = peaks["identity" if "identity" in table else "subject"]
    if "account" in table:
        names = peaks["account"].zip_with((names == peaks["entity"]).fill_null(False), names)
    who = [name if name is not None else repr(contents.row(number)) for number, name in enumerate(names)]
    return pl.DataFrame(
        {
            "who": pl.Series(
                [hashlib.sha256(f"{analysis.kind.name} {name}".encode()).hexdigest()[:24] for name in who],
                dtype=pl.String,
            ),
            "first": table["seconds"].gather(ends.first()).fill_null(0),
            "last": table["seconds"].gather(ends.last()).fill_null(0),
        }
    )


def scoring_of(analysis: Analysis) -> str:
    """Scores can be compared only where this is the same."""
    recipe = analysis.recipe
    return f"{recipe.extraction.method} {analysis.learned.method if analysis.learned else recipe.score.method}"


def _evidence(analysis: Analysis, findings: Findings) -> list[str | None]:
    """The records of each finding's first and last events, fetched all at once."""
    listed = findings.table["rows"].head(FINDINGS_WITH_EVIDENCE).to_list()
    ends = [sorted({*rows[: EVIDENCE_ROWS // 2], *rows[-EVIDENCE_ROWS // 2 :]}) for rows in listed]
    wanted = np.fromiter(chain.from_iterable(ends), np.int64)
    places = dict(zip(wanted.tolist(), analysis.events.table.select("source", "record")[wanted].rows(), strict=True))
    raw = {
        (source, number): record
        for source, table in results.raw_records(analysis, wanted).items()
        for number, record in zip(table.to_series(), table.to_dicts(), strict=True)
    }
    kept = [[raw[place] for place in dict.fromkeys(places[row] for row in rows) if place in raw] for rows in ends]
    texts = [json.dumps(records, default=str) if records else None for records in kept]
    return texts + [None] * (len(findings) - len(texts))


def for_store(analysis: Analysis, findings: Findings | None = None) -> pl.DataFrame:
    """By default, all of the analysis's findings. Those that a rule hides are kept too, as the rule may expire."""
    if findings is None:
        findings = analysis.merge(np.union1d(analysis.flags.rows, analysis.flags.hidden))
    table = analysis.events.table
    described = findings.described(table, analysis.own_verdict.explain, None, analysis.kind.offset_words)
    peaks, nothing = table[findings.table["peak"]], pl.lit(None, pl.String)
    return described.hstack(identified(analysis, findings)).select(
        "id",
        "who",
        "first",
        "last",
        "entity",
        "events",
        "reason",
        *((peaks[name] if name in table else nothing).alias(name) for name in ("account", "source_ip", "merchant")),
        kind=pl.lit(analysis.kind.name),
        dated=pl.col("start").is_not_null(),
        source=pl.col("source").cast(pl.String),
        place="at" if "at" in described else pl.format("record {}", "record"),
        score=pl.col("score").cast(pl.Float64),
        # One queue holds all kinds, and their scores compare only as multiples of their thresholds.
        strength=pl.col("score").cast(pl.Float64) / (analysis.verdict.threshold or 1),
        scoring=pl.lit(scoring_of(analysis)),
        evidence=pl.Series(_evidence(analysis, findings), dtype=pl.String),
    )
