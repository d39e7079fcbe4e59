"""What the team knows that the files do not: allow rules, approved tickets, and accounts that should be closed."""

import ipaddress
import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import polars as pl

from .masking import aliases, has_key

RULE_FIELDS = ("user", "network", "merchant", "time")
RULES = pl.Schema(
    {
        "id": pl.String,
        "field": pl.String,
        "value": pl.String,
        "first": pl.Int64,
        "last": pl.Int64,
        "reason": pl.String,
        "expires": pl.Int64,
    }
)
TICKETS = pl.Schema(
    {"ticket": pl.String, "account": pl.String, "first": pl.Int64, "last": pl.Int64, "title": pl.String}
)
"""Approved windows only. An empty account means anyone."""
DIRECTORY = pl.Schema({"account": pl.String, "state": pl.String, "since": pl.Int64})
"""Closed accounts only. With no `since`, every login counts."""


class Attack(StrEnum):
    """How a clause about a password attack opens. No ticket approves one. Stored findings hold these words."""

    GUESSING = "password guessing"
    SPRAYING = "password spraying"
    GOT_IN = "got in"


def tells_of(reasons: pl.Expr, *attacks: Attack) -> pl.Expr:
    return reasons.str.contains(rf"(?:^|; )(?:{'|'.join(attacks)})\b")


def short_name(names: pl.Expr) -> pl.Expr:
    r"""DOMAIN\name and name@domain as name: a ticket system and a log seldom spell a user alike."""
    return names.str.to_lowercase().str.replace(r"^.*\\", "").str.replace(r"@.*$", "")


def _every_alias(names: pl.Series) -> list[pl.Series]:
    """The names as each kind would mask them."""
    return [aliases(names, prefix) for prefix in ("user", "customer") if names.len() and has_key()]


def _also_masked(table: pl.DataFrame, column: str, *, title: str | None = None) -> pl.DataFrame:
    """Each name, and the aliases that masking would give it. Free text may name the person, so aliases go without."""
    named = table.filter(pl.col(column) != "")
    spellings = pl.concat([named, named.with_columns(short_name(pl.col(column)))]).unique(maintain_order=True)
    masked = [spellings.with_columns(names.alias(column)) for names in _every_alias(spellings[column])]
    blanked = [part.with_columns(pl.lit("").alias(title)) if title else part for part in masked]
    return pl.concat([table.with_columns(short_name(pl.col(column))), *blanked])


def _in_network(addresses: pl.Series, written: str) -> pl.Series:
    network, inside = ipaddress.ip_network(written, strict=False), []
    for address in addresses.drop_nulls().unique():
        with suppress(ValueError):
            inside += [address] * (ipaddress.ip_address(address) in network)
    return addresses.is_in(pl.Series(inside, dtype=pl.String).implode())


@dataclass(frozen=True)
class Context:
    """The frames that its methods take have `entity`, `first` and `last` (null with no clock), and may have
    `account`, `source_ip` and `merchant`. They give a value for each row."""

    rules: pl.DataFrame = field(default_factory=RULES.to_frame)
    tickets: pl.DataFrame = field(default_factory=TICKETS.to_frame)
    directory: pl.DataFrame = field(default_factory=DIRECTORY.to_frame)

    @cached_property
    def token(self) -> tuple[int, ...]:
        return tuple(int(table.hash_rows().sum()) for table in (self.rules, self.tickets, self.directory))

    def in_force(self) -> "Context":
        return Context(self.rules.filter(pl.col("expires") > time.time()), self.tickets, self.directory)

    def hidden_by(self, spans: pl.DataFrame) -> pl.Series:
        """The id of the first rule that covers all of the row's span."""
        nothing = pl.repeat(None, spans.height, dtype=pl.String, eager=True)
        hidden = nothing
        for rule in self.rules.iter_rows(named=True):
            value = rule["value"].lower()
            if rule["field"] == "network":
                covered = _in_network(spans.get_column("source_ip", default=nothing), value)
            elif rule["field"] == "time":
                covered = nothing.is_null()
            else:
                names = spans.get_column(
                    "merchant" if rule["field"] == "merchant" else "entity", default=nothing
                ).str.to_lowercase()
                covered = names.is_in([value, *(masked[0] for masked in _every_alias(pl.Series([value])))])
            if rule["first"] is not None:
                covered &= (spans["first"] >= rule["first"]) & (spans["last"] <= rule["last"])
            hidden = hidden.fill_null(pl.select(pl.when(covered).then(pl.lit(rule["id"]))).to_series())
        return hidden

    def explained_by(self, spans: pl.DataFrame, *, masked: bool = False) -> pl.Series:
        """Words for the approved ticket whose window holds all of the row's span. Rows also have a `reason`."""
        begins = pl.when(~tells_of(pl.col("reason"), *Attack)).then("first")
        own = spans.select(name=short_name(pl.col("account")), begins=begins, ends="last").with_row_index()
        tickets = _also_masked(self.tickets, "account", title="title")
        inside = (pl.col("first") <= pl.col("begins"), pl.col("last") >= pl.col("ends"))
        named = own.join_where(tickets, pl.col("name") == pl.col("account"), *inside)
        anyone = own.join_where(tickets.filter(account=""), *inside)
        title = pl.when((pl.col("title") != "") & (not masked)).then(pl.format(" ({})", "title")).otherwise(pl.lit(""))
        found = pl.concat(
            [
                part.sort("ticket").select("index", words=pl.format("explained by ticket {}{}", "ticket", title))
                for part in (named, anyone)
            ]
        )
        return own.join(found.unique("index", keep="first"), "index", "left", maintain_order="left")["words"]

    def closed(self, logins: pl.DataFrame) -> pl.Series:
        """Words for a successful login by an account that had been closed."""
        closed = _also_masked(self.directory, "account").unique("account", keep="first").rename({"account": "name"})
        names = (
            logins.select(pl.col("account").unique())
            .with_columns(name=short_name(pl.col("account")))
            .join(closed, "name")
        )
        joined = logins.select("account", "seconds", "success").join(names, "account", "left", maintain_order="left")
        since = pl.from_epoch("since").dt.strftime(" since %d %b %Y").fill_null("")
        after = (pl.col("seconds") >= pl.col("since")).fill_null(True)
        return joined.select(
            pl.when(pl.col("success") & after).then(pl.format("a login by an account that is {}{}", "state", since))
        ).to_series()


def spans_of(events: pl.DataFrame) -> pl.DataFrame:
    moment = pl.when(pl.col("time").is_not_null()).then("seconds")
    return events.select(
        *({"entity", "account", "source_ip", "merchant"} & set(events.columns)), first=moment, last=moment
    )
