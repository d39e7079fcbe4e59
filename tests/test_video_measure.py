import socket
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from core import spread
from core.errors import InputError
from core.files import InputFile
from core.kinds.video import decode, head, judges, measure, vgg, weights, xclip
from core.kinds.video.decode import frames, open_video, upright
from core.kinds.video.head import THRESHOLD
from core.kinds.video.judges import Gate, MotionJudge, NetworkJudge, Options
from core.kinds.video.measure import measuring, quietly, windows
from core.kinds.video.motion import SCENE_NAMES
from core.kinds.video.spans import spans
from core.kinds.video.vgg import enhance


def texture(seed, height=180, width=320):
    coarse = np.random.default_rng(seed).integers(40, 200, (height // 10, width // 10, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


ROOM, WIDE, BODY = texture(0), texture(1, width=900), texture(2, 60, 30)


def with_bodies(*places):
    picture = ROOM.copy()
    for left, top in places:
        picture[int(top) : int(top) + 60, int(left) : int(left) + 30] = BODY
    return picture


def still(_t):
    return ROOM


def walk(t):
    return with_bodies((10 + 30 * t % 270, 60))


def scuffle(t):
    return with_bodies(*((60 + 22 * n + 10 * np.sin(9 * t + 2 * n), 60 + 9 * np.cos(11 * t + 3 * n)) for n in range(3)))


def film(path, scene, seconds=4, rate=25, codec="libx264", layout="yuv420p", times=None, prepare=None, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.codec_context.height, stream.codec_context.width = scene(0).shape[:2]
        stream.codec_context.pix_fmt = layout
        stream.codec_context.options = {"libx264": {"preset": "veryfast"}, "libvpx-vp9": {"cpu-used": "5"}}.get(
            codec, {}
        )
        if prepare:
            prepare(stream)
        for tick in times or range(round(seconds * rate)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(scene(tick / rate)), "bgr24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return InputFile.at(path)


def measured(file, begin=quietly, **changes):
    return measuring(file, Options(**{"network": False} | changes), begin)()


def column(found, name):
    return found.scene[:, SCENE_NAMES.index(name)]


def live(scene, seconds):
    for tick in range(seconds * 10):
        yield tick / 10, av.VideoFrame.from_ndarray(scene(tick / 10), "bgr24")


@pytest.fixture
def no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("ODDSIFT_WEIGHTS", str(tmp_path))
    monkeypatch.setattr(weights, "graph_path", lambda network: tmp_path / "cache" / network.name)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx265", "yuv420p"),
        ("a.mkv", "libx264", "yuv420p10le"),
        ("a.mkv", "ffv1", "gray"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
    ],
)
def test_every_format_gives_the_same_times_and_speed(tmp_path, name, codec, layout):
    file = film(tmp_path / name, walk, codec=codec, layout=layout)
    found = measured(file)
    assert found.start_s.tolist() == [0, 2]
    assert found.end_s == pytest.approx([2, 4], abs=0.1)
    assert column(found, "Top speed") == pytest.approx(30 / 240, rel=0.3)
    assert len(found.notes) == 1
    with open_video(file) as opened:
        assert [seconds for seconds, _ in frames(*opened)] == pytest.approx(np.arange(100) / 25, abs=0.002)
    with open_video(file) as opened:
        assert next(frames(*opened, 2.5))[0] == pytest.approx(2.48, abs=0.002)


@pytest.mark.parametrize(("seconds", "ends"), [(0.04, [0.04]), (1.2, [1.2]), (4.4, [2, 4.4]), (5.2, [2, 4, 5.2])])
def test_a_short_remainder_joins_the_last_window(tmp_path, seconds, ends):
    found = measured(film(tmp_path / "a.mp4", walk, seconds))
    assert found.end_s == pytest.approx(ends, abs=0.05)
    assert np.isfinite(found.scene).all()


def assert_same(one, other):
    for name, value in vars(one).items():
        np.testing.assert_array_equal(value, getattr(other, name), name)


@pytest.mark.parametrize(
    ("name", "codec", "ticks", "kept"),
    [
        ("a.mp4", "libx264", range(410), 1),
        ("a.avi", "libx264", range(410), 1),
        ("gap.mkv", "libx264", [*range(99), *range(330, 450)], 1),
        ("cut.mkv", "mpeg4", range(500), 0.7),
        ("cut.avi", "mpeg4", range(500), 0.7),
    ],
)
def test_segments_change_nothing(tmp_path, monkeypatch, name, codec, ticks, kept):
    def prepare(stream):
        stream.codec_context.gop_size = 35

    file = film(tmp_path / name, lambda t: walk(t)[::2, ::2], codec=codec, times=ticks, prepare=prepare)
    file.path.write_bytes(file.path.read_bytes()[: round(kept * file.path.stat().st_size)])
    whole = measured(file)
    monkeypatch.setattr(measure, "SEGMENT_S", 4.0)
    assert_same(measured(file), whole)


def test_slow_and_uneven_frame_rates(tmp_path):
    slow = measured(film(tmp_path / "slow.mp4", walk, 6, rate=1))
    assert slow.end_s.tolist() == [2, 4, 6]
    assert column(slow, "Movement").all()
    uneven = measured(film(tmp_path / "uneven.mkv", walk, times=[*range(50), *range(50, 100, 5), *range(500, 550)]))
    assert uneven.start_s.tolist() == [0, 2, 20]
    assert column(uneven, "Top speed") == pytest.approx(30 / 240, rel=0.3)


def test_rotation_and_pixel_shape_are_applied(tmp_path):
    turned = film(tmp_path / "a.mp4", lambda t: np.rot90(walk(t)), prepare=lambda s: s.set_display_rotation(-90))
    with open_video(turned) as opened:
        assert np.abs(upright(next(frames(*opened))[1], 320).astype(int) - walk(0)).mean() < 6
    assert np.diff(column(measured(turned), "Position across")) > 0.1

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    with open_video(film(tmp_path / "b.mp4", lambda t: walk(t)[:, ::2], 1, prepare=widen)) as opened:
        assert [upright(frame, 320).shape for _, frame in frames(*opened)] == [(180, 320, 3)] * 25


def test_a_scuffle_is_flagged_and_nothing_else(tmp_path):
    scenes = {
        "still": still,
        "walk": walk,
        "cut": lambda t: walk(t) if t < 2.9 else texture(5),
        "light": lambda t: walk(t) // (3 if t < 2.9 else 1),
        "shake": lambda t: WIDE[:, round(100 + 60 * t + 12 * np.sin(9 * t)) :][:, :320],
        "scuffle": scuffle,
    }
    found = {name: measured(film(tmp_path / f"{name}.mp4", scene)) for name, scene in scenes.items()}
    assert [name for name, each in found.items() if each.violence.max() >= THRESHOLD] == ["scuffle"]
    assert found["still"].reasons[0] == "almost no movement"
    assert "jerky" in found["scuffle"].reasons[0]
    assert all("a cut or a change of light" in found[name].reasons[1] for name in ("cut", "light"))


@pytest.mark.parametrize("zone", [(0.1, 0.2, 0.5, 0.8), (0, 0, 1, 1)])
def test_an_ignored_zone_hides_what_is_in_it(tmp_path, zone):
    found = measured(film(tmp_path / "a.mp4", scuffle), zones=[zone])
    assert found.violence.max() < 0.05
    assert np.isfinite(found.scene).all()


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_cut_off_file_gives_its_start(tmp_path, name, options):
    file = film(tmp_path / name, walk, 10, codec="mpeg4", **options)
    content = file.path.read_bytes()
    file.path.write_bytes(content[: len(content) // 2])
    found = measured(file)
    assert 3 < found.end_s[-1] < 7
    with open_video(file) as opened:  # a seek past the break
        assert next(frames(*opened, 9))[0] == pytest.approx(found.end_s[-1], abs=0.2)
    assert f"breaks off at {found.end_s[-1]:.1f} s of 10.0 s" in found.notes[-1]


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    file = film(tmp_path / "a.mkv", walk, 0.2, prepare=lambda stream: stream.metadata.update(title="cafe!"))
    file.path.write_bytes(file.path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert measured(file).start_s.tolist() == [0]


def test_files_that_are_refused(tmp_path, monkeypatch):
    real = film(tmp_path / "real.mp4", walk, 1)
    film(tmp_path / "real.ts", walk, 1)
    contents = {
        b"": "is not an MP4",
        cv2.imencode(".png", ROOM)[1].tobytes(): "is not an MP4",
        b"ffconcat version 1.0\nfile real.mp4\n": "is not an MP4",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n": "is not an MP4",
        real.path.read_bytes()[:2000]: "index is missing",
    }
    for content, message in contents.items():
        for path in (tmp_path / "bad.mp4", tmp_path / "bad.m3u8"):
            path.write_bytes(content)
            with pytest.raises(InputError, match=message):
                measured(InputFile.at(path))
    monkeypatch.setattr(decode, "MAX_PIXELS", 10_000)
    with pytest.raises(InputError, match="320 x 180"):
        measured(real)


@pytest.mark.usefixtures("no_weights")
def test_without_weights_the_default_falls_back_and_the_paper_refuses(tmp_path):
    file = film(tmp_path / "a.mp4", walk, 1)
    found = measured(file, network=True)
    assert found.model == "motion only"
    assert "xclip-base-patch32/model.safetensors" in found.notes[0]
    (tmp_path / vgg.VGG16.name).mkdir()
    (tmp_path / vgg.VGG16.name / "model.safetensors").write_text("not weights")
    for network, message in ((True, "damaged"), (False, "needs VGG16")):
        with pytest.raises(InputError, match=message):
            measured(file, method="paper", network=network)


@pytest.mark.usefixtures("no_weights")
def test_offline_contacts_nobody(tmp_path, monkeypatch):
    from huggingface_hub import constants

    calls = []
    monkeypatch.delenv("ODDSIFT_WEIGHTS")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *where, **_: calls.append(where))
    assert "could not be downloaded" in measured(film(tmp_path / "a.mp4", walk, 1), network=True).notes[0]
    assert not calls


def test_a_tick_cancels(tmp_path):
    def cancel(_share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measured(film(tmp_path / "a.mp4", walk, 10), begin=lambda _task: cancel)


def test_only_a_few_windows_of_frames_are_held():
    feed = live(walk, 100)
    assert next(windows(spans(feed), MotionJudge(head.shipped()))).end_s == 2
    assert next(feed)[0] < 2 * measure.WINDOWS_AHEAD + 3.5


class FakeNetwork:
    calls = 0

    def run(self, _outputs, inputs):
        self.calls += 1
        assert inputs["patches"].shape == (xclip.N_FRAMES, 49, 3072)
        return np.ones((1, xclip.WIDTH), np.float32), inputs["phrases"]


def test_the_gate_spares_the_network_and_thorough_changes_no_score():
    def verdicts(thorough):
        network = FakeNetwork()
        judge = NetworkJudge(head.shipped(), network, (), thorough)
        feed = live(lambda t: still(t) if t < 4 else scuffle(t), 6)
        return [window.verdict for window in windows(spans(feed), judge)], network.calls

    (quick, quick_calls), (full, full_calls) = verdicts(False), verdicts(True)
    assert (quick_calls, full_calls) == (1, 3)
    assert [each.violence for each in quick] == [each.violence for each in full]
    assert all(np.isfinite(each.features).all() for each in full)


def test_segments_that_start_at_once_pass_the_same_gate(tmp_path, monkeypatch):
    network = FakeNetwork()
    calm = replace(head.shipped(), network=head.Head(np.zeros_like(head.shipped().network.weights), -9.0))
    file = film(tmp_path / "a.mp4", lambda t: walk(t * (1 + t / 9))[::2, ::2], 20, rate=5)
    odds = calm.motion.odds(measured(file).features)
    calm = replace(calm, gate=odds.min())
    monkeypatch.setattr(judges, "VAIN_LOOKS", 4)
    monkeypatch.setattr(weights, "load", lambda *_: network)
    for module in (judges, measure):
        monkeypatch.setattr(module, "shipped", lambda: calm)
    whole, looks = measured(file, network=True), network.calls
    assert 0 < looks < len(odds)
    monkeypatch.setattr(measure, "SEGMENT_S", 4.0)
    assert_same(measured(file, network=True), whole)
    assert network.calls == 2 * looks
    monkeypatch.setattr(spread, "gathered", lambda waiting: [held.get() for held in waiting])
    assert_same(measured(file, network=True), whole)
    assert network.calls > 3 * looks
    # Segments that look at nothing leave every look to be fetched afterwards.
    monkeypatch.setattr(measure, "choose_judge", lambda options, _, begin: judges.choose_judge(options, 4, begin))
    assert_same(measured(file, network=True), whole)


def test_the_gate_rises_on_a_busy_camera_but_not_in_a_fight():
    by_motion = np.random.default_rng(0).uniform(-3, -0.5, 1000)
    gate = Gate(lowest=-3)
    assert 20 < sum(gate.odds(odds, lambda: -9) == -9 for odds in by_motion) < 50
    assert all(gate.odds(0.0, lambda: -9) == -9 for _ in range(100))
    gate = Gate(lowest=-3)
    assert all(gate.odds(odds, lambda: 9) == 9 for odds in by_motion)


def test_gamma_follows_the_papers_formula():
    plain = enhance(ROOM, 1.0)
    assert plain.std() > ROOM.std()
    assert np.abs(enhance(ROOM, 1.5) - 255 * (plain / 255) ** 1.5).max() <= 0.5
    for gamma in (0.5, 1.5):
        assert head.paper_svm(gamma).chances(np.ones((1, vgg.WIDTH), np.float32)).shape == (1, 2)


@pytest.mark.realdata
@pytest.mark.parametrize("network", [True, False])
def test_calm_footage_is_not_flagged(public_data, network):
    for path in (public_data / "video" / "calm" / "normal").iterdir():
        assert measured(InputFile.at(path), network=network).violence.max() < THRESHOLD
