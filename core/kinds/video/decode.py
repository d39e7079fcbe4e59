"""Video files as a stream of frames. The decoder sees one open file and can reach nothing else."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from ...errors import InputError
from ...files import InputFile

Picture = NDArray[np.uint8]

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 3072
USUAL_RATE = 25.0
LATE_SEEK_S = 1.0
"""An index may go by the order of decoding, so a seek can land a few frames late."""
# Playlists and concat scripts are formats of their own. Beyond that, no protocol is allowed, not even `file`.
CONFINED = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "none"}
# Holds for a size that changes in mid-stream, too. Decoders count their padding.
BOUNDED = {"max_pixels": str(MAX_PIXELS * 9 // 8)}


@dataclass
class Reading:
    """What decoding has met so far."""

    from_s: float = 0.0
    """Damage before this is not noted."""
    end_s: float = 0.0
    damaged_s: float | None = None
    """Where data first could not be decoded."""


@contextmanager
def open_video(file: InputFile) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with ExitStack() as stack:
        try:
            source = stack.enter_context(file.path.open("rb"))
        except OSError as error:
            raise InputError(f"{file.name}: cannot be read ({error.strerror}). Check the path.") from error
        try:
            container = av.open(source, "r", options=BOUNDED, container_options=CONFINED)
        except (av.FFmpegError, OSError, ValueError) as error:
            source.seek(4)
            if source.read(4) == b"ftyp":
                raise InputError(
                    f"{file.name}: the video's index is missing or damaged, as when a recording or a copy is cut off. "
                    "Copy or export it again."
                ) from error
            raise InputError(f"{file.name}: is not an MP4, MOV, MKV, AVI or WebM video. Export it as one.") from error
        stack.enter_context(container)
        yield container, _video_stream(container, file.name)


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    moving = [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
    if not moving:
        raise InputError(f"{name}: holds no video. Choose a file with a picture.")
    stream = moving[0]
    if not stream.codec_context:
        raise InputError(f"{name}: its codec is not known. Export it as H.264.")
    width, height = stream.codec_context.width, stream.codec_context.height
    if not 0 < width * height <= MAX_PIXELS or max(width, height) > MAX_SIDE:
        size = f"{width} x {height}" if width * height else "unreadable or too large"
        raise InputError(
            f"{name}: its frame size is {size}. The limit is 4096 x 3072 pixels in all, and {MAX_SIDE} a side. "
            "Export it again, smaller."
        )
    stream.codec_context.options = dict(BOUNDED)
    stream.codec_context.thread_type = "AUTO"
    # Each thread holds frames, so memory would otherwise grow with the number of cores.
    stream.codec_context.thread_count = 3
    return stream


def frame_rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or USUAL_RATE)


def stated_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The length that the header promises, which a cut-off file does not keep."""
    unit = float(stream.time_base or 0)
    if container.format.name == "avi" and stream.frames:
        return stream.frames * unit
    if stream.duration:
        return stream.duration * unit
    first = (stream.start_time or 0) * unit
    if tag := re.fullmatch(r"(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
        hours, minutes, seconds = map(float, tag.groups())
        return hours * 3600 + minutes * 60 + seconds - first
    return container.duration / av.time_base - first if container.duration else None


def from_key_frame(
    container: InputContainer, stream: av.VideoStream, start_s: float, reading: Reading
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Frames from about `start_s` or earlier, with times that never go back. Damaged ones are passed over."""
    if start_s > 0 and stream.time_base:
        # With a missing or wrong index a seek may fail or land too late, and the file is read from its start.
        with suppress(av.FFmpegError):
            container.seek((stream.start_time or 0) + int(start_s / stream.time_base), stream=stream)
            decoded = _decoded(container, stream, reading)
            if (first := next(decoded, None)) and first[0] <= start_s + LATE_SEEK_S:
                return chain([first], decoded)
            container.seek(stream.start_time or 0, stream=stream)
        reading.end_s, reading.damaged_s = 0.0, None
    return _decoded(container, stream, reading)


def frames(
    container: InputContainer, stream: av.VideoStream, start_s: float = 0.0
) -> Iterator[tuple[float, av.VideoFrame]]:
    """From the one that shows at `start_s`."""
    showing = None
    for seconds, frame in from_key_frame(container, stream, start_s, Reading()):
        if seconds < start_s - 1e-6:
            showing = seconds, frame
            continue
        if showing and seconds > start_s + 1e-6:
            yield showing
        showing = None
        yield seconds, frame
    if showing:
        yield showing


def _decoded(
    container: InputContainer, stream: av.VideoStream, reading: Reading
) -> Iterator[tuple[float, av.VideoFrame]]:
    unit, first, step = float(stream.time_base or 0), stream.start_time or 0, 1 / frame_rate(stream)
    # AVI keeps only the order of decoding, so the display times that come with its frames are guesses.
    by_order = container.format.name == "avi"
    delay = stream.codec_context.reorder_depth * step if by_order else 0.0
    seconds, aspect = -step, pixel_aspect(stream)
    for packet in _packets(container, stream, reading):
        try:
            decoded = stream.codec_context.decode(packet)
        except av.FFmpegError:
            _note_damage(reading)
            continue
        for frame in decoded:
            stamp = frame.dts if by_order else frame.pts
            seconds = max(seconds + step if stamp is None else (stamp - first) * unit - delay, seconds, 0.0)
            reading.end_s = seconds + step
            if aspect != 1:
                frame.opaque = aspect  # PyAV's frames do not tell their pixels' shape
            yield seconds, frame


def _packets(container: InputContainer, stream: av.VideoStream, reading: Reading) -> Iterator[Any]:
    try:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                _note_damage(reading)
            if packet.size:
                yield packet
    except (av.FFmpegError, OSError, IndexError):
        _note_damage(reading)
    yield None  # asks for the frames that the decoder still holds


def _note_damage(reading: Reading) -> None:
    if reading.damaged_s is None and reading.end_s >= reading.from_s:
        reading.damaged_s = reading.end_s


def pixel_aspect(stream: av.VideoStream) -> float:
    ratio = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return ratio if 0.25 <= ratio <= 4 else 1.0


def quarter_turns(frame: av.VideoFrame) -> int:
    """Anticlockwise, to set the picture upright."""
    return round(frame.rotation / 90) % 4


def upright_shape(frame: av.VideoFrame) -> float:
    """Width over height, as the picture is meant to be seen."""
    shape = frame.width * (frame.opaque if isinstance(frame.opaque, float) else 1.0) / frame.height
    return 1 / shape if quarter_turns(frame) % 2 else shape


def upright(frame: av.VideoFrame, width: int) -> Picture:
    """BGR, with an even height so that it can be encoded."""
    height = min(max(2, 2 * round(width / upright_shape(frame) / 2)), MAX_SIDE)
    return Resizer()(frame, width, height, "bgr24")


class Resizer:
    """Keeps the scaler's tables between frames: making them costs more than using them."""

    def __init__(self) -> None:
        self._reformatter = av.video.reformatter.VideoReformatter()

    def __call__(self, frame: av.VideoFrame, width: int, height: int, layout: str) -> Picture:
        turns = quarter_turns(frame)
        if turns % 2:
            width, height = height, width
        scaled = self._reformatter.reformat(frame, width, height, layout, interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns), np.uint8)
