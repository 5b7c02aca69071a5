"""How unexpected a cell is, in nats. Finding a cell where a source has it is evidence only to that extent."""

import math

import numpy as np

from headstart.core.jit import compiled, inlined

UNSEEN, WALL = 0, 255  # levels; those between are costs
_LEVELS_A_NAT = 18  # costs within about 5% share a level, and the highest still lies below a wall's
_TABLE = 1 << 16  # contexts are counted by hash
_SMOOTHING = 2.0  # cells' worth of weight that a context gives to the shorter one


def levels(costs: np.ndarray) -> np.ndarray:
    """Costs as bytes, by which cells are compared. NaN stands for a cell that was not seen."""
    scaled = 1.5 + _LEVELS_A_NAT * np.log1p(costs.astype(np.float32))
    return np.nan_to_num(scaled, nan=UNSEEN, posinf=WALL).astype(np.uint8)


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
                        chance = (counts[length, 1, same] - 1 + _SMOOTHING * chance) / (
                            counts[length, 0, every] - 1 + _SMOOTHING
                        )
                if not counting:
                    surprise[row, column] = -math.log(min(1.0, max(chance, 0.01)))
    return surprise


@inlined
def _mixed(context: int, value: int) -> int:
    return ((context + np.int64(value) + 1) * 2654435761 >> 7) & 0x7FFFFFFF


@compiled
def on_sight(grid: np.ndarray, cells: np.ndarray, found: np.ndarray, hits: np.ndarray, met: np.ndarray) -> np.ndarray:
    """Enter these cells' levels into a grid with a border of 1, and return each one's surprise with no source at all.

    Walls and edges are expected to run on. `hits` counts how often that held, by kind of neighbourhood, and `met` how
    often each level came where it did not.
    """
    surprise = np.empty(len(cells))
    for at in range(len(cells)):
        y, x, level = cells[at, 0] + 1, cells[at, 1] + 1, found[at]
        guess, kind = _guess(grid, y, x)
        chance = (hits[kind, 1] + _SMOOTHING * 0.85) / (hits[kind, 0] + _SMOOTHING)
        if level != guess:
            chance = (1 - chance) * (met[level] + 0.02) / (met[UNSEEN] - met[guess] * (guess != UNSEEN) + 0.5)
            met[level] += 1
            met[UNSEEN] += 1
        surprise[at] = -math.log(min(chance, 1.0))
        hits[kind, 0] += 1
        hits[kind, 1] += level == guess
        grid[y, x] = level
    return surprise


@inlined
def _guess(grid: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """The level that a cell's seen neighbours suggest, and which of 12 kinds of neighbourhood they make."""
    guess, kind = UNSEEN, 0
    for down in (-1, 1):
        for right in (-1, 1):
            above, beside, corner = grid[y + down, x], grid[y, x + right], grid[y + down, x + right]
            if above != UNSEEN and beside != UNSEEN and corner != UNSEEN:
                guess = above if beside == corner else beside
                return guess, 2 * (2 + (above != beside) + 2 * (above != corner and beside != corner)) + (guess == WALL)
            if above != UNSEEN or beside != UNSEEN:
                guess = max(above, beside)
                kind = 2 + (guess == WALL)
    return guess, kind
