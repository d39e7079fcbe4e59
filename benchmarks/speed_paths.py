"""Each kind, small and ten times as large, through Python, the command line and the browser."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from core import scan

from .browser import ODDSIFT, ROOT, chromium, serving, settle
from .simulated_formats import simulated_file
from .speed_browser import first_chart_seconds, repaint_ms
from .speed_logs import login_file
from .speed_seismic import write_days
from .speed_video import looped
from .timing import Row, cost_of


def _footage(folder: Path, minutes: int) -> Path:
    return looped(ROOT / "sample_data" / "simulated_video.mp4", folder / "footage.mp4", minutes)


def _waveforms(folder: Path, hours: int) -> Path:
    import obspy

    day = obspy.read(str(write_days(folder, 1)[0]))
    day.slice(None, day[0].stats.starttime + hours * 3600).write(str(folder / "hours.mseed"), "MSEED")
    return folder / "hours.mseed"


INPUTS: dict[str, tuple[Callable[[Path, int], Path], int, str]] = {
    "logs": (login_file, 100_000, "logins"),
    "transactions": (lambda folder, count: simulated_file(folder, "Payments CSV", count), 100_000, "payments"),
    "video": (_footage, 1, "min of video"),
    "seismic": (_waveforms, 2, "h of waveforms"),
}


def paths(folder: Path) -> Iterator[Row]:
    """The API is timed with its libraries loaded."""
    for kind, (make, small, unit) in INPUTS.items():
        scan(kind, make(folder, small))
        for size in (small, 10 * small):
            path, start = make(folder, size), time.perf_counter()
            scan(kind, path)
            by_api, command = time.perf_counter() - start, cost_of(*ODDSIFT, "scan", kind, path, repeats=1)
            with serving() as (address, _), chromium() as browser:
                page = browser.new_page()
                first_chart = first_chart_seconds(page, f"{address}/{kind}", path)
                settle(page, 1500)
                slowest = max(repaint_ms(page, label) for label in ("Threshold", "Clusters", "Neighbours"))
            yield {
                "Input": f"{size:,} {unit}",
                "API s": by_api,
                "Command s": command.seconds,
                "Command MB": round(command.megabytes),
                "First chart s": first_chart,
                "Slowest slider ms": round(slowest),
            }
