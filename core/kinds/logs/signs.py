"""Every sign of trouble, in points that add up to the recommended score."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from ...arrays import Floats, Ints, Numbers
from ...timeline import NONE
from . import hours
from .failures import weigh_failures
from .logins import Logins
from .whereabouts import weigh_countries, weigh_networks

ODD_HOUR = "Odd hour"
NEW_NETWORK = "New network"
NEW_COUNTRY = "New country"
TRAVEL = "Impossible travel"
SHARING = "Shared account"
GUESSING = "Guessing"
SPRAYING = "Spraying"
DORMANT = "Dormant account"
FLOOD = "Many logins"
SIGNS = (ODD_HOUR, NEW_NETWORK, NEW_COUNTRY, TRAVEL, SHARING, GUESSING, SPRAYING, DORMANT, FLOOD)
FACTS = (
    *("strange_provider", "first_day_in_country", "silent_days", "logins_today", "other_row", "successes_here"),
    *(f"{sign} {fact}" for sign in (GUESSING, SPRAYING) for fact in ("count", "spread out")),
)

MOST_ROWS_AT_ONCE = 3_000_000
THRESHOLD = 5.0
EVERYDAY_SURPRISE = 3.0
"""What happens on one day in twenty earns no points."""
HOUR_WEIGHT = 1.1
"""A rare network is more often a café than a rare hour is innocent."""


def _beyond_everyday(surprise: Floats) -> Floats:
    return (surprise - EVERYDAY_SURPRISE).clip(0)


def _places(logins: Logins) -> tuple[dict[str, Numbers], Floats]:
    networks = weigh_networks(logins)
    countries = weigh_countries(logins, networks)
    # On a journey, networks are new and hours shift.
    at_home = 1 - countries.trip
    return {
        NEW_NETWORK: _beyond_everyday(networks.surprise) * at_home,
        NEW_COUNTRY: countries.points,
        TRAVEL: countries.travel_points,
        SHARING: networks.sharing * at_home,
        "strange_provider": networks.strange,
        "first_day_in_country": countries.first_day,
        "other_row": countries.other_row,
    }, at_home


def _times(logins: Logins) -> dict[str, Numbers]:
    odd_hour = HOUR_WEIGHT * _beyond_everyday(hours.hour_surprise(logins) + 0.15 * hours.day_off_surprise(logins))
    dormant, silent_days = hours.dormancy(logins)
    flood, today = hours.flood(logins)
    return {ODD_HOUR: odd_hour, DORMANT: dormant, FLOOD: flood, "silent_days": silent_days, "logins_today": today}


def _failures(logins: Logins) -> dict[str, Numbers]:
    guessing, spraying, successes_here = weigh_failures(logins)
    found: dict[str, Numbers] = {"successes_here": successes_here}
    for name, sign in ((GUESSING, guessing), (SPRAYING, spraying)):
        found |= {name: sign.points, f"{name} count": sign.count, f"{name} spread out": sign.spread_out}
    return found


def weigh(logins: Logins) -> pl.DataFrame:
    """For each login, its points for each of `SIGNS` and the `FACTS` that its reason quotes."""
    columns: dict[str, Numbers] = {name: np.zeros(len(logins.seconds), np.float32) for name in SIGNS + FACTS}
    columns["other_row"] = np.full(len(logins.seconds), NONE, np.int32)

    def keep(found: dict[str, Numbers], rows: Ints) -> None:
        for name, values in found.items():
            columns[name][rows] = values.astype(columns[name].dtype)

    def failures() -> None:
        everyone, rows = logins.only(np.ones_like(logins.success))
        keep(_failures(everyone), rows)

    # NumPy lets go of the interpreter, so the parts run side by side, unless that would take too much memory.
    with ThreadPoolExecutor(2 if len(logins.seconds) < MOST_ROWS_AT_ONCE else 1) as pool:
        others = [] if logins.success.all() else [pool.submit(failures)]
        if logins.success.any():
            successes, rows = logins.only(logins.success)
            placing, timing = pool.submit(_places, successes), pool.submit(_times, successes)
            (places, at_home), times = placing.result(), timing.result()
            places["other_row"] = np.where(places["other_row"] == NONE, NONE, rows[places["other_row"]])
            times[ODD_HOUR] *= at_home
            others += [pool.submit(keep, found, rows) for found in (places, times)]
        for other in others:
            other.result()
    return pl.DataFrame(columns)
