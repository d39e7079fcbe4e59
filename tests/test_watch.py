"""Each kind of feed, from the command to the store and the alerts."""

import gzip
import random
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import av
import obspy
import polars as pl
import pytest
from peers import RTSP_SERVER, eventually, seedlink, webhook
from streamlit.testing.v1 import AppTest
from test_cli import run
from test_seismic import ONSETS, quakes
from watch_runs import feed_row, once

from benchmarks.browser import ODDSIFT, ROOT, free_port, serving
from core import scan, train
from core.cases import queue, schema
from core.cases.database import database
from core.kinds.video import simulate
from core.watch import history
from core.watch.syslog import MAX_LINE_BYTES, Framer

pytestmark = [pytest.mark.xdist_group("store"), pytest.mark.usefixtures("empty_home_and_live_folder")]


@pytest.fixture(scope="module")
def logins(company, tmp_path_factory):
    """A model of the first third, and the rest as a header and lines."""
    folder, table = tmp_path_factory.mktemp("logins"), company.drop("incident", "lookalike")
    table[:3000].write_csv(folder / "past.csv")
    train("logs", folder / "past.csv").save(folder / "model")
    header, *lines = table[3000:].write_csv().encode().splitlines(keepends=True)
    return folder / "model", header, lines


@contextmanager
def watching(kind, model, *options):
    with subprocess.Popen(
        [*ODDSIFT, "watch", kind, "--model", model, *map(str, options)], cwd=ROOT, stderr=subprocess.PIPE
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def on_monitor_page():
    """The newest findings, as the page lists them."""
    page = AppTest.from_string("from pages import monitor\nmonitor.live()").run(timeout=30)
    assert not page.exception
    return page.dataframe[1].value


def test_rotation_truncation_and_compression_neither_lose_nor_repeat(logins, tmp_path):
    (model, header, lines), live = logins, tmp_path / "live"

    def total():
        return once("logs", model, "--folder", live)["events_total"]

    (live / "log").write_bytes(header)
    assert total() == 0
    (live / "log").write_bytes(b"".join([header, *lines[:200], lines[200][:9]]))
    assert total() == total() == 200
    (live / "log").write_bytes(b"".join([header, *lines[:300]]))
    (live / "log").rename(live / "log.1")
    (live / "log").write_bytes(b"".join([header, *lines[300:500]]))
    assert total() == 500
    (live / "log.2.gz").write_bytes(gzip.compress((live / "log.1").read_bytes()))
    shutil.copy(live / "log", live / "log.1")
    (live / "log").write_bytes(b"".join([header, *lines[500:510], b"nonsense,,,,\n", lines[5]]))
    summary = once("logs", model, "--folder", live)
    assert (summary["events_total"], summary["malformed"], summary["late"]) == (511, 1, 1)


def test_twenty_kills_leave_every_event_counted_once_and_every_finding_alerted(logins, tmp_path):
    (model, header, lines), rng = logins, random.Random(0)
    content = b"".join([header, *lines])
    pieces = [content[len(content) * n // 60 : len(content) * (n + 1) // 60] for n in range(60)]
    with webhook() as receiver, (tmp_path / "live" / "log.csv").open("wb", buffering=0) as growing:
        options = ("--folder", tmp_path / "live", "--alert", receiver.url)
        for kill in range(20):
            with watching("logs", model, *options) as process:
                process.stderr.readline()
                for piece in pieces[3 * kill : 3 * kill + 3]:
                    growing.write(piece)
                    time.sleep(rng.uniform(0, 0.25))
        assert feed_row()["events_total"] > 0
        assert once("logs", model, *options)["events_total"] == len(lines)
    stored = queue.current(database())
    assert sorted(stored["events"]) == sorted(
        scan("logs", tmp_path / "live" / "log.csv", model=model).findings["events"]
    )
    assert {alert["message"].rpartition("=")[2] for alert in receiver.alerts} == set(stored["id"])
    assert set(on_monitor_page()["Who"]) == set(stored["entity"])


def test_both_framings_in_any_pieces_and_an_endless_line():
    stream = (
        b"<1>a\n7 <2>b\nc\n" + b"x" * (3 * MAX_LINE_BYTES) + b"\n<3>d\n99999 <" + b"y" * 99998 + b"4 <4>e12 apples\n"
    )
    for size in (13, 5000, len(stream)):
        framer = Framer()
        found = [line for at in range(0, len(stream), size) for line in framer.lines(stream[at : at + size])]
        assert (found, framer.overlong) == ([b"<1>a", b"<2>b c", b"<3>d", b"<4>e", b"12 apples"], 2)


@pytest.mark.skipif(not shutil.which("logger"), reason="needs util-linux")
def test_syslog_from_logger_reaches_the_store_and_a_receiver_that_was_down(logins):
    port = free_port()
    with (
        webhook() as receiver,
        watching("logs", logins[0], "--syslog", port, "--alert", receiver.url, "--silence", 0.08),
    ):
        eventually(lambda: feed_row()["state"] == "Running")
        receiver.up = False
        with socket.create_connection(("127.0.0.1", port)) as stalled:
            stalled.sendall(b"z" * 300_000)
            for number, how in enumerate((["--udp"], ["--tcp", "--rfc3164"], ["--tcp", "--octet-count"])):
                lines = f"Failed password for victim{number} from 198.51.{number}.7 port 22 ssh2\n" * 30
                subprocess.run(
                    ["logger", "-n", "127.0.0.1", "-P", str(port), "-t", "sshd", *how], input=lines.encode(), check=True
                )
            eventually(lambda: feed_row()["events_total"] == 90)
        assert sorted(queue.current(database())["entity"]) == ["victim0", "victim1", "victim2"]
        assert sorted(on_monitor_page()["Who"]) == ["victim0", "victim1", "victim2"]
        eventually(lambda: database().frame(schema.alerts)["tries"].max())
        receiver.up = True
        eventually(lambda: len(receiver.alerts) == 4)
    assert feed_row()["malformed"] >= 1
    assert all(
        "password guessing" in alert["message"] and "/triage?finding=" in alert["message"]
        for alert in receiver.alerts[:3]
    )
    assert "fallen silent" in receiver.alerts[3]["title"]


def test_alerts_are_rate_limited_and_the_rest_kept(logins, tmp_path):
    (tmp_path / "live" / "log.csv").write_bytes(b"".join([logins[1], *logins[2]]))
    with webhook() as receiver:
        summary = once(
            "logs", logins[0], "--folder", tmp_path / "live", "--alert", receiver.url, "--alerts-a-minute", 2
        )
    assert len(receiver.alerts) == 2
    assert feed_row()["alerts_waiting"] == summary["alerts_waiting"] == summary["findings"] - 2 > 0
    assert "Alerts not yet sent" in summary["notes"][0]


def test_guessing_alerts_once_and_again_when_it_succeeds(logins, tmp_path):
    line = "2027-01-01T08:00:{:02}Z gate sshd[1]: {} password for ann from 192.0.2.1 port 5 ssh2\n"
    steps = ([(n, "Failed") for n in range(25)], [(n, "Failed") for n in range(25, 50)], [(50, "Accepted")], [])
    with webhook() as receiver:
        for step, alerts in zip(steps, (1, 1, 2, 2), strict=True):
            with (tmp_path / "live" / "auth.log").open("a") as log:
                log.writelines(line.format(*attempt) for attempt in step)
            summary = once("logs", logins[0], "--folder", tmp_path / "live", "--alert", receiver.url)
            assert (len(receiver.alerts), summary["findings_total"]) == (alerts, 1)
    assert receiver.alerts[1]["message"].startswith("got in from 192.0.2.1 after 50 failed attempts")
    page = AppTest.from_string("from pages import triage\ntriage.render()")
    page.query_params["finding"] = receiver.alerts[1]["message"].rpartition("=")[2]
    assert page.run(timeout=30).text[0].value.startswith("ann (new): got in")
    assert "Accepted password for ann" in page.code[0].value
    assert not page.multiselect


def test_history_is_bounded_and_keeps_habits_through_a_flood():
    times = pl.datetime_range(
        pl.datetime(2026, 1, 1), pl.datetime(2026, 1, 1) + pl.duration(minutes=4999), "1m", eager=True
    )
    kept = history.trimmed(
        pl.DataFrame({"time": times, "success": [True] * 600 + [False] * 4400}), history.Limits(max_events=1000)
    )
    assert (kept["success"].sum(), kept.height) == (600, 933)


def test_seedlink_and_a_growing_file_give_each_event_once(tmp_path):
    trace = quakes()
    trace.stats.network = "XX"
    trace.write(str(tmp_path / "past"), "MSEED")
    train("seismic", tmp_path / "past").save(tmp_path / "model")
    with seedlink([trace]) as server, webhook() as receiver:
        feed = ("--seedlink", f"127.0.0.1:{server.server_address[1]}/XX_ONE:HHZ", "--alert", receiver.url)
        assert once("seismic", tmp_path / "model", *feed)["events_total"] == len(ONSETS) == len(receiver.alerts)
    assert list(on_monitor_page()["Kind"]) == ["seismic"] * len(ONSETS)
    for seconds, total in ((300, 2), (600, 4)):
        obspy.Stream([trace.slice(None, trace.stats.starttime + seconds)]).write(
            str(tmp_path / "live" / "day"), "MSEED"
        )
        assert once("seismic", tmp_path / "model", "--folder", tmp_path / "live")["events_total"] == total


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    with av.open(folder / "yard.mp4", "w") as output:
        stream = output.add_stream(
            "libx264",
            simulate.RATE,
            {"g": "20", "bf": "0", "preset": "veryfast"},
            width=simulate.WIDTH,
            height=simulate.HEIGHT,
        )
        for _, picture in simulate.scene(13, fight=(1, 9), seed=7):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        output.mux(stream.encode())
    train("video", folder / "yard.mp4").save(folder / "model")
    return folder


def test_a_folder_of_footage(footage, tmp_path):
    shutil.copy(footage / "yard.mp4", tmp_path / "live")
    first = once("video", footage / "model", "--folder", tmp_path / "live")
    (tmp_path / "live" / "yard.mp4").rename(tmp_path / "live" / "renamed.mp4")
    again = once("video", footage / "model", "--folder", tmp_path / "live")
    assert first["events_total"] == again["events_total"] == len(scan("video", footage / "yard.mp4").events)


def test_an_rtsp_camera_that_comes_up_late_and_whose_password_stays_secret(footage):
    if subprocess.run(
        ["/usr/bin/python3", "-c", RTSP_SERVER.split("Gst.init")[0]], capture_output=True, check=False
    ).returncode:
        pytest.skip("GStreamer's RTSP server is not installed")
    port = free_port()
    with (
        webhook() as receiver,
        watching(
            "video",
            footage / "model",
            "--camera",
            f"rtsp://guard:hunter2@127.0.0.1:{port}/yard",
            "--alert",
            receiver.url,
        ) as process,
    ):
        eventually(lambda: "Reconnecting" in feed_row()["state"])
        failing = feed_row()
        with serving(["/usr/bin/python3", "-c", RTSP_SERVER, str(footage / "yard.mp4")], port=port):
            eventually(lambda: receiver.alerts)
        process.kill()
        printed = process.stderr.read().decode()
    assert set(on_monitor_page()["Kind"]) == {"video"}
    assert feed_row()["picture"].startswith(b"\xff\xd8")
    assert "hunter2" not in printed + repr([failing, feed_row(), receiver.alerts, queue.current(database()).rows()])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "one feed"),
        (["--camera", "0"], "carries video"),
        (["--syslog", "here"], "write a port"),
        (["--folder", "nowhere"], "no such folder"),
    ],
)
def test_a_wrong_feed_exits_with_2(logins, options, words):
    result = run("watch", "logs", "--model", logins[0], *options)
    assert result.exit_code == 2
    assert words in result.stderr
