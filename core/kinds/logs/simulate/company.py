"""Staff and service accounts, added until the log is the size asked for."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ....timeline import DAY, HOUR
from .addresses import Site, address_in, make_sites
from .people import Person, make_person
from .rows import LOOKALIKE, Rng, Rows, in_time_order, make_rows, pick

_FIRST_NAMES = """
    ada alan amir anna arjun ben cara chloe dan deepa dev ella emma farah finn grace hana harry
    ian isla jack james kate kiran leo lily luke maya mei nia noah olu omar owen priya raj rosa
    ruth sam sara sean tara tom uma vik will yusuf zoe
"""
_LAST_NAMES = """
    abbott ali baker bell bose brook chen clark cole das davies dunn evans ford fox gill gray
    hall hart iyer jones kaur kerr khan lane lewis marsh mehta moss nair novak okafor page patel
    quinn rao reid ross shah shaw singh stone tate vance walsh ward west wood young
"""
_SERVICE_JOBS = ("backup", "monitor", "payroll", "deploy", "sync", "reports", "scan", "crm")
_ROWS_PER_SERVICE_ACCOUNT = 15_000


@dataclass(frozen=True)
class Company:
    """A company's accounts and every login that its own people and programs made."""

    days: int
    head_office: Site
    people: list[Person]
    names: list[str]  # indexed by user number
    rows: Rows


def make_company(rng: Rng, n_logins: int, days: int) -> Company:
    """Generate a company whose log has about n_logins rows."""
    sites = make_sites(rng)
    services = [
        _service_logins(rng, sites[0], days, stale_password=number % 8 == 0)
        for number in range(2 + n_logins * 90 // days // _ROWS_PER_SERVICE_ACCOUNT)
    ]
    people: list[Person] = []
    total = sum(len(rows) for rows in services)
    while total < n_logins:
        people.append(make_person(rng, len(people), sites, days))
        total += len(people[-1].rows)

    first_names, last_names = _FIRST_NAMES.split(), _LAST_NAMES.split()
    names = [f"{pick(rng, first_names)}.{pick(rng, last_names)}" for _ in people]
    for number, rows in enumerate(services):
        rows["user"] = len(names)
        names.append(f"svc-{_SERVICE_JOBS[number % len(_SERVICE_JOBS)]}")
    everything = in_time_order(*(person.rows for person in people), *services)
    return Company(days, sites[0], people, _numbered_if_taken(names), everything)


def _service_logins(rng: Rng, site: Site, days: int, *, stale_password: bool) -> Rows:
    period = pick(rng, [4, 6, 8, 12]) * HOUR
    times = np.arange(rng.integers(period - 60), days * DAY, period)
    times += rng.integers(20, size=len(times))
    in_office = rng.random() < 0.5
    address = site.office_addresses[0] if in_office else address_in(rng, site.wifi_blocks)
    rows = make_rows(times, 0, address, lookalike="service_account")
    if not stale_password:
        return rows

    # The job retries with its old password until somebody notices.
    changed = int(rng.choice(times[len(times) // 3 : -10]))
    fixed = changed + int(rng.uniform(5, 30) * HOUR)
    retries = np.append(np.arange(changed, fixed, pick(rng, [900, 1800])), fixed)
    spell = make_rows(retries, 0, address, success=retries == fixed)
    spell["lookalike"] = LOOKALIKE["service_password_change"]
    return in_time_order(rows[(times < changed) | (times > fixed)], spell)


def _numbered_if_taken(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}{seen[name]}")
    return unique
