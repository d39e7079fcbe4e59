import av
import pytest
from driving import click, download, metric, text, visit

from benchmarks.browser import open_tab, settle, upload
from core.kinds.video import simulate

pytestmark = pytest.mark.xdist_group("browser2")
PLAYING = "[...document.querySelectorAll('video')].some(v => !v.paused && v.currentTime > 0.5 && v.videoWidth == 640)"


def test_an_avi_is_uploaded_and_its_finding_plays(page, dashboard, tmp_path):
    with av.open(tmp_path / "yard.avi", "w") as output:
        stream = output.add_stream(
            "mpeg4", simulate.RATE, bit_rate=2_000_000, width=simulate.WIDTH, height=simulate.HEIGHT
        )
        for _, picture in simulate.scene(24, fight=(14, 20), seed=7):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        output.mux(stream.encode())
    visit(page, f"{dashboard}/video")
    upload(page, tmp_path / "yard.avi")
    assert metric(page, "Findings") in (1, 2)  # motion alone may also flag two walkers who cross
    assert "Scored by motion only" in text(page)
    page.wait_for_function(PLAYING)
    page.locator("video").evaluate("video => video.pause()")
    page.get_by_role("button", name="Watch 1").click()
    page.wait_for_function(PLAYING)
    assert download(page, "Export with the verdict").stat().st_size > 10_000

    open_tab(page, "Unusual here")
    assert "Unusual is not violent" in text(page)
    assert ", for this camera" in text(page)
    open_tab(page, "Findings")
    page.locator(".js-plotly-plot").first.locator(".point").first.click(force=True)
    page.get_by_test_id("stMain").locator("img").wait_for()

    open_tab(page, "Cameras")
    area = page.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + 15, area["y"] + 0.35 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] - 3, area["y"] + area["height"] - 2, steps=5)
    page.mouse.up()
    settle(page)
    click(page, "Ignore this area")
    assert metric(page, "Findings") == 0
