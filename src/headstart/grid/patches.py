"""Patches as signals: their symmetries, their features, and their codes over near atoms."""

import numpy as np

from headstart.grid import lasso
from headstart.grid.maze import SIGHT
from headstart.jit import compiled

SIDE = 2 * SIGHT + 1
CELLS = SIDE * SIDE
CENTRE = CELLS // 2
NEIGHBOURS = np.array([CENTRE - SIDE, CENTRE + SIDE, CENTRE - 1, CENTRE + 1])  # where each action leads

# A goal's bearing is one of eight, numbered as the places around the middle of a 3 x 3 square.
BEARINGS = 9
DOWN, DOWN_RIGHT = 7, 8
_ACTIONS = np.array([1, 7, 3, 5])


def _turns(side: int) -> np.ndarray:
    """The eight rotations and reflections of a square, each as the old place of every new place."""
    square = np.arange(side * side).reshape(side, side)
    return np.array([np.rot90(face, turn).ravel() for face in (square, square.T) for turn in range(4)])


TURNED_CELLS, TURNED_BEARINGS = _turns(SIDE), _turns(3)
TURNED_ACTIONS = (TURNED_BEARINGS[:, _ACTIONS, None] == _ACTIONS).argmax(axis=2)

_REACH = np.abs(np.indices((SIDE, SIDE)) - SIGHT).sum(axis=0).ravel()
EMPHASIS = np.array([0.3, 1.0, 0.45, 0.2, 0.1])[_REACH]  # by moves from the centre
NEAR = 24  # atoms that a code may use
SPREAD = 0.3
SOFT = 4.0


def around(costs: np.ndarray, beyond: float = np.inf) -> np.ndarray:
    """Each cell's patch, of shape (height, width, 25)."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(costs, SIGHT, constant_values=beyond), (SIDE, SIDE))
    return windows.reshape(*costs.shape, CELLS)


def bearing(down: np.ndarray | int, right: np.ndarray | int) -> np.ndarray | int:
    """The nearest of the eight bearings to a goal that lies so far down and right."""
    slant = 0.4142  # tan(22.5 degrees)
    vertical = (down > slant * abs(right)) * 1 - (-down > slant * abs(right))
    horizontal = (right > slant * abs(down)) * 1 - (-right > slant * abs(down))
    return 4 + 3 * vertical + horizontal


def features(patches: np.ndarray, slope: np.ndarray | float) -> np.ndarray:
    """What patches are compared by: the cost of entering each cell, against the slope, levelling off toward a wall's."""
    return EMPHASIS / (1 + (1 + patches) / (SOFT * slope))


class Near:
    """Codes that are non-negative, sum to 1, and use only the atoms nearest to the signal."""

    def __init__(self, atoms: np.ndarray, count: int) -> None:
        self._atoms, self._count = np.ascontiguousarray(atoms, np.float64), min(count, len(atoms))
        self._columns, self._offsets = lasso.columns(atoms), (-0.5 * (atoms**2).sum(axis=1)).astype(np.float32)

    def code(self, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The atoms used, and their weights."""
        near = _nearest(self._columns, self._offsets, signal.astype(np.float32), self._count)
        gaps = self._atoms[near] - signal
        lengths = (gaps**2).sum(1)
        size = np.sqrt(lengths.mean()) + 1e-9
        atoms = np.c_[gaps / size, np.ones(len(near)), np.diag(np.sqrt(lengths)) * SPREAD / size]
        wanted = np.zeros((1, atoms.shape[1]))
        wanted[0, CELLS] = 1
        weights, used, _ = lasso.Coder(atoms).codes(wanted, np.inf, 0.0, True)
        return near[used], weights / weights.sum()


@compiled
def _nearest(columns: np.ndarray, offsets: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    scores = offsets.copy()
    lasso.correlate(columns, signal, scores)
    near, best, bar = np.zeros(count, np.int64), np.full(count, -np.inf, np.float32), np.float32(-np.inf)
    for atom in range(len(scores)):
        if scores[atom] > bar:
            place = count - 1
            while place and best[place - 1] < scores[atom]:
                near[place], best[place] = near[place - 1], best[place - 1]
                place -= 1
            near[place], best[place] = atom, scores[atom]
            bar = best[count - 1]
    return near
