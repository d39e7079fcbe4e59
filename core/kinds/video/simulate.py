"""A seeded, drawn scene: people cross a yard, and two of them come to blows."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Floats
from .clips import encode
from .decode import Picture

WIDTH, HEIGHT, RATE = 640, 360, 20
HORIZON = 130
SKIN, HAIR = (125, 160, 205), (30, 35, 45)


def _yard(rng: np.random.Generator) -> Picture:
    picture = np.full((HEIGHT, WIDTH, 3), (128, 130, 132), np.uint8)
    picture[:HORIZON] = rng.integers(85, 115) + np.array([0, 10, 45])
    for row, y in enumerate(range(0, HORIZON, 13)):
        cv2.line(picture, (0, y), (WIDTH, y), (140, 145, 155))
        for x in range(row % 2 * 16, WIDTH, 32):
            cv2.line(picture, (x, y), (x, y + 13), (140, 145, 155))
    for x in range(int(rng.integers(30, 90)), WIDTH, 190):
        cv2.rectangle(picture, (x, 30), (x + 62, HORIZON), (70, 58, 50), -1)
    for x in range(-WIDTH, 2 * WIDTH, 110):
        cv2.line(picture, (WIDTH // 2 + (x - WIDTH // 2) // 2, HORIZON), (x, HEIGHT), (108, 110, 112))
    grain = cv2.GaussianBlur(rng.normal(0, 14, (HEIGHT, WIDTH)), (0, 0), 1.3)
    picture[:] = (picture + grain[..., None]).clip(0, 255)
    return picture


def _person(picture: Picture, x: float, y: float, lean: float, limbs: Floats, clothes: Floats) -> None:
    """Standing at (x, y). `limbs` has the two angles of each arm and leg, from straight down."""
    size = 0.42 * y

    def reach(start: Floats, angle: float, length: float) -> Floats:
        end: Floats = start + length * size * np.array([np.sin(angle), np.cos(angle)])
        return end

    def stroke(start: Floats, end: Floats, colour: Floats | tuple[int, ...], thickness: float) -> None:
        ends = [(round(point[0] * 16), round(point[1] * 16)) for point in (start, end)]
        cv2.line(picture, ends[0], ends[1], [float(part) for part in colour], round(thickness * size), cv2.LINE_AA, 4)

    hip = np.array([x, y - 0.48 * size])
    fringe = np.array([0, 0.015 * size])
    neck, head = reach(hip, np.pi - lean, 0.33), reach(hip, np.pi - lean, 0.46)
    stroke(np.array([x - 0.12 * size, y]), np.array([x + 0.12 * size, y]), (92, 94, 96), 0.06)
    for number in (0, 2, 3, -1, 1):
        if number < 0:
            stroke(hip, neck, clothes[0], 0.17)
            stroke(head - fringe, head - fringe, HAIR, 0.135)
            stroke(head + fringe, head + fringe, SKIN, 0.11)
            continue
        arm = number < 2
        root, length, colour = (neck, 0.19, clothes[0] * 0.8) if arm else (hip, 0.24, clothes[1])
        joint = reach(root, limbs[number, 0], length)
        tip = reach(joint, limbs[number, 1], length)
        stroke(root, joint, colour, 0.065 if arm else 0.095)
        stroke(joint, tip, colour, 0.055 if arm else 0.075)
        stroke(tip, tip, SKIN if arm else HAIR, 0.07)


def _stride(phase: float, direction: float) -> Floats:
    swing = 0.36 * np.sin(phase)
    limbs: Floats = direction * np.array(
        [[-swing, 0.3 - swing], [swing, 0.3 + swing], [swing, swing - 0.2], [-swing, -swing - 0.2]]
    )
    return limbs


def scene(seconds: float, fight: tuple[float, float] | None, seed: int = 0) -> Iterator[tuple[float, Picture]]:
    rng = np.random.default_rng(seed)
    yard, clothes = _yard(rng), rng.uniform(25, 200, (5, 2, 3)) * [[1], [0.45]]
    walkers = rng.uniform([0, 165, 24], [WIDTH, 260, 40], (3, 3))
    ring, rhythm, offsets = rng.uniform([250, 300], [390, 335]), rng.uniform(6, 15, (2, 11)), rng.uniform(0, 7, (2, 11))
    for moment in np.arange(0, seconds, 1 / RATE):
        picture = yard.copy()
        for number, (start, y, speed) in enumerate(walkers[np.argsort(walkers[:, 1])]):
            direction = 1 if number % 2 else -1
            x = (start + direction * speed * moment) % (WIDTH + 160) - 80
            _person(picture, x, y, 0.04 * direction, _stride(moment * speed / 7, direction), clothes[number])
        for number, facing in enumerate((1, -1)) if fight else ():
            assert fight
            away = max(fight[0] - moment, moment - fight[1], 0)
            x = ring[0] - facing * (38 + 42 * away)
            if away:
                direction = facing if moment < fight[0] else -facing
                _person(picture, x, ring[1], 0.04 * direction, _stride(4.6 * moment, direction), clothes[3 + number])
                continue
            wave = np.sin(rhythm[number] * moment + offsets[number])
            limbs = facing * (
                np.array([[1.3, 1.9], [1.3, 1.9], [0.6, 0.3], [-0.3, -0.4]])
                + wave[:8].reshape(4, 2) * [[1], [1], [0.9], [0.3]]
            )
            x += 24 * wave[8] + 45 * np.sin(2.7 * (moment - fight[0]))
            _person(picture, x, ring[1] + 7 * wave[9], facing * (0.15 + 0.4 * wave[10]), limbs, clothes[3 + number])
        yield float(moment), picture


def write_labelled_clips(folder: Path, count: int) -> None:
    """Two-second clips, half in fight/ and half in normal/."""
    for number in range(count):
        label, fight = ("fight", (-1.0, 9.0)) if number % 2 else ("normal", (4.0, 9.0))
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"simulated_{number + 1:02}.mp4").write_bytes(encode(scene(2, fight, seed=100 + number)))
