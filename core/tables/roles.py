"""Which column plays which part, from declared roles: by name first, then by values alone."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from ..errors import InputError
from ..mends import by_column

SAMPLE_ROWS = 200
PREVIEW_ROWS = 20

Grade = Callable[[pl.Series], int]
"""How well a sample of a column, named as the column and without nulls, suits a role. 0 rules it out."""


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Lower-case words without accents, split at punctuation, digits and changes of case."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", name[:200]) if not "\u0300" <= char <= "\u036f")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


@lru_cache(maxsize=4096)
def _phrases_of(name: str) -> frozenset[str]:
    words = words_of(name)
    return frozenset("".join(words[start : start + size]) for start in range(len(words)) for size in (1, 2, 3))


def mentions(name: str, words: str) -> bool:
    """Whether a name holds one of the space-separated words."""
    return not _phrases_of(name).isdisjoint(words.split())


@dataclass(frozen=True)
class Role:
    name: str
    label: str
    required: bool = False
    aliases: tuple[str, ...] = ()
    """Other spellings of the role in settings."""
    words: str = ""
    """Space-separated words that mark a column's name, best first. "username" also matches "User Name"."""
    whole_names: str = ""
    """Weaker words, which count only as the whole name."""
    avoid: str = ""
    """Words that rule a column out."""
    if_named: Grade = lambda _: 1
    if_unnamed: Grade | None = None
    """None means that values alone never settle it."""
    only_if_sole: bool = False
    """Whether values alone settle it only when no other column suits as well."""

    def rules_out(self, column: str) -> bool:
        joined = "".join(words_of(column))
        # An ending inside one of the role's own words is no word of its own: "account" is not a count.
        own = max(
            (len(word) for word in f"{self.words} {self.whole_names}".split() if joined.endswith(word)), default=0
        )
        run_together = any(len(word) > max(4, own) and joined.endswith(word) for word in self.avoid.split())
        return run_together or mentions(column, self.avoid)

    def name_rank(self, column: str) -> int:
        """Higher for a better name; 0 for a name that says nothing of this role."""
        joined, phrases, words = "".join(words_of(column)), _phrases_of(column), self.words.split()
        for at, word in enumerate(words):
            if word in phrases:
                return 2 + len(words) - at
        if joined in self.whole_names.split():
            return 2
        return int(any(len(word) > 3 and (joined.startswith(word) or joined.endswith(word)) for word in words))


class RoleError(InputError):
    """A required column was not found. It carries what a page needs to offer a choice."""

    def __init__(self, message: str, source: str, preview: pl.DataFrame, roles: dict[str, str]) -> None:
        super().__init__(message)
        self.source = source
        self.preview = preview
        self.roles = roles


def sample_of(values: pl.Series) -> pl.Series:
    """Up to a few hundred filled cells from all over a column."""
    filled = values.drop_nulls()
    return filled.gather_every(filled.len() // SAMPLE_ROWS + 1)


def resolve_choices(chosen: Mapping[str, str], roles: Sequence[Role]) -> dict[str, str]:
    """The user's choices under the roles' own names."""
    known = {spelling: role.name for role in roles for spelling in (role.name, *role.aliases)}
    for spelling in chosen:
        if spelling.strip().casefold() not in known:
            valid = ", ".join(role.name for role in roles)
            raise InputError(f"There is no column role {spelling!r}. The roles are: {valid}.")
    return {known[spelling.strip().casefold()]: column for spelling, column in chosen.items()}


def find_column(columns: Sequence[str], name: str) -> str | None:
    wanted = " ".join(name.split()).casefold()
    return next((column for column in columns if column.casefold() == wanted), None)


def guess_roles(source: str, cells: pl.DataFrame, roles: Sequence[Role], chosen: Mapping[str, str]) -> dict[str, str]:
    """Role to column. Choices stand as given; earlier roles pick first among the other columns."""
    choices = resolve_choices(chosen, roles)
    found: dict[str, str] = {}
    for name, wanted in choices.items():
        if column := find_column(cells.columns, wanted):
            found[name] = column
        elif wanted.strip():
            raise InputError(f"{source}: there is no column {wanted!r}. The columns are: {_listed(cells.columns)}.")

    def free_columns(role: Role) -> list[str]:
        if role.name in choices or role.name in found:
            return []
        return [column for column in cells.columns if column not in found.values() and not role.rules_out(column)]

    def grade(check: Grade, column: str) -> int:
        sample = sample_of(cells[column])
        return 0 if sample.is_empty() else check(sample)

    for role in roles:
        ranks = {
            column: (fit, rank, -len(words_of(column)))
            for column in free_columns(role)
            if (rank := role.name_rank(column)) and (fit := grade(role.if_named, column))
        }
        if ranks:
            found[role.name] = max(ranks, key=ranks.__getitem__)
    for role in sorted(roles, key=lambda role: role.only_if_sole):
        if role.if_unnamed is None:
            continue
        fits = {column: grade(role.if_unnamed, column) for column in free_columns(role)}
        best = [column for column, fit in fits.items() if fit and fit == max(fits.values())]
        if len(best) == 1 or (best and not role.only_if_sole):
            found[role.name] = best[0]
    return {role.name: found[role.name] for role in roles if role.name in found}


def require_roles(source: str, cells: pl.DataFrame, needed: Sequence[Role], found: dict[str, str]) -> None:
    """Raise a RoleError unless each required role has a column."""
    for role in needed:
        if role.required and role.name not in found:
            named = [column for column in cells.columns if role.name_rank(column) > 2 and not role.rules_out(column)]
            doubt = f" (most values in {named[0]!r} do not look like one)" if named else ""
            raise RoleError(
                f"{source}: no column was recognised as the {role.name}{doubt}. "
                f'Choose the "{role.label}" column {by_column(role.name)}. The columns are: {_listed(cells.columns)}.',
                source,
                cells.head(PREVIEW_ROWS),
                found,
            )


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(column[:60] for column in columns[:50]) + (" and more" if len(columns) > 50 else "")
