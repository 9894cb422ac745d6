"""The carriers: nameable shapes, scaled to one area."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Outline = NDArray[np.float64]  # (points, 2), x to the right and y up
AREA = 0.42  # of the square that the nominal width spans
OVERSAMPLING = 4


def _mirrored(*right_half: tuple[float, float]) -> Outline:
    half = np.array(right_half, dtype=float)
    return np.vstack([half, half[::-1] * (-1, 1)])


def _arc(radius: float, start: float, stop: float, x: float = 0, y: float = 0) -> Outline:
    angle = np.radians(np.linspace(start, stop, 80))
    return np.column_stack([x + radius * np.cos(angle), y + radius * np.sin(angle)])


def _star() -> Outline:
    angle = np.radians(90 + 36 * np.arange(10))
    return np.column_stack([np.cos(angle), np.sin(angle)]) * np.tile([1, 0.48], 5)[:, None]


def _heart() -> Outline:
    return _mirrored(*map(tuple, _arc(0.5, 180, -45, 0.5, 0.4)), (0, -0.85))


def _moon() -> Outline:
    return np.vstack([_arc(1, 55, 305), _arc(0.82, 268, 92, 0.6)])


def _cross() -> Outline:
    return _mirrored((0.36, 1), (0.36, 0.36), (1, 0.36), (1, -0.36), (0.36, -0.36), (0.36, -1))


def _house() -> Outline:
    return _mirrored((0, 1), (1.05, 0.1), (0.72, 0.1), (0.72, -0.85), (0.22, -0.85), (0.22, -0.2))


def _fish() -> Outline:
    back = np.vstack([_arc(0.9, 161, 27, -0.25, -0.29), [(0.62, 0.14), (1.05, 0.6), (0.95, 0)]])
    return np.vstack([back, back[::-1] * (1, -1)])


def _mushroom() -> Outline:
    return _mirrored(*map(tuple, _arc(1, 90, 0)), (0.28, 0), (0.36, -0.9))


def _crown() -> Outline:
    return _mirrored((0, 0.9), (0.42, 0.05), (1, 0.7), (0.75, -0.7))


OUTLINES: dict[str, Callable[[], Outline]] = {
    "star": _star,
    "heart": _heart,
    "moon": _moon,
    "cross": _cross,
    "house": _house,
    "fish": _fish,
    "mushroom": _mushroom,
    "crown": _crown,
}
CARRIER_NAMES = tuple(OUTLINES)


@cache
def silhouette(carrier: int, width: float, pixels: int) -> NDArray[np.float64]:
    """Return the share of each pixel that a carrier covers, top row first. `width` is a share of the image."""
    points = OUTLINES[CARRIER_NAMES[carrier]]()
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    x, y = points.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    size = pixels * OVERSAMPLING
    placed = size / 2 + points * (1, -1) * width * size * np.sqrt(AREA / area)
    canvas = Image.new("L", (size, size))
    ImageDraw.Draw(canvas).polygon(placed.ravel().tolist(), fill=255)
    return np.asarray(canvas.reduce(OVERSAMPLING)) / 255
