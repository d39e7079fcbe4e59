"""Exact neighbours in a wide table beside PyOD, scikit-learn and FAISS, and what sampling them costs in agreement."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from core.arrays import Floats
from core.detect.neighbours import nearest, nearest_in_sample
from core.kinds.transactions.kind import DEFAULT

from .browser import ODDSIFT, PEERS, ROOT
from .timing import Cost, Row, compared, cost_of

N_ROWS, WIDTH = 140_000, 29
SEED = 2000


def gaussian() -> Floats:
    """The worst case: with no structure, hardly a pair can be ruled out."""
    return np.random.default_rng(SEED).standard_normal((N_ROWS, WIDTH), np.float32)


def mixture(n_rows: int = N_ROWS) -> Floats:
    """Twelve overlapping groups of unequal size, each with its own correlations and with heavy tails."""
    rng = np.random.default_rng(SEED)
    groups = []
    for size in rng.multinomial(n_rows, rng.dirichlet(np.ones(12))):
        mixing = rng.normal(size=(WIDTH, WIDTH)) / np.arange(1, WIDTH + 1)[:, None]
        groups.append(rng.normal(size=WIDTH) + rng.standard_t(5, (size, WIDTH)) @ mixing)
    points = rng.permutation(np.concatenate(groups))
    standard: Floats = ((points - points.mean(axis=0)) / points.std(axis=0)).astype(np.float32)
    return standard


def step_seconds(library: str, path: Path) -> tuple[float, float]:
    """Wall and CPU time."""
    command = [sys.executable, "-m", "benchmarks.peers.knn_step", library, str(path)]
    wall, cpu = subprocess.check_output(command, cwd=ROOT).split()
    return float(wall), float(cpu)


def step(work: str, path: Path) -> Row:
    wall, cpu = step_seconds("oddsift", path)
    (peer_wall, peer_cpu), peer = min((step_seconds(library, path), library) for library in ("scikit-learn", "faiss"))
    return compared(f"{work}, KNN step beside {peer}", Cost(wall, 0), Cost(peer_wall, 0)) | {
        "Oddsift MB": None,
        "Peer MB": None,
        "Times less CPU": peer_cpu / cpu,
    }


def agreement(points: Floats) -> float:
    """The share of the exact top 1% that the sampled default also puts there."""
    count, size = DEFAULT.neighbors.n_neighbors, DEFAULT.neighbors.sample or len(points)
    exact, sampled = (
        np.argsort(found.kth(count))[-len(points) // 100 :]
        for found in (nearest(points, count), nearest_in_sample(points, count, size))
    )
    return float(np.isin(exact, sampled).mean())


def _write(points: Floats, path: Path) -> None:
    pl.DataFrame(points, [f"V{number}" for number in range(1, WIDTH + 1)]).write_csv(path)


def wide(folder: Path) -> Iterator[Row]:
    """The default, where exact neighbours would take minutes."""
    for n_rows in (200_000, 2_000_000):
        _write(mixture(n_rows), folder / "wide.csv")
        cost = cost_of(*ODDSIFT, "scan", "transactions", folder / "wide.csv", "--no-cache", repeats=2)
        yield {"Default scan": f"{n_rows:,} x {WIDTH}", "s": cost.seconds, "MB": round(cost.megabytes)}


def neighbours(folder: Path) -> Iterator[Row]:
    table, array, out = folder / "wide.csv", folder / "wide.npy", folder / "out.csv"
    for name, points in (("mixture", mixture()), ("Gaussian", gaussian())):
        work = f"{N_ROWS:,} x {WIDTH} {name}"
        np.save(array, points)
        _write(points, table)
        yield step(work, array)
        yield compared(
            f"{work}, knn preset",
            cost_of(*ODDSIFT, "scan", "transactions", table, "--preset", "knn", "--out", out, "--no-cache"),
            cost_of(sys.executable, PEERS / "pyod_knn.py", table, out, repeats=1),
        )
        yield {"Work": f"{work}, sampled default", "Share of exact top 1%": agreement(points)}
