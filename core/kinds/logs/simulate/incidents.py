"""Attacks, which only ever add rows to the company's own log."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ....timeline import DAY, HOUR
from .addresses import HOSTING_BLOCKS, address_in, addresses_in
from .blocks import BLOCKS, COUNTRY_OF_BLOCK
from .company import Company
from .people import DORMANT_DAYS, Person
from .rows import INCIDENT, Ints, Rng, Rows, make_rows, pick

MINUTE = 60
QUIET_DAYS = 21
_ROWS_PER_INCIDENT = 24_000
_ROWS_PER_SPRAY = 120_000
_SPRAY_ACCOUNTS = (15, 40)

# An attack returns None when the person does not suit it.
Attack = Callable[[Rng, Person, int], Rows | None]


def plant_incidents(rng: Rng, company: Company, n_logins: int) -> list[Rows]:
    """Return the attackers' rows, one array per incident; no account is hit twice."""
    untouched = [
        company.people[index]
        for index in rng.permutation(len(company.people))
        if company.people[index].site is company.head_office
    ]
    planted = []
    for name, attack in _ATTACKS.items():
        wanted = max(1, round(n_logins / _ROWS_PER_INCIDENT))
        spared = []
        for person in untouched:
            rows = attack(rng, person, company.days) if wanted else None
            if rows is None:
                spared.append(person)
                continue
            rows["incident"] = INCIDENT[name]
            planted.append(rows)
            wanted -= 1
        untouched = spared

    victims = {int(rows["user"][0]) for rows in planted}
    others = [person for person in company.people if person.user not in victims]
    targets = [others[index] for index in rng.permutation(len(others))]
    for _ in range(max(1, round(n_logins / _ROWS_PER_SPRAY * rng.uniform(1, 2)))):
        count = int(rng.integers(*_SPRAY_ACCOUNTS, endpoint=True))
        rows = _spraying(rng, targets, count, company.days)
        rows["incident"] = INCIDENT["spraying"]
        planted.append(rows)
        sprayed = set(rows["user"].tolist())
        targets = [person for person in targets if person.user not in sprayed]
    return planted


def _settled_logins(person: Person, days: int) -> Rows:
    """Return successes that an attack can be timed by: well into the log, far from any trip."""
    rows = person.rows
    if len(rows) == 0:
        return rows
    day = rows["time"] // DAY
    abroad = ~np.isin(rows["address"] >> 16, BLOCKS[person.site.country])
    near_trip = np.isin(day, day[abroad][:, None] + np.arange(-4, 5))
    # A fortnight of history gives the victim habits to depart from.
    established = (day > QUIET_DAYS) & (day >= day[0] + 14) & (day < days - 1)
    settled: Rows = rows[rows["success"] & established & ~near_trip]
    return settled


def _any_hour(rng: Rng, person: Person, days: int) -> int | None:
    """Choose a moment on a day when the person is leading their normal life."""
    logins = _settled_logins(person, days)
    if len(logins) == 0:
        return None
    return int(rng.choice(logins["time"]) // DAY * DAY + rng.integers(DAY))


def _visit(rng: Rng, start: int, most_logins: int) -> Ints:
    gaps = rng.integers(2 * MINUTE, 50 * MINUTE, rng.integers(most_logins))
    return start + np.concatenate([[0], np.cumsum(gaps)]).astype(np.int64)


def _foreign_address(rng: Rng, person: Person) -> int:
    """Choose a country new to the victim, though colleagues may well visit it."""
    known = {COUNTRY_OF_BLOCK[block] for block in (person.rows["address"] >> 16).tolist()}
    known.add(person.site.country)
    return address_in(rng, BLOCKS[pick(rng, [code for code in BLOCKS if code not in known])])


def _other_isp(rng: Rng, person: Person) -> list[int]:
    used = set((person.rows["address"] >> 16).tolist())
    unused = [isp for isp in person.site.isps if used.isdisjoint(isp)]
    return pick(rng, unused or person.site.isps)


def _hostile_address(rng: Rng, person: Person) -> int:
    chance = rng.random()
    if chance < 0.5:
        return _foreign_address(rng, person)
    return address_in(rng, HOSTING_BLOCKS if chance < 0.8 else _other_isp(rng, person))


def _odd_hour(rng: Rng, person: Person, days: int) -> Rows | None:
    logins = _settled_logins(person, days)
    at_home = logins[np.isin(logins["address"], person.home_by_day)]
    used = np.unique(person.rows["time"] % DAY // HOUR)
    # An hour next to a usual one is lateness rather than an incident.
    unused = np.setdiff1d(np.arange(24), (used[:, None] + np.arange(-1, 2)) % 24)
    if len(at_home) < 10 or len(unused) == 0:
        return None
    own = at_home[rng.integers(len(at_home))]
    hour_start = own["time"] // DAY * DAY + rng.choice(unused) * HOUR
    times = hour_start + rng.integers(HOUR, size=rng.integers(1, 4))
    return make_rows(times, person.user, own["address"])


def _stolen_password(rng: Rng, person: Person, days: int, *, foreign: bool) -> Rows | None:
    start = _any_hour(rng, person, days)
    if start is None:
        return None
    times = _visit(rng, start, 3)
    return_day = start // DAY + int(rng.integers(1, 4))
    if rng.random() < 0.3 and return_day in _settled_logins(person, days)["time"] // DAY:
        times = np.append(times, _visit(rng, return_day * DAY + int(rng.integers(DAY)), 2))
    address = _foreign_address(rng, person) if foreign else address_in(rng, HOSTING_BLOCKS)
    return make_rows(times, person.user, address)


def _impossible_travel(rng: Rng, person: Person, days: int) -> Rows | None:
    logins = _settled_logins(person, days)
    if len(logins) == 0:
        return None
    gaps = np.sort(rng.integers(3 * MINUTE, 2 * HOUR, rng.integers(1, 3)))
    times = rng.choice(logins["time"]) + pick(rng, [1, 1, -1]) * gaps
    return make_rows(times, person.user, _foreign_address(rng, person))


def _shared_account(rng: Rng, person: Person, days: int) -> Rows | None:
    owner_days = np.unique(_settled_logins(person, days)["time"] // DAY)
    if len(owner_days) == 0:
        return None
    first = rng.choice(owner_days)
    shared_days = owner_days[(owner_days >= first) & (owner_days < first + 7)]
    shared_days = shared_days[: rng.integers(3, 6)]
    if len(shared_days) < 3:
        return None
    day = np.repeat(shared_days, rng.integers(1, 4, len(shared_days)))
    hour = rng.uniform(7, 12) + rng.uniform(0, 9, len(day))
    isp = _other_isp(rng, person)
    if rng.random() < 0.3:  # the borrower's home address changes daily
        address = addresses_in(rng, [pick(rng, isp)], 7)[day - first]
    else:
        address = np.full(len(day), address_in(rng, isp))
    return make_rows(day * DAY + hour * HOUR, person.user, address)


def _guessing(rng: Rng, person: Person, days: int, *, succeeds: bool) -> Rows | None:
    start = _any_hour(rng, person, days)
    if start is None:
        return None
    attempts = int(np.exp(rng.uniform(np.log(15.5), np.log(200)))) + succeeds
    slow = rng.random() < 0.4
    mean_gap = rng.uniform(4, 22) * HOUR / attempts if slow else rng.uniform(2, 30)
    gaps = np.ceil(rng.uniform(0.5, 1.5, attempts) * mean_gap)
    rows = make_rows(start + np.cumsum(gaps), person.user, _hostile_address(rng, person))
    rows["success"][: attempts - succeeds] = False
    if rng.random() < 0.25:  # rotates through a few proxies
        proxies = addresses_in(rng, [int(rows["address"][0]) >> 16], 6)
        rows["address"] = rng.choice(proxies, attempts)
    return rows if rows["time"][-1] < days * DAY else None


def _dormant(rng: Rng, person: Person, days: int) -> Rows | None:
    own = person.rows[person.rows["success"]]
    if len(own) == 0:
        return None
    earliest, latest = own["time"][-1] + DORMANT_DAYS * DAY, days * DAY - 3 * HOUR
    if earliest >= latest:
        return None
    addresses, uses = np.unique(own["address"], return_counts=True)
    address = _hostile_address(rng, person) if rng.random() < 0.5 else addresses[uses.argmax()]
    return make_rows(_visit(rng, int(rng.integers(earliest, latest)), 3), person.user, address)


def _spraying(rng: Rng, candidates: list[Person], count: int, days: int) -> Rows:
    duration = pick(rng, [5 * MINUTE, HOUR, 5 * HOUR, 14 * HOUR])
    start = int(rng.integers(QUIET_DAYS * DAY, days * DAY - duration - 1))
    # An attacker cannot know the name of somebody who has not joined yet.
    targets = [p for p in candidates if len(p.rows) and p.rows["time"][0] < start][:count]
    first_round = np.array([person.user for person in targets], dtype=np.int64)
    second_round = first_round[rng.random(len(targets)) < pick(rng, [0.0, 0.5, 1.0])]
    users = np.concatenate([first_round, second_round])
    times = start + np.sort(rng.integers(duration, size=len(users)))
    rows = make_rows(times, users, _hostile_address(rng, targets[0]), success=False)
    if rng.random() < 0.4:
        lucky = make_rows([start + duration], rng.choice(first_round), rows["address"][0])
        return np.concatenate([rows, lucky])
    return rows


# The choosiest attacks come first, so that a small company still has a victim for each.
_ATTACKS: dict[str, Attack] = {
    "dormant": _dormant,
    "odd_hour": _odd_hour,
    "shared_account": _shared_account,
    "new_network": partial(_stolen_password, foreign=False),
    "new_country": partial(_stolen_password, foreign=True),
    "impossible_travel": _impossible_travel,
    "guessing": partial(_guessing, succeeds=False),
    "guessing_success": partial(_guessing, succeeds=True),
}
