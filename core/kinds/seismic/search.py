"""Events in a record of any length. Each day is searched where it was filtered, and only its events come here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ... import spread
from ...arrays import Tick
from ...recipe import Detection
from ...spread import Held
from . import detectors, templates
from .detectors import Detected, Pick
from .record import Day, Stretch
from .templates import Template

Result = TypeVar("Result")

FAMILY_EVENTS = 300


@dataclass(frozen=True)
class Located:
    """An event, and the waveforms around it."""

    stretch: Held[Stretch] = field(metadata={"owned": False})
    pick: Pick


def _at_picks(stretch: Stretch, work: Callable[[Stretch, Pick], Result], picks: Sequence[Pick]) -> list[Result]:
    return [work(stretch, pick) for pick in picks]


def for_each(events: Sequence[Located], work: Callable[[Stretch, Pick], Result]) -> list[Result]:
    """In order, with one task for each stretch."""
    picks: dict[Held[Stretch], list[Pick]] = {}
    for event in events:
        picks.setdefault(event.stretch, []).append(event.pick)
    results = spread.gathered(spread.hold(partial(_at_picks, work=work, picks=own), one) for one, own in picks.items())
    by_stretch = dict(zip(picks, map(iter, results), strict=True))
    return [next(by_stretch[event.stretch]) for event in events]


def _located(days: Sequence[Day], found: Sequence[Held[Detected]]) -> list[Located]:
    pairs = zip(days, found, strict=True)
    picks = spread.gathered(spread.hold(detectors.own_picks, day.stretch, one) for day, one in pairs)
    return [Located(day.stretch, pick) for day, own in zip(days, picks, strict=True) for pick in own]


def by_energy(days: Sequence[Day], settings: Detection) -> list[Held[Detected]]:
    return [spread.hold(partial(detectors.by_energy, settings=settings), day.stretch) for day in days]


def clearest(days: Sequence[Day], found: Sequence[Held[Detected]]) -> list[Located]:
    return sorted(_located(days, found), key=lambda event: -event.pick.score)[:FAMILY_EVENTS]


def families(events: Sequence[Located]) -> list[Template]:
    return templates.find_families(for_each(events, lambda stretch, pick: templates.surroundings(stretch, pick.onset)))


def template_at(name: str, stretch: Held[Stretch], onset: int) -> Template:
    return spread.hold(partial(templates.from_event, name=name, onset=onset), stretch).get()


def detect(
    days: Sequence[Day], settings: Detection, chosen: Sequence[Template], begin: Callable[[str], Tick]
) -> tuple[list[Held[Detected]], list[Located]]:
    """The user's templates, if there are any, take the place of the families'."""
    begin("Looking for events")
    first, bank = by_energy(days, settings), list(chosen)
    if not bank and settings.detector in ("combined", "template", "hybrid_template"):
        events = clearest(days, first)
        bank = families(events)
        if not bank and settings.detector != "combined":
            bank = [template_at(f"event {n}", one.stretch, one.pick.onset) for n, one in enumerate(events[:3], 1)]
    tick = spread.local_tick(begin("Matching waveforms"))
    second_pass = partial(detectors.second_pass, settings=settings, bank=bank, tick=tick, chosen=bool(chosen))
    found = [spread.hold(second_pass, day.stretch, one) for day, one in zip(days, first, strict=True)]
    return found, _located(days, found)
