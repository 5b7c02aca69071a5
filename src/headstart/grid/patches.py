"""Patches as signals: their symmetries, their features, and their codes over near atoms."""

import math

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.grid import lasso
from headstart.grid.maze import SIGHT
from headstart.grid.prior import Numbers

SIDE = 2 * SIGHT + 1
CELLS = SIDE * SIDE
CENTRE = CELLS // 2
NEIGHBOURS = np.array([CENTRE - SIDE, CENTRE + SIDE, CENTRE - 1, CENTRE + 1])  # where each action leads

# A goal's bearing is one of eight, numbered as the places around the middle of a 3 x 3 square.
BEARINGS = 9
HERE, DOWN, DOWN_RIGHT = 4, 7, 8
_ACTIONS = np.array([1, 7, 3, 5])


def _turns(side: int) -> np.ndarray:
    """The eight rotations and reflections of a square, each as the old place of every new place."""
    square = np.arange(side * side).reshape(side, side)
    return np.array([np.rot90(face, turn).ravel() for face in (square, square.T) for turn in range(4)])


TURNED_CELLS, TURNED_BEARINGS = _turns(SIDE), _turns(3)
TURNED_ACTIONS = (TURNED_BEARINGS[:, _ACTIONS, None] == _ACTIONS).argmax(axis=2)

# For each bearing, a turn that brings it to down or to down and right, and which of the two.
FACING = {int(TURNED_BEARINGS[turn, to]): (turn, to) for turn in range(7, -1, -1) for to in (DOWN, DOWN_RIGHT)}
FACING[HERE] = FACING[DOWN_RIGHT]

# UNDONE[a, b] is turn a followed by the inverse of turn b.
UNDONE = (TURNED_CELLS[:, np.argsort(TURNED_CELLS)][:, :, None] == TURNED_CELLS).all(axis=3).argmax(axis=2)

_MOVES_AWAY = np.abs(np.indices((SIDE, SIDE)) - SIGHT).sum(axis=0).ravel()
_EMPHASIS = np.array([0.3, 1.0, 0.6, 0.25, 0.1])[_MOVES_AWAY]  # the next cell matters most to the next move
_HALF = 4.0  # slopes: a cell that costs this much is halfway to being a wall
_BLOCK = 256  # atoms scored at a time

Code = tuple[np.ndarray, np.ndarray, float]  # the atoms used, their weights, and the mix's distance from the signal


def around(costs: np.ndarray, beyond: float = np.inf) -> np.ndarray:
    """Each cell's patch, of shape (height, width, 25)."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(costs, SIGHT, constant_values=beyond), (SIDE, SIDE))
    return windows.reshape(*costs.shape, CELLS)


def bearing(down: Numbers, right: Numbers) -> Numbers:
    """The nearest of the eight bearings to a goal that lies so far down and right."""
    slant = 0.4142  # tan(22.5 degrees)
    vertical = (down > slant * abs(right)) * 1 - (-down > slant * abs(right))
    horizontal = (right > slant * abs(down)) * 1 - (-right > slant * abs(down))
    return HERE + 3 * vertical + horizontal


def features(patches: np.ndarray, slope: np.ndarray | float) -> np.ndarray:
    """What patches are compared by: how easy each cell is to enter, in a map of that slope. A wall has 0."""
    return _EMPHASIS / (1 + (1 + patches) / (_HALF * slope))


class Near:
    """Codes that are non-negative, sum to 1, and use only the atoms nearest to the signal."""

    def __init__(self, atoms: np.ndarray) -> None:
        self._atoms = np.ascontiguousarray(atoms, np.float64)
        spare = -len(atoms) % _BLOCK
        blocks = np.pad(atoms.astype(np.float32), ((0, spare), (0, 0))).reshape(-1, _BLOCK, CELLS)
        offsets = np.pad(-0.5 * (atoms**2).sum(axis=1), (0, spare), constant_values=-np.inf)
        self._columns, self._offsets = blocks.transpose(0, 2, 1).copy(), offsets.astype(np.float32).reshape(-1, _BLOCK)

    def code(self, signal: np.ndarray, count: int) -> Code:
        """The best mix of the `count` nearest atoms."""
        return _code(self._atoms, self._columns, self._offsets, signal, min(count, len(self._atoms)))


@compiled
def _code(atoms: np.ndarray, columns: np.ndarray, offsets: np.ndarray, signal: np.ndarray, count: int) -> Code:
    """The point nearest to the signal among mixes of the near atoms.

    With the signal as the origin and a 1 added to each atom, the non-negative fit to (0, ..., 0, 1) is that mix, up to
    its scale, which is 1 / (1 + distance²).
    """
    near = _nearest(columns, offsets, signal, count)
    gaps, wanted = np.ones((count, CELLS + 1)), np.zeros((1, CELLS + 1))
    gap_columns, lengths = np.zeros((CELLS + 5, count), np.float32), np.full(count, 3.0)  # a bound will do
    wanted[0, CELLS] = 1
    for j in range(count):
        for i in range(CELLS):
            gaps[j, i] = atoms[near[j], i] - signal[i]
        for i in range(CELLS + 1):
            gap_columns[i, j] = gaps[j, i]
    weights, used, _ = lasso.solve(wanted, gaps, gap_columns, lengths, np.inf, 0.0, True)
    total = weights.sum()
    for j in range(len(used)):
        used[j], weights[j] = near[used[j]], weights[j] / total
    return used, weights, math.sqrt(max(0.0, 1 / total - 1))


@inlined
def _nearest(columns: np.ndarray, offsets: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    """A block at a time, so that the scores stay in the first cache, and most blocks need no second look."""
    near, best, bar = np.zeros(count, np.int64), np.full(count, -np.inf, np.float32), np.float32(-np.inf)
    scores, single = np.empty(_BLOCK, np.float32), signal.astype(np.float32)
    for block in range(len(columns)):
        for j in range(_BLOCK):
            scores[j] = offsets[block, j]
        lasso.correlate(columns[block], single, scores)
        first, above = block * _BLOCK, 0
        for j in range(_BLOCK):
            above += scores[j] > bar
        for j in range(_BLOCK if above else 0):
            score = scores[j]
            if score > bar:
                place = count - 1
                while place and best[place - 1] < score:
                    near[place], best[place] = near[place - 1], best[place - 1]
                    place -= 1
                near[place], best[place] = first + j, score
                bar = best[count - 1]
    return near
