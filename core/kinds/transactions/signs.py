"""The default without labels: points for each sign of fraud, and the words for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...arrays import Floats, Numbers
from ...timeline import DAY
from .history import History
from .layout import Layout, other

LARGE = "Large amount"
FOR_CUSTOMER = "Large for the customer"
FOR_MERCHANT = "Large for the merchant"
COSTLY = "Costly merchant"
RUN = "Run of large payments"
VELOCITY = "Many payments"
FIRST_TIME = "First time there"
ODD_HOUR = "Odd hour"
RARE = "Rare value"

WORTH_SAYING = 0.4


def _above(values: Numbers, level: float) -> Floats:
    excess: Floats = (values - level).clip(0)
    return excess


def _burst(count: Numbers, expected: Floats) -> Floats:
    """Poisson surprise, as a number of spreads."""
    surprise: Floats = np.sqrt(
        2 * (count * np.log(np.maximum(count / expected, 1)) - _above(count - expected, 0)).clip(0)
    )
    return surprise


def weigh(history: History, layout: Layout, *, clock: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The points for each sign that these columns allow, and the facts that reasons quote."""
    roles = layout.roles
    points: dict[str, Numbers] = {}
    facts: dict[str, Numbers] = {}
    place = next((role for role in ("merchant", "category") if role in roles), None)
    if not history.table["amount"].has_nulls():
        points[LARGE] = _above(history.amount_z, 1)
        if "customer" in roles:
            points[FOR_CUSTOMER] = 0.6 * _above(history.above_usual("account"), 1.5)
            facts["customer_usual"] = history.usual_size("account")
            facts["customer_seen"] = history.usual("account").count > 0
        if place:
            points[COSTLY] = _above(history.price_level(place), 0.5)
            points[FOR_MERCHANT] = 0.3 * _above(history.above_usual(place), 2.5)
            facts["merchant_usual"] = history.usual_size(place)
            facts["merchant_seen"] = history.usual(place).count > 0
        spending = np.where(history.table["incoming"].to_numpy(), 0.5, 1)
        points = {sign: values * spending for sign, values in points.items()}
    if "customer" in roles and history.timed:
        if points:
            excess = _above(np.maximum(history.amount_z, history.above_usual("account")), 2)
            large = excess.clip(max=3) * history.known("account")
            weight, count = history.by("account").window(7 * DAY, large, large > 0)
            points[RUN] = 1.5 * np.log1p(_above(weight - large, 0)) * np.clip(sum(points.values()), 0, 1)
            facts["large_lately"] = count - (large > 0)
        in_hour, in_day, usual_day = history.pace
        bursts = _burst(in_day - 1, usual_day + 0.5)
        if clock:
            bursts = np.maximum(bursts, _burst(in_hour - 1, usual_day / 6 + 0.1))
        points[VELOCITY] = 1.5 * _above(bursts, 2.5).clip(max=4)
        facts |= {"in_hour": in_hour, "in_day": in_day, "usual_day": usual_day}
        facts["within_hour"] = (2 * in_hour > in_day) & clock
        facts["pace_seen"] = history.count("account") >= in_day
    # People try new shops and stay up late all the time, so these two only add weight to other signs.
    backing = np.clip(sum(points.values()) / 3, 0.1, 1)
    if "customer" in roles and place:
        surprises = {role: history.first_time(role)[1] for role in ("merchant", "category") if role in roles}
        points[FIRST_TIME] = 0.1 * backing * np.sum(list(surprises.values()), axis=0)
        facts["new_category"] = surprises.get("category", np.zeros(len(history.ones))) > 0
    if clock:
        points[ODD_HOUR] = 0.8 * backing * _above(history.hour_surprise, 1)
    if layout.categories:
        # A value is rare only against its column's others: among a thousand towns, every town is.
        columns = [other(name) for name in layout.categories]
        rarities = np.array([history.rarity(column) for column in columns])
        rarities -= rarities.cumsum(axis=1) / np.arange(1, rarities.shape[1] + 1)
        points[RARE] = 0.4 * _above(rarities.max(axis=0), 3)
        if "customer" in roles:  # what a customer always has, such as an age group, says nothing of one payment
            changed = np.array([history.first_time(column)[1] for column in columns])
            rarities = np.where(changed > 0, changed + rarities.clip(0, 3), 0)
            points[RARE] = 0.4 * _above(rarities.max(axis=0), 2)
        facts["rarest"] = rarities.argmax(axis=0)
    return pl.DataFrame(points).cast(pl.Float32), pl.DataFrame(facts)


def money(amount: float) -> str:
    return f"{abs(amount):,.2f}"


def _clause(sign: str, payment: Mapping[str, Any], layout: Layout) -> str:
    place = payment.get("place")
    if sign in (LARGE, FOR_CUSTOMER) and payment.get(FOR_CUSTOMER) and payment["customer_seen"]:
        times = abs(payment["amount"]) / max(payment["customer_usual"], 0.01)
        return (
            f"{money(payment['amount'])} is {times:,.1f} times this customer's usual {money(payment['customer_usual'])}"
        )
    # With no earlier payment, a party's usual amount is only everyone's.
    if sign in (LARGE, FOR_CUSTOMER) or (sign == FOR_MERCHANT and not payment["merchant_seen"]):
        return f"{money(payment['amount'])} is a large amount here"
    if sign == FOR_MERCHANT:
        return f"far above the usual {money(payment['merchant_usual'])} at {place}"
    if sign == COSTLY:
        return f"at {place}, where payments are large (about {money(payment['merchant_usual'])})"
    if sign == RUN:
        return f"{payment['large_lately']} other large payment{'s' * (payment['large_lately'] != 1)} in the week before"
    if sign == VELOCITY:
        span = (
            f"{payment['in_hour']} payments in an hour"
            if payment["within_hour"]
            else f"{payment['in_day']} payments in a day"
        )
        return f"{span}; usually {payment['usual_day']:.1f} a day" if payment["pace_seen"] else span
    if sign == FIRST_TIME:
        return f"first payment in {payment['category']}" if payment["new_category"] else f"first payment at {place}"
    if sign == ODD_HOUR:
        return f"at {payment['local']:%H:%M}, an odd hour"
    column, verdict = layout.categories[payment["rarest"]], "new for this customer" if payment["entity"] else "rare"
    return f"{column} is {payment[other(column)] or 'empty'}, which is {verdict}"


def sentence(payment: Mapping[str, Any], signs: Sequence[str], layout: Layout) -> str:
    ranked = sorted((sign for sign in signs if payment[sign] > 0), key=lambda sign: -payment[sign])
    said = ranked[:1] + [sign for sign in ranked[1:4] if payment[sign] >= WORTH_SAYING]
    return "; ".join(dict.fromkeys(_clause(sign, payment, layout) for sign in said))
