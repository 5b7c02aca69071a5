"""Sine and cosine as polynomials, because a call to the C library would keep a task's loop scalar.

Both are within 1e-6 for angles up to 100.
"""

import numpy as np

from headstart.core.jit import inlined

f32 = np.float32
PI_HEAD, PI_TAIL = f32(3.140625), f32(np.pi - 3.140625)  # the head times a small whole number is exact


@inlined
def sin(angle: float) -> np.float32:
    turns = np.rint(f32(angle) * f32(1 / np.pi))
    return _wave(f32(angle), turns, turns)


@inlined
def cos(angle: float) -> np.float32:
    turns = np.floor(f32(angle) * f32(1 / np.pi))
    return _wave(f32(angle), turns + f32(0.5), turns + f32(1))


@inlined
def _wave(angle: np.float32, turns: np.float32, flips: np.float32) -> np.float32:
    """(-1)^flips sin(angle - turns pi), where that difference is within pi / 2 of 0."""
    x = angle - turns * PI_HEAD - turns * PI_TAIL
    half = flips * f32(0.5)
    x = x if half == np.floor(half) else -x
    s = x * x
    return x + x * s * (
        f32(-0.166666571) + s * (f32(0.00833301725) + s * (f32(-0.000198066124) + s * f32(2.60004853e-06)))
    )
