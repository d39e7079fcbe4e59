"""Every input format and every chore, timed so that none of them becomes the slow outlier.

Commands are timed whole. The API and the peers are timed with their libraries loaded. A format's peer only parses the
file, while Oddsift also scores it.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import polars as pl

from core import preset, scan, train
from core.cases import queue, records, triage
from core.cases.database import Database

from .browser import ODDSIFT
from .report import DATA
from .simulated_formats import LOGS, PAYMENTS, repeated_evtx, simulated_file
from .timing import Row, run_once

ROWS = 100_000
EVTX = DATA / "logs" / "windows" / "security.evtx"

Work = Callable[[], object]


@dataclass(frozen=True)
class Chore:
    api: Work
    command: tuple[str | Path, ...] = ()
    peer: tuple[str, Work] | None = None


def _mt940(path: Path) -> object:
    import mt940

    return mt940.parse(path)


def _evtx(path: Path) -> object:
    from evtx import PyEvtxParser

    return list(PyEvtxParser(str(path)).records())


PARSERS: dict[str, tuple[str, Callable[[Path], object]]] = {
    **dict.fromkeys(("CSV", "Payments CSV", "Event Viewer CSV", "Microsoft 365 CSV"), ("pandas.read_csv", pd.read_csv)),
    **dict.fromkeys(
        ("JSON Lines", "journald", "Winlogbeat", "Okta JSON Lines", "Google JSON Lines"),
        ("pandas.read_json", partial(pd.read_json, lines=True)),
    ),
    **dict.fromkeys(("Entra ID page", "Duo page"), ("json.loads", lambda path: json.loads(path.read_bytes()))),
    "Parquet": ("pandas.read_parquet", pd.read_parquet),
    "Workbook": ("pandas.read_excel", pd.read_excel),
    "CAMT": ("ElementTree.parse", ElementTree.parse),
    "MT940": ("mt940.parse", _mt940),
    "EVTX": ("evtx's records", _evtx),
}


def _scanning(name: str, path: Path, **expected: int) -> Chore:
    kind = "transactions" if name in PAYMENTS else "logs"

    def checked_scan() -> None:
        summary = scan(kind, path).summary
        counts = {count: summary[count] for count in expected}
        assert counts == expected, f"{name}: {counts}, not {expected}"

    peer = (PARSERS[name][0], partial(PARSERS[name][1], path)) if name in PARSERS else None
    return Chore(checked_scan, ("scan", kind, path), peer)


def _formats(folder: Path, count: int) -> Iterator[tuple[str, Chore]]:
    for name in LOGS | PAYMENTS:
        yield f"Scan {name}", _scanning(name, simulated_file(folder, name, count), events=count, rejected=0)
    if EVTX.exists():
        once, path = scan("logs", EVTX).summary, folder / f"EVTX {count}"
        copies = max(1, round(count / once["read"]))
        repeated_evtx(EVTX, copies, path)
        yield "Scan EVTX", _scanning("EVTX", path, read=copies * once["read"], events=once["events"])


def _outputs(folder: Path, count: int) -> Iterator[tuple[str, Chore]]:
    path, out = simulated_file(folder, "CSV", count), folder / "out"
    result = scan("logs", path)
    to_csv = ("pandas' to_csv", partial(result.events.to_csv, out, index=False))
    yield "Export the events", Chore(partial(result.write_events, out), ("scan", "logs", path, "--out", out), to_csv)
    for name, write, option, target in (
        ("Export the findings as ECS", result.write_findings, "--findings", out.with_suffix(".jsonl")),
        ("Write the report", result.write_report, "--report", out),
    ):
        yield name, Chore(partial(write, target), ("scan", "logs", path, option, target))


def _training(folder: Path, count: int) -> Iterator[tuple[str, Chore]]:
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import TimeSeriesSplit, cross_val_score

    path = simulated_file(folder, "Payments CSV", count)
    examples = scan("transactions", path).analysis.examples

    def plain_lightgbm() -> None:
        """As many fits and trees as ours, on every core, with our features ready-made."""
        trees = LGBMClassifier(n_estimators=300, num_leaves=15, learning_rate=0.05, reg_lambda=2, verbosity=-1)
        cross_val_score(trees, examples.features, examples.labels, cv=TimeSeriesSplit(4), scoring="average_precision")
        trees.fit(examples.features, examples.labels)

    command = ("train", "transactions", path, "--out", folder / "out")
    peer = ("LightGBM, cross-validated", plain_lightgbm)
    yield "Train on labelled payments", Chore(partial(train, "transactions", path), command, peer)


def _queue(folder: Path, count: int) -> Iterator[tuple[str, Chore]]:
    store = Database(f"sqlite:///{folder}/queue{count}.sqlite", folder)
    many_flags = preset("transactions").changed(flag={"rule": "top", "top": count // 100})
    found = records.for_store(scan("transactions", simulated_file(folder, "Payments CSV", count), many_flags).analysis)
    copies = (found.with_columns(pl.col("id", "who") + f" {copy}") for copy in range(count // found.height + 1))
    many = pl.concat(copies).head(count)

    def fill() -> None:
        with store.writing() as connection:
            triage.record(connection, many)

    def load() -> None:
        assert queue.current(store).height == count

    def judge(how_many: int) -> None:
        triage.decide(store, queue.current(store)["id"].head(how_many).to_list(), "ann", verdict=triage.BENIGN)
        load()

    with closing(sqlite3.connect(folder / f"plain{count}.sqlite")) as plain:
        to_sql = partial(many.to_pandas().to_sql, "findings", plain, index=False)
        read_sql = partial(pd.read_sql, "SELECT * FROM findings", plain)
        yield "Store findings", Chore(fill, peer=("pandas' to_sql, with no index", to_sql))
        yield "Load the triage queue", Chore(load, peer=("pandas.read_sql", read_sql))
    yield "Search it", Chore(lambda: queue.filtered(queue.current(store), [], [], "usual", quieted=False))
    yield "Judge one finding, and reload", Chore(partial(judge, 1))
    yield "Judge them all, and reload", Chore(partial(judge, count))


def _seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def chores(folder: Path) -> Iterator[Row]:
    for group in (_formats, _outputs, _training, _queue):
        sizes = (group(folder, count) for count in (ROWS // 100, ROWS // 10, ROWS))
        for (_, warm_up), (_, tenth), (name, chore) in zip(*sizes, strict=True):
            warm_up.api()
            if warm_up.peer:
                warm_up.peer[1]()
            small, large = _seconds(tenth.api), _seconds(chore.api)
            command = run_once((*ODDSIFT, *chore.command, "--no-cache")) if chore.command else None
            yield {
                f"{ROWS:,} rows": name,
                "Command s": command and command.seconds,
                "Command MB": command and round(command.megabytes),
                "API s": large,
                "Times a tenth's": large / small,
                "Peer s": chore.peer and _seconds(chore.peer[1]),
                "Peer": chore.peer and chore.peer[0],
            }
