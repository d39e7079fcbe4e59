"""Remakes the pictures in the docs: `python -m benchmarks.screenshots`. Given a folder, it saves every page and tab
there, whole, in both themes and two widths."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from core.kinds import KIND_NAMES

from .browser import PATIENCE_MS, ROOT, chromium, open_tab, serving, settle

OTHER_PAGES = {
    "Home": (),
    "Demo": ("Next",) * 7,
    "User or address": (),
    "Train": ("Try the sample", "Train"),
    "Triage": (),
    "Monitor": ("Replay the samples",),
}
"""And the buttons to press on each."""
SIZES = ((1280, 720), (1920, 1080))


def _samples(page: Page, address: str) -> Iterator[str]:
    for kind in KIND_NAMES:
        page.goto(f"{address}/{kind}")
        page.get_by_role("button", name="Try the sample").click()
        page.wait_for_selector(".js-plotly-plot", timeout=300_000)
        settle(page, 1500)
        yield kind


def _tabs(page: Page, name: str) -> Iterator[str]:
    tabs = page.get_by_role("tab").all_inner_texts()
    for number, tab in enumerate(tabs):
        open_tab(page, tab)
        yield f"{name} {number} {tab}"
    if not tabs:
        yield name


def _press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).first.click()
    settle(page, 1500)


def _every_page(page: Page, address: str) -> Iterator[str]:
    for kind in _samples(page, address):
        yield from _tabs(page, kind)
        _press(page, "Save to the team's store")
    for name, buttons in OTHER_PAGES.items():
        if name == "User or address":
            page.get_by_role("link", name="Access logs").first.click()
            settle(page)
            _press(page, "Try the sample")
        page.get_by_role("link", name=name, exact=True).first.click()
        settle(page, 1500)
        yield from _tabs(page, name)
        for number, button in enumerate(buttons, 1):
            _press(page, button)
            if name == "Monitor":
                page.get_by_test_id("stMain").locator("img").wait_for(timeout=PATIENCE_MS)
            yield f"{name} {number} after {button}"


def main(folder: Path | None) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serving(env={"ODDSIFT_HOME": home}) as (address, _),
        chromium() as browser,
    ):
        if folder is None:
            page = browser.new_page(viewport={"width": 1440, "height": 1190})
            for kind in _samples(page, address):
                page.screenshot(path=ROOT / "docs" / "images" / f"{kind}.png")
            return
        for theme in ("light", "dark"):
            page = browser.new_page(color_scheme=theme)
            for name in _every_page(page, address):
                for width, height in reversed(SIZES):
                    page.set_viewport_size({"width": width, "height": height})
                    settle(page, 300)
                    whole = page.get_by_test_id("stMain").evaluate("main => main.scrollHeight")
                    page.set_viewport_size({"width": width, "height": whole})
                    settle(page, 400)
                    page.screenshot(path=folder / f"{name} {theme} {width}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
