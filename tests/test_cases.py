"""The store, on SQLite and on a real PostgreSQL."""

import datetime as dt
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from test_cli import run

from benchmarks.browser import ROOT, free_port
from core import InputError, Recipe, results, scan, training
from core.cases import backup, correlation, knowledge, lessons, nearby, queue, records, saved, schema, triage
from core.cases.database import database
from core.cases.report import render
from core.files import InputFile
from core.kinds import KIND_NAMES
from core.recipe import Reading

pytestmark = pytest.mark.xdist_group("store")
SOON = dt.datetime.now(dt.UTC) + dt.timedelta(1)
FIRST_FORMAT = ROOT / "tests" / "fixtures" / "store_0001.zip"


@pytest.fixture(scope="module")
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(programs).parent, free_port()
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "nobody")

        def control(*arguments):
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, cwd=folder, **owner)

        control(programs / "initdb", "-N", "-A", "trust", "-U", "oddsift", "-E", "UTF8", "--no-locale", "data")
        control(programs / "pg_ctl", "-D", "data", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}", "start")
        yield f"postgresql://oddsift@127.0.0.1:{port}"
        control(programs / "pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgresql"])
def new_store(request, tmp_path, monkeypatch):
    """Makes an empty store the current one."""

    def make():
        name = f"store{time.time_ns()}"
        monkeypatch.setenv("ODDSIFT_HOME", str(tmp_path / name))
        if request.param == "postgresql":
            server = request.getfixturevalue("postgres")
            engine = sa.create_engine(f"{server}/postgres".replace(":", "+psycopg:", 1), isolation_level="AUTOCOMMIT")
            with engine.connect() as connection:
                connection.exec_driver_sql(f"CREATE DATABASE {name}")
            monkeypatch.setenv("ODDSIFT_DATABASE_URL", f"{server}/{name}")

    return make


@pytest.fixture
def store(new_store):
    new_store()
    opened = database()
    yield opened
    opened.engine.dispose()


def shared(store, kind, paths, recipe=None, person="ann"):
    analysis = scan(kind, paths, recipe).analysis
    made = saved.start_draft(store, kind, "a", analysis.files, analysis.recipe, None, owner=person, sample=False)
    triage.share(store, analysis, made, "a", person)
    return made, analysis


def verdicts(store, analysis):
    return triage.verdicts_of(store, analysis, analysis.findings)["verdict"].to_list()


def test_the_migrations_make_the_schema(store):
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_verdicts_survive_sliders_and_an_overlapping_upload(store, company, company_csv, tmp_path):
    _, analysis = shared(store, "logs", company_csv)
    top = queue.current(store).row(0, named=True)
    triage.decide(store, [top["id"]], "ann", verdict="confirmed", assignee="bob", note="rang \0 them")
    for change in ({"flag": {"threshold": 2}}, {"flag": {"threshold": 9}}, {"neighbors": {"n_neighbors": 15}}):
        assert verdicts(store, analysis.tuned(analysis.recipe.changed(**change))).count("confirmed") == 1
    company.drop("incident", "lookalike")[700:].write_csv(tmp_path / "renamed.csv")
    _, again = shared(store, "logs", tmp_path / "renamed.csv")
    assert verdicts(store, again).count("confirmed") == 1
    assert queue.current(store).filter(entity=top["entity"], first=top["first"]).height == 1
    assert triage.log_of(store, [top["id"]]).select("author", "field").rows() == [
        ("ann", "verdict"),
        ("ann", "assignee"),
        ("ann", "note"),
    ]


def test_one_queue_holds_every_kind(store):
    for kind in KIND_NAMES:
        _, analysis = shared(store, kind, sorted((ROOT / "sample_data").glob(f"simulated_{kind}*")))
        assert set(verdicts(store, analysis)) == {"new"}
        assert queue.current(store).filter(kind=kind).height == len(analysis.findings)
    everything = queue.current(store)
    assert set(everything["kind"].head(4)) == set(everything["kind"])
    assert all(own["strength"].is_sorted(descending=True) for own in everything.partition_by("kind"))
    assert nearby.around(everything, everything.filter(kind="seismic").row(0, named=True))["kind"].n_unique() > 1


def test_a_refreshed_queue_equals_one_read_afresh(store, company_csv):
    made, analysis = shared(store, "logs", company_csv)
    top = queue.current(store)["id"][0]
    for threshold in (2, 9):
        triage.decide(store, [top, top], "ann", assignee=f"bob \0 {threshold}")
        triage.share(store, analysis.tuned(analysis.recipe.changed(flag={"threshold": threshold})), made, "a", "ann")
        for _ in range(2):
            stored = store.frame(schema.findings).drop("evidence").sort("strength", "id", descending=True)
            assert queue.current(store).select(stored.columns).equals(stored)
            triage.decide(store, [top], "ann", note=f"{threshold}")
    assert triage.log_of(store, [top]).filter(field="assignee")["value"].to_list() == ["bob \ufffd 2", "bob \ufffd 9"]


def test_each_finding_keeps_its_own_records(company_csv):
    analysis = scan("logs", company_csv).analysis
    for rank, evidence in enumerate(records.for_store(analysis)["evidence"]):
        rows = analysis.findings.rows(rank)
        (own,) = results.raw_records(analysis, np.union1d(rows[:6], rows[-6:])).values()
        assert json.loads(evidence) == own.to_dicts()


def test_two_people_at_once_lose_nothing(store, company_csv):
    shared(store, "logs", company_csv)
    ids = queue.current(store)["id"].to_list()

    def work(person):
        for number in range(20):
            own = {"verdict": "confirmed"} if person == "ann" else {"assignee": "bob"}
            triage.decide(store, ids, person, note=f"{person} {number}", **own)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, ["ann", "bob"]))
    assert queue.current(store).select("verdict", "assignee").unique().rows() == [("confirmed", "bob")]
    assert triage.log_of(store, ids[:1]).filter(field="note").height == 40


WRITER = """
import sys
from core.cases import database, triage
for number in range(10**6):
    triage.decide(database.database(), sys.argv[1:], "ann", verdict="benign", note=str(number) + " " * 2000)
    print(number, flush=True)
"""


def test_a_kill_in_the_middle_of_writes_loses_no_acknowledged_verdict(store, company_csv):
    shared(store, "logs", company_csv)
    ids = queue.current(store)["id"].to_list()
    with subprocess.Popen([sys.executable, "-c", WRITER, *ids], cwd=ROOT, stdout=subprocess.PIPE) as writer:
        acknowledged = [writer.stdout.readline() for _ in range(30)]
        writer.kill()
        acknowledged += writer.stdout.readlines()
    notes = triage.log_of(store, ids).filter(field="note").group_by("value").len()
    assert notes.height >= len(acknowledged)
    assert set(notes["len"]) == {len(ids)}


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(company_csv, tmp_path, monkeypatch):
    monkeypatch.setenv("ODDSIFT_HOME", str(tmp_path))
    store = database()
    shared(store, "logs", company_csv)
    ids = queue.current(store)["id"].to_list()
    triage.decide(store, ids, "ann", verdict="confirmed")
    with store.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count=1")
    with pytest.raises(InputError, match="The disk is full"):
        triage.decide(store, ids, "ann", verdict="benign", note="x" * 200_000)
    assert set(queue.current(store)["verdict"]) == {"confirmed"}


def test_a_draft_is_private_and_deleting_removes_its_files(store, company_csv):
    analysis = scan("logs", company_csv).analysis
    draft = saved.start_draft(
        store, "logs", "a", analysis.files, Recipe(), training.normal_model(analysis), owner="ann", sample=False
    )
    assert saved.load(store, draft, "bob") is None
    saved.delete(store, draft, "bob")
    assert saved.recent(store, "bob").is_empty()
    assert saved.load(store, draft, "ann").files[0].path.read_bytes() == company_csv.read_bytes()
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [store.folder, *store.folder.rglob("*")])

    triage.share(store, analysis, draft, "ours", "ann")
    assert saved.load(store, draft, "bob").model.kind == "logs"
    judged = queue.current(store)["id"][0]
    triage.decide(store, [judged], "bob", verdict="benign")
    saved.delete(store, draft, "bob")
    assert not list((store.folder / "files").iterdir())
    assert queue.current(store)["id"].to_list() == [judged]
    assert triage.details(store, judged) == (None, None)


def test_rules_hide_countably_until_they_end(store, company_csv):
    _, analysis = shared(store, "logs", company_csv)
    before = scan("logs", company_csv).summary
    user, spray = (
        before["top_findings"][0]["entity"],
        next(one for one in before["top_findings"] if "/" in one["entity"]),
    )
    knowledge.add_rule(store, "user", user.upper(), "known", SOON, "ann")
    knowledge.add_rule(store, "network", spray["entity"], "our scanner", SOON, "ann")
    for recipe in (None, Recipe().changed(reading={"mask_names": True})):
        after = scan("logs", company_csv, recipe).summary
        assert after["flagged"] + after["hidden_by_rules"] == before["flagged"]
        assert after["findings"] == before["findings"] - 2
    assert queue.filtered(queue.current(store), [], [], "", quieted=True).height == 2
    for rule in knowledge.all_rules(store)["id"]:
        knowledge.end_rule(store, rule)
    assert scan("logs", company_csv).summary["flagged"] == before["flagged"]
    whole = analysis.events.table["time"].min(), analysis.events.table["time"].max()
    knowledge.add_rule(store, "time", "", "a drill", SOON, "ann", whole)
    assert scan("logs", company_csv).summary["flagged"] == 0
    with pytest.raises(InputError, match="not a network"):
        knowledge.add_rule(store, "network", "everything", "why not", SOON, "ann")


def test_verdicts_suggest_a_threshold_and_become_labels(store, company_csv):
    _, analysis = shared(store, "logs", company_csv, Recipe().changed(flag={"threshold": 2}))
    everything = queue.current(store)
    triage.decide(store, everything.filter(pl.col("score") > 6)["id"].to_list(), "ann", verdict="confirmed")
    triage.decide(store, everything.filter(pl.col("score") <= 6)["id"].to_list(), "ann", verdict="benign")
    lesson = lessons.lesson(store, analysis)
    assert (everything["score"] > lesson.threshold).sum() == lesson.confirmed
    analysis.verdict_labels = lessons.labels_from_verdicts(store, analysis)
    assert analysis.examples.class_counts()[1] == everything.filter(pl.col("score") > 6)["events"].sum()


def contents(store):
    return {name: sorted(map(repr, store.frame(table).rows())) for name, table in schema.metadata.tables.items()}


def test_a_backup_restores_whole_and_only_into_an_empty_store(store, new_store, company_csv, tmp_path):
    made, _ = shared(store, "logs", company_csv, Recipe().changed(reading={"mask_names": True}))
    triage.decide(store, queue.current(store)["id"].to_list(), "ann", verdict="benign")
    assert run("backup", tmp_path / "all.zip").exit_code == 0
    assert "already holds work" in run("restore", tmp_path / "all.zip").stderr
    new_store()
    assert run("restore", tmp_path / "all.zip").exit_code == 0
    assert contents(database()) == contents(store)
    found = saved.load(database(), made, "bob")
    assert set(verdicts(database(), scan("logs", found.files[0].path, found.recipe).analysis)) == {"benign"}


def test_what_the_first_format_stored_still_opens(new_store):
    new_store()
    backup.restore(FIRST_FORMAT)
    store = database()
    found = saved.load(store, saved.recent(store, "anyone")["id"][0], "anyone")
    assert scan("logs", found.files[0].path, model=found.model).summary["events"] == 230
    assert queue.current(store).select("entity", "verdict", "assignee").rows() == [("ann", "confirmed", "bob")]
    assert all(
        store.frame(table).height
        for name, table in schema.metadata.tables.items()
        if name not in ("feeds", "history", "alerts")
    )


def test_tickets_explain_and_the_directory_raises(company, company_csv, tmp_path):
    people = scan("logs", company_csv).findings.query("~entity.str.contains('/')").drop_duplicates("entity")
    attacked = people["reason"].str.contains("got in|password")
    attack, (top, second) = people[attacked].iloc[0], people[~attacked].iloc[:2].itertuples()
    leaver = company.filter(pl.col("incident").is_null(), outcome="success").row(-1, named=True)
    (tmp_path / "tickets.csv").write_text(
        "Number;Assigned to;Planned start date;Planned end date;Approval;Short description\n"
        f"CHG1;{top.entity}@corp.example;{top.start:%F};{top.end:%F};Approved;Patch {top.entity}\n"
        f"CHG2;{second.entity};{second.start:%F};{second.end:%F};Rejected;No\n"
        f"CHG4;{attack.entity};{attack.start:%F};{attack.end:%F};Approved;No excuse for guessing\n"
        "CHG3;;2020-01-01;2030-01-01;Approved;Nobody named\n"
    )
    (tmp_path / "people.csv").write_text(
        f"SamAccountName,Enabled,Termination Date\n"
        f"{leaver['user'].upper()},False,{leaver['time'] - dt.timedelta(1):%F}\nnobody,True,\n"
    )
    for mask in (False, True):
        found = scan(
            "logs",
            company_csv,
            Recipe().changed(reading={"mask_names": mask}),
            tickets=tmp_path / "tickets.csv",
            directory=tmp_path / "people.csv",
        ).findings
        explained = found[found["reason"].str.contains("explained by")]["reason"].tolist()
        assert [reason.split(";")[0] for reason in explained] == [
            "explained by ticket CHG1" + f" (Patch {top.entity})" * (not mask)
        ]
        assert found["reason"].str.contains("an account that is closed since").sum() == 1
    assert (
        "2 approved windows, 1 not approved, and 1 lacking"
        in correlation.read_tickets(InputFile.at(tmp_path / "tickets.csv"), Reading())[1]
    )


def test_a_masked_report_names_no_file(company_csv, tmp_path):
    shutil.copy(company_csv, tmp_path / "Jo Bloggs (1).csv")
    (tmp_path / "About Jo Bloggs.txt").write_text("Read me.\n")
    report = render(scan("logs", tmp_path, Recipe().changed(reading={"mask_names": True})).analysis).decode()
    assert "Bloggs" not in report
    assert all(words in report for words in ("file 1 holds no logins", " in file 2.", "<td>file 2<td>"))


def test_findings_as_ecs(company_csv, tmp_path):
    run("scan", "logs", company_csv, "--findings", tmp_path / "found.jsonl")
    first = json.loads((tmp_path / "found.jsonl").read_text().splitlines()[0])
    assert (first["event"]["kind"], first["event"]["category"]) == ("alert", ["authentication"])
    assert first["user"]["name"] == scan("logs", company_csv).findings["entity"][0]
    assert first["@timestamp"].endswith("Z")
    assert first["source"]["ip"].count(".") == 3
