"""Scanning a video beside only decoding it."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from core.files import InputFile
from core.kinds.video.decode import Picture, frames, open_video

from .browser import ODDSIFT
from .report import DATA
from .timing import cost_of

CALM = DATA / "video" / "calm" / "normal"
RATE = 25
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(video=0): pass"


def pictures(path: Path, width: int, height: int, rate: int | None = None) -> Iterator[Picture]:
    """Every frame, or at their true pace for a film of `rate` frames a second."""
    count = 0
    with open_video(InputFile.at(path)) as (container, stream):
        for seconds, frame in frames(container, stream):
            picture = np.asarray(frame.to_ndarray(width=width, height=height, format="bgr24"), np.uint8)
            for _ in range(1 if rate is None else int(seconds * rate + 1e-3) + 1 - count):
                count += 1
                yield picture


def encode(path: Path, bgr: Iterable[Picture], rate: int) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "g": str(2 * rate)})
        for index, picture in enumerate(bgr):
            if not index:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())
    return path


def looped(source: Path, path: Path, minutes: float) -> Path:
    """Copies the packets over and over, which is far quicker than encoding them."""
    with av.open(source) as original, av.open(path, "w") as container:
        first = original.streams.video[0]
        stream, length = container.add_stream_from_template(first), first.duration or 1
        for turn in range(round(minutes * 60 / (length * (first.time_base or 1)))):
            original.seek(0)
            for packet in original.demux(first):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    container.mux(packet)
    return path


def footage(folder: Path) -> Iterator[tuple[str, Path, float]]:
    people, cars = CALM / "vtest.avi", CALM / "car-detection.mp4"
    yield "768 x 432, 12.5 fps, cars", cars, 10
    yield "768 x 432, 10 fps, busy", encode(folder / "busy.mp4", pictures(people, 768, 432), 10), 10
    # A camera at 25 fps has something new in every frame, so the frames between are blended, not repeated.
    yield "768 x 432, 25 fps, busy", encode(folder / "smooth.mp4", blended(people, 768, 432, 40), RATE), 10
    yield "1080p, 25 fps, busy", encode(folder / "large.mp4", blended(people, 1920, 1080, 10), RATE), 3
    view, noise = next(pictures(people, 768, 432)).clip(0, 250), np.random.default_rng(0)
    still = (view + noise.integers(0, 6, view.shape, np.uint8) for _ in range(10 * RATE))
    yield "768 x 432, 25 fps, still", encode(folder / "still.mp4", still, RATE), 60


def blended(path: Path, width: int, height: int, seconds: int) -> Iterator[Picture]:
    """From 10 frames a second to `RATE`."""
    source = pictures(path, width, height)
    earlier, later, passed = next(source), next(source), 0
    for index in range(seconds * RATE):
        whole, share = divmod(index * 10 / RATE, 1)
        if whole > passed:
            earlier, later, passed = later, next(source), passed + 1
        yield np.asarray(cv2.addWeighted(earlier, 1 - share, later, share, 0), np.uint8)


def video(folder: Path) -> Iterator[dict[str, object]]:
    scan = *ODDSIFT, "scan", "video"
    cost_of(*scan, CALM / "car-detection.mp4", "--no-cache", repeats=1)  # builds the network's graph, once
    for name, source, minutes in footage(folder):
        path = looped(source, folder / "long.mp4", minutes)
        alone = cost_of(sys.executable, "-c", DECODE, path, repeats=1)
        ours = cost_of(*scan, path, "--no-cache", repeats=1)
        yield {
            "Video": f"{name}, {minutes} min",
            "Oddsift s": ours.seconds,
            "Decoding s": alone.seconds,
            "Times decoding": ours.seconds / alone.seconds,
            "Oddsift MB": round(ours.megabytes),
        }
