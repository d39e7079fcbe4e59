"""However a log is cut into batches, it is read as a scan reads it."""

import random
import re
import shutil
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from test_log_formats_samples import LINES, SAMPLES
from watch_runs import feed_row, once, watcher_of

from core import scan, train
from core.cases import queue
from core.cases.database import database
from core.kinds.transactions.simulate import simulate_payments
from core.watch import loop, window
from core.watch.folder import FolderFeed
from core.watch.syslog import SyslogFeed

pytestmark = [pytest.mark.xdist_group("store"), pytest.mark.usefixtures("empty_home_and_live_folder")]


@pytest.mark.parametrize(("kind", "preset"), [("logs", None), ("transactions", None), ("transactions", "paper")])
def test_a_stream_gives_the_scores_of_a_scan_across_restarts(kind, preset, company, tmp_path, monkeypatch):
    table = company.drop("incident", "lookalike") if kind == "logs" else simulate_payments(9000, seed=3)
    table[:5000].write_csv(tmp_path / "past.csv")
    model, content, seen = train(kind, tmp_path / "past.csv", preset), table[5000:].write_csv().encode(), []
    score = loop.score
    monkeypatch.setattr(loop, "score", lambda *arguments: seen.append(score(*arguments)) or seen[-1])
    for end in [*sorted(random.Random(0).sample(range(len(content)), 6)), len(content)]:
        (tmp_path / "live" / "a.csv").write_bytes(content[:end])
        watcher_of(model, FolderFeed(str(tmp_path / "live"), kind), kind).catch_up()
    whole = scan(kind, tmp_path / "live" / "a.csv", model=model)
    np.testing.assert_allclose(
        np.concatenate([one.analysis.verdict.scores for one in seen]), whole.events["score"], atol=1e-4
    )
    assert sorted(queue.current(database())["events"]) == sorted(whole.findings["events"]) != []


def pam(second, text):
    return f"Jan 15 08:00:{second:02} gate sshd[7]: {text}\n"


PAM_AND_SSHD = "".join(
    [
        pam(0, "Connection from 192.0.2.1 port 5"),
        pam(1, "pam_unix(sshd:auth): authentication failure; rhost=192.0.2.1  user=ann"),
        pam(3, "Failed password for ann from 192.0.2.1 port 5 ssh2"),
        "Jan 15 08:00:05 gate last message repeated 2 times\n",
        pam(9, "PAM 2 more authentication failures; rhost=192.0.2.1  user=ann"),
        pam(20, "Accepted password for ann from 192.0.2.1 port 6 ssh2"),
        pam(20, "pam_unix(sshd:session): session opened for user ann by (uid=0)"),
    ]
)
GROWING = {"pam and sshd": PAM_AND_SSHD} | {
    name: SAMPLES[name] for name in (*LINES, "okta", "journald", "entra csv", "m365 csv", "okta by syslog")
}


@pytest.fixture(scope="module")
def small_model(company, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "past.csv"
    company.drop("incident", "lookalike")[:200].write_csv(path)
    return train("logs", path)


@pytest.mark.parametrize(
    ("name", "source"), [*((name, "folder") for name in GROWING), ("pam and sshd", "syslog"), ("asa", "syslog")]
)
def test_a_log_that_arrives_line_by_line_gives_the_logins_of_a_scan(name, source, small_model, tmp_path, monkeypatch):
    path, seen, score = tmp_path / "live" / "log", [], loop.score
    monkeypatch.setattr(loop, "score", lambda *arguments: seen.append(score(*arguments)) or seen[-1])
    monkeypatch.setattr(window, "HOLD_SECONDS", 1e6)
    feed = FolderFeed(str(path.parent), "logs") if source == "folder" else SyslogFeed("0")
    watcher = watcher_of(small_model, feed)
    lines = GROWING[name].encode().splitlines(keepends=True)
    for line in lines:
        with path.open("ab") as log:
            log.write(line)
        if source == "syslog":
            feed.datagram_received(line, None)
        watcher.step()
    monkeypatch.setattr(window, "HOLD_SECONDS", 0)
    while watcher.step():
        pass
    whole, columns = scan("logs", path, model=small_model).analysis, ["time", "entity", "source_ip", "success"]
    streamed = pl.concat(one.analysis.records.table.select(columns) for one in seen)
    assert streamed.rows() == whole.records.table.select(columns).rows()
    assert (watcher.summary["events_total"], watcher.summary["malformed"]) == (streamed.height, 0)
    if name == "pam and sshd":
        assert (streamed.height, watcher.summary["ignored"]) == (4, 4)


@pytest.mark.parametrize("days_ago", [0, 40])
def test_a_models_year_holds_only_for_old_lines(days_ago, small_model, tmp_path):
    replace(small_model, recipe=small_model.recipe.changed(reading={"year": 2016})).save(tmp_path / "model")
    when = time.gmtime(time.time() - days_ago * 86400)
    line = time.strftime("%b %d %H:%M:%S gate sshd[1]: Failed password for ann from 192.0.2.1 port 5 ssh2\n", when)
    (tmp_path / "live" / "auth.log").write_text(line * 30)
    once("logs", tmp_path / "model", "--folder", tmp_path / "live")
    assert queue.current(database())["time"].dt.year().to_list() == [2016 if days_ago else when.tm_year]


def stepping(model, folder):
    watcher = watcher_of(model, FolderFeed(folder, "logs"))

    def total():
        for _ in range(4):
            watcher.step()
        return watcher.summary["events_total"]

    return total


def test_held_lines_are_taken_when_their_file_is_moved_away(small_model, tmp_path, monkeypatch):
    monkeypatch.setattr(window, "HOLD_SECONDS", 1e6)
    total, log = stepping(small_model, tmp_path / "live"), tmp_path / "live" / "asa.log"
    log.write_text(SAMPLES["asa"])
    assert total() == 0
    copy = shutil.copy(log, log.with_name("copy"))
    assert total() == 0
    log.rename(tmp_path / "old.log")
    copy.unlink()
    assert total() == 2
    (tmp_path / "old.log").rename(log)
    monkeypatch.setattr(window, "HOLD_SECONDS", 0)
    assert total() == 2


@pytest.mark.parametrize("cut", [4, 6])
def test_a_rotation_inside_a_login_counts_it_once(cut, small_model, tmp_path, monkeypatch):
    monkeypatch.setattr(window, "HOLD_SECONDS", 0)
    lines, log = PAM_AND_SSHD.splitlines(keepends=True), tmp_path / "live" / "auth.log"
    log.write_text("".join(lines[:cut]))
    stepping(small_model, log.parent)()
    log.rename(log.with_name("auth.log.1"))
    log.write_text(lines[cut])
    assert stepping(small_model, log.parent)() == (3 if cut == 4 else 4)


@pytest.mark.parametrize("content", [SAMPLES["event viewer"], re.sub(r"(?m)^(?=.)", ",", SAMPLES["entra csv"])])
def test_a_table_with_cells_of_several_lines_or_a_nameless_column_grows(content, small_model, tmp_path):
    total = stepping(small_model, tmp_path / "live")
    for end in (*range(0, len(content), 90), len(content)):
        (tmp_path / "live" / "export.csv").write_text(content[:end])
        total()
    assert (total(), feed_row()["malformed"]) == (2, 0)


def test_junk_and_lines_with_no_time_by_syslog(small_model):
    feed = SyslogFeed("0")
    watcher = watcher_of(small_model, feed)
    for line in [b"{\x01\x02\xff"] * 300 + [b"<38>sshd[1]: Failed password for ann from 192.0.2.1 port 5 ssh2"]:
        feed.datagram_received(line, None)
    watcher.step()
    assert (watcher.summary["events_total"], watcher.summary["malformed"]) == (1, 300)
    assert feed_row()["lag"] < 60
