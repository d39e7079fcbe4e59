"""Scans on a real Dask scheduler with two worker processes, against the same scans in one process."""

import os
import pickle
import signal
import socket
import sys
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import obspy
import polars as pl
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster, WorkerPlugin

from core import InputError, api, spread
from core.cli import main
from core.files import collect
from core.kinds.seismic import record, sources
from core.kinds.seismic.simulate import write_crisis, write_labelled_events
from core.kinds.transactions.simulate import simulate_payments
from core.kinds.video import clips, measure, simulate, weights, xclip
from core.tables import RoleError

pytestmark = pytest.mark.xdist_group("spread")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
HEAVY_TASKS = {
    "logs": {"parse": 4},
    "transactions": {"parse": 3},
    "video": {"segment": 5},
    "seismic": {"read_source": 3, "track": 8, "by_energy": 4, "second_pass": 4, "at_picks": 4},
}


class Witness(WorkerPlugin):
    """Notes each task that a worker finishes. A worker that begins the task named in `doom` is killed, once."""

    def __init__(self, folder):
        self.folder = folder

    def transition(self, key, start, finish, **_details):
        if not key.startswith("oddsift-"):
            return
        name = key.split("-")[1]
        if finish == "executing":
            try:
                (self.folder / f"doom-{name}").unlink()
            except FileNotFoundError:
                return
            os.kill(os.getpid(), signal.SIGKILL)
        elif (start, finish) == ("executing", "memory"):
            (self.folder / key).write_text(str(os.getpid()))


@pytest.fixture(scope="module")
def witnessed(tmp_path_factory):
    return tmp_path_factory.mktemp("witnessed")


@pytest.fixture(scope="module")
def client(witnessed):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **LOOPBACK) as running,
        Client(running, set_as_default=False) as connected,
    ):
        connected.register_plugin(Witness(witnessed))
        yield connected


@pytest.fixture(scope="module", autouse=True)
def small_pieces():
    """The client alone plans the pieces."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "SEGMENT_S", 4.0)
        patch.setattr(record, "DAY_SAMPLES", 60_000)
        patch.setattr(record, "SHORTEST_DAY", 10_000)
        yield


@pytest.fixture
def address(client, witnessed):
    client.wait_for_workers(2, timeout=60)
    for path in witnessed.iterdir():
        path.unlink()
    return client.scheduler.address


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, company):
    root = tmp_path_factory.mktemp("inputs")
    for kind in HEAVY_TASKS:
        (root / kind).mkdir()
    tables = {"logs": company.drop("incident", "lookalike"), "transactions": simulate_payments(3000).drop("fraud_type")}
    for kind, table in tables.items():
        for number in range(3):  # they overlap, so repeats must be found across files
            table.slice(number * 1000, 1050).write_csv(root / kind / f"{number}.csv")
        (root / kind / "copy.csv").write_bytes((root / kind / "0.csv").read_bytes())
    scene = ((seconds, picture[::2, ::2]) for seconds, picture in simulate.scene(16, (7, 11)))
    (root / "video" / "long.mp4").write_bytes(clips.encode(scene))
    simulate.write_labelled_clips(root / "video", 1)
    (root / "video" / "notes.txt").write_text("No video.")
    write_crisis(root / "crisis.mseed", hours=1)
    stream = obspy.read(root / "crisis.mseed")
    start = stream[0].stats.starttime
    for number, (first, last) in enumerate([(0, 600), (600, 1200), (1900, 3600)]):  # with a pause
        stream.slice(start + first, start + last).write(root / "seismic" / f"{number}.mseed", "MSEED")
    return root


def scan(*arguments):
    return CliRunner().invoke(main, ["scan", *map(str, arguments)], catch_exceptions=False)


def outcome(folder, *arguments):
    """The summary and the events' CSV."""
    result = scan(*arguments, "--json", "--out", folder / "out.csv")
    assert result.exit_code == 0, result.output
    return result.stdout, (folder / "out.csv").read_bytes()


@pytest.fixture(scope="module")
def alone(inputs, tmp_path_factory):
    return {kind: outcome(tmp_path_factory.mktemp("alone"), kind, inputs / kind) for kind in HEAVY_TASKS}


def finished(witnessed):
    return Counter(path.name.split("-")[1] for path in witnessed.glob("oddsift-*"))


def workers_of(witnessed, task):
    return {path.read_text() for path in witnessed.glob(f"oddsift-{task}-*")}


@pytest.mark.parametrize("kind", HEAVY_TASKS)
def test_a_cluster_gives_the_same_result(kind, inputs, alone, address, witnessed, tmp_path):
    assert outcome(tmp_path, kind, inputs / kind, "--scheduler", address) == alone[kind]
    assert alone[kind][1].count(b"\n") > 3
    assert finished(witnessed) >= Counter(HEAVY_TASKS[kind])
    assert len(workers_of(witnessed, next(iter(HEAVY_TASKS[kind]))) - {str(os.getpid())}) == 2


def test_real_days_are_split_and_their_samples_never_reach_the_client(address, witnessed, tmp_path, monkeypatch):
    monkeypatch.setattr(record, "DAY_SAMPLES", 8_640_000)
    rng, folder = np.random.default_rng(0), tmp_path / "days"
    shape = 300 * rng.normal(size=500) * np.exp(-np.arange(500) / 150)
    folder.mkdir()
    for name, start in {"a": "2026-01-01T11:30", "b": "2026-01-02"}.items():
        samples = rng.integers(-30, 30, 4_500_000, np.int32)
        for onset in range(0, len(samples), 500_000):  # one is on the stroke of midnight
            samples[onset : onset + 500] += shape.astype(np.int32)
        obspy.Trace(samples, {"sampling_rate": 100, "starttime": start}).write(str(folder / name), "MSEED")
    expected = outcome(tmp_path, "seismic", folder)
    assert expected[1].count(b"matches family 1") == 18

    fetched, fetch = [], spread._awaited
    monkeypatch.setattr(spread, "_awaited", lambda *task, **how: fetched.append(fetch(*task, **how)) or fetched[-1])
    monkeypatch.setattr(sources, "_content", None)
    assert outcome(tmp_path, "seismic", folder, "--scheduler", address) == expected
    assert len(pickle.dumps(fetched)) < 200_000  # of 36 MB
    assert finished(witnessed) >= Counter(track=2, second_pass=2)
    assert len(workers_of(witnessed, "read_source")) == 2


@pytest.mark.parametrize("kind", ["logs", "transactions"])
def test_a_partitioned_folder_is_read_a_partition_a_task(kind, inputs, address, witnessed, tmp_path):
    table = pl.read_csv(inputs / kind / "1.csv", try_parse_dates=True)
    for day, part in enumerate(table.iter_slices(210), 1):
        (tmp_path / "set" / f"day=2026-01-0{day}").mkdir(parents=True)
        part.write_parquet(tmp_path / "set" / f"day=2026-01-0{day}" / "part-0.parquet")
    (tmp_path / "set" / "_SUCCESS").touch()
    assert outcome(tmp_path, kind, tmp_path / "set", "--scheduler", address) == outcome(
        tmp_path, kind, tmp_path / "set"
    )
    assert finished(witnessed)["parse"] >= 5
    events = pl.read_csv(tmp_path / "out.csv")
    assert (events["source"].n_unique(), events.height) == (5, table.height)


@pytest.mark.parametrize("kind", HEAVY_TASKS)
def test_a_model_gives_the_same_result(kind, inputs, alone, address, tmp_path, monkeypatch):
    lessons, method = inputs / kind / ("long.mp4" if kind == "video" else ""), None
    if kind == "seismic":
        write_labelled_events(lessons := tmp_path / "labelled", 4)
        method = "knn-1"
    api.train(kind, lessons, method=method).save(tmp_path / "model")
    arguments = (kind, inputs / kind, "--model", tmp_path / "model")
    expected = outcome(tmp_path, *arguments)
    monkeypatch.setattr(sources, "_content", None)
    assert outcome(tmp_path, *arguments, "--scheduler", address) == expected
    assert expected != alone[kind]


def test_workers_look_in_the_clients_folder_of_weights(inputs, address, tmp_path, monkeypatch):
    (tmp_path / xclip.XCLIP.name).mkdir()
    (tmp_path / xclip.XCLIP.name / weights.FILE_NAME).write_text("not weights")
    monkeypatch.setenv(weights.FOLDER_VARIABLE, "")  # so that what the option sets is undone
    monkeypatch.chdir(tmp_path)
    summary, _ = outcome(tmp_path, "video", inputs / "video" / "normal", "--weights", ".", "--scheduler", address)
    assert f"{weights.FILE_NAME} is damaged" in summary


def test_relative_paths_archives_a_published_detector_and_a_report(inputs, address, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.write(inputs / "seismic" / "1.mseed", "1.mseed")
    monkeypatch.chdir(inputs / "seismic")
    arguments = ("seismic", "0.mseed", tmp_path / "more.zip", "--preset", "paper")
    report = tmp_path / "report.html"
    assert outcome(tmp_path, *arguments, "--scheduler", address, "--report", report) == outcome(tmp_path, *arguments)
    assert "Seconds from the onset" in report.read_text()  # drawn when the cluster is gone


@pytest.mark.parametrize("kind", ["logs", "transactions"])
def test_raw_cells_stay_on_the_workers(kind, inputs, address):
    intakes = api.scan(kind, inputs / kind, scheduler=address).analysis.intakes
    assert not any(intake.raw.height for intake in intakes)


@pytest.mark.parametrize("kind", HEAVY_TASKS)
def test_a_workers_input_error_is_the_same(kind, inputs, address, tmp_path):
    (tmp_path / "bad.csv").write_text("colour,shape\nred,round\nblue,square\n")
    paths = [next(path for path in sorted((inputs / kind).rglob("*")) if path.is_file()), tmp_path / "bad.csv"]
    errors = []
    for scheduler in (None, address):
        with pytest.raises(InputError, match=r"bad\.csv") as caught:
            api.scan(kind, paths, scheduler=scheduler)
        errors.append((type(caught.value), str(caught.value)))
        if isinstance(caught.value, RoleError):
            assert caught.value.preview.height == 2
    assert errors[0] == errors[1]


@pytest.mark.parametrize("change", [Path.unlink, partial(Path.write_text, data="other")], ids=["missing", "different"])
def test_a_worker_must_see_the_same_file(change, address, tmp_path):
    (tmp_path / "a.txt").write_text("some")
    files = collect([tmp_path])
    change(tmp_path / "a.txt")
    with pytest.raises(InputError, match="same files under the same paths"), spread.cluster(address):
        next(spread.per_file(repr, files))()
    assert not spread.active()


@pytest.mark.parametrize(
    ("kind", "task"), [("logs", "parse"), ("transactions", "parse"), ("video", "segment"), ("seismic", "second_pass")]
)
def test_a_worker_is_killed_midway(kind, task, inputs, alone, client, address, witnessed, tmp_path):
    before = set(client.nthreads())
    (witnessed / f"doom-{task}").touch()
    assert outcome(tmp_path, kind, inputs / kind, "--scheduler", address) == alone[kind]
    assert len(before - set(client.nthreads())) == 1


def test_an_unreachable_scheduler(inputs, monkeypatch):
    monkeypatch.setattr(spread, "PATIENCE_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://127.0.0.1"):
            result = scan("logs", inputs / "logs", "--scheduler", address)
            assert result.exit_code == 2
            assert "no Dask scheduler can be reached" in result.stderr


def test_a_scheduler_that_loses_its_workers_or_has_none(inputs, monkeypatch):
    monkeypatch.setattr(spread, "WORKER_WAIT_S", 0.1)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as running:
        with pytest.raises(InputError, match="every worker has died"):
            api.scan(
                "logs",
                inputs / "logs",
                scheduler=running.scheduler_address,
                progress=lambda *_: running.sync(running.scale_down, list(running.workers)),
            )
        with pytest.raises(InputError, match="has no workers"):
            api.scan("logs", inputs / "logs", scheduler=running.scheduler_address)


def test_without_dask(inputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"oddsift\[dask\]"):
        api.scan("logs", inputs / "logs", scheduler="tcp://127.0.0.1:1")
