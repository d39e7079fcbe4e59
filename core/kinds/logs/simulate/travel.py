"""Holidays and business trips abroad."""

from dataclasses import dataclass

import numpy as np

from ....timeline import DAY, HOUR
from .addresses import HOME_COUNTRY, HOSTING_BLOCKS, Site, address_in, addresses_in
from .blocks import BLOCKS
from .rows import Rng, Rows, in_time_order, make_rows, pick


@dataclass(frozen=True)
class Destination:
    """A country that staff visit."""

    country: str
    utc_offset_hours: float
    flight_hours: float


_NEAR = [
    Destination("FR", 1, 1.5),
    Destination("DE", 1, 2),
    Destination("ES", 1, 2.5),
    Destination("IT", 1, 2.5),
    Destination("NL", 1, 1.5),
    Destination("PL", 1, 2.5),
    Destination("TR", 3, 4),
    Destination("US", -5, 8),
]
_FAR = [
    Destination("US", -8, 11),
    Destination("CA", -5, 8),
    Destination("IN", 5.5, 10),
    Destination("ZA", 2, 12),
    Destination("TH", 7, 12),
    Destination("SG", 8, 13),
    Destination("JP", 9, 14),
]
_FROM_HEAD_OFFICE = _NEAR * 3 + _FAR
_FROM_BRANCH = [
    Destination("GB", 0, 10),
    Destination("SG", 8, 5),
    Destination("TH", 7, 4),
]
_AIRPORT_HOURS = 3


def take_trip(
    rng: Rng,
    rows: Rows,
    user: int,
    site: Site,
    first_day: int,
    nights: int,
    purpose: str,
) -> Rows:
    """Replace a person's logins during a trip with logins from hotels abroad."""
    at_head_office = site.country == HOME_COUNTRY
    place = pick(rng, _FROM_HEAD_OFFICE if at_head_office else _FROM_BRANCH)
    journey = (place.flight_hours + _AIRPORT_HOURS) * HOUR
    sets_off = first_day * DAY + (rng.uniform(6, 15) - site.utc_offset_hours) * HOUR
    heads_back = (first_day + nights) * DAY + (rng.uniform(9, 18) - place.utc_offset_hours) * HOUR

    on_business = purpose == "business_trip"
    logins_per_day = 1 + rng.poisson(1.5 if on_business else 0.2, nights + 1)
    if not on_business:
        logins_per_day[2:] *= rng.random(nights - 1) < 0.5
    day = np.repeat(first_day + np.arange(nights + 1), logins_per_day)
    local_hour = rng.uniform(7.5, 22.5, len(day))
    times = day * DAY + (local_hour - place.utc_offset_hours) * HOUR

    blocks = [block for block in BLOCKS[place.country] if block not in HOSTING_BLOCKS]
    first_hotel, second_hotel = address_in(rng, blocks), address_in(rng, blocks)
    address = np.where(day < first_day + rng.integers(2, 2 * nights), first_hotel, second_hotel)
    out_and_about = rng.random(len(day)) < 0.2
    address[out_and_about] = addresses_in(rng, blocks, int(out_and_about.sum()))

    abroad = make_rows(times, user, address, lookalike=purpose)
    return in_time_order(
        rows[(rows["time"] < sets_off) | (rows["time"] > heads_back + journey)],
        abroad[(times > sets_off + journey) & (times < heads_back)],
    )
