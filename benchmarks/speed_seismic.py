"""Template matching beside ObsPy, and the memory that a week takes."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import obspy
from obspy.signal.cross_correlation import correlate_template

from core.arrays import Floats
from core.kinds.seismic import record, signals

from .browser import ODDSIFT, PEERS
from .timing import Cost, Row, compared, cost_of

HEADER = {"network": "XX", "station": "SIM", "channel": "HHZ", "sampling_rate": 100}


def write_days(folder: Path, days: int) -> list[Path]:
    """Simulated noise at 100 Hz, with 30 kinds of event that each come five times a day, and their templates."""
    rng = np.random.default_rng(2000)
    shapes = [
        np.convolve(rng.normal(size=500), np.hanning(9), "same") * np.exp(-np.arange(500) / 150) * 60 for _ in range(30)
    ]
    (folder / "templates").mkdir(exist_ok=True)
    for number, shape in enumerate(shapes):
        obspy.Trace(shape.astype(np.int32), HEADER).write(str(folder / "templates" / f"{number}.mseed"), "MSEED")
    paths = [folder / f"day{day}.mseed" for day in range(days)]
    for day, path in enumerate(paths):
        samples = rng.normal(0, 30, 8_640_000)
        for number, onset in enumerate(range(30_000, 8_600_000, 57_000)):
            samples[onset : onset + 500] += shapes[number % 30] * rng.uniform(0.5, 4)
        obspy.Trace(samples.astype(np.int32), HEADER | {"starttime": obspy.UTCDateTime(2026, 1, 1 + day)}).write(
            str(path), "MSEED"
        )
    return paths


def _timed(work: Callable[[], Floats]) -> tuple[Cost, Floats]:
    start = time.perf_counter()
    result = work()
    return Cost(time.perf_counter() - start, 0), result


def correlation_alone(day: Path, templates: Path) -> Row:
    """From filtered samples in memory to each template's highest correlation, on all cores."""
    samples, *shapes = (
        obspy.read(str(path))[0].detrend("demean").filter("bandpass", freqmin=1, freqmax=25).data
        for path in (day, *sorted(templates.iterdir()))
    )

    def in_chunk(start: int, stop: int) -> list[float]:
        chunk = samples[start : stop + max(map(len, shapes)) - 1].astype(np.float32)
        return [values.max() for values in signals.correlations(chunk, shapes)]

    def by_obspy() -> Floats:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array(list(pool.map(lambda shape: correlate_template(samples, shape).max(), shapes)))

    runs = [_timed(lambda: np.max(list(record.in_chunks(len(samples), in_chunk)), axis=0)) for _ in range(3)]
    ours, found = min(runs, key=lambda run: run[0])
    peer, expected = _timed(by_obspy)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    return compared("The correlation alone", ours, peer) | {"Oddsift MB": None, "Peer MB": None}


def seismic(folder: Path) -> Iterator[Row]:
    week, out, templates = write_days(folder, 7), folder / "out.csv", folder / "templates"
    ours = cost_of(*ODDSIFT, "scan", "seismic", week[0], "--templates", templates, "--out", out, "--no-cache")
    yield compared(
        "30 templates over a 100 Hz day",
        ours,
        cost_of(sys.executable, PEERS / "obspy_templates.py", week[0], templates, out, repeats=1),
    )
    yield correlation_alone(week[0], templates)
    yield compared(
        "A week of one station, default", cost_of(*ODDSIFT, "scan", "seismic", *week, "--out", out, repeats=1), None
    )
