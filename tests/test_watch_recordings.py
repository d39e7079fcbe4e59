"""Folders of waveforms and footage."""

import os

import av
import numpy as np
import pytest
from test_seismic import ONSETS, quakes, saved
from watch_runs import once, watcher_of

from core import Model, scan, train
from core.cases import queue
from core.cases.database import database
from core.kinds.video import simulate
from core.watch.folder import FolderFeed

pytestmark = [pytest.mark.xdist_group("store"), pytest.mark.usefixtures("empty_home_and_live_folder")]


@pytest.fixture(scope="module")
def seismic_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seismic")
    train("seismic", saved([quakes()], folder / "past")).save(folder / "model")
    return folder / "model"


def part(trace, first, last):
    start = trace.stats.starttime
    return trace.slice(start + first, start + last - trace.stats.delta)


def stored_onsets():
    return sorted(queue.current(database())["first"] - quakes().stats.starttime.timestamp)


def test_a_file_that_holds_only_the_last_minutes_keeps_each_events_finding(seismic_model, live):
    for first in (0, 150, 300):
        saved([part(quakes(), first, first + 300)], live / "latest")
        once("seismic", seismic_model, "--folder", live)
    assert stored_onsets() == pytest.approx(ONSETS, abs=2)


def test_an_event_right_after_a_files_start_is_found(seismic_model, live):
    for first, last in ((0, 249), (249, 431), (431, 600)):
        saved([part(quakes(), first, last)], live / f"from {first}")
        os.utime(live / f"from {first}", (first * 100, first * 100))
        summary = once("seismic", seismic_model, "--folder", live)
    assert summary["events_total"] == len(ONSETS)
    assert stored_onsets() == pytest.approx(ONSETS, abs=2)


def test_stations_confirm_each_other_whenever_their_files_were_written(seismic_model, live):
    one, two = quakes(), quakes()
    two.stats.station = "TWO"
    one.data[17_000:17_500] += np.random.default_rng(1).normal(0, 500, 500).astype(np.int32)
    saved([one], live / "one")
    os.utime(saved([two], live / "two"), (0, 0))
    (live / "notes.txt").write_text("not a seismogram")
    assert len(scan("seismic", live / "one").events) == len(ONSETS) + 1
    summary = once("seismic", seismic_model, "--folder", live)
    assert (summary["events_total"], len(summary["notes"])) == (len(ONSETS), 1)
    assert queue.current(database())["reason"].str.starts_with("seen at 2 stations").all()


def test_a_station_that_lags_is_waited_for_until_it_falls_still(seismic_model, live):
    one, two = quakes(), quakes()
    two.stats.station = "TWO"
    feed = FolderFeed(str(live), "seismic")
    watcher, feed.patient = watcher_of(Model.load(seismic_model), feed, "seismic"), True

    def total_after(trace, last):
        saved([part(trace, 0, last)], live / trace.stats.station)
        while watcher.step():
            pass
        return watcher.summary["events_total"]

    steps = ((two, 90), (one, 300), (two, 300), (one, 600), (two, 480))
    assert [total_after(*step) for step in steps] == [0, 0, 2, 2, 3]
    assert queue.current(database())["reason"].str.starts_with("seen at 2 stations").all()
    os.utime(live / "TWO", (0, 0))
    assert total_after(one, 600) == 4


def test_fragmented_clips_that_start_alike_are_each_taken_once_while_they_grow(live, tmp_path):
    for seed in range(2):
        options = {"movflags": "frag_keyframe+empty_moov"}
        with av.open(tmp_path / f"{seed}.mp4", "w", options=options) as output:
            size = {"width": simulate.WIDTH, "height": simulate.HEIGHT}
            stream = output.add_stream("libx264", simulate.RATE, {"g": "10", "preset": "ultrafast"}, **size)
            for _, picture in simulate.scene(8, fight=(1, 7) if seed else None, seed=seed):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            output.mux(stream.encode())
    clips = [(tmp_path / f"{seed}.mp4").read_bytes() for seed in range(2)]
    assert clips[0][:512] == clips[1][:512]
    train("video", tmp_path / "0.mp4").save(tmp_path / "model")
    for number, clip in enumerate(clips):
        for size in (len(clip) // 2, len(clip)):
            (live / f"{number}.mp4").write_bytes(clip[:size])
            summary = once("video", tmp_path / "model", "--folder", live)
    assert summary["events_total"] == len(scan("video", live).events)
