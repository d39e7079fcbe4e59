"""Why a login was flagged, as a sentence."""

import calendar
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...arrays import Ints
from ...context import Attack
from ...detect.reasons import Phrases
from ...timeline import DAY, HOUR, NONE
from ...words import counted
from . import signs

WORTH_SAYING = 1.0
USUAL_SHARE = 0.95
MIN_USUAL_LOGINS = 5


def _around(hour: float) -> str:
    return f"around {round(hour) % 24:02}:00"


def _sign_phrase(sign: str) -> Callable[[float], str]:
    return lambda points: f"{'signs' if points >= WORTH_SAYING else 'little sign'} of: {sign.lower()}"


PHRASES: Phrases = {
    "Hour of day": _around,
    "Hour": _around,
    "Weekday": lambda day: f"around {calendar.day_name[round(day - 2) % 7]}",
    "Minute": lambda minute: f"{'late' if minute >= 30 else 'early'} in the hour",
    "Second": lambda second: f"{'late' if second >= 30 else 'early'} in the minute",
    "Day off": lambda share: f"{share:.0%} on days off",
    "Failed": lambda share: f"{share:.0%} failed",
    **{sign: _sign_phrase(sign) for sign in signs.SIGNS},
}


def duration(seconds: float) -> str:
    for size, unit in ((DAY, "days"), (HOUR, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return "about a minute" if seconds >= 45 else "seconds"


def usual_hours(hours: Sequence[int], counts: Sequence[int]) -> str | None:
    """The shortest stretch of the clock that holds nearly all logins; None if that is most of the day."""
    by_hour = np.bincount(hours, counts, minlength=24)
    running = np.append(0, np.tile(by_hour, 2).cumsum())
    lengths = np.searchsorted(running, running[:24] + USUAL_SHARE * by_hour.sum()) - np.arange(24)
    start = int(lengths.argmin())
    return f"{start:02}:00 to {(start + lengths[start]) % 24:02}:00" if lengths[start] <= 18 else None


class Explainer:
    def __init__(self, logins: pl.DataFrame, weighed: pl.DataFrame, users: Ints) -> None:
        """Each has a row a login, in time order. `users` numbers the accounts."""
        self._logins, self._users = logins.hstack(weighed), users
        self._usual: dict[str, str] = {}

    def _habits(self, wanted: Ints) -> pl.DataFrame:
        is_wanted = np.zeros(self._users.max() + 1, bool)
        is_wanted[wanted] = True
        theirs = self._logins.select("account", "local", "country", "success", *signs.SIGNS)
        ordinary = theirs.filter(is_wanted[self._users]).lazy()
        ordinary = ordinary.filter("success", pl.sum_horizontal(signs.SIGNS) < signs.THRESHOLD)
        by_hour = ordinary.group_by("account", hour=pl.col("local").dt.hour()).len()
        by_country = ordinary.drop_nulls("country").group_by("account", "country").len().sort("len", "country")
        return (
            by_hour.group_by("account")
            .agg("hour", "len")
            .filter(pl.col("len").list.sum() >= MIN_USUAL_LOGINS)
            .join(by_country.group_by("account").agg(pl.col("country").last()), "account", "left")
            .collect()
        )

    def _learn_usual(self, rows: Ints) -> None:
        accounts = self._logins["account"][rows]
        unknown = ~accounts.is_in(list(self._usual))
        if not unknown.any():
            return
        found = dict.fromkeys(accounts.filter(unknown), "")
        for account, hours, counts, country in self._habits(self._users[rows][unknown.to_numpy()]).iter_rows():
            place = f" from {country}" if country else ""
            found[account] = f"usually {usual_hours(hours, counts) or 'at any hour'}{place}"
        self._usual |= found

    def _elsewhere(self, login: dict[str, Any]) -> str:
        if login["other_row"] == NONE:
            return ""
        apart = login["seconds_elsewhere"] - login["seconds"]
        return f"{duration(abs(apart))} {'before' if apart > 0 else 'after'} a login from {login['country_elsewhere']}"

    def _clause(self, sign: str, login: dict[str, Any], said: Sequence[str]) -> str:
        source = f" from {login['source_ip']}" if login["source_ip"] else ""
        count, spread_out = int(login.get(f"{sign} count", 0)), login.get(f"{sign} spread out")
        match sign:
            case signs.GUESSING if login["success"]:
                nearby = " from nearby addresses" if spread_out else ""
                words = f"{Attack.GOT_IN}{source} after {count} failed attempts{nearby}"
                earlier = int(login["successes_here"]) if source else 0
                return words + f" (and {counted(earlier, 'earlier login')} from there)" * bool(earlier)
            case signs.GUESSING:
                target = "on this account" if login["account"] else "with no user name"
                source = " from several addresses" if spread_out else source
                return f"{Attack.GUESSING}: {count} failed attempts {target}{source}"
            case signs.SPRAYING if login["success"]:
                origin = "a network" if spread_out else "an address"
                return f"{Attack.GOT_IN}{source}, {origin} that failed on {count} accounts"
            case signs.SPRAYING:
                return f"{Attack.SPRAYING}: failures on {count} accounts{source}" + (
                    " and nearby addresses" if spread_out else ""
                )
            case signs.TRAVEL:
                place = "" if signs.NEW_COUNTRY in said else f"in {login['country']} "
                return f"{place}{self._elsewhere(login)}, too far to travel"
            case signs.NEW_COUNTRY:
                first = "first login" if login["first_day_in_country"] else "rare login"
                return f"{first} from {login['country']}" + (
                    "" if signs.TRAVEL in said else f", {self._elsewhere(login)}"
                )
            case signs.NEW_NETWORK:
                others = " and rare in the organisation" if login["strange_provider"] > 0.5 else ""
                return f"a network new to this user{others} ({login['source_ip']})"
            case signs.SHARING:
                return f"may be shared: a new network ({login['source_ip']}) takes turns with the usual ones for days"
            case signs.DORMANT:
                return f"first login after {login['silent_days']:.0f} days of silence"
            case signs.FLOOD:
                return f"{login['logins_today']:.0f} logins that day, far above this user's busiest"
            case _:
                return f"an odd hour for this user, {login['local']:%A at %H:%M}" + (
                    " (a day off)" if login["day_off"] else ""
                )

    def _sentence(self, login: dict[str, Any], used: Sequence[str]) -> str:
        ranked = sorted((sign for sign in used if login[sign] > 0), key=lambda sign: -login[sign])
        said = ranked[:1] + [sign for sign in ranked[1:3] if login[sign] >= WORTH_SAYING]
        if not said:
            outcome = "a login" if login["success"] else "a failure"
            return f"no sign of an attack, only a rare mix: {outcome} on {login['local']:%A at %H:%M}"
        if signs.NEW_COUNTRY in said:
            said = [sign for sign in said if sign != signs.NEW_NETWORK]  # abroad, every network is new
        if signs.TRAVEL in said and signs.NEW_COUNTRY in said:
            said.sort(key=lambda sign: (sign != signs.NEW_COUNTRY, sign != signs.TRAVEL))
        clauses = [self._clause(sign, login, said) for sign in said]
        if login["success"] and signs.ODD_HOUR not in said:
            clauses[0] += f", at {login['local']:%H:%M}"
        if login["success"] and (usual := self._usual[login["account"]]):
            clauses.append(usual)
        return "; ".join(clauses)

    def explain(self, rows: Ints, used: Sequence[str]) -> list[str]:
        chosen = self._logins[rows]
        other = self._logins.select(seconds_elsewhere="seconds", country_elsewhere="country")
        chosen = chosen.drop("time").hstack(other[chosen["other_row"].clip(0)])
        self._learn_usual(rows)
        return [self._sentence(login, used) for login in chosen.iter_rows(named=True)]
