"""Layers over a batch, forwards and backwards, and Adam. Every sum runs in one order on every processor."""

from typing import Any

import numpy as np

from headstart.core.jit import compiled
from headstart.learners.actor_critic.kernel.intrinsics import SQUARE, nested, sqrt, stack_rows, transpose_square
from headstart.reservoir.kernel.lanes import AVX512, WIDTH, fma, rows_of, where

BATCH = 64  # the samples of one update
TILE = 4 * WIDTH if AVX512 else WIDTH  # the lanes of which six sums and an operand fit in the registers
TILES = BATCH // TILE
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.999

plain: Any = np.int64  # Numba compiles a function anew for each constant that it is passed


def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


@nested
def _product(out: Any, down: int, w: Any, across: int, along: int, x: Any, step: int, count: int, depth: int) -> None:
    """out[i * down] = the sum of w[i * across + k * along] * x[k * step] over k < depth, for i < count."""
    for first in range(0, count if count >= 6 else 0, 6):
        i = min(first, count - 6)  # the last six may overlap those before
        u, y, v = w[i * across :], out[i * down :], x[0]
        a, b, c = v * u[0, 0], v * u[across, 0], v * u[2 * across, 0]
        d, e, f = v * u[3 * across, 0], v * u[4 * across, 0], v * u[5 * across, 0]
        for k in range(1, depth):
            u, v = u[along:], x[k * step]
            a, b, c = fma(v, u[0, 0], a), fma(v, u[across, 0], b), fma(v, u[2 * across, 0], c)
            d, e, f = fma(v, u[3 * across, 0], d), fma(v, u[4 * across, 0], e), fma(v, u[5 * across, 0], f)
        y[0], y[down], y[2 * down], y[3 * down], y[4 * down], y[5 * down] = a, b, c, d, e, f
    for i in range(count if count < 6 else 0):
        a = x[0] * w[i * across, 0]
        for k in range(1, depth):
            a = fma(x[k * step], w[i * across + k * along, 0], a)
        out[i * down] = a


@nested
def _multiply(out: Any, w: Any, across: int, along: int, x: Any, count: int, depth: int) -> None:
    """`_product` over whole rows of a batch."""
    tiles = plain(TILES)
    for tile in range(TILES):
        _product(rows_of(out, TILE)[tile:], tiles, w, across, along, rows_of(x, TILE)[tile:], tiles, count, depth)


@nested
def forward(out: Any, weights: np.ndarray, x: Any, depth: int) -> None:
    """out = weights[:, :depth] @ x[:depth]."""
    count, columns = weights.shape
    _multiply(rows_of(out, 1), rows_of(weights, 1), columns, plain(1), rows_of(x, 1), count, depth)


@nested
def backward(out: Any, weights: np.ndarray, delta: Any, first: int, count: int) -> None:
    """out = weights[:, first : first + count].T @ delta."""
    depth, columns = weights.shape
    _multiply(rows_of(out, 1), rows_of(weights, 1)[first:], plain(1), columns, rows_of(delta, 1), count, depth)


@nested
def transpose(out: Any, x: Any, count: int, columns: int) -> None:
    """From `count` rows of so many columns, both multiples of `SQUARE`."""
    for i in range(0, count, SQUARE):
        for j in range(0, columns, SQUARE):
            transpose_square(out[j * count + i :], count, x[i * columns + j :], columns)


@nested
def _outer(out: Any, delta: Any, x: Any, count: int, tiles: int, width: int) -> None:
    turned, batch, one = stack_rows(BATCH, out), plain(BATCH), plain(1)
    for tile in range(tiles):
        transpose(rows_of(turned, 1), x[tile * width * BATCH :], width, batch)
        _product(out[tile:], tiles, delta, batch, one, turned, one, count, batch)


@nested
def outer(gradient: np.ndarray, delta: Any, x: Any) -> None:
    """gradient = delta @ x.T. Its columns number a multiple of `WIDTH`."""
    (count, columns), left, right = gradient.shape, rows_of(delta, 1), rows_of(x, 1)
    if columns % TILE:
        _outer(rows_of(gradient, WIDTH), left, right, count, columns // WIDTH, plain(WIDTH))
    else:
        _outer(rows_of(gradient, TILE), left, right, count, columns // TILE, plain(TILE))


@nested
def rectify(h: Any, z: Any, count: int) -> None:
    """h = relu(z over its root mean square), and h[0] = 1 for the next layer's bias. z[count] keeps the factor."""
    squares = z[0] * z[0]
    for i in range(1, count):
        squares = fma(z[i], z[i], squares)
    factor = 1 / sqrt(fma(squares, 1 / count, 1e-6))
    for i in range(1, count):
        h[i] = where(z[i] > 0, z[i] * factor, 0)
    h[0], z[count] = 1, factor


@nested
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
