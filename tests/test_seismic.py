import datetime as dt
import gzip
import io
import json
import pickle

import numpy as np
import obspy
import polars as pl
import pytest
from obspy.io.quakeml.core import _validate as validate_quakeml
from obspy.signal.cross_correlation import correlate_template
from obspy.signal.filter import bandpass
from obspy.signal.trigger import classic_sta_lta
from test_cli import run

from benchmarks import quality_seismic as quality
from core import InputError, Model, Recipe, compare, scan, train
from core.arrays import no_tick
from core.kinds.seismic import activity, detectors, record, signals, simulate, views
from core.learn import classifiers
from core.learn.methods import METHODS
from core.recipe import Activity, Training

START = obspy.UTCDateTime(simulate.CRISIS)
ONSETS = [100, 250, 430, 520]


def quakes():
    """Ten minutes at 100 Hz, far off zero, with four clear events."""
    rng = np.random.default_rng(0)
    samples = rng.normal(5000, 20, 60_000)
    for onset in ONSETS:
        samples[onset * 100 :][:1000] += (
            400 * np.convolve(rng.normal(size=1000), np.hanning(9), "same") * np.exp(-np.arange(1000) / 200)
        )
    return obspy.Trace(
        samples.astype(np.int32), {"station": "ONE", "channel": "HHZ", "sampling_rate": 100, "starttime": START}
    )


def saved(traces, path, form="MSEED"):
    obspy.Stream(list(traces)).write(str(path), form)
    return path


def onsets(paths, recipe=None, **options):
    return scan("seismic", paths, recipe, **options).analysis.events.table["onset"].to_numpy() / 100 - START.timestamp


@pytest.fixture(scope="module")
def crisis(tmp_path_factory):
    path = tmp_path_factory.mktemp("crisis") / "crisis.mseed"
    return path, simulate.write_crisis(path, hours=1, seed=3)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    simulate.write_labelled_events(folder, 10)
    return folder


def test_filter_sta_lta_and_correlation_equal_obspys():
    samples = quakes().data - 5000.0
    samples[0], kernel = 0, signals.band_kernel(1, 25)
    passed = bandpass(samples, 1, 25, 100)
    ours = signals.band_pass(np.pad(np.diff(samples), (len(kernel), 0)).astype(np.float32), kernel)
    np.testing.assert_allclose(ours, passed, atol=1e-4 * np.abs(passed).max())
    np.testing.assert_allclose(
        signals.sta_lta(np.square(passed), 300, 3000), classic_sta_lta(passed, 300, 3000), rtol=1e-9
    )
    by_step = signals.sta_lta(signals.block_sums(np.square(ours)), 30, 300)
    np.testing.assert_allclose(by_step[300:], classic_sta_lta(passed, 300, 3000)[3009::10], rtol=1e-3)
    templates = [passed[10_000:10_500], passed[25_000:25_300]]
    for template, found in zip(templates, signals.correlations(passed.astype(np.float32), templates), strict=True):
        np.testing.assert_allclose(found[: -len(template) + 1], correlate_template(passed, template), atol=1e-4)


def test_a_filled_gap_correlates_with_nothing():
    samples = np.random.default_rng(0).normal(0, 1000, 9000).astype(np.float32)
    samples[3000:6000] = 0
    assert not next(signals.correlations(samples, [samples[:500]]))[3000:5500].any()


@pytest.mark.parametrize("form", ["MSEED", "SAC", "GSE2", "SLIST", "TSPAIR", "gzip", "csv", "bare"])
def test_every_format_gives_the_same_events(tmp_path, form):
    trace, path, recipe, shift = quakes(), tmp_path / "record", Recipe(), 0
    if form == "gzip":
        path.write_bytes(gzip.compress(saved([trace], path).read_bytes()))
    elif form == "csv":
        times = pl.Series((START.timestamp * 1000 + 10 * np.arange(len(trace))).astype(int)).cast(pl.Datetime("ms"))
        pl.DataFrame({"Time": times, "counts": trace.data}).write_csv(path, separator=";")
    elif form == "bare":
        np.savetxt(path, trace.data, "%d")
        with pytest.raises(InputError, match="--sample-rate"):
            scan("seismic", path)
        recipe, shift = recipe.changed(reading={"sample_rate": 100}), START.timestamp
    else:
        saved([trace], path, form)
    np.testing.assert_allclose(onsets(path, recipe) + shift, ONSETS, atol=0.3)


def test_seisan_is_read():
    path = obspy.core.util.get_example_file("9701-30-1048-54S.MVO_21_1")
    assert scan("seismic", path).summary["files"][0]["format"] == "SEISAN"


def _changed(start, stop, value):
    def damage(trace):
        trace.data[start:stop] = value if not callable(value) else value(trace.data[start:stop])
        return [trace]

    return damage


def _slower(trace):
    later = trace.slice(START + 300.01).copy()
    later.data = later.data[::2].copy()
    later.stats.sampling_rate = 50
    return [trace.slice(None, START + 300), later]


def _overlapping(trace):
    later = trace.slice(START + 290).copy()
    later.data += 3000
    return [trace.slice(None, START + 300), later]


DAMAGE = {
    "gap": lambda trace: [trace.slice(None, START + 150), trace.slice(START + 200)],
    "zero fill": _changed(30_000, 38_000, 0),
    "short zero fill": _changed(30_000, 30_030, 0),
    "marker": _changed(30_000, 31_000, -(2**31)),
    "spike": _changed(33_333, 33_334, 2**28),
    "step": _changed(35_000, None, lambda rest: rest + 9000),
    "clipped": _changed(0, None, lambda all_of_it: all_of_it.clip(4700, 5300)),
    "rate change": _slower,
    "overlap": _overlapping,
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_makes_no_event_and_loses_none(tmp_path, name):
    obspy.Stream(DAMAGE[name](quakes())).write(str(tmp_path / "damaged"), "MSEED", encoding="INT32")
    np.testing.assert_allclose(onsets(tmp_path / "damaged"), ONSETS, atol=0.3)
    shown = views.coverage_chart(scan("seismic", tmp_path / "damaged").analysis.events.payload.detected).to_dict()[
        "data"
    ]
    assert len(shown) > 1 or len(shown[0]["x"]) > 3


def test_a_dead_channel_gives_no_events_and_an_unknown_level(tmp_path):
    path = saved(_changed(0, None, 17)(quakes()), tmp_path / "flat")
    summary = json.loads(run("scan", "seismic", path, "--json", "--out", tmp_path / "out.csv").stdout)
    assert (summary["events"], summary["activity"]["level"]) == (0, "unknown")
    assert pl.read_csv(tmp_path / "out.csv").columns[8] == "class"


def test_a_pickle_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").write_text, ("obspy.core.stream",)

    (tmp_path / "record").write_bytes(pickle.dumps([b"obspy.core.stream", Trap()]))
    assert run("scan", "seismic", tmp_path / "record").exit_code == 2
    assert not (tmp_path / "ran").exists()


def test_chunks_and_files_change_nothing(crisis, tmp_path, monkeypatch):
    whole = scan("seismic", crisis[0]).events
    monkeypatch.setattr(record, "CHUNK", 7770)
    chunked = scan("seismic", crisis[0]).events
    assert chunked[["time", "template", "class"]].equals(whole[["time", "template", "class"]])
    np.testing.assert_allclose(chunked["score"], whole["score"], atol=1e-3)
    trace = quakes()
    halves = [
        saved([trace.slice(None, START + 251)], tmp_path / "a"),
        saved([trace.slice(START + 251.01)], tmp_path / "b"),
    ]
    one, two = (scan("seismic", paths).events for paths in (saved([trace], tmp_path / "c"), halves))
    assert one["time"].equals(two["time"])
    np.testing.assert_allclose(one["score"], two["score"], atol=1e-4)


@pytest.mark.parametrize("detector", ["combined", "sta_lta"])
def test_a_record_cut_into_days_has_each_event_once(crisis, monkeypatch, detector):
    recipe = Recipe().changed(extraction={"detection": {"detector": detector}})
    whole = scan("seismic", crisis[0], recipe).analysis.events
    onsets = whole.table["onset"]
    # So that a midnight falls just after an event's onset.
    day = next(day for day in range(60_000, 200_000, 10) if 0 < -onsets[10] % day <= 100)
    monkeypatch.setattr(record, "DAY_SAMPLES", day)
    monkeypatch.setattr(record, "SHORTEST_DAY", 10_000)
    cut = scan("seismic", crisis[0], recipe).analysis.events
    assert len(cut.payload.days) > len(whole.payload.days)
    assert cut.table["onset", "template", "class"].equals(whole.table["onset", "template", "class"])
    np.testing.assert_allclose(cut.table["detector_score"], whole.table["detector_score"], rtol=0.05)
    assert cut.payload.amplitudes["heard_s"].sum() == pytest.approx(whole.payload.amplitudes["heard_s"].sum())


def test_a_catalogue_beside_waveforms_is_used_and_not_ignored(tmp_path):
    catalogue = simulate.earlier_catalogue()
    catalogue.write_csv(tmp_path / "earlier.csv")
    (tmp_path / "levels.csv").write_text("date,level\n2026-02-01,Normal\n2026-02-20,Siaga\n2026-02-21,\n")
    saved([quakes()], tmp_path / "record")
    summary = scan("seismic", tmp_path).summary
    assert (summary["events"], summary["ignored"]) == (len(ONSETS), 1)  # the day with no level
    assert any(f"{catalogue.height:,} events listed in earlier.csv" in note for note in summary["notes"])


def test_the_default_finds_weak_repeats_that_energy_misses(crisis):
    path, truth = crisis
    planted = truth["time"].dt.epoch("ms").to_numpy() / 1000
    found = {name: quality.average_precision(quality.ours([path], name), planted, 2, 12) for name in detectors.LEVELS}
    assert found.pop("combined") > max(0.85, *found.values())
    assert min(found.values()) > 0
    events = scan("seismic", path).events
    assert (
        events["reason"].str.startswith("a weak repeat that matches family").sum()
        >= 0.8 * (truth["size"] < 4).sum()
        > 0
    )
    assert set(events["class_from"]) == {"suggestion"}


def test_a_second_station_must_confirm(tmp_path):
    one, other = quakes(), quakes()
    other.stats.station = "TWO"
    other.data[24_000:27_000] = other.data[2000:5000]
    np.testing.assert_allclose(onsets(saved([one, other], tmp_path / "both")), [100, 430, 520], atol=0.3)


def test_templates_from_a_folder_or_an_event(crisis, tmp_path):
    path, truth = crisis
    moment = truth.filter(pl.col("size") > 10, pl.col("class") == "multiphase")["time"][0]
    (tmp_path / "templates").mkdir()
    saved(
        obspy.read(str(path)).slice(obspy.UTCDateTime(moment) - 0.5, obspy.UTCDateTime(moment) + 6),
        tmp_path / "templates" / "mine.mseed",
    )
    by_event = Recipe().changed(extraction={"detection": {"template_onsets": [moment]}})
    for events in (
        scan("seismic", path, templates=tmp_path / "templates").events,
        scan("seismic", path, by_event).events,
    ):
        found = events["time"].map(dt.datetime.timestamp).to_numpy(), events["score"].to_numpy()
        repeats = truth.filter(pl.col("class") == "multiphase")["time"].dt.epoch("ms").to_numpy() / 1000
        assert quality.average_precision(found, repeats, 2, 4) > 0.9


def test_local_magnitude_agrees_with_obspys_simulation(tmp_path):
    trace, inventory = obspy.read()[0], obspy.read_inventory()
    inventory.write(str(tmp_path / "stations.xml"), "STATIONXML")
    recipe = Recipe().changed(extraction={"detection": {"distance_km": 100, "sta_seconds": 1}})
    events = scan("seismic", [saved([trace], tmp_path / "record"), tmp_path / "stations.xml"], recipe).events
    wood_anderson = {"poles": [-5.498 + 5.609j, -5.498 - 5.609j], "zeros": [0j], "gain": 1, "sensitivity": 2080}
    trace.remove_response(inventory, "VEL").filter("bandpass", freqmin=1, freqmax=25).simulate(
        paz_simulate=wood_anderson
    )
    assert events["magnitude_type"][0] == "ML"
    assert events["magnitude"][0] == pytest.approx(np.log10(1000 * np.abs(trace.data).max()) + 3, abs=0.1)


def test_quakeml_is_valid_and_reads_back_as_a_catalogue(crisis, tmp_path):
    summary = json.loads(run("scan", "seismic", crisis[0], "--quakeml", tmp_path / "events.xml", "--json").stdout)
    assert validate_quakeml(str(tmp_path / "events.xml"))
    assert scan("seismic", tmp_path / "events.xml").summary["events"] == summary["flagged"]


def test_training_on_the_eight_classes_and_scanning_with_the_model(labelled, crisis):
    model = Model.load(io.BytesIO(train("seismic", labelled).content), "model")
    assert len(model.learned.classes) == 8
    assert model.report["f1"] > 0.85 > 5 * model.report["comparison"][-1]["f1"]
    events = scan("seismic", crisis[0], model=model).events
    assert set(events["class_from"]) == {"model"}
    assert events["class"].mode()[0] == "multiphase"
    assert events["score"].equals(scan("seismic", crisis[0]).events["score"])
    four = Recipe().changed(training={"classes": ["DG", "multiphase", "rockfall", "VT-B"]})
    assert len(compare("seismic", labelled, ["knn-1"], four).test.classes) == 4


def test_labels_given_in_the_page_train_a_model(crisis):
    events = scan("seismic", crisis[0]).events
    labels = [
        {"onset": time, "name": "low" if hz < 4.5 else "high"}
        for time, hz in zip(events["time"], events["frequency_hz"], strict=True)
    ]
    assert (
        compare("seismic", crisis[0], ["svm"], Recipe().changed(training={"labels": labels})).table()["accuracy"][0]
        > 0.7
    )


def test_folders_of_stations_are_not_classes_in_a_scan(tmp_path):
    for name in ("north", "south"):
        (tmp_path / name).mkdir()
        trace = quakes()
        trace.stats.station = name
        saved([trace], tmp_path / name / "day")
    np.testing.assert_allclose(onsets(tmp_path), ONSETS, atol=0.3)


def levels_of(catalogue, folder):
    catalogue.write_csv(folder / "catalogue.csv")
    return [day["level"] for day in scan("seismic", folder / "catalogue.csv").summary["activity"]["days"]]


def test_the_level_builds_from_earlier_days_alone_and_a_silent_day_is_unknown(tmp_path):
    catalogue = simulate.earlier_catalogue()
    levels = levels_of(catalogue, tmp_path)
    assert levels[:15] == ["unknown"] * 7 + ["Normal"] * 6 + ["unknown"] * 2
    assert list(dict.fromkeys(levels[15:]))[:3] == ["Normal", "Waspada", "Siaga"]
    assert levels_of(catalogue.filter(pl.col("time").dt.date() < dt.date(2026, 2, 22)), tmp_path) == levels[:33]


def test_a_dead_rsam_series_is_unknown_and_a_live_one_is_not(tmp_path):
    times = pl.datetime_range(dt.datetime(2026, 1, 1), dt.datetime(2026, 1, 20, 23), "10m", eager=True)
    wobble = np.random.default_rng(0).lognormal(0, 0.2, len(times))
    assert set(levels_of(pl.DataFrame({"time": times, "RSAM": 0.3 * wobble}), tmp_path)) == {"unknown"}
    rising = 50 * wobble * np.where(times.dt.day().to_numpy() > 18, 5, 1)
    assert levels_of(pl.DataFrame({"time": times, "RSAM": rising}), tmp_path)[-3:] == ["Normal", "Awas", "Awas"]


def test_rules_are_learned_from_official_levels():
    days = pl.date_range(dt.date(2026, 1, 1), dt.date(2026, 4, 30), eager=True)
    index = np.tile(np.repeat([1.0, 6, 15, 40], 10), 3)
    official = pl.DataFrame({"time": days.cast(pl.Datetime), "level": np.searchsorted([10, 25, 50], index)})
    lesson = activity.learn_rules(pl.DataFrame({"day": days, "index": index}), official, Activity(hold_days=1))
    assert lesson.learned == 1 > lesson.commonest > lesson.current


@pytest.mark.realdata
@pytest.mark.parametrize("method", ["lstm-classic", "lstm-vanilla-template", "lstm-bidirectional-autocorrelation"])
def test_an_lstm_learns_and_numpy_gives_pytorchs_answers(labelled, method):
    examples = compare("seismic", labelled, ["knn-1"], Recipe().changed(training={"test_share": 0.6})).test
    fit = METHODS[method].fit(examples, Training(), no_tick)
    right = classifiers.unpack(fit.classifier.pack()).chances(examples.signals).argmax(axis=1) == examples.labels
    by_pytorch = [curve[-1] for name, curve in fit.curves.items() if "accuracy" in name]
    assert by_pytorch[0] > 0.8
    assert min(by_pytorch) - 1e-6 <= right.mean() <= max(by_pytorch) + 1e-6


@pytest.mark.realdata
def test_redoubt_and_planted_events(tmp_path):
    origins, planted = quality.redoubt_origins(), quality.plant(tmp_path, 0.8)
    plain = max(quality.average_precision(quality.plain_sta_lta(path), origins, 2, 12) for path in quality.REDOUBT)
    assert quality.average_precision(quality.ours(quality.REDOUBT), origins, 2, 12) >= max(0.82, plain)
    assert (
        quality.average_precision(
            quality.ours([tmp_path / "planted.mseed"], templates=tmp_path / "same"), planted, 2, 4
        )
        >= 0.98
    )


@pytest.mark.realdata
def test_public_classes_damage_and_levels():
    assert train("seismic", quality.FOLDER / "events_pnw").report["f1"] >= 0.72
    untouched = onsets(quality.FOLDER / "awkward" / "untouched.mseed")
    for path in (quality.FOLDER / "awkward").iterdir():
        assert all(np.abs(untouched - onset).min() < 2 for onset in onsets(path)), path.name
    pinatubo, lewotobi = (
        {
            day["day"]: day["level"]
            for day in scan("seismic", quality.FOLDER / "series" / name).summary["activity"]["days"]
        }
        for name in ("pinatubo_catalogue.csv.gz", "lewotobi_rsam_dsar.csv.gz")
    )
    assert pinatubo["1991-06-11"] in ("Siaga", "Awas")
    assert {pinatubo[f"1991-06-{day}"] for day in range(12, 29)} == set(lewotobi.values()) == {"unknown"}
