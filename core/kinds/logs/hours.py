"""Signs in the clock alone: an hour odd for this user, a long silence, a flood of logins."""

from functools import reduce

import numpy as np

from ...arrays import Floats, Ints, Numbers
from ...timeline import DAY, NONE, stable_order
from .logins import Logins, ramp

NEARBY_HOURS = (1.0, 0.4, 0.02)
"""How much a login vouches for the same hour, and for those 1 and 2 hours away."""
RARE_SHARE = 0.03
SETTLED_DAYS = 10
EPISODE_DAYS = 3
LONG_WEEKEND_DAYS = 5
PRIOR_DAYS = 300
EVENING_RATE = 0.0015
"""Anyone may stretch the day into their own evening or start early, however tidy the log looks."""


def _days_near_this_hour(logins: Logins, hour: Ints) -> Floats:
    """On how many other days the user logged in at about this hour."""
    slot = logins.opens_day.cumsum() - 1  # a number for each user's day
    first_slot = slot - logins.days_known
    end_slot = first_slot + logins.by_user.total(logins.opens_day)

    present = np.zeros((24, slot[-1] + 1), bool)
    present[hour, slot] = True
    days, by_hour = np.empty(len(hour)), np.split(stable_order(hour), np.bincount(hour, minlength=24).cumsum()[:-1])
    running = np.zeros(slot[-1] + 2, np.int64)
    for this_hour, rows in enumerate(by_hour):
        near = (present[this_hour - away] | present[(this_hour + away) % 24] for away in range(len(NEARBY_HOURS)))
        vouched = [there * np.int16(round(weight * 1000)) for there, weight in zip(near, NEARBY_HOURS, strict=True)]
        running[1:] = reduce(np.maximum, vouched)
        np.cumsum(running, out=running)
        today, first, end = slot[rows], first_slot[rows], end_slot[rows] if logins.hindsight else slot[rows] + 1
        own = running[today + 1] - running[today]
        lately = running[np.minimum(end, today + 1 + EPISODE_DAYS)] - running[np.maximum(first, today - EPISODE_DAYS)]
        # Two or three odd nights in a row are one episode, and do not vouch for each other.
        days[rows] = (running[end] - running[first] - own - np.minimum(lately - own, 2000)) / 1000
    return days


def hour_surprise(logins: Logins) -> Floats:
    """Minus the log of the chance that this user logs in at this hour on a given day."""
    hour = logins.hour.astype(np.int64)
    by_user = logins.by_user
    other_days = by_user.total(logins.opens_day) - 1 if logins.hindsight else logins.days_known
    own_share = _days_near_this_hour(logins, hour) / np.maximum(other_days, 1)

    settled = other_days >= SETTLED_DAYS
    first_at_hour = logins.first_of_day(logins.own(hour))
    departs = settled & first_at_hour & (own_share < RARE_SHARE)
    settled_days = logins.seen(settled & logins.opens_day) + PRIOR_DAYS

    # On-call staff depart from their hours more often than others do.
    (this_episode,) = by_user.window(EPISODE_DAYS * DAY, departs, seconds_ahead=logins.ahead(EPISODE_DAYS * DAY))
    departures_elsewhen = logins.seen(departs, by_user) + departs - this_episode
    expected = other_days * logins.seen(departs) / settled_days
    restlessness = ((departures_elsewhen + 0.5) / (expected + 0.5)).clip(1)

    # Many people work a first late evening, and almost nobody a first 3 a.m. That rate is learned by the hours
    # from the middle of the user's own day, so that it also holds for night shifts and other time zones.
    angle = (logins.hour * (np.pi / 12)).astype(np.float32)
    middle = np.arctan2(logins.seen(np.sin(angle), by_user), logins.seen(np.cos(angle), by_user))
    from_middle = np.floor((angle - middle) * 12 / np.pi).astype(np.int64) % 24
    prior = PRIOR_DAYS * np.where(logins.office_hours, 0.004, 0.0004)
    departure_rate = (logins.seen(departs / restlessness**2, from_middle) + prior) / settled_days
    stretched_day = (from_middle <= np.where(hour >= 17, 14, 11)) | (from_middle >= 21)
    departure_rate = np.maximum(departure_rate, EVENING_RATE * stretched_day)

    everyone = (logins.seen(first_at_hour, hour) + 1) / (logins.seen(logins.opens_day) + 4)
    while_new = (4 * everyone + 0.05).clip(max=1) / (1 + other_days) ** 2
    surprise: Floats = -np.log((own_share + departure_rate * restlessness + while_new).clip(max=1))
    return surprise


def day_off_surprise(logins: Logins) -> Floats:
    """For a login on a weekend or holiday: how much more rarely than on other days this user works then."""
    worked_off = logins.opens_day & logins.day_off
    everyone = (logins.seen(worked_off) + 1) / (logins.seen(logins.opens_day) + 10)
    own = (logins.by_user.before(worked_off) - ~logins.opens_day + 10 * everyone) / (logins.days_known + 10)
    return np.where(logins.day_off, -np.log((own * 3.5).clip(0.02, 1)), 0)


def dormancy(logins: Logins) -> tuple[Floats, Numbers]:
    """Points for waking after a silence that is longer than leave and unlike this user, and its length in days."""
    previous = logins.by_user.previous()
    days_since = np.where(previous == NONE, 0, logins.by_user.since(previous) / DAY)
    # A stretch that the log does not cover is nobody's silence.
    moments = np.sort(logins.seconds)
    covered = np.empty_like(moments)
    covered[logins.in_time] = np.diff(moments, prepend=moments[0]).clip(max=LONG_WEEKEND_DAYS * DAY).cumsum()
    silent_days = np.where(previous == NONE, 0, (covered - covered[previous]) / DAY)
    longest_before = logins.by_user.highest_before(silent_days.astype(np.int64))

    # Where many people come back after a month, as customers do, a month says little.
    returns, peers = logins.opens_day & (previous != NONE), (logins.days_known >= 4).astype(np.int64)
    common = logins.seen(silent_days > 28, peers) / (logins.seen(returns, peers) + 50)
    points = (
        8 * ramp(silent_days, 20, 38) * ramp(silent_days / (longest_before + 1), 1.2, 2.2) * ramp(common, 0.06, 0.01)
    )
    return points, days_since


def flood(logins: Logins) -> tuple[Floats, Ints]:
    """Points for far more logins today than on the user's busiest earlier day, and today's count so far."""
    today = logins.own(logins.day - logins.day.min())
    count = today.before(np.ones(len(logins.day), bool)) + 1
    record = logins.by_user.highest_before(count)
    record_before_today = today.total(np.where(logins.opens_day, record, 0))
    excess = np.log2((count / (1.3 * record_before_today + 3)).clip(1))
    return (5 * excess).clip(max=8) * ramp(logins.days_known, 2, 10), count
