import json

from test_cli import run

from core.cases.database import database
from core.kinds import load_kind
from core.watch import health, loop


def once(kind, model, *feed):
    result = run("watch", kind, "--model", model, *feed, "--once", "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def watcher_of(model, feed, kind="logs"):
    return loop.Watcher(database(), load_kind(kind), model, model.recipe, feed, loop.Settings())


def feed_row():
    return next(iter(health.feeds(database()).to_dicts()), {"events_total": 0, "state": ""})
