"""Codes of a patch over the atoms that are nearest to it."""

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.grid.cells import CELLS
from headstart.grid.lasso import solver

_BLOCK = 256  # atoms scored at a time

Code = tuple[np.ndarray, np.ndarray]  # the atoms used, and their weights


class Neighbours:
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
    its scale.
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
    weights, used, _ = solver.solve(wanted, gaps, gap_columns, lengths, np.inf, 0.0, True)
    total = weights.sum()
    for j in range(len(used)):
        used[j], weights[j] = near[used[j]], weights[j] / total
    return used, weights


@inlined
def _nearest(columns: np.ndarray, offsets: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    """A block at a time, so that the scores stay in the first cache, and most blocks need no second look."""
    near, best, bar = np.zeros(count, np.int64), np.full(count, -np.inf, np.float32), np.float32(-np.inf)
    scores, single = np.empty(_BLOCK, np.float32), signal.astype(np.float32)
    for block in range(len(columns)):
        for j in range(_BLOCK):
            scores[j] = offsets[block, j]
        solver.correlate(columns[block], single, scores)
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
