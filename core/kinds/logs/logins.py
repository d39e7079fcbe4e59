"""Logins as arrays, and the counting that every sign of trouble shares."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ...arrays import Floats, Ints, Mask, Numbers
from ...threads import side_by_side
from ...timeline import DAY, HOUR, Timeline, numbered, stable_order, totals_by
from .places import network_of


def ramp(values: Numbers, start: float, end: float) -> Floats:
    """0 up to `start`, 1 from `end`, and a straight line between. `end` may be the smaller."""
    rising: Floats = np.subtract(values, start, dtype=np.float32)
    rising /= end - start
    return rising.clip(0, 1, out=rising)


@dataclass(frozen=True)
class Logins:
    """Users, addresses, networks and countries are small numbers, 0 where unknown."""

    seconds: Ints
    day: Ints
    hour: Floats
    day_off: Mask
    office_hours: Mask
    success: Mask
    user: Ints
    address: Ints
    network: Ints
    provider: Ints
    country: Ints
    country_names: list[str | None]
    hindsight: bool
    """Whether later logins may excuse or confirm earlier ones. A saved model scores without it, as a live feed must."""
    in_time: Ints | None = None
    """The rows in time order, if they are not."""

    @classmethod
    def of(cls, table: pl.DataFrame, *, hindsight: bool) -> "Logins":
        def whereabouts() -> tuple[Ints, Ints, Ints]:
            address, addresses = numbered(table["source_ip"])
            network, provider = (numbered(network_of(addresses, wide=wide))[0][address] for wide in (False, True))
            return address, network, provider

        def all_else() -> tuple[Ints, Floats, Ints, tuple[Ints, pl.Series]]:
            day, second = np.divmod(table["local"].dt.epoch("s").to_numpy(), DAY)
            return day.astype(np.int32), second / HOUR, numbered(table["account"])[0], numbered(table["country"])

        (address, network, provider), (day, hour, user, (country, countries)) = side_by_side(whereabouts, all_else)
        return cls(
            seconds=table["seconds"].to_numpy(),
            day=day,
            hour=hour,
            day_off=table["day_off"].to_numpy(),
            office_hours=table["office_hours"].to_numpy(),
            success=table["success"].to_numpy(),
            user=user,
            address=address,
            network=network,
            provider=provider,
            country=country,
            country_names=countries.to_list(),
            hindsight=hindsight,
        )

    def only(self, wanted: Mask) -> tuple["Logins", Ints]:
        """Some of the logins, user by user, which keeps most counting within the processor's cache; and their rows."""
        rows = np.flatnonzero(wanted)
        order = stable_order(self.user[rows])
        rows, in_time = rows[order], np.empty_like(order)
        in_time[order] = np.arange(len(order))
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        kept: dict[str, Any] = {name: array[rows] for name, array in arrays.items() if isinstance(array, np.ndarray)}
        return replace(self, **kept, in_time=in_time), rows

    def by(self, *keys: Ints) -> Timeline:
        """Across users."""
        return Timeline(self.seconds, *keys, in_time=self.in_time)

    def own(self, *keys: Ints) -> Timeline:
        """Within each user."""
        return Timeline(self.seconds, self.user, *keys)

    @cached_property
    def by_user(self) -> Timeline:
        return self.own()

    def first_of_day(self, timeline: Timeline) -> Mask:
        return timeline.changes(self.day)

    @cached_property
    def opens_day(self) -> Mask:
        """Each user's first login of a day."""
        return self.first_of_day(self.by_user)

    def earlier_days(self, timeline: Timeline) -> Ints:
        """On how many days before today the group was seen."""
        first = self.first_of_day(timeline)
        days: Ints = timeline.before(first) - ~first
        return days

    @cached_property
    def days_known(self) -> Ints:
        return self.earlier_days(self.by_user)

    def seen(self, values: Numbers, group: Timeline | Ints | None = None) -> Numbers:
        """The sum over the other logins that may be looked at: in a timeline's group, with the same key, or all."""
        if isinstance(group, Timeline):
            return group.total(values) - values if self.hindsight else group.before(values)
        if not self.hindsight:
            return (self.by() if group is None else self.by(group)).before(values)
        others: Numbers = (values.sum() if group is None else totals_by(group, values)) - values
        return others

    def ahead(self, seconds: int) -> int:
        return seconds if self.hindsight else 0
