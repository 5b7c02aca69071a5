"""The echo state network's step, for every lane at once. Equations are numbered as in the reservoir paper.

`units` is the largest reservoir among the lanes. Smaller ones are padded with zeros, which change no sum, and every
sum runs in one order: a lane's results depend on nothing but that lane.
"""

import math
from typing import Any

from headstart.jit import inlined, spliced
from headstart.reservoir.kernel.board import (
    CLOCK,
    DISCOUNT,
    EPSILON,
    FAULT,
    KEY,
    NOISE,
    RATE,
    REWARD,
    TERMINATED,
    UNITS,
    VALUE,
    Board,
)
from headstart.reservoir.kernel.dice import draw
from headstart.reservoir.kernel.lanes import bits, fma, where

LOWEST = -3e38  # an allowed action has at least this merit, even if its value is NaN
LARGEST_UPDATE = 1e15  # keeps a diverging readout finite, so that padding stays zero


@spliced
def think(board: Board, units: int) -> None:
    """Turn `board.inputs` into `board.action`, and learn from the last step."""
    _sense(board)
    _excite(board, units)
    _multiply(board, 0, board.shape.ends[-1], units, board.values)  # equations 2 and 3
    if board.shape.continuous:
        _steer(board)
        return
    status = board.status
    value = _choose(board)
    if bits(status[RATE] > 0):
        _reinforce(board, units, fma(value, status[DISCOUNT], status[REWARD]), status[CLOCK] > 0)
        _remember(board, units, value)


@spliced
def conclude(board: Board, units: int) -> None:
    """Learn from the last step in the lanes where it was terminal. A time-out teaches nothing."""
    ended = (board.status[TERMINATED] > 0) & (board.status[RATE] > 0)
    if bits(ended):
        _reinforce(board, units, board.status[REWARD], ended)


@inlined
def clip(x: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`."""
    x = where(x > low, x, low)
    return where(x < high, x, high)


@inlined
def tanh(x: Any) -> Any:
    """A rational approximation, within 4e-6."""
    x = clip(x, -6.6, 6.6)
    s = x * x
    above = fma(s, fma(s, fma(s, 4.21574147e-06, 0.00233739661), 0.12370381), 1)
    below = fma(s, fma(s, fma(s, 0.000148908681, 0.021354751), 0.457032657), 1)
    return x * above / below


@spliced
def _sense(board: Board) -> None:
    fault = board.status[FAULT]
    for k in range(board.shape.inputs):
        scaled = (board.inputs[k] - board.centre[k]) * board.gain[k]
        board.features[1 + k] = scaled
        fault = fma(scaled, 0, fault)
    board.status[FAULT] = fault


@spliced
def _multiply(board: Board, first: int, count: int, units: int, out: Any) -> None:
    """Multiply `count` rows of the weights by the features, four rows at a time so that they share each load.

    Every other step takes the rows backwards: of weights that overflow a cache, those used last are still in it.
    """
    features, stride, columns = board.features, board.stride, 1 + board.shape.inputs + units
    fours, backwards = count >> 2, int(board.status[CLOCK, 0]) & 1
    for four in range(fours):
        row = 4 * (fours - 1 - four if backwards else four)
        w = board.weights[(first + row) * stride :]
        a, b, c, d = w[0], w[stride], w[2 * stride], w[3 * stride]
        for j in range(1, columns):
            x = features[j]
            a, b = fma(x, w[j], a), fma(x, w[stride + j], b)
            c, d = fma(x, w[2 * stride + j], c), fma(x, w[3 * stride + j], d)
        out[row], out[row + 1], out[row + 2], out[row + 3] = a, b, c, d
    for row in range(4 * fours, count):
        w = board.weights[(first + row) * stride :]
        a = w[0]
        for j in range(1, columns):
            a = fma(features[j], w[j], a)
        out[row] = a


@spliced
def _excite(board: Board, units: int) -> None:
    """Equation 1: x <- tanh(W_in u + W x + v)."""
    status, sums, parts = board.status, board.sums, len(board.shape.ends)
    _multiply(board, board.shape.ends[-1], units, units, sums)
    if bits(status[NOISE] > 0):
        for i in range(units):
            noise = (draw(status[KEY], status[CLOCK], parts + i) - 0.5) * status[NOISE]
            sums[i] = sums[i] + where(status[UNITS] > i, noise, 0)
    for i in range(units):
        board.features[1 + board.shape.inputs + i] = tanh(sums[i])


@spliced
def _choose(board: Board) -> Any:
    """Choose each part of the action epsilon-greedily among those allowed, and return the action's value."""
    status, masked = board.status, board.shape.masked
    zero = where(status[CLOCK] < 0, 0, 0)
    total, start = zero, 0
    for part, end in enumerate(board.shape.ends):
        count = zero
        for row in range(start, end):
            count = count + (board.allowed[row] if masked else zero + 1)
        # Below 1 with probability epsilon, and then uniform: it says whether to explore, and how far down the list.
        chance = draw(status[KEY], status[CLOCK], part) / status[EPSILON]
        exploring, ahead = chance < 1, chance * count
        best, value, action = zero - math.inf, zero, zero
        for row in range(start, end):
            # Each row's merit is worked out beside the running maximum, which is all that waits for the row before.
            q = board.values[row]
            merit = where(exploring, where(ahead >= 0, row, -math.inf), q)
            if masked:
                merit = where(board.allowed[row] > 0, where(merit > LOWEST, merit, LOWEST), -math.inf)
            ahead = ahead - (board.allowed[row] if masked else zero + 1)
            better = merit > best  # ties go to the first
            value, action = where(better, q, value), where(better, row - start, action)
            best = where(merit > best, merit, best)
        board.action[part] = action
        total, start = total + value, end
    return total


@spliced
def _steer(board: Board) -> None:
    """Stretch each readout from [-1, 1] to its action's range. With probability epsilon, act at random."""
    status = board.status
    for part in range(len(board.shape.ends)):
        chance = draw(status[KEY], status[CLOCK], part) / status[EPSILON]
        level = where(chance < 1, fma(chance, 2, -1), board.values[part])
        centre, half, low, high = board.ranges[4 * part], board.ranges[4 * part + 1], 4 * part + 2, 4 * part + 3
        board.action[part] = clip(fma(level, half, centre), board.ranges[low], board.ranges[high])


@spliced
def _reinforce(board: Board, units: int, target: Any, lanes: Any) -> None:
    """Equations 4 and 5: move the last action's value towards `target`, in those lanes."""
    status, previous = board.status, board.previous
    update = where(lanes, clip((target - status[VALUE]) * status[RATE], -LARGEST_UPDATE, LARGEST_UPDATE), 0)
    start = 0
    for part, end in enumerate(board.shape.ends):
        for row in range(start, end):
            w = board.weights[row * board.stride :]
            gain = where(board.last_action[part] == row - start, update, 0)
            for j in range(1 + board.shape.inputs + units):
                w[j] = fma(gain, previous[j], w[j])
        start = end


@spliced
def _remember(board: Board, units: int, value: Any) -> None:
    board.status[VALUE] = value
    for part in range(len(board.shape.ends)):
        board.last_action[part] = board.action[part]
    for j in range(1 + board.shape.inputs + units):
        board.previous[j] = board.features[j]
