"""The one rule by which an agent moves, and the layout of the maps on which it is applied.

A map is one flat array with a border of walls, so that a move is an addition and needs no bounds check.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import register_jitable

from headstart.core import jit
from headstart.grid.cells import SIGHT, Cell

BORDER = SIGHT + 1  # wide enough for a patch and the cells next to it

Numbers = Any  # one number, or an array of them

compiled = functools.partial(jit.compiled, fingerprint=Path(__file__).read_text())  # for code that uses this file's
# For helpers that allocate nothing. Counting references to their arrays would take most of their time.
helper = register_jitable(_nrt=False, error_model="numpy", forceinline=True)


@helper
def step(costs: np.ndarray, width: int, cell: Numbers, action: int) -> Numbers:
    """The cell that a move ends in, whose cost it pays. A move into a wall ends where it began."""
    move = (-width, width, -1, 1)[action]
    return cell + move * (costs[cell + move] < np.inf)


def bordered(grid: np.ndarray, fill: float = np.inf) -> np.ndarray:
    """The grid inside a border."""
    return np.pad(grid, BORDER, constant_values=fill)


def inside(grid: np.ndarray) -> np.ndarray:
    """The grid without its border."""
    return grid[BORDER:-BORDER, BORDER:-BORDER]


def index(cell: Cell, width: int) -> int:
    """Where a cell lies in a flat bordered grid, whose rows have that width."""
    return (cell[0] + BORDER) * width + cell[1] + BORDER


def cells_at(indices: Numbers, width: int) -> np.ndarray:
    """The row and column of each index, along a last axis."""
    return np.stack(np.divmod(indices, width), axis=-1) - BORDER


@functools.cache
def sight(width: int) -> np.ndarray:
    """What to add to a cell's index for those of its patch."""
    span = np.arange(-SIGHT, SIGHT + 1)
    return (span[:, None] * width + span).ravel()
