"""Signs in where a login comes from: a new network or country, impossible travel, a second person."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask, Numbers
from ...timeline import DAY, HOUR, NONE, Timeline
from .logins import Logins, ramp
from .places import border_distances_km

PRIOR_DAYS = 15
FLIGHT_KM_PER_HOUR = 900
MAX_COUNTRIES = 1000


@dataclass(frozen=True)
class Networks:
    surprise: Floats
    """Minus the log of the chance that this user turns up on so new a network on a given day."""
    strange: Floats
    """1 for a provider that no colleague uses, falling to 0."""
    communal: Floats
    """1 for a network that colleagues use all the time, such as the office's."""
    unfamiliar: Floats
    """1 on the user's first day with this provider, falling to 0."""
    sharing: Floats
    """Points for taking turns with the user's other networks."""


@dataclass(frozen=True)
class Countries:
    points: Floats
    travel_points: Floats
    trip: Floats
    """1 where the stay looks like the user's own journey."""
    first_day: Mask
    other_row: Ints
    """The nearest login from another country, or `NONE`."""


def _chance_of(logins: Logins, happened: Numbers, usual_rate: float) -> Floats:
    """How often a day brings this for the user, shrunk toward everyone's rate while the history is short."""
    # Everything is new in a user's first days, so those teach nothing.
    counted, settled = happened * (logins.days_known >= 1), logins.days_known >= 5
    own = logins.seen(counted, logins.by_user)
    # People whose address never changes are judged by each other, not by those whose address changes daily.
    peers = np.add(own >= 0.5, own >= 1.5, dtype=np.int64) + (own >= 4.5)
    peer_days = logins.seen(logins.opens_day & settled, peers)
    everyone = (logins.seen(counted * settled, peers) + 50 * usual_rate) / (peer_days + 50)
    days = logins.seen(logins.opens_day, logins.by_user)
    chance: Floats = (own + PRIOR_DAYS * everyone) / (days + PRIOR_DAYS) + 0.5 / (1.0 + logins.days_known) ** 2 / (
        1 + logins.days_known
    )
    return chance.astype(np.float32).clip(1e-6, 1)


def _takes_turns(logins: Logins, own_provider: Timeline, private: Mask) -> Floats:
    """How far a login alternates with the user's others in a way that commuting and moving house do not, 0 to 1."""
    by_user = logins.by_user
    previous, previous_here = by_user.previous(), own_provider.previous()
    two_homes = private & (previous_here != by_user.previous(private)) & (own_provider.since(previous_here) < 4 * DAY)
    switch_hours = np.where(previous != previous_here, by_user.since(previous), np.inf) / HOUR
    if logins.hindsight:
        following = by_user.following()
        leaves = following != own_provider.following()
        switch_hours = np.where(leaves, np.minimum(switch_hours, by_user.since(following) / HOUR), switch_hours)
    turn: Floats = np.maximum(two_homes, ramp(switch_hours, 3, 0.5))
    return turn


def weigh_networks(logins: Logins) -> Networks:
    known = logins.address > 0
    own_network, own_provider = logins.own(logins.network), logins.own(logins.provider)
    new_network = known & own_network.changes()
    new_provider = known & own_provider.changes()
    provider_day, network_day = logins.first_of_day(own_provider), logins.first_of_day(own_network)
    provider_days_by_colleagues = logins.seen(provider_day, logins.provider) - logins.seen(provider_day, own_provider)
    network_days_by_colleagues = logins.seen(network_day, logins.network) - logins.seen(network_day, own_network)
    strange, communal = ramp(provider_days_by_colleagues, 8, 2), ramp(network_days_by_colleagues, 5, 30)

    at_new_network = -np.log(_chance_of(logins, new_network, 0.1))
    at_new_provider = -np.log(_chance_of(logins, new_provider, 0.05))
    at_strange_provider = -np.log(_chance_of(logins, new_provider * strange, 0.01))
    at_first_sight = new_provider * (at_new_provider + strange * (at_strange_provider - at_new_provider).clip(0))
    first_impression = own_provider.total(at_first_sight)

    days_there = logins.earlier_days(own_provider)
    unfamiliar = np.exp(days_there / -4, dtype=np.float32) * known
    # A network that the user goes on using for weeks was a new home or phone.
    adopted = ramp(own_provider.total(provider_day), 7, 12) if logins.hindsight else 0
    surprise = np.maximum(first_impression * (days_there == 0), 0.7 * at_new_network * new_network)

    turn = _takes_turns(logins, own_provider, communal < 0.5)
    turns, days_lately = own_provider.window(6 * DAY, turn, provider_day, seconds_ahead=logins.ahead(6 * DAY))
    newcomer = ramp(first_impression, 1.3, 2.6) * ramp(own_provider.total(new_provider * logins.days_known), 3, 9)
    sharing = 6.5 * ramp(turns, 1, 3.3) * ramp(days_lately, 1, 3) * newcomer * ramp(days_there, 12, 6)
    excused = np.maximum(adopted, communal)
    return Networks(surprise * (1 - 0.6 * excused), strange, communal, unfamiliar, sharing * (1 - excused))


def _stay_ends(logins: Logins, located: Mask) -> tuple[Ints, Ints, Ints, Ints]:
    """For each login: the user's last one elsewhere, the first and last of this stay, and the next one elsewhere."""
    by_user, rows = logins.by_user, np.arange(len(located))
    previous, following = by_user.previous(located), by_user.following(located)
    arrives = located & ((previous == NONE) | (logins.country[previous] != logins.country))
    leaves = located & ((following == NONE) | (logins.country[following] != logins.country))
    first = np.where(arrives | ~located, rows, by_user.previous(arrives))
    if not logins.hindsight:
        return previous[first], first, rows, np.full(len(rows), NONE)
    last = np.where(leaves | ~located, rows, by_user.following(leaves))
    return previous[first], first, last, following[last]


def _working_hours_away(logins: Logins, came_from: Ints, first: Ints, went_to: Ints) -> tuple[Floats, Floats]:
    """Before a stay, and in all. Everyone is missing on days off, and on days when nobody logged in."""
    day = logins.day - logins.day.min()
    working = np.bincount(day, ~logins.day_off) > 0
    clock = 24 * (working.cumsum() - working)[day] + logins.hour * working[day]
    before = np.where(came_from == NONE, np.inf, clock[first] - clock[came_from]).astype(np.float32)
    return before, before + np.where(went_to == NONE, np.inf, clock[went_to] - clock[first]).astype(np.float32)


def weigh_countries(logins: Logins, networks: Networks) -> Countries:
    located = (logins.country > 0) & (logins.country < MAX_COUNTRIES)
    by_user, seconds = logins.by_user, logins.seconds
    came_from, first, last, went_to = _stay_ends(logins, located)
    hours_to_arrive, hours_to_leave = by_user.since(came_from)[first] / HOUR, by_user.since(went_to)[last] / HOUR
    stay_hours = by_user.since(first)[last] / HOUR

    country = logins.country * located
    flight_hours = border_distances_km(logins.country_names[:MAX_COUNTRIES]).astype(np.float32) / FLIGHT_KM_PER_HOUR
    flight_hours += flight_hours.clip(max=1)
    too_fast_in = ramp(flight_hours[country, country[came_from]] / (hours_to_arrive + 0.01), 0.9, 1.6)
    too_fast_out = ramp(flight_hours[country, country[went_to]] / (hours_to_leave + 0.01), 0.9, 1.6)

    own_country = logins.own(country)
    days_there = logins.earlier_days(own_country)
    at_home = ramp(days_there[first] / np.maximum(logins.days_known[first], 1), 0.15, 0.4)
    novelty = located * (came_from != NONE) * np.exp(days_there[first] / -5, dtype=np.float32) * (1 - at_home)
    doubt = np.maximum(novelty, networks.unfamiliar * (1 - at_home)) * (1 - networks.communal)

    # A traveller is missing from home for days. With a stolen password, life at home goes on.
    missing_before, missing_hours = _working_hours_away(logins, came_from, first, went_to)
    absent = np.where(went_to == NONE, ramp(missing_before, 3, 18), ramp(missing_hours, 30, 100))
    trip = np.maximum(ramp(stay_hours, 8, 20) * ramp(missing_hours, 22, 40), 0.8 * absent) * (1 - too_fast_in)
    trip *= located * (came_from != NONE) * (1 - at_home)

    if logins.hindsight:
        hop = np.maximum(too_fast_in * (seconds - seconds[first] < DAY), too_fast_out * (seconds[last] - seconds < DAY))
    else:
        # The owner's next login at home is the first moment at which the clash can be seen.
        arrives = first == np.arange(len(first))
        hop, doubt = too_fast_in * arrives, np.maximum(doubt, doubt[came_from] * (1 - too_fast_in[came_from]))
    hop_days = by_user.before(logins.first_of_day(own_country) & (too_fast_in > 0.5) & (at_home < 0.5))
    confidence = ramp(logins.days_known, 0, 5) * ramp(hop_days, 10, 3)

    countries_before = by_user.before(located & own_country.changes())[first]
    points = 7 * novelty * (1 - trip) * (1 - networks.communal) * ramp(countries_before, 12, 3) * confidence
    other_row = np.where(hours_to_leave < hours_to_arrive, went_to, came_from)
    return Countries(points, 7 * hop * doubt * confidence, trip, days_there == 0, np.where(located, other_row, NONE))
