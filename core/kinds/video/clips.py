"""Stills and short clips cut from footage, in a form that any browser shows."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import takewhile

import av
import cv2
import numpy as np

from ...errors import InputError
from ...files import InputFile
from .decode import Picture, frames, open_video, upright

CLIP_WIDTH = 960
MILLISECOND = Fraction(1, 1000)
FLAGGED_BGR, CALM_BGR = (0, 94, 213), (198, 134, 76)


def still(file: InputFile, seconds: float, width: int = 480) -> Picture:
    """The frame at that moment, or the last one before it."""
    found = None
    with open_video(file) as (container, stream), suppress(av.FFmpegError):
        for moment, frame in frames(container, stream, max(0.0, seconds - 0.5)):
            found = frame
            if moment >= seconds:
                break
    if found is None:
        raise InputError(f"{file.name}: no picture can be read at {seconds:.0f} s.")
    return upright(found, width)


def jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def with_verdict(picture: Picture, score: float, *, flagged: bool) -> Picture:
    height, width = picture.shape[:2]
    colour, scale, marked = FLAGGED_BGR if flagged else CALM_BGR, width / 900, picture.copy()
    cv2.rectangle(marked, (0, 0), (width, round(44 * scale)), colour, -1)
    if flagged:
        cv2.rectangle(marked, (0, 0), (width - 1, height - 1), colour, max(2, round(8 * scale)))
    words = f"{'Flagged' if flagged else 'Not flagged'}: score {score:.2f}"
    cv2.putText(
        marked,
        words,
        (round(12 * scale), round(32 * scale)),
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        (255,) * 3,
        2,
        cv2.LINE_AA,
    )
    return marked


def encode(pictures: Iterable[tuple[float, Picture]], *, quality: int = 23) -> bytes:
    """H.264 in MP4, each picture at its own time. Browsers stay blank for most of what cameras write."""
    buffer, last = io.BytesIO(), -1
    with av.open(buffer, "w", "mp4") as output:
        stream = output.add_stream("libx264", 25, {"preset": "veryfast", "crf": str(quality)})
        encoder = stream.codec_context
        encoder.time_base = MILLISECOND
        for seconds, picture in pictures:
            if last < 0:
                encoder.height, encoder.width = (max(2, side // 2 * 2) for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.time_base = MILLISECOND
            frame.pts = last = max(last + 1, round(seconds * 1000))
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return buffer.getvalue()


def cut(
    file: InputFile, start_s: float, end_s: float, verdict_at: Callable[[float], tuple[float, bool]] | None = None
) -> bytes:
    """With no sound. `verdict_at` gives the score, and whether it is flagged, to draw on each frame."""

    def pictures() -> Iterable[tuple[float, Picture]]:
        with open_video(file) as (container, stream), suppress(av.FFmpegError):
            for moment, frame in takewhile(lambda timed: timed[0] <= end_s, frames(container, stream, start_s)):
                if moment >= start_s:
                    picture = upright(frame, min(CLIP_WIDTH, max(frame.width, 320)))
                    if verdict_at:
                        score, flagged = verdict_at(moment)
                        picture = with_verdict(picture, score, flagged=flagged)
                    yield moment - start_s, picture

    return encode(pictures())
