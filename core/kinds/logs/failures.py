"""Signs in failed logins: guessing at one account, and spraying many."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask, Numbers
from ...timeline import DAY, HOUR, NONE, Timeline
from .logins import Logins, ramp

TYPOS = 3
BURST_SECONDS = 10 * 60
SUCCESS_BONUS = 8
MACHINE_LOGINS_A_DAY = 12


@dataclass(frozen=True)
class Sign:
    points: Floats
    count: Ints
    """The failed attempts, or the accounts tried."""
    spread_out: Mask
    """Whether the count is of several addresses, and not only this login's."""


def _points(count: Numbers, tolerated: Numbers | float) -> Floats:
    """0 for what is tolerated, 5 (the threshold) at twice that, and slowly up to 12."""
    doublings = np.log2((count / tolerated).clip(1))
    points: Floats = 5 * doublings.clip(max=1) + (1.5 * (doublings - 1)).clip(0, 7)
    return points


def _around(logins: Logins, timeline: Timeline, seconds: int, values: Mask, after_success: int = 0) -> Ints:
    """It is the failures that hindsight groups. For a success, what came later counts only for `after_success`."""
    (earlier,) = timeline.window(seconds, values, seconds_ahead=logins.ahead(after_success))
    if not logins.hindsight:
        return earlier
    return np.where(logins.success, earlier, timeline.window(seconds, values, seconds_ahead=seconds)[0])


def _guessing(logins: Logins, own_address: Timeline, successes_here: Ints, known_network: Mask) -> Sign:
    success, failed, by_user = logins.success, ~logins.success, logins.by_user
    familiar = successes_here > 0
    streak = logins.own(logins.address, successes_here)

    # A user's own device retries a stale password for hours, so from a familiar address only a rapid burst counts.
    # With no address there is no telling whose device fails, and only a machine's busy rhythm excuses a long run.
    person = successes_here < MACHINE_LOGINS_A_DAY * by_user.before(logins.opens_day)
    own_device = familiar & ~((logins.address == 0) & person)
    here = np.where(own_device, _around(logins, streak, BURST_SECONDS, failed), _around(logins, streak, DAY, failed))
    last_success = own_address.previous(success)
    usual_burst = np.where(last_success == NONE, 0, own_address.window(BURST_SECONDS, success)[0][last_success])

    # A guesser may rotate through addresses. A typo or a success far from all of them is the owner's.
    typo = (streak.following(success) != NONE) & (here <= TYPOS) if logins.hindsight else np.zeros(len(here), bool)
    by_stranger = failed & ~known_network & ~typo
    from_provider = _around(logins, logins.own(logins.provider), 6 * HOUR, failed & ~known_network)
    # Machines on the open internet see endless guesses at names that nobody has.
    real_account = logins.seen(success, by_user) + success > 0
    from_anywhere = _around(logins, by_user, 6 * HOUR, by_stranger) * by_stranger * real_account
    from_several = np.where(success, from_provider * ~known_network, from_anywhere)

    attempts = np.maximum(here, from_several)
    tolerated = np.where(known_network | ~real_account, 2 * TYPOS + 1 + usual_burst, TYPOS + 1)
    points = _points(attempts, tolerated)
    return Sign(points + SUCCESS_BONUS * success * ramp(points, 2, 5), attempts, from_several > here)


def _spraying(logins: Logins, source: Ints, own_source: Timeline, familiar: Mask) -> tuple[Floats, Ints]:
    success, failed, everyone = logins.success, ~logins.success, logins.by(source)
    first_try = own_source.since(own_source.previous(failed)) > DAY
    first_entry = own_source.since(own_source.previous(success)) > DAY
    # A spray goes on down its list after a password has worked.
    tried = _around(logins, everyone, DAY, failed & first_try & ~familiar, HOUR)
    # An office or a mobile carrier also has many people mistyping, but there they then get in.
    (let_in,) = everyone.window(DAY, success & first_entry, seconds_ahead=logins.ahead(DAY))
    return _points(tried, 2.5) * ramp(let_in / np.maximum(tried, 1), 0.7, 0.35) * (source > 0) * ~familiar, tried


def weigh_failures(logins: Logins) -> tuple[Sign, Sign, Ints]:
    """Guessing, spraying, and how often the user had got in from this address before."""
    own_address, own_network = logins.own(logins.address), logins.own(logins.network)
    successes_here, known_network = own_address.before(logins.success), own_network.before(logins.success) > 0
    from_address, tried_here = _spraying(logins, logins.address, own_address, successes_here > 0)
    from_network, tried_nearby = _spraying(logins, logins.network, own_network, known_network)
    wider = from_network > from_address
    points = np.maximum(from_address, from_network)
    points += SUCCESS_BONUS * logins.success * ramp(points, 3, 6)
    spraying = Sign(points, np.where(wider, tried_nearby, tried_here), wider & (tried_nearby > tried_here))
    return _guessing(logins, own_address, successes_here, known_network), spraying, successes_here
