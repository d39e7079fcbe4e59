import json

from test_cli import run

from core.cases.database import database
from core.watch import health


def once(kind, model, *feed):
    result = run("watch", kind, "--model", model, *feed, "--once", "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def feed_row():
    return next(iter(health.feeds(database()).to_dicts()), {"events_total": 0, "state": ""})
