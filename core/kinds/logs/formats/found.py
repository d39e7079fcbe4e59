"""What every format gives, and its way from there to events with an account of each record."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ....errors import InputError
from ....records import Intake
from ....tables import Times
from ..columns import canonical_addresses, without_placeholders

MAX_REPEATS = 10_000
MAX_REPEATED_EVENTS = 2_000_000
ECHO_SECONDS = 3
ECHO_KINDS = 100
"""Each format has a run of so many ranks, and folds only its own records."""
_HAS_ID = (pl.col("id") != "").fill_null(False)

FOUND = pl.Schema(
    {
        "stamp": pl.String,
        "user": pl.String,
        "address": pl.String,
        "country": pl.String,
        "success": pl.Boolean,
        "id": pl.String,
        "times": pl.Int64,  # how many attempts the record stands for
        "echo": pl.Int64,  # where several records tell of one attempt, the lowest is kept
        "exact": pl.Boolean,  # the log says that this very spelling is no account
        "cause": pl.String,
    }
)
CUT_SHORT = "The login line is cut short, or does not show one address."


@dataclass(frozen=True)
class Origin:
    """The file that records came from."""

    source: str
    digest: str
    raw: pl.DataFrame
    notes: tuple[str, ...] = ()
    lines: pl.Series | None = None
    """The line of each record, where that is not its number."""


def found(rows: pl.DataFrame, **fields: pl.Expr) -> pl.DataFrame:
    """The rows as login attempts. A field that is not given is empty."""
    given = rows.with_columns(**{name: fields.get(name, pl.lit(None)).cast(kind) for name, kind in FOUND.items()})
    return given.select("record", *FOUND)


def verdict(text: pl.Expr, success: str, failure: str) -> pl.Expr:
    """True or false by two patterns, of which failure wins; null for neither."""
    return pl.when(text.str.contains(failure)).then(False).when(text.str.contains(success)).then(True)


def settle(
    attempts: pl.DataFrame, times: Times, origin: Origin, name: str, notes: Sequence[str] = ()
) -> tuple[pl.DataFrame, Intake]:
    """Events from attempts in record order. Records that are not among the attempts were ignored."""
    attempts = attempts.with_columns(time=times.values, times=pl.col("times").fill_null(1)).with_columns(
        pl.coalesce(
            "cause",
            pl.when(pl.col("time").is_null() & pl.col("stamp").is_not_null())
            .then(pl.lit("The date does not exist or cannot be read. Check the year."))
            .when(pl.col("success").is_null())
            .then(pl.lit("The outcome is missing or unknown."))
            .when(pl.col("times") > MAX_REPEATS)
            .then(pl.lit(f"The line claims more than {MAX_REPEATS:,} repeats.")),
        )
    )
    refused, sound = attempts.drop_nulls("cause"), attempts.filter(pl.col("cause").is_null())
    addresses = canonical_addresses(sound["address"].replace("", None))
    told = sound.with_columns(address=addresses, user=pl.col("user").fill_null(""))
    kept = _without_echoes(told)
    if kept["times"].sum() - kept.height > MAX_REPEATED_EVENTS:
        raise InputError(
            f"{origin.source}: its repeated messages stand for over {MAX_REPEATED_EVENTS:,} events. Split it."
        )
    rows = kept.with_columns(key=_keys(kept, origin.raw), country=without_placeholders(kept["country"]))
    if (rows["times"] > 1).any():
        rows = rows[rows.select(pl.int_range(pl.len()).repeat_by("times").explode()).to_series()]
        rows = rows.with_columns(key=pl.col("key") ^ pl.int_range(pl.len()).over("record").hash())
    events = rows.select(
        "record", "time", "country", "success", "key", "exact", entity="user", source_ip="address", by_id=_HAS_ID
    ).with_columns(pl.col("country").replace("", None))
    if echoes := told.height - kept.height:
        notes = (*notes, f"{echoes:,} records tell of a login that another record gives, and were ignored.")
    if repeats := rows.height - kept.height:
        notes = (*notes, f"Lines that stand for repeats were read as {repeats:,} more records.")
    at = refused["record"] - 1
    return events, Intake(
        source=origin.source,
        digest=origin.digest,
        format=name,
        events=events.height,
        raw=origin.raw,
        rejected=pl.DataFrame(
            {
                "line": refused["record"] if origin.lines is None else origin.lines[at].cast(pl.Int64),
                "cause": refused["cause"],
                "text": _texts(origin.raw[at]),
            }
        ),
        ignored=origin.raw.height - kept.height - refused.height,
        notes=(*origin.notes, *times.notes, *notes),
        joins_records=attempts["echo"].count() > 0,
    )


def _texts(raw: pl.DataFrame) -> pl.Series:
    return raw.select(pl.concat_str(pl.all().fill_null(""), separator=",")).to_series()


def _keys(attempts: pl.DataFrame, raw: pl.DataFrame) -> pl.Series:
    """What makes two records the same one: an id, or else the nth copy of the same text in another file."""
    text = pl.lit(_texts(raw[attempts["record"] - 1]).hash())
    copies = attempts.with_columns(text=text).with_columns(copy=pl.col("text").cum_count().over("text"))
    # Ids start again when a log is cleared, so the id alone is not enough.
    by_id = pl.struct("id", "time", "user", "success").hash()
    by_text = pl.when(pl.col("time").is_not_null()).then(pl.struct("text", "copy").hash())
    return copies.select(pl.when(_HAS_ID).then(by_id).otherwise(by_text)).to_series()


def _without_echoes(attempts: pl.DataFrame) -> pl.DataFrame:
    """Of the kinds of record that one user, address and outcome leave within seconds, only one kind counts."""
    ranked = attempts.drop_nulls(["echo", "time"])
    if ranked["echo"].n_unique() < 2:
        return attempts
    who = pl.struct(
        pl.col("user").str.to_lowercase().str.replace_all(r"^.*\\|@.*$", ""), "success", pl.col("echo") // ECHO_KINDS
    ).hash()
    apart = (pl.col("who") != pl.col("who").shift()) | (pl.col("time").diff() > pl.duration(seconds=ECHO_SECONDS))
    echoes = (
        ranked.select("record", "time", "address", "echo", who=who)
        .sort("who", "time", "record")
        .with_columns(burst=apart.fill_null(True).cum_sum())
        .with_columns(pl.col("address").backward_fill().forward_fill().over("burst"))
        .filter(pl.col("echo") > pl.col("echo").min().over("burst", "address"))
    )
    return attempts.join(echoes, on="record", how="anti", maintain_order="left")
