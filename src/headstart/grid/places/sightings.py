"""The target's cells in the order in which they came into sight, each with its surprise to one who has no source."""

import math
from typing import NamedTuple

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.grid.cells import SIDE, SIGHT
from headstart.grid.places.surprise import SMOOTHING, UNSEEN, WALL

SQUARE = np.indices((SIDE, SIDE)).reshape(2, -1).T - SIGHT  # where each cell of a patch lies from its middle
_OUTWARD = np.argsort(np.abs(SQUARE).sum(axis=1), kind="stable")
_RUNS_ON = 0.85  # the chance that a cell is as its neighbours suggest, until the counts say otherwise


class Sightings(NamedTuple):
    """All that the agent has seen of the target."""

    cells: np.ndarray
    surprise: np.ndarray
    levels: np.ndarray  # the target within a border of 1
    order: np.ndarray  # the same shape: each seen cell's place among `cells`
    hits: np.ndarray  # by kind of neighbourhood: how often a level was guessed, and how often rightly
    met: np.ndarray  # how often each level came where another was guessed; their sum stands at UNSEEN

    @classmethod
    def blank(cls, shape: tuple[int, int]) -> "Sightings":
        """Room for a target of that shape."""
        area, around, met = shape[0] * shape[1], (shape[0] + 2, shape[1] + 2), np.zeros(WALL + 1)
        met[[UNSEEN, 1, WALL]] = 2, 1, 1
        grids = np.zeros(around, np.uint8), np.zeros(around, np.int32)
        return cls(np.zeros((area, 2), np.int32), np.zeros(area), *grids, np.zeros((12, 2)), met)


@compiled
def record(seen: tuple, count: int, centres: np.ndarray, patches: np.ndarray) -> int:
    """Add what is new in these patches of levels to so many sightings, and return how many there are then."""
    cells, surprise, levels, order, hits, met = seen
    for look in range(len(centres)):
        for at in _OUTWARD:
            y, x, level = centres[look, 0] + SQUARE[at, 0] + 1, centres[look, 1] + SQUARE[at, 1] + 1, patches[look, at]
            if not (0 < y < levels.shape[0] - 1 and 0 < x < levels.shape[1] - 1) or levels[y, x] != UNSEEN:
                continue
            guess, kind = _guess(levels, y, x)
            chance = (hits[kind, 1] + SMOOTHING * _RUNS_ON) / (hits[kind, 0] + SMOOTHING)
            if level != guess:
                chance = (1 - chance) * (met[level] + 0.02) / (met[UNSEEN] - met[guess] * (guess != UNSEEN) + 0.5)
                met[level] += 1
                met[UNSEEN] += 1
            hits[kind, 0] += 1
            hits[kind, 1] += level == guess
            cells[count, 0], cells[count, 1], surprise[count] = y - 1, x - 1, -math.log(min(chance, 1.0))
            levels[y, x], order[y, x] = level, count
            count += 1
    return count


@inlined
def _guess(grid: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """The level that a cell's seen neighbours suggest, if edges run on, and which of 12 neighbourhoods they make."""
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
