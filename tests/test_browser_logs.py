import socket
import sys
from urllib.parse import urlsplit

import polars as pl
import pytest
from driving import choose, click, download, follow, metric, table_rows, text, visit

from benchmarks.browser import ROOT, Traffic, open_tab, serving, settle, slider, upload
from benchmarks.speed_logs import login_file
from core import Recipe, scan

pytestmark = pytest.mark.xdist_group("browser")
TABS = ["Clusters", "Distances", "Office hours", "Data and settings", "Save", "Findings"]


def move(page, label, key, times=1):
    for _ in range(times):
        slider(page, label).press(key)
    settle(page, 700)


def test_the_sample_and_every_control(page, dashboard):
    visit(page, f"{dashboard}/logs")
    click(page, "Try the sample")
    flagged, n_clusters = metric(page, "Flagged"), metric(page, "Clusters")
    assert "Evidence for finding 1" in text(page)
    move(page, "Threshold", "PageDown")
    assert metric(page, "Flagged") > flagged
    move(page, "Clusters", "ArrowRight")
    assert metric(page, "Clusters") == n_clusters + 1

    choose(page, "Rank by", "Distance to the k-th neighbour")
    move(page, "Threshold", "ArrowLeft")
    flagged = metric(page, "Flagged")
    move(page, "Neighbours", "End")
    assert metric(page, "Flagged") > flagged
    choose(page, "Flag by", "Top N")
    assert metric(page, "Flagged") == 100

    choose(page, "Method", "Published method")
    assert metric(page, "Clusters") == 4
    open_tab(page, "Clusters")
    page.get_by_text("Silhouette and gap statistic").click()
    page.get_by_text("Gap statistic", exact=True).first.wait_for()
    for name in TABS:
        open_tab(page, name)
        assert not page.get_by_test_id("stException").count()


def test_the_page_agrees_with_python_and_survives_a_page_switch(page, dashboard, company_csv, tmp_path):
    visit(page, f"{dashboard}/logs")
    upload(page, company_csv)
    move(page, "Threshold", "ArrowLeft", 3)
    flagged = metric(page, "Flagged")
    click(page, "Open the full history")
    assert "The usual week" in text(page)
    assert metric(page, "Flagged") > 0
    follow(page, "Access logs")
    assert metric(page, "Flagged") == flagged

    open_tab(page, "Save")
    recipe = Recipe.load(download(page, "Save recipe"))
    assert recipe.flag.threshold == 4.7
    assert (
        pl.read_csv(download(page, "Download findings"))["id"].to_list()
        == scan("logs", company_csv, recipe).findings["id"].tolist()
    )
    recipe.changed(flag={"rule": "top", "top": 7}).save(tmp_path / "top.toml")
    page.locator("input[type=file]").last.set_input_files(tmp_path / "top.toml")
    page.get_by_text("7 logins", exact=True).wait_for()


def test_selecting_on_a_chart_filters_the_table(page, dashboard, company_csv):
    visit(page, f"{dashboard}/logs")
    upload(page, company_csv)
    findings = int(metric(page, "Findings"))
    for chart, (left, top, right, bottom) in enumerate([(0.01, 0.01, 0.99, 0.3), (0.7, 0.3, 0.995, 0.6)]):
        area = page.locator(".js-plotly-plot").nth(chart).locator(".nsewdrag").bounding_box()
        page.mouse.move(area["x"] + left * area["width"], area["y"] + top * area["height"])
        page.mouse.down()
        page.mouse.move(area["x"] + right * area["width"], area["y"] + bottom * area["height"], steps=5)
        page.mouse.up()
        held = page.get_by_text("Your selection holds").locator("strong").inner_text()
        assert 0 < int(held.split()[0]) < findings
        click(page, "Show all")
        assert "Your selection" not in text(page)


def test_the_chosen_finding_and_axes_outlast_a_slider_move(page, dashboard, company_csv):
    def evidence_for():
        return text(page).partition("Under review")[2].split(":")[0].strip()

    visit(page, f"{dashboard}/logs")
    upload(page, company_csv)
    first = evidence_for()
    page.get_by_test_id("stDataFrame").first.click(position={"x": 500, "y": 200})
    page.get_by_text("Evidence for finding 3").wait_for()
    settle(page)
    third = evidence_for()
    page.get_by_role("button", name="Previous").press("Enter")
    page.get_by_text("Evidence for finding 2").wait_for()
    click(page, "Next")
    move(page, "Threshold", "PageDown")
    assert evidence_for() == third != first
    move(page, "Threshold", "End")
    move(page, "Threshold", "PageDown", 2)
    assert evidence_for() == first
    page.get_by_role("button", name="Map axes").click()
    choose(page, "Across", "Guessing")
    page.locator(".xtitle").get_by_text("Guessing").wait_for()


def test_columns_can_be_corrected_and_rejects_seen(page, dashboard, tmp_path):
    rows = [
        f"2026-01-{day:02} 09:00,agent{day % 2},<img src=x> ![a](http://127.0.0.2/{day % 3})" for day in range(1, 29)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["time,user,![b](c)", *rows, "someday,agent1,x", rows[0]]))
    visit(page, f"{dashboard}/logs")
    upload(page, tmp_path / "log.csv")
    assert "30 records read, 0 ignored, 1 rejected" in text(page)
    open_tab(page, "Data and settings")
    assert "someday" in table_rows(page, 1)[0][-1]
    choose(page, "User", "![b](c)")
    click(page, "Apply")
    choose(page, "Flag by", "Top N")
    open_tab(page, "Findings")
    assert "<img src=x> ![a](http://127.0.0.2/" in text(page)
    click(page, "Open the full history")
    assert not page.get_by_test_id("stMain").locator("img").count()


def test_awkward_files_give_a_result_or_a_message(page, dashboard, tmp_path):
    visit(page, f"{dashboard}/logs")
    row = b"2026-01-05 09:00,ann\n"
    for content in (b"", b"\x89PNG\r\n\x1a\n" + bytes(500), b"time,user\n"):
        (tmp_path / "odd.csv").write_bytes(content)
        upload(page, tmp_path / "odd.csv")
        assert "This could not be analysed" in text(page)
    for count in (3, 50):
        (tmp_path / "odd.csv").write_bytes(b"time,user\n" + row * count)
        upload(page, tmp_path / "odd.csv")
        assert metric(page, "Logins") == count
    for name in TABS:
        open_tab(page, name)
        assert not page.get_by_test_id("stException").count()


def test_a_large_log_can_be_cancelled_and_a_slider_move_sends_little(page, dashboard, tmp_path):
    traffic = Traffic(page)
    visit(page, f"{dashboard}/logs")
    path = login_file(tmp_path, 368_000)
    page.locator("input[type=file]").set_input_files(path)
    click(page, "Cancel")
    assert "Drop in a login log" in text(page)
    upload(page, path)
    assert metric(page, "Logins") == 368_000
    for key in ("ArrowLeft", "Home"):
        before, flagged = traffic.bytes, metric(page, "Flagged")
        move(page, "Threshold", key)
        assert metric(page, "Flagged") > flagged
        assert 0 < traffic.bytes - before < 150_000


def test_streamlit_run_works_from_anywhere_and_only_on_loopback(page, tmp_path):
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        str(ROOT / "app.py"),
        "--server.headless=true",
        "--server.port",
    ]
    with serving(command, cwd=tmp_path) as (address, _):
        response = page.goto(f"{address}/logs")
        # The navigation comes from app.py, which a cold deep link must not skip.
        page.get_by_role("link", name="User or address").wait_for()
        assert "default-src 'self'" in response.headers["content-security-policy"]
        with socket.socket() as client:
            assert client.connect_ex(("127.0.0.2", urlsplit(address).port)) != 0


@pytest.mark.realdata
def test_the_real_break_in_is_among_the_first_findings(page, dashboard, public_data):
    visit(page, f"{dashboard}/logs")
    upload(page, public_data / "logs" / "ssh" / "elastic_auth.log")
    assert metric(page, "Logins") == 1268
    first_three = [" ".join(row) for row in table_rows(page)[:3]]
    assert any("elastic_user_0" in row and "got in from 24.151.103.17 after" in row for row in first_three)
