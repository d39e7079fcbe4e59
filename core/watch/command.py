"""`oddsift watch`, from its options."""

import os
import signal
import sys
from typing import Any

from ..cases.database import database
from ..errors import InputError
from ..kinds import load_kind
from ..model import Model
from ..recipe import Recipe
from .feed import Feed
from .history import Limits
from .loop import Settings, Watcher

FEED_KINDS = {"folder": None, "syslog": "logs", "camera": "video", "seedlink": "seismic"}


def _feed(kind: str, recipe: Recipe, options: dict[str, Any]) -> Feed:
    given = [name for name in FEED_KINDS if options[name] is not None]
    if len(given) != 1:
        raise InputError("Give one feed: --folder, --syslog, --camera or --seedlink.")
    name, address = given[0], options[given[0]]
    if FEED_KINDS[name] not in (None, kind):
        raise InputError(f"--{name} carries {FEED_KINDS[name]}, not {kind}. Use `oddsift watch {FEED_KINDS[name]}`.")
    if name == "syslog":
        from .syslog import SyslogFeed

        return SyslogFeed(address)
    if name == "camera":
        from .camera import CameraFeed

        return CameraFeed(os.path.expandvars(address))
    if name == "seedlink":
        from .seedlink import SeedLinkFeed

        return SeedLinkFeed(address)
    from .folder import FolderFeed

    return FolderFeed(address, kind, reading=recipe.reading)


def watch(kind: str, model: Model, recipe: Recipe, options: dict[str, Any]) -> dict[str, Any]:
    if not options["year"]:  # live lines are from now, whatever year the model learned from
        recipe = recipe.changed(reading={"year": None})
    limits = Limits(options["keep_days"], options["max_history"])
    settings = Settings(options["alert"], options["alerts_a_minute"], options["silence"], limits)
    watcher = Watcher(database(), load_kind(kind), model, recipe, _feed(kind, recipe, options), settings)
    if options["once"]:
        watcher.catch_up()
        watcher.feed.raise_if_stuck()
    else:
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: watcher.feed.stopping.set())
        print(f"Watching {watcher.name}. Findings go to the Monitor and Triage pages.", file=sys.stderr, flush=True)
        watcher.run()
    return watcher.summary
