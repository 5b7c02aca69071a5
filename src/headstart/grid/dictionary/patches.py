"""Patches as signals: their symmetries and their features."""

import numpy as np

from headstart.grid.cells import CELLS, SIDE, SIGHT
from headstart.grid.moves import Numbers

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


def next_costs(patches: np.ndarray) -> np.ndarray:
    """What each of the four moves from a patch's middle costs, above their mean."""
    ahead = patches[..., NEIGHBOURS]
    paid = np.where(ahead < np.inf, ahead, patches[..., CENTRE, None])
    return paid - paid.sum(axis=-1, keepdims=True) / 4


def features(patches: np.ndarray, slope: np.ndarray | float) -> np.ndarray:
    """What patches are compared by: how easy each cell is to enter, in a map of that slope. A wall has 0."""
    return _EMPHASIS / (1 + (1 + patches) / (_HALF * slope))
