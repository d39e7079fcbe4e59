"""One employee's ordinary life, oddities included."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....timeline import DAY, HOUR
from .addresses import Site, addresses_in, home_addresses
from .rows import LOOKALIKE, Ints, Rng, Rows, in_time_order, label, make_rows, pick
from .travel import take_trip

DORMANT_DAYS = 40

# The first people hired get one trait each, so that even a small company has them all.
_TRAIT_SHARES = {
    "night_shift": 0.04,
    "on_call": 0.06,
    "new_hire": 0.05,
    "early_leaver": 0.02,
    "leaver": 0.03,
    "branch": 0.08,
    "holiday": 0.08,
    "business_trip": 0.07,
    "leave": 0.35,
    "daily_address": 0.12,
    "works_extra": 0.25,
    "likes_cafes": 0.15,
}
_TRAITS = tuple(_TRAIT_SHARES)


@dataclass(frozen=True)
class Person:
    """An employee and their own logins, in time order."""

    user: int
    site: Site
    home_by_day: Ints
    rows: Rows


def make_person(rng: Rng, user: int, sites: tuple[Site, Site], days: int) -> Person:
    """Invent an employee and live out their days."""
    if user < len(_TRAITS):
        traits = {_TRAITS[user]}
    else:
        traits = {name for name, share in _TRAIT_SHARES.items() if rng.random() < share}
    site = sites["branch" in traits]
    first_day, end_day = _employment(rng, traits, days)
    available = np.zeros(days, dtype=np.bool_)
    available[first_day:end_day] = True
    back_from_leave = None
    if "leave" in traits and end_day - first_day > 28:
        monday = int(rng.integers(first_day // 7 + 1, end_day // 7 - 2))
        back_from_leave = (monday + pick(rng, [1, 1, 2])) * 7
        available[monday * 7 - 2 : back_from_leave] = False

    lease_days = 1 if "daily_address" in traits else pick(rng, [None, None, 7, 30])
    home_by_day = home_addresses(rng, site, days, lease_days)
    rows = _connect(rng, _schedule(rng, user, traits, available), traits, site, home_by_day)
    rows["time"] -= int(site.utc_offset_hours * HOUR)
    for first, nights, purpose in _plan_trips(rng, traits, available):
        rows = take_trip(rng, rows, user, site, first, nights, purpose)
    rows = _add_typos(rng, rows)
    rows = rows[(rows["time"] >= 0) & (rows["time"] < days * DAY)]

    day = rows["time"] // DAY
    if first_day > 0:
        label(rows, day < first_day + 7, "new_hire")
    if end_day < days:
        label(rows, day >= end_day - 7, "leaver")
    if back_from_leave is not None and (day >= back_from_leave).any():
        label(rows, day == day[day >= back_from_leave][0], "return_from_leave")
    label(rows, _first_use_of_new_home(rows, home_by_day), "home_address_change")
    return Person(user, site, home_by_day, rows)


def _employment(rng: Rng, traits: set[str], days: int) -> tuple[int, int]:
    """Return the first day on the payroll and the first day off it."""
    if "new_hire" in traits:
        return int(rng.integers(7, days - 7)), days
    if "early_leaver" in traits:  # gone for long enough that the account falls dormant
        return 0, int(rng.integers(8, max(9, days - DORMANT_DAYS - 8)))
    if "leaver" in traits:
        return 0, int(rng.integers(days // 2, days - 3))
    return 0, days


def _schedule(rng: Rng, user: int, traits: set[str], available: NDArray[np.bool_]) -> Rows:
    """Return a person's logins in their local time, without addresses."""
    calendar = np.arange(len(available))
    weekday, week = calendar % 7, calendar // 7
    working = available & (weekday < 5) & (rng.random(len(calendar)) > 0.04)
    if rng.random() < 0.1:  # part time
        working &= weekday != rng.integers(5)

    start_hour = np.full(len(calendar), np.clip(rng.normal(8.6, 0.8), 6, 11))
    on_nights = np.zeros(len(calendar), dtype=np.bool_)
    if "night_shift" in traits:  # permanently, or every other fortnight
        on_nights = (week // 2 % 2 == rng.integers(2)) | (rng.random() < 0.5)
        start_hour[on_nights] = rng.uniform(21, 23)
    start_hour += rng.normal(0, rng.uniform(0.15, 0.7), len(calendar))

    workdays = calendar[working]
    reconnects = np.repeat(workdays, rng.poisson(rng.gamma(4, 0.37), len(workdays)))
    day = np.concatenate([workdays, reconnects])
    hour = start_hour[day]
    hour[len(workdays) :] += rng.uniform(0.2, rng.uniform(7.5, 9.5), len(reconnects))
    shifts = make_rows(day * DAY + hour * HOUR, user)
    label(shifts, on_nights[day], "night_shift")

    def extra(when: NDArray[np.bool_], rate: float, hours: tuple[int, int], name: str) -> Rows:
        chosen = np.repeat(calendar, rng.poisson(rate * when))
        times = chosen * DAY + rng.uniform(*hours, len(chosen)) * HOUR
        return make_rows(times, user, lookalike=name)

    keenness = rng.uniform(0.12, 0.35) if "works_extra" in traits else 0.015
    parts = [
        shifts,
        extra(working & ~on_nights, keenness, (19, 23), "evening_work"),
        extra(available & (weekday >= 5), keenness, (9, 21), "weekend_work"),
    ]
    if "on_call" in traits:
        rota_weeks = pick(rng, [3, 4, 6]) if len(calendar) >= 42 else 3
        on_rota = available & (week % rota_weeks == rng.integers(rota_weeks))
        parts.append(extra(on_rota, rng.uniform(0.5, 1.4), (0, 24), "on_call"))
    return in_time_order(*parts)


def _connect(rng: Rng, rows: Rows, traits: set[str], site: Site, home_by_day: Ints) -> Rows:
    """Give each login, still in local time, the address of where the person is."""
    days, count = len(home_by_day), len(rows)
    # A night shift belongs to the day on which it began.
    overnight = rows["lookalike"] == LOOKALIKE["night_shift"]
    day = np.clip((rows["time"] - overnight * 12 * HOUR) // DAY, 0, days - 1)
    in_shift = overnight | (rows["lookalike"] < 0)

    office_weekdays = rng.random(7) < pick(rng, [0.0, 0.4, 0.6, 0.95])
    swapped = rng.random(days) < (0.1 if office_weekdays.any() else 0.02)
    in_office = in_shift & (office_weekdays[np.arange(days) % 7] ^ swapped)[day]
    office_by_day = rng.choice(site.office_addresses, days)
    rows["address"] = np.where(in_office, office_by_day[day], home_by_day[day])

    cafe_day = rng.random(days) < (0.12 if "likes_cafes" in traits else 0.006)
    cafes = addresses_in(rng, site.wifi_blocks, days)
    cafes[rng.random(days) < 0.5] = cafes[0]  # a favourite
    in_cafe = in_shift & ~overnight & cafe_day[day] & (rng.random(count) < 0.7)
    rows["address"][in_cafe] = cafes[day[in_cafe]]
    label(rows, in_cafe, "public_wifi")

    mobile_share = pick(rng, [0.0, 0.01, 0.05, 0.2]) * np.where(in_shift, 1, 2)
    on_mobile = ~in_cafe & (rng.random(count) < mobile_share)
    rows["address"][on_mobile] = rng.choice(pick(rng, site.carrier_pools), int(on_mobile.sum()))
    return rows


def _plan_trips(rng: Rng, traits: set[str], available: NDArray[np.bool_]) -> list[tuple[int, int, str]]:
    """Return the first day, nights and purpose of trips that clash with nothing else."""
    purposes = ["holiday"] * ("holiday" in traits)
    purposes += ["business_trip"] * (pick(rng, [1, 1, 2, 4]) if "business_trip" in traits else 0)
    free = available.copy()
    trips = []
    for purpose in purposes:
        nights = int(rng.integers(6, 15) if purpose == "holiday" else rng.integers(3, 6))
        first = int(rng.integers(1, len(free) - nights - 2))
        if purpose == "business_trip":
            first = max(1, first - first % 7 + int(rng.integers(-1, 2)))
        with_journeys = slice(first - 1, first + nights + 3)
        if free[with_journeys].all():
            free[with_journeys] = False
            trips.append((first, nights, purpose))
    return trips


def _add_typos(rng: Rng, rows: Rows) -> Rows:
    """Put one to three failures just before some logins, most often on Monday mornings."""
    monday_morning = rows["time"] % (7 * DAY) < 11 * HOUR
    clumsiness = rng.gamma(2, 0.012)
    fumbled = np.flatnonzero(rng.random(len(rows)) < clumsiness * (1 + 2.5 * monday_morning))
    attempts = np.minimum(rng.geometric(0.65, len(fumbled)), 3)
    failures = rows[np.repeat(fumbled, attempts)]
    tries_left = np.repeat(np.cumsum(attempts), attempts) - np.arange(len(failures))
    failures["time"] -= tries_left * 12 - rng.integers(0, 8, len(failures))
    failures["success"] = False
    failures["lookalike"] = LOOKALIKE["typo"]
    label(rows, np.isin(np.arange(len(rows)), fumbled), "typo")
    return in_time_order(failures, rows)


def _first_use_of_new_home(rows: Rows, home_by_day: Ints) -> NDArray[np.bool_]:
    at_home = np.flatnonzero(np.isin(rows["address"], home_by_day) & rows["success"])
    changed = np.zeros(len(rows), dtype=np.bool_)
    changed[at_home[1:]] = np.diff(rows["address"][at_home]) != 0
    return changed
