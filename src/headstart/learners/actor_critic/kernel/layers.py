"""Layers over a batch, forwards and backwards, and Adam. Every sum runs in one order on every processor."""

from typing import Any

import numpy as np
from llvmlite import binding

from headstart.core.jit import compiled, inlined
from headstart.learners.actor_critic.kernel.intrinsics import fold, sqrt
from headstart.reservoir.kernel.lanes import WIDTH, fma, rows_of, where

BATCH = 64  # the samples of one update
# The lanes of which four rows fit in the registers.
TILE = BATCH if binding.get_host_cpu_features().get("avx512f") else WIDTH
TILES = BATCH // TILE
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.999


def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


@compiled
def _product(out: Any, w: Any, across: int, along: int, x: Any, count: int, depth: int) -> None:
    """out[i] = the sum of w[i * across + k * along] * x[k] over k < depth, for i < count."""
    for tile in range(TILES):
        y, column = out[tile:], x[tile:]
        for i in range(0, count - 3, 4):
            wa, wb, wc, wd = w[i * across :], w[(i + 1) * across :], w[(i + 2) * across :], w[(i + 3) * across :]
            v = column[0]
            a, b, c, d = v * wa[0, 0], v * wb[0, 0], v * wc[0, 0], v * wd[0, 0]
            for k in range(1, depth):
                v, j = column[k * TILES], k * along
                a, b, c, d = fma(v, wa[j, 0], a), fma(v, wb[j, 0], b), fma(v, wc[j, 0], c), fma(v, wd[j, 0], d)
            y[i * TILES], y[(i + 1) * TILES], y[(i + 2) * TILES], y[(i + 3) * TILES] = a, b, c, d
        for i in range(count & ~3, count):
            a = column[0] * w[i * across, 0]
            for k in range(1, depth):
                a = fma(column[k * TILES], w[i * across + k * along, 0], a)
            y[i * TILES] = a


@inlined
def forward(out: Any, weights: np.ndarray, x: Any, depth: int) -> None:
    """out = weights[:, :depth] @ x[:depth]."""
    count, columns = weights.shape
    _product(rows_of(out, TILE), rows_of(weights, 1), columns, 1, rows_of(x, TILE), count, depth)


@inlined
def backward(out: Any, weights: np.ndarray, delta: Any, first: int, count: int) -> None:
    """out = weights[:, first : first + count].T @ delta."""
    depth, columns = weights.shape
    _product(rows_of(out, TILE), rows_of(weights, 1)[first:], 1, columns, rows_of(delta, TILE), count, depth)


@inlined
def _dot(d: Any, x: Any) -> Any:
    """Partial sums of the product of two rows."""
    return fma(d[3], x[3], fma(d[2], x[2], fma(d[1], x[1], d[0] * x[0])))


@inlined
def _four_dots(d: Any, x: Any) -> Any:
    return fold(fold(_dot(d, x), _dot(d, x[4:])), fold(_dot(d, x[8:]), _dot(d, x[12:])))


@compiled
def _outer(out: Any, delta: Any, x: Any, count: int, blocks: int) -> None:
    for block in range(blocks):
        rows = x[block * BATCH :]
        for i in range(count):
            d = delta[4 * i :]
            low, high = (
                fold(_four_dots(d, rows), _four_dots(d, rows[16:])),
                fold(_four_dots(d, rows[32:]), _four_dots(d, rows[48:])),
            )
            out[i * blocks + block] = fold(low, high)


@inlined
def outer(gradient: np.ndarray, delta: Any, x: Any) -> None:
    """gradient = delta @ x.T. Its columns number a multiple of `WIDTH`."""
    count, columns = gradient.shape
    _outer(rows_of(gradient, WIDTH), rows_of(delta, WIDTH), rows_of(x, WIDTH), count, columns // WIDTH)


@compiled
def rectify(h: Any, z: Any, count: int) -> None:
    """h = relu(z over its root mean square), and h[0] = 1 for the next layer's bias. z[count] keeps the factor."""
    squares = z[0] * z[0]
    for i in range(1, count):
        squares = fma(z[i], z[i], squares)
    factor = 1 / sqrt(fma(squares, 1 / count, 1e-6))
    for i in range(1, count):
        h[i] = where(z[i] > 0, z[i] * factor, 0)
    h[0], z[count] = 1, factor


@compiled
def rectify_backward(delta: Any, h: Any, z: Any, count: int) -> None:
    """Turn the gradient for `rectify`'s h into that for its z."""
    delta[0] = 0
    along, factor = delta[0], z[count]
    for i in range(1, count):
        along = fma(delta[i], h[i], along)
    along = along * factor * factor * (-1 / count)
    for i in range(count):
        delta[i] = fma(z[i], along, where(z[i] > 0, delta[i] * factor, 0))


@compiled
def adam(state: np.ndarray, steps: int, rate: float, decay: float, follow: float) -> None:
    """One step of AdamW. The rows of `state` are weights, gradient, a slow copy of the weights, and the two moments."""
    weights, gradient, slow = rows_of(state[0], WIDTH), rows_of(state[1], WIDTH), rows_of(state[2], WIDTH)
    means, squares = rows_of(state[3], WIDTH), rows_of(state[4], WIDTH)
    step = -rate * np.sqrt(1 - SQUARE_MOMENTUM**steps) / (1 - MOMENTUM**steps)
    for i in range(state.shape[1] // WIDTH):
        g = gradient[i] + 1e-18  # a dead unit's moments would decay into denormals, which are slow
        mean = fma(g - means[i], 1 - MOMENTUM, means[i])
        square = fma(fma(g, g, 1e-24) - squares[i], 1 - SQUARE_MOMENTUM, squares[i])
        w = fma(mean / (sqrt(square) + 1e-8), step, weights[i] * (1 - rate * decay))
        weights[i], means[i], squares[i], slow[i] = w, mean, square, fma(w - slow[i], follow, slow[i])
