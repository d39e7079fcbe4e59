"""Oddsift beside its peers, in one run: `python -m benchmarks.speed [PART...]`."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import polars as pl

from .browser import ROOT
from .report import print_table
from .speed_browser import sliders, uploads, visitors
from .speed_chores import chores
from .speed_logs import growth, logs, start
from .speed_neighbours import neighbours, wide
from .speed_paths import paths
from .speed_seismic import seismic
from .speed_video import video
from .speed_watch import syslog

PARTS = {
    part.__name__: part
    for part in (
        start,
        logs,
        growth,
        neighbours,
        wide,
        chores,
        paths,
        video,
        seismic,
        uploads,
        sliders,
        visitors,
        syslog,
    )
}

if __name__ == "__main__":
    # As installing does for us and has done for the peers. Python may be set not to keep what it compiles.
    for package in ("core", "components", "pages"):
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ODDSIFT_HOME"] = f"{scratch}/home"
        for part in sys.argv[1:] or PARTS:
            print_table(pl.DataFrame(list(PARTS[part](Path(scratch)))))
