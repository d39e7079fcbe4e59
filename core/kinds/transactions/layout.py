"""What each column of a transaction table is. A model keeps this, so that later files are read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ...errors import InputError
from ...mends import Mend
from ...recipe import Reading
from ...tables import Table, guess_roles
from ...tables.distinct import per_distinct
from ...tables.roles import find_column, mentions, sample_of, words_of
from ...tables.times import CLOCKS, time_grade
from .columns import ROLES, is_count, share_of_numbers
from .labels import own_label_words, read_labels
from .leaks import marks_fraud
from .ledger import money_by_values, running_balances
from .screening import ID_ROWS, why_not_a_feature

UNIT_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
PAYEE_WORDS = (
    "payee beneficiary counterparty receiver recipient dest empfanger zahlungsempfanger begunstigter beneficiaire "
    "beneficiario tegenpartij " + next(role.whole_names for role in ROLES if role.name == "merchant")
)
MONEY = {"amount", "debit", "credit"}
MISSING = ["n/a", "na", "nan", "null", "none", "-", "?", "#n/a", "inf", "-inf"]


def other(name: str) -> str:
    """Where the events table keeps a column that has no role, safe from clashing with its own."""
    return f"#{name}"


@dataclass(frozen=True)
class Layout:
    roles: Mapping[str, str]
    numbers: list[str]
    categories: list[str]
    left_out: Mapping[str, str]
    """Column to cause."""
    time_unit: str | None
    """For a time that is a count; None for a calendar."""
    label_words: Mapping[str, bool] = field(default_factory=dict)
    """This table's own two labels, such as -1 and 1. True is fraud."""
    pays_people: bool = False
    """Whether the merchant column may name people, so that masking must hide it too."""

    @property
    def category_columns(self) -> dict[str, str]:
        """Every column of names but the customer's, and where the events table keeps it."""
        named = {role: role for role in ("merchant", "category") if role in self.roles}
        return named | {name: other(name) for name in self.categories}

    def matched_to(self, table: Table, chosen: Mapping[str, str], origin: str) -> dict[str, str]:
        """The layout's column names as this table spells them. Only a label or an id may be missing."""
        roles = {**self.roles, **{role: name for role, name in chosen.items() if role in ("label", *self.roles)}}
        wanted = {
            **{role: name for role, name in roles.items() if name},
            **{other(name): name for name in self.numbers + self.categories},
        }
        found = {key: find_column(table.cells.columns, name) for key, name in wanted.items()}
        if missing := [wanted[key] for key, column in found.items() if not column and key not in ("label", "id")]:
            raise InputError(
                f"{table.source}: these columns of {origin} are missing: {', '.join(missing[:30])}. "
                f"Export the file with them, or {Mend.RENAMED_COLUMN}."
            )
        columns = {key: column for key, column in found.items() if column}
        if "label" not in columns and "label" not in chosen:
            # Labels may come with a later file only, or under another name.
            spare = table.cells.drop(set(columns.values()))
            spare = spare.drop(filter(None, (find_column(spare.columns, name) for name in self.left_out)))
            columns |= guess_roles(table.source, spare, [role for role in ROLES if role.name == "label"], {})
        return columns


def _names_only_a_side(column: str, side: str) -> bool:
    """Without its opposite, "credit" is money in but "credit history" is not."""
    words = next(role.words for role in ROLES if role.name == side).split()
    return "".join(words_of(column)) in words or mentions(column, "amount amt")


def settle_roles(table: Table, settings: Reading) -> dict[str, str]:
    cells = table.cells.drop(filter(None, (find_column(table.cells.columns, name) for name in settings.leave_out)))
    roles = guess_roles(table.source, cells, ROLES, settings.columns)
    clock = "time" in roles and time_grade(sample_of(cells[roles["time"]])) == CLOCKS
    if "date" in roles and "time" not in roles:
        roles["time"] = roles["date"]
    if clock and "date" not in roles:
        del roles["time"]
    if not clock:
        roles.pop("date", None)
    if ("debit" in roles) != ("credit" in roles):
        side = "debit" if "debit" in roles else "credit"
        if "amount" in roles or not (side in settings.columns or _names_only_a_side(roles[side], side)):
            del roles[side]
    if "debit" in roles and "credit" in roles:
        roles.pop("amount", None)
    unnamed = not table.has_header or not MONEY & roles.keys()
    if unnamed and "time" in roles and not MONEY & settings.columns.keys():
        others = {role: name for role, name in roles.items() if role not in MONEY}
        if found := money_by_values(replace(table, cells=cells), others):
            roles = others | found
    if "amount" not in roles:
        roles.pop("direction", None)
    return roles


def _time_unit(values: pl.Series) -> str:
    for unit, words in (("hours", "hour hours"), ("days", "day days"), ("minutes", "minute minutes")):
        if mentions(values.name, words):
            return unit
    if not mentions(values.name, "step tick period"):
        return "seconds"
    # Steps that are hours show the day's rhythm.
    steps = values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    volume = np.diff(np.bincount((steps - steps.min()).clip(0, 10_000).astype(int)).astype(float))
    if len(volume) < 72 or not volume.any():
        return "days"
    return "hours" if volume[24:] @ volume[:-24] > 0.3 * (volume @ volume) else "days"


def _is_numeric(values: pl.Series) -> bool:
    """A few codes with a letter among them are a category. Many numbers with "n/a" among them are still numbers."""
    sample = sample_of(values)
    if sample.n_unique() > ID_ROWS:
        return share_of_numbers(sample) > 0.5
    distinct = values.drop_nulls().unique().head(200)
    return share_of_numbers(distinct.filter(~distinct.str.to_lowercase().is_in(MISSING))) == 1


def _pays_people(cells: pl.DataFrame, roles: Mapping[str, str]) -> bool:
    if "merchant" not in roles:
        return False
    if mentions(roles["merchant"], PAYEE_WORDS):
        return True
    if "customer" not in roles:
        return False
    payers, payees = (cells[roles[role]].unique().str.to_lowercase() for role in ("customer", "merchant"))
    return payees.is_in(payers.implode()).any()


def find_layout(table: Table, settings: Reading) -> Layout:
    cells, roles = table.cells, settle_roles(table, settings)
    kept, dropped = ({name.casefold() for name in names} for names in (settings.keep, settings.leave_out))
    label_words, labels = {}, None
    if "label" in roles:
        label_words = own_label_words(cells[roles["label"]])
        labels = per_distinct(cells[roles["label"]], lambda distinct: read_labels(distinct, label_words))
    guessed_category = "category" in roles and "category" not in settings.columns
    if guessed_category and labels is not None and marks_fraud(cells[roles["category"]], labels):
        del roles["category"]
    customers = cells[roles["customer"]] if "customer" in roles else None
    numbers: list[str] = []
    categories: list[str] = []
    left_out: dict[str, str] = {}
    balances = running_balances(table, roles)
    for values in cells.drop(set(roles.values())):
        numeric = _is_numeric(values)
        if values.name.casefold() in dropped:
            left_out[values.name] = "the settings say so"
        elif values.name.casefold() not in kept and values.name in balances:
            left_out[values.name] = "it is the running balance"
        elif values.name.casefold() not in kept and (
            cause := why_not_a_feature(values, labels, customers, numeric=numeric, timed="time" in roles)
        ):
            left_out[values.name] = cause
        else:
            (numbers if numeric else categories).append(values.name)
    counted = "time" in roles and is_count(sample_of(cells[roles["time"]]))
    unit = (settings.time_unit or _time_unit(cells[roles["time"]])) if counted else None
    return Layout(roles, numbers, categories, left_out, unit, label_words, _pays_people(cells, roles))
