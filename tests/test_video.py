"""Footage through the whole pipeline. With no weights at hand, scores go by motion."""

import io
import json
import zipfile

import av
import numpy as np
import polars as pl
import pytest
from test_cli import run

from benchmarks.browser import ROOT
from core import InputError, Recipe, compare, scan
from core.files import InputFile
from core.kinds.video import clips, simulate, views

SAMPLE = ROOT / "sample_data" / "simulated_video.mp4"


@pytest.fixture(scope="module")
def result():
    return scan("video", SAMPLE)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    with pytest.MonkeyPatch.context() as patch:  # half the size and rate are quicker to encode and decode
        patch.setattr(simulate, "RATE", 10)
        patch.setattr(simulate, "encode", lambda film: clips.encode((at, picture[::2, ::2]) for at, picture in film))
        simulate.write_labelled_clips(folder, 22)
    return folder


def test_the_samples_fight_ranks_first(result):
    events = result.events
    assert events["start_s"].tolist() == list(range(0, 48, 2))
    assert events["time"].isna().all()
    assert events["start_s"][result.analysis.findings.rows(0)].between(24, 34).all()
    assert "motion only" in result.findings["reason"][0]
    assert set(events["model"]) == {"motion only"}


def test_an_ignored_zone_and_a_cameras_own_threshold(result):
    assert result.tuned(extraction={"ignore": [{"box": (0, 0.4, 1, 1)}]}).findings.empty
    assert not result.tuned(extraction={"ignore": [{"camera": "other.mp4", "box": (0, 0, 1, 1)}]}).findings.empty
    assert result.tuned(flag={"by_entity": {SAMPLE.name: 1}}).findings.empty


def test_a_clip_is_h264_starts_at_the_finding_and_can_carry_the_verdict(result):
    analysis, rows = result.analysis, result.analysis.findings.rows(0)
    firsts = []
    for drawn in (False, True):
        with av.open(io.BytesIO(views.exported(analysis, rows, with_verdict=drawn))) as clip:
            assert clip.streams.video[0].codec_context.name == "h264"
            pictures = [frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)]
        assert len(pictures) / simulate.RATE == pytest.approx(2 * len(rows) + 2, abs=0.2)
        firsts.append(pictures)
    start = analysis.events.table["start_s"][int(rows[0])] - views.LEAD_IN_SECONDS
    expected = clips.still(InputFile.at(SAMPLE), start, simulate.WIDTH)
    assert np.abs(firsts[0][0].astype(int) - expected).mean() < 4
    assert np.abs(firsts[1][40][5, 500].astype(int) - clips.FLAGGED_BGR).max() < 25


def test_train_from_subfolders_then_evaluate_from_a_zip_with_labels_csv(labelled, tmp_path):
    report = json.loads(run("train", "video", labelled, "--out", tmp_path / "model", "--json").stdout)
    assert "whole groups" in report["tested_on"]
    assert [row["class"] for row in report["classes"]] == ["normal", "fight"]
    names = sorted(path.relative_to(labelled) for path in labelled.rglob("*.mp4"))[9:13]
    with zipfile.ZipFile(tmp_path / "clips.zip", "w") as archive:
        archive.writestr(
            "set/labels.csv", "File;Label\n" + "".join(f"{name.name};{name.parent.name.upper()}\n" for name in names)
        )
        archive.writestr("set/notes.txt", "not a video")
        for name in names:
            archive.write(labelled / name, f"set/{name.name}")
    assert (
        run(
            "evaluate", "video", tmp_path / "clips.zip", "--model", tmp_path / "model", "--out", tmp_path / "p.csv"
        ).exit_code
        == 0
    )
    predictions = pl.read_csv(tmp_path / "p.csv")
    assert predictions["source"].to_list() == [name.name for name in names]
    assert predictions["class"].to_list() == predictions["label"].to_list() == ["fight", "fight", "normal", "normal"]
    summary = scan("video", tmp_path / "clips.zip", model=tmp_path / "model").summary
    assert (summary["rejected"], summary["findings"]) == (1, 2)


def test_the_dense_head_draws_its_curves(labelled):
    curves = compare("video", labelled, ["dense"]).trials[0].fit.curves
    assert curves["training loss"][-1] < curves["training loss"][0] / 2
    assert len(curves["validation accuracy"]) == len(curves["training loss"])


def test_a_named_file_that_is_no_video_is_refused(tmp_path):
    (tmp_path / "a.mp4").write_text("time,user\n")
    with pytest.raises(InputError, match=r"a\.mp4"):
        scan("video", [SAMPLE, tmp_path / "a.mp4"], Recipe())


def test_an_archive_that_swells_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.mp4", bytes(120 << 20))
    with pytest.raises(InputError, match="limit for an archive"):
        scan("video", tmp_path / "a.zip")


@pytest.mark.realdata
def test_the_paper_preset_is_compared_with_and_without_gamma(labelled):
    assert compare("video", labelled, ["svm"], "paper").table()["method"].to_list()[:2] == ["SVM", "SVM, without gamma"]
