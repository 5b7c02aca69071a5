"""How unexpected a cell is, in nats. Finding a cell where a source has it is evidence only to that extent."""

import math

import numpy as np

from headstart.core.jit import compiled, inlined

UNSEEN, WALL = 0, 255  # levels; those between are costs
_LEVELS_A_NAT = 18  # costs within about 5% share a level, and the highest still lies below a wall's
_TABLE = 1 << 16  # contexts are counted by hash
SMOOTHING = 2.0  # cells' worth of weight that a context gives to the shorter one


def levels(costs: np.ndarray) -> np.ndarray:
    """Costs as bytes, by which cells are compared. NaN stands for a cell that was not seen."""
    scaled = 1.5 + _LEVELS_A_NAT * np.log1p(costs.astype(np.float32))
    return np.fmax(np.minimum(scaled, WALL), UNSEEN).astype(np.uint8)


def within_style(grid: np.ndarray) -> np.ndarray:
    """Each cell's surprise to someone who knows the map's style, but not the map.

    A cell is predicted from those before it, and from how walled its row and its column are, by counts over all the
    other cells. So in a lattice of rooms only the doors surprise. The result is the mean of two opposite scans.
    """
    rows, columns = (np.rint(4 * _relative((grid == WALL).mean(axis))).astype(np.int64) for axis in (1, 0))
    backward = _scan(np.pad(grid[::-1, ::-1], 2), rows[::-1].copy(), columns[::-1].copy())
    return (_scan(np.pad(grid, 2), rows, columns) + backward[::-1, ::-1]) / 2


def _relative(shares: np.ndarray) -> np.ndarray:
    return shares / max(np.quantile(shares, 0.97), 1e-9)


@compiled
def _scan(padded: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    surprise = np.zeros((len(rows), len(columns)), np.float32)
    counts = np.zeros((4, 2, _TABLE), np.int32)  # for each length of context: in all, and with the cell's level
    for counting in (True, False):
        for row in range(len(rows)):
            for column in range(len(columns)):
                y, x = row + 2, column + 2
                if padded[y, x] == UNSEEN:
                    continue
                near = _mixed(_mixed(1, padded[y, x - 1]), padded[y - 1, x])
                lines = _mixed(_mixed(_mixed(near, padded[y - 1, x - 1]), rows[row]), columns[column])
                wide = _mixed(_mixed(_mixed(lines, padded[y - 1, x + 1]), padded[y, x - 2]), padded[y - 2, x])
                chance = 0.1
                for length, context in enumerate((0, near, lines, wide)):
                    every, same = context % _TABLE, _mixed(context, padded[y, x]) % _TABLE
                    if counting:
                        counts[length, 0, every] += 1
                        counts[length, 1, same] += 1
                    else:
                        chance = (counts[length, 1, same] - 1 + SMOOTHING * chance) / (
                            counts[length, 0, every] - 1 + SMOOTHING
                        )
                if not counting:
                    surprise[row, column] = -math.log(min(1.0, max(chance, 0.01)))
    return surprise


@inlined
def _mixed(context: int, value: int) -> int:
    return ((context + np.int64(value) + 1) * 2654435761 >> 7) & 0x7FFFFFFF  # type: ignore[return-value]
