import hashlib
import re
import shutil

import pytest
from driving import choose, click, download, follow, metric, table_rows, text, visit

from benchmarks.browser import ROOT, free_port, open_tab, serving, settle, slider, upload
from core import Recipe, scan
from core.kinds import KIND_NAMES

pytestmark = pytest.mark.xdist_group("browser")
HOSTILE = ["=1+1", "<img src=http://127.0.0.2/x>", "![a](http://127.0.0.2/b)", "</script><b>"]


def test_from_upload_to_report_and_back_after_a_restart(page, company, company_csv, tmp_path):
    first, *others = scan("logs", company_csv).findings.itertuples()
    second = next(other for other in others if "got in" not in other.reason and "password" not in other.reason)
    (tmp_path / "tickets.csv").write_text(
        f"ticket,user,start,end,status\nCHG7,{second.entity},{second.start:%F},{second.end:%F},approved\n"
    )
    options = {"env": {"ODDSIFT_HOME": str(tmp_path / "home")}, "port": free_port()}
    with serving(**options) as (address, _):
        visit(page, address)
        page.locator("input[type=file]").set_input_files(company_csv)
        page.wait_for_url("**/logs?analysis=*")
        settle(page)
        slider(page, "Threshold").press("ArrowLeft")
        settle(page, 700)
        page.reload()
        assert metric(page, "Logins") == company.height
        assert slider(page, "Threshold").input_value() == "4.9"
        click(page, "Confirm")
        assert "Precision so far: 100%" in text(page)

        follow(page, "Triage")
        open_tab(page, "Tickets and directory")
        upload(page, tmp_path / "tickets.csv")
        assert "1 approved window." in text(page)
        open_tab(page, "Queue")
        assert "Allowed or explained (1)" in text(page)
        choose(page, "Verdict", "under review")
        page.get_by_role("textbox", name="Note").fill("asked the owner")
        click(page, "Apply to the one below")
        open_tab(page, "Allow rules")
        page.get_by_role("textbox", name="Which").fill("svc-backup")
        page.get_by_role("textbox", name="Reason").fill("a machine")
        click(page, "Add the rule")

    with serving(**options) as (address, _):
        visit(page, f"{address}/triage")
        assert (metric(page, "Confirmed"), metric(page, "Under review")) == (1, 1)
        open_tab(page, "Allow rules")
        assert "a machine" in table_rows(page)[0]
        visit(page, address)
        click(page, "Open")
        assert re.search(r"Finding 1 of \d+: confirmed", text(page))
        slider(page, "Threshold").press("ArrowLeft")
        page.get_by_text("changed since saved").wait_for()
        settle(page)
        page.reload()
        assert slider(page, "Threshold").input_value() == "4.8"
        open_tab(page, "Save")
        report = shutil.copy(download(page, "Download report"), tmp_path / "report.html")
        click(page, "Delete")
        click(page, "Delete for good")
        assert "Drop in a login log" in text(page)
        assert not list((tmp_path / "home" / "files").iterdir())
    page.goto(report.as_uri())
    words = page.inner_text("body")
    for expected in (
        f"{first.entity} (confirmed)",
        "explained by ticket CHG7",
        "asked the owner",
        hashlib.sha256(company_csv.read_bytes()).hexdigest(),
    ):
        assert expected in words
    assert page.locator(".main-svg .xtick").count() > 10


def test_files_of_several_kinds_each_go_to_their_page(page, dashboard, company_csv, tmp_path):
    (tmp_path / "numbers.csv").write_text("a,b\n" + "".join(f"{n % 7},{n % 5}.5\n" for n in range(30)))
    visit(page, dashboard)
    page.locator("input[type=file]").set_input_files([company_csv, tmp_path / "numbers.csv"])
    page.wait_for_url("**/logs?analysis=*")
    follow(page, "User or address")
    page.reload()
    assert metric(page, "Users") == 1
    visit(page, dashboard)
    page.locator("input[type=file]").set_input_files([tmp_path / "numbers.csv", company_csv])
    page.wait_for_url("**/transactions?analysis=*")
    assert metric(page, "Transactions") == 30
    assert "too few to learn" in text(page)
    follow(page, "Access logs")
    assert metric(page, "Logins") > 1000


def test_hostile_names_stay_text_in_triage_exports_and_the_report(page, tmp_path):
    rows = [
        f"2026-01-05 09:{minute:02}:00,{name},198.51.100.{number},failure"
        for number, name in enumerate(HOSTILE)
        for minute in range(40)
    ]
    (tmp_path / "<i>log.csv").write_text(
        "\n".join(["time,user,ip,outcome", *rows]).replace("198.51.100.", "10.1.").replace(",failure", ".1,failure")
    )
    with serving(env={"ODDSIFT_HOME": str(tmp_path / "home")}) as (address, _):
        visit(page, f"{address}/logs")
        upload(page, tmp_path / "<i>log.csv")
        open_tab(page, "Save")
        assert "'=1+1" in download(page, "Download findings").read_text()
        report = shutil.copy(download(page, "Download report"), tmp_path / "report.html")
        click(page, "Save to the team's store")
        for name in ("Triage", "User or address", "Home"):
            follow(page, name)
            assert not page.get_by_test_id("stMain").locator("img, i").count()
    page.goto(report.as_uri())
    assert all(name in page.inner_text("body") for name in HOSTILE)
    assert not page.locator("img, i").count()


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_every_kind_has_a_report_that_draws_offline(page, kind, tmp_path):
    recipe = Recipe().changed(reading={"mask_names": True})
    result = scan(kind, sorted((ROOT / "sample_data").glob(f"simulated_{kind}*")), recipe)
    result.write_report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".chart").count() == page.locator(".js-plotly-plot").count() >= 5
    assert result.findings["reason"][0] in page.inner_text("body")
    if kind in ("logs", "transactions"):
        names = scan(kind, sorted((ROOT / "sample_data").glob(f"simulated_{kind}*"))).findings["entity"][:3]
        own_part = (tmp_path / "report.html").read_text().split("<h2>Inputs")[0]
        assert not [name for name in names if "/" not in name and name in own_part]
