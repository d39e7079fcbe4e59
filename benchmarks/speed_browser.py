"""The dashboard beside a plain Streamlit app: uploads, sliders, and many visitors at once."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from .browser import PATIENCE_MS, PEERS, Traffic, chromium, serving, settle, slider, upload
from .speed_logs import login_file
from .timing import Row, memory_megabytes

PLAIN_APP = (
    *(sys.executable, "-m", "streamlit", "run", str(PEERS / "plain_app.py")),
    *("--server.headless=true", "--server.address=127.0.0.1", "--server.port"),
)
VISITORS = 10
FORGOTTEN_SECONDS = 130
"""A closed session is kept for two minutes, in case it reconnects."""
WATCH_RERUN = """() => { window.rerun = new Promise(done => {
    let start, last = performance.now();
    document.addEventListener('keydown', () => { start = last = performance.now(); }, {once: true, capture: true});
    const observer = new MutationObserver(() => { last = performance.now(); });
    const main = document.querySelector('[data-testid=stMain]');
    observer.observe(main, {subtree: true, childList: true, characterData: true});
    const timer = setInterval(() => {
        if (!start || performance.now() - last < 800) return;
        if (!document.querySelector('[data-test-script-state=notRunning]')) return;
        observer.disconnect();
        clearInterval(timer);
        done(last - start);
    }, 50);
}); }"""


def _nudge(page: Page, label: str) -> None:
    page.evaluate(WATCH_RERUN)
    slider(page, label).press("ArrowRight")


def repaint_ms(page: Page, label: str) -> float:
    """From the key to the last change on the page; the median of five new values."""
    times = []
    for _ in range(5):
        _nudge(page, label)
        times.append(page.evaluate("window.rerun"))
    return float(statistics.median(times))


def first_chart_seconds(page: Page, address: str, path: Path) -> float:
    page.goto(address)
    settle(page, 3000)
    start = time.perf_counter()
    page.locator("[data-testid=stMain] input[type=file]").first.set_input_files(path)
    # Waiting for a selector would look only every half second.
    page.wait_for_function("document.querySelector('.js-plotly-plot .main-svg') !== null", timeout=PATIENCE_MS)
    return time.perf_counter() - start


def uploads(folder: Path) -> Iterator[Row]:
    path = login_file(folder, 368_000)
    with serving() as (ours, _), serving(PLAIN_APP) as (plain, _), chromium() as browser:
        seconds, peer = (first_chart_seconds(browser.new_page(), url, path) for url in (f"{ours}/logs", plain))
        yield {"Upload to first chart": "368,000 logins", "Oddsift s": seconds, "Peer s": peer, "Times": peer / seconds}


def sliders(folder: Path) -> Iterator[Row]:
    with serving() as (ours, _), serving(PLAIN_APP) as (plain, _), chromium() as browser:
        page = browser.new_page()
        page.goto(plain)
        settle(page)
        empty = repaint_ms(page, "Threshold")
        for n_logins in (37_000, 1_000_000):
            page = browser.new_page()
            traffic = Traffic(page)
            page.goto(f"{ours}/logs")
            upload(page, login_file(folder, n_logins))
            for label in ("Threshold", "Clusters", "Neighbours"):
                before, taken = traffic.bytes, repaint_ms(page, label)
                yield {
                    "Slider": f"{label}, {n_logins:,} logins",
                    "ms": round(taken),
                    "Empty page, ms": round(empty),
                    "Times an empty page's": taken / empty,
                    "kB sent": round((traffic.bytes - before) / 5000),
                }
            page.close()


def visitors(folder: Path) -> Iterator[Row]:
    """The browsers share the server's cores."""
    with serving() as (address, process), chromium() as browser:
        pages, memory = [browser.new_page() for _ in range(VISITORS)], []
        for page in pages:
            page.goto(f"{address}/logs")
            upload(page, login_file(folder, 37_000))
            memory.append(memory_megabytes(process))
        alone = repaint_ms(pages[0], "Threshold")
        for page in pages:
            _nudge(page, "Threshold")
        slowest = max(page.evaluate("window.rerun") for page in pages)
        for page in pages:
            page.close()
        time.sleep(FORGOTTEN_SECONDS)
        yield {
            "Visitors": VISITORS,
            "One moves a slider, ms": round(alone),
            "All at once, the slowest": round(slowest),
            "MB with one": round(memory[0]),
            "MB with all": round(memory[-1]),
            "MB after they left": round(memory_megabytes(process)),
        }
