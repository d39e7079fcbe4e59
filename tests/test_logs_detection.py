"""The default on small stories, and on whole simulated companies."""

import datetime as dt
import random

import naive
import numpy as np
import polars as pl
import pytest

from benchmarks.quality_logs import account_days, figures, saved
from core import Recipe, preset, scan
from core.kinds.logs.simulate import simulate_company
from core.results import event_table

MONDAY = dt.datetime(2026, 3, 2)
COLUMNS = ["time", "user", "ip", "country", "outcome"]
HOME = "36.70.1.9"


def at(day, hour):
    return MONDAY + dt.timedelta(days=day, seconds=round(hour * 3600))


def login(day, hour, user="ayu", ip=HOME, country="ID", outcome="success"):
    return at(day, hour), user, ip, country, outcome


def working(user, days, start=8, ip=HOME):
    rng = random.Random(user)
    return [login(day, start + part + rng.random() * 4.5, user, ip) for day in days if day % 7 < 5 for part in (0, 4.5)]


def findings_for(tmp_path, story, ayu_days=range(70), columns=COLUMNS, recipe=None):
    staff = [row for n in range(40) for row in working(f"staff{n}", range(70), ip=f"36.{70 + n % 4}.{n + 2}.7")]
    log = pl.DataFrame(staff + working("ayu", ayu_days) + story, COLUMNS, orient="row").sort("time")
    log.select(columns).write_csv(tmp_path / "log.csv")
    return scan("logs", tmp_path / "log.csv", recipe).findings


FAR = {"ip": "177.10.4.4", "country": "BR"}
INCIDENTS = {
    "odd hour": ([login(44, 3.2)], "odd hour for this user, Wednesday at 03:12; usually 08:00 to 17:00 from Indonesia"),
    "three odd nights": ([login(day, 2.5) for day in (43, 44, 45)], "odd hour"),
    "new network": ([login(44, 11, ip="103.20.8.8")], "a network new to this user"),
    "new country": ([login(47, 23, **FAR)], "first login from Brazil"),
    "impossible travel": ([login(44, 10), login(44, 11, **FAR)], "too far to travel"),
    "shared": ([login(day, hour, ip="36.72.99.9") for day in range(42, 46) for hour in (10, 15)], "may be shared"),
    "guessing": ([login(44, 11 + n / 100, **FAR, outcome="failure") for n in range(30)], "30 failed attempts"),
    "slow guessing": ([login(44, n, **FAR, outcome="failure") for n in range(20)], "password guessing"),
    "from the same office network": (
        [
            *(login(44, 3 + n / 30, ip="36.70.1.200", outcome="failure") for n in range(60)),
            login(44, 5.1, ip="36.70.1.200"),
        ],
        "got in from 36.70.1.200 after 60 failed attempts",
    ),
    "a weekend takeover": ([login(47, 3, **FAR), login(47, 23, **FAR)], "first login from Brazil"),
    "a typo before the guessing": (
        [
            *(login(44, 9, ip="36.71.7.8", outcome="failure"), login(44, 9.01, ip="36.71.7.8")),
            *(login(44, 11 + n / 100, **FAR, outcome="failure") for n in range(40)),
        ],
        "40 failed attempts on this account from 177.10.4.4",
    ),
    "guessed from home": (
        [*(login(44, 20 + n / 900, outcome="failure") for n in range(40)), login(44, 20.05)],
        "got in from 36.70.1.9 after 40 failed attempts (and 66 earlier logins from there)",
    ),
}


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_is_found_and_explained(tmp_path, name):
    story, words = INCIDENTS[name]
    found = findings_for(tmp_path, story)
    assert set(found["entity"]) == {"ayu"}
    assert any(words in reason for reason in found["reason"])


def test_a_spray_is_one_finding_about_its_network(tmp_path):
    found = findings_for(tmp_path, [login(44, 9 + n / 9, f"staff{n}", **FAR, outcome="failure") for n in range(25)])
    assert found[["entity", "events"]].to_numpy().tolist() == [["177.10.4.0/24", 25]]


@pytest.mark.parametrize("place", [0, 3, 8])
def test_the_account_that_a_spray_opens_ranks_first_wherever_it_is_in_the_list(tmp_path, place):
    outcomes = ["success" if n == place else "failure" for n in range(9)]
    rows = [login(0, 9 + n / 60, f"staff{n}", **FAR, outcome=outcome) for n, outcome in enumerate(outcomes)]
    pl.DataFrame(rows, COLUMNS, orient="row").write_csv(tmp_path / "log.csv")
    first = scan("logs", tmp_path / "log.csv").findings.iloc[0]
    assert first["entity"] == f"staff{place}"
    assert "an address that failed on 8 accounts" in first["reason"]


def test_a_dormant_account_waking(tmp_path):
    found = findings_for(tmp_path, [login(65, 10)], ayu_days=range(12))
    assert found["reason"].str.contains("days of silence").tolist() == [True]


def test_a_gap_in_the_log_makes_nobody_dormant(tmp_path):
    rows = [row for n in range(15) for row in working(f"staff{n}", [*range(30), *range(80, 100)])]
    pl.DataFrame(rows, COLUMNS, orient="row").write_csv(tmp_path / "log.csv")
    assert scan("logs", tmp_path / "log.csv").findings.empty


def test_time_and_user_are_enough(tmp_path):
    assert findings_for(tmp_path, [login(44, 3.2)], columns=["time", "user"])["entity"].tolist() == ["ayu"]


def test_a_sign_left_out_of_the_features_does_not_count(tmp_path):
    recipe = Recipe().changed(features={"use": ["Hour of day", "Guessing"]})
    assert findings_for(tmp_path, [login(44, 3.2)], recipe=recipe).empty


AWAY = [day for day in range(70) if not 39 <= day < 52]
LOOKALIKES = {
    "night shift": (working("owl", range(70), start=21, ip="36.71.200.1"), range(70)),
    "on call": ([login(week * 7 + n, (1.3 * n + week) % 6) for week in (1, 4, 7) for n in range(5)], range(70)),
    "service": (
        [
            login(0, n / 4, "svc", "36.71.201.1", outcome="failure" if 4000 < n < 4100 else "success")
            for n in range(70 * 96)
        ],
        range(70),
    ),
    "new hire": (working("new", range(50, 70), ip="114.4.1.1"), range(70)),
    "typos": ([*(login(44, 10 + n / 300, outcome="failure") for n in range(3)), login(44, 10.02)], range(70)),
    "holiday abroad": ([login(day, 20, **FAR) for day in (42, 44, 45, 48)], AWAY),
    "one login on holiday": ([login(45, 20, **FAR)], AWAY),
    "leave": ([], AWAY),
    "changing address": ([login(day, 10, ip=f"36.{60 + day % 23}.{day}.1") for day in range(70) if day % 7 < 5], []),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_lookalike_stays_quiet(tmp_path, name):
    assert findings_for(tmp_path, *LOOKALIKES[name])["reason"].tolist() == []


@pytest.mark.parametrize("seed", [501, 502])
def test_a_simulated_company(tmp_path, seed):
    log = simulate_company(seed=seed)
    measured = figures(account_days(log, event_table(scan("logs", saved(log, tmp_path / "log.csv")).analysis)))
    assert measured["AP"] >= 0.85
    assert measured["Precision"] >= 0.5
    assert measured["Recall"] >= 0.7


@pytest.mark.parametrize("method", ["knn_kth", "knn_mean"])
def test_the_paper_preset_equals_a_naive_implementation(company, tmp_path, method):
    log = company.head(3000)
    events = scan(
        "logs", saved(log, tmp_path / "log.csv"), preset("logs", "paper").changed(score={"method": method})
    ).events
    assert events["record"].tolist() == list(range(1, 3001))
    scored = events[events["outcome"] == "success"]
    clusters = scored["cluster"].to_numpy()
    points, scores = naive.paper_log_scores(list(scored["time"]), clusters, 5, mean=method == "knn_mean")
    np.testing.assert_allclose(scored["score"], scores, atol=1e-5)
    centres = np.array([points[clusters == cluster].mean(axis=0) for cluster in (1, 2, 3, 4)])
    assert (naive.distances(points, centres).argmin(axis=1) + 1 == clusters).mean() > 0.99
    assert (events[events["outcome"] == "failure"]["score"] == 0).all()


def test_sampling_keeps_every_row(company_csv, company):
    events = scan("logs", company_csv, preset("logs", "paper").changed(extraction={"sample_share": 0.3})).events
    assert len(events) == company.height
    assert events["cluster"].notna().sum() == round(0.3 * (company["outcome"] == "success").sum())


def test_zone_office_hours_and_holidays_shape_the_local_clock(tmp_path):
    (tmp_path / "log.csv").write_text(
        "time,user\n2026-08-16T23:30:00Z,a\n2026-08-18T01:30:00Z,a\n2026-08-21T12:00:00Z,a\n"
    )
    calendar = {"holiday_country": "ID", "weekend": ["Fri"], "office_start": "07:00"}
    recipe = Recipe().changed(reading={"timezone": "Asia/Jakarta"}, calendar=calendar)
    table = scan("logs", tmp_path / "log.csv", recipe).analysis.events.table
    assert table.select("day_off", "office_hours").rows() == [(True, False), (False, True), (True, False)]


def test_a_country_in_the_file_beats_the_looked_up_one(tmp_path):
    rows = "2026-01-05 09:00,a,8.8.8.8,deu\n2026-01-05 10:00,a,8.8.8.8,\n2026-01-05 11:00,a,8.8.4.4,\n"
    (tmp_path / "log.csv").write_text("time,user,ip,country\n" + rows)
    assert scan("logs", tmp_path / "log.csv").events["country"].tolist() == ["Germany", "Germany", "United States"]
