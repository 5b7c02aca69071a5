"""Pictures of the built-in tasks, as RGB arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

WIDTH, HEIGHT = 480, 320
INK, ACCENT = "#333333", "#d55e00"
COLOURS = ("#0072b2", "#56b4e9", "#e69f00", "#d55e00")


def valleys(positions: Sequence[float], left: float, goal: float, right: float) -> np.ndarray:
    """A car in its valley, seen along each axis."""
    image, pen = _canvas()
    height = HEIGHT / len(positions)

    def point(axis: int, x: float) -> tuple[float, float]:
        return WIDTH * (x - left + 0.05) / (right - left + 0.1), height * (axis + 0.58 - 0.35 * math.sin(3 * x))

    for axis, position in enumerate(positions):
        pen.line([point(axis, x) for x in np.linspace(left, right, 100)], INK, 2)
        x, y = point(axis, goal)
        pen.polygon([(x, y), (x, y - 30), (x + 18, y - 24), (x + 2, y - 18), (x + 2, y)], ACCENT)
        x, y = point(axis, position)
        pen.ellipse((x - 10, y - 20, x + 10, y), COLOURS[0])
    return np.array(image)


def bars(counts: Sequence[float], group: int, most: float) -> np.ndarray:
    """A bar for each count, coloured by its group."""
    image, pen = _canvas()
    width = WIDTH / len(counts)
    for i, count in enumerate(counts):
        top = (HEIGHT - 2) * (1 - count / most)
        pen.rectangle((i * width + 2, top, (i + 1) * width - 2, HEIGHT), COLOURS[i // group])
    return np.array(image)


def cart(position: float, reach: float, poles: Sequence[tuple[float, float]]) -> np.ndarray:
    """A cart on a track that runs `reach` metres each way, with poles given as (angle, length)."""
    image, pen = _canvas()
    metre = 0.45 * WIDTH / reach
    x, y = WIDTH / 2 + position * metre, 0.7 * HEIGHT
    pen.line((0, y + 20, WIDTH, y + 20), INK, 2)
    pen.rectangle((x - 30, y, x + 30, y + 20), INK)
    for i, (angle, length) in enumerate(poles):
        foot = x + 30 * i - 15
        tip = foot + 2 * metre * length * math.sin(angle), y - 2 * metre * length * math.cos(angle)
        pen.line([(foot, y), tip], COLOURS[3 * i], 5)
    return np.array(image)


def field(points: Sequence[complex], keepers: int) -> np.ndarray:
    """A square field from -1 to 1, with a ball at the first point, then the keepers, then the takers."""
    image, pen = _canvas()
    half = 0.45 * HEIGHT
    pen.rectangle((WIDTH / 2 - half, HEIGHT / 2 - half, WIDTH / 2 + half, HEIGHT / 2 + half), outline=INK, width=2)
    for i, point in reversed(list(enumerate(points))):
        x, y = WIDTH / 2 + half * point.real, HEIGHT / 2 - half * point.imag
        radius, colour = (4, INK) if i == 0 else (8, COLOURS[0] if i <= keepers else ACCENT)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)
    return np.array(image)


def _canvas() -> tuple[Any, Any]:
    from PIL import Image, ImageDraw  # only for those who render: the package imports this module

    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    return image, ImageDraw.Draw(image)
