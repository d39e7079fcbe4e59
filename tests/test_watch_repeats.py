"""Folders as people really fill them: with the training data, overlapping exports, and files saved again."""

import io
import json
import os

import numpy as np
import polars as pl
import pytest
from test_cli import run
from watch_runs import once

from core import scan, train
from core.cases import queue, schema
from core.cases.database import database
from core.kinds.transactions.simulate import simulate_payments
from core.watch import history, marks

pytestmark = [pytest.mark.xdist_group("store"), pytest.mark.usefixtures("empty_home_and_live_folder")]
KINDS = pytest.mark.parametrize("kind", ["logs", "transactions"])


@pytest.fixture(scope="module")
def trained(company, tmp_path_factory):
    """For each kind: a model, the rows that it learned from, and later ones."""
    tables = {"logs": company.drop("incident", "lookalike"), "transactions": simulate_payments(9000, seed=3)}
    found = {}
    for kind, table in tables.items():
        home = tmp_path_factory.mktemp(kind)
        table[:5000].write_csv(home / "past.csv")
        train(kind, home / "past.csv").save(home / "model")
        found[kind] = (home / "model", table[:5000], table[5000:])
    return found


def assert_findings_of_a_scan(kind, model, live):
    stored, scanned = queue.current(database()), scan(kind, live, model=model).findings
    assert sorted(stored["events"]) == sorted(scanned["events"]) != []
    assert sorted(stored["score"]) == pytest.approx(sorted(scanned["score"]), abs=1e-3)


def sshd_lines(seconds):
    stamp = "2026-01-15T08:{:02}:{:02}Z gate sshd[1]: Failed password for ann from 192.0.2.1 port 5 ssh2\n"
    return "".join(stamp.format(*divmod(second, 60)) for second in seconds)


@KINDS
def test_the_folder_that_the_model_learned_from(kind, trained, live):
    model, past, later = trained[kind]
    for end in (2000, 4000, None):
        pl.concat([past, later])[:end].write_csv(live / "all.csv")
        summary = once(kind, model, "--folder", live)
    assert (summary["events_total"], summary["late"]) == (past.height + later.height, 0)
    assert_findings_of_a_scan(kind, model, live)


@KINDS
def test_exports_that_overlap_and_an_id_that_comes_again(kind, trained, live):
    model, _, later = trained[kind]
    later = later if kind == "transactions" else later.with_row_index("record_id")
    later[:2500].write_csv(live / "monday.csv")
    once(kind, model, "--folder", live)
    later[1500:].write_csv(live / "tuesday.csv")
    assert once(kind, model, "--folder", live)["ignored"] == 1000
    pl.concat([later[1500:], later[-1:]]).write_csv(live / "tuesday.csv")
    assert once(kind, model, "--folder", live)["events_total"] == later.height
    assert_findings_of_a_scan(kind, model, live)


def test_a_logs_line_counts_once_across_files_but_may_repeat_in_one(trained, live):
    model = trained["logs"][0]
    for name, seconds in (("a.log", range(20)), ("b.log", range(10, 30)), ("b.log", [*range(10, 30), 29, 29])):
        (live / name).write_text(sshd_lines(seconds))
        summary = once("logs", model, "--folder", live)
    assert summary["events_total"] == len(scan("logs", live).events) == 32


def test_rows_that_only_look_alike_are_kept(trained, live):
    model, _, later = trained["logs"]
    later[:300].write_csv(live / "a.csv")
    once("logs", model, "--folder", live)
    later[100:400].write_csv(live / "b.csv")
    (live / "a.csv").rename(live / "a.csv.1")
    pl.concat([later[299:300], later[400:410]]).write_csv(live / "a.csv")
    assert once("logs", model, "--folder", live)["events_total"] == len(scan("logs", live).events) == 611


def save_json(rows, path):
    """Every version starts alike, as a workbook from Excel does."""
    path.write_text(json.dumps({"note": "x" * 600, "records": json.loads(rows.write_json())}, indent=1))


SAVERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "json": save_json,
}


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("newest_first", [False, True])
def test_a_file_that_is_saved_again(form, newest_first, trained, live):
    model, _, later = trained["logs"]
    for rows, total in ((later[:200], 200), (later[:300], 300), (later[100:450], 450), (later[450:500], 500)):
        SAVERS[form](rows.reverse() if newest_first else rows, live / "export")
        assert once("logs", model, "--folder", live)["events_total"] == total


@pytest.mark.parametrize("form", ["parquet", "json"])
def test_a_file_that_is_moved_aside_for_the_next(form, trained, live):
    model, _, later = trained["logs"]
    for day in range(3):
        SAVERS[form](later[100 * day : 100 * day + 100], live / "export")
        once("logs", model, "--folder", live)
        (live / "export").rename(live / f"done {day}")
    assert once("logs", model, "--folder", live)["events_total"] == 300


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("day", [None, "2026-03-02"])
def test_a_table_whose_rows_span_no_time_is_saved_again_or_replaced(form, day, live, tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)).round(3), ["a", "b", "c"])
    rows = rows.with_columns(date=pl.lit(day), amount=(pl.col("a") * 50).round(2)) if day else rows
    rows[:400].write_csv(tmp_path / "past.csv")
    train("transactions", tmp_path / "past.csv").save(tmp_path / "model")
    for saved, total in ((rows[400:600], 200), (rows[400:700], 300), (rows[700:850], 450), (rows[850:], 600)):
        SAVERS[form](saved.reverse(), live / "export")
        assert once("transactions", tmp_path / "model", "--folder", live)["events_total"] == total


def test_unreadable_rows_of_a_file_that_is_read_whole_count_once(trained, live):
    model, _, later = trained["logs"]
    rows = later[:300].with_columns(user=pl.when(pl.int_range(300) % 100 > 0).then("user"))
    for saved, counts in ((rows[:100], (99, 1)), (rows[:200], (198, 2)), (rows[200:], (297, 3))):
        save_json(saved, live / "export")
        summary = once("logs", model, "--folder", live)
        assert (summary["events_total"], summary["malformed"]) == counts


def test_a_file_that_stays_is_remembered_however_many_come_and_go(trained, live, monkeypatch):
    monkeypatch.setattr(marks, "REMEMBERED_GONE", 0)
    model, _, later = trained["logs"]
    later[:50].write_csv(live / "stays.csv")
    for number in range(1, 7):
        later[50 * number : 50 * number + 50].write_csv(live / f"{number}.csv")
        assert once("logs", model, "--folder", live)["events_total"] == 50 * number + 50
        (live / f"{number}.csv").unlink()


def dated(*days):
    return "time,user\n" + "".join(f"{day}/2026 08:00:00,ann\n" for day in days)


def test_a_files_earlier_dates_settle_its_later_ones(trained, live):
    for days in (["31/03"], ["31/03", "01/04", "02/04"]):
        (live / "a.csv").write_text(dated(*days))
        summary = once("logs", trained["logs"][0], "--folder", live)
    assert (summary["events_total"], summary["malformed"], summary["late"]) == (3, 0, 0)


def test_ambiguous_rows_wait_and_the_command_says_so(trained, live):
    model = trained["logs"][0]
    (live / "a.csv").write_text(dated("04/04"))
    once("logs", model, "--folder", live)
    (live / "a.csv").write_text(dated("04/04", "05/04"))
    (live / "b.log").write_text(sshd_lines([1]))
    refused = run("watch", "logs", "--model", model, "--folder", live, "--once")
    assert refused.exit_code == 2
    assert "--date-order" in refused.stderr
    summary = once("logs", model, "--folder", live, "--date-order", "day-first")
    assert (summary["events"], summary["events_total"], summary["malformed"]) == (1, 3, 0)


def test_an_unfinished_line_is_told_of_and_taken_later(trained, live):
    (live / "a.log").write_text(sshd_lines([1, 2]).rstrip())
    summary = once("logs", trained["logs"][0], "--folder", live)
    assert summary["events_total"] == 1
    assert "a.log: the last line has no line end" in summary["notes"][0]
    os.utime(live / "a.log", (0, 0))
    summary = once("logs", trained["logs"][0], "--folder", live)
    assert (summary["events_total"], summary["notes"]) == (2, [])


@KINDS
def test_a_feed_that_the_first_release_began_goes_on(kind, trained, live):
    """Its history has no origins, and its marks no version."""
    model, _, later = trained[kind]
    later[:2000].write_csv(live / "a.csv")
    once(kind, model, "--folder", live)
    with database().writing() as connection:
        part = pl.read_parquet(connection.execute(schema.history.select()).one().content)
        part.drop(history.ORIGIN).write_parquet(content := io.BytesIO())
        connection.execute(schema.history.update().values(content=content.getvalue()))
        position = json.loads(connection.execute(schema.feeds.select()).one().position)
        del position["files"][0]["version"]
        connection.execute(schema.feeds.update().values(position=json.dumps(position)))
    for end in (3000, None):
        later[:end].write_csv(live / "a.csv")
        summary = once(kind, model, "--folder", live)
    assert summary["events_total"] == later.height
    assert_findings_of_a_scan(kind, model, live)
