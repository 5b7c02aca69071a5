"""How a source lies over a target."""

from typing import NamedTuple

import numpy as np

UPSIDE_DOWN, LEFT_TO_RIGHT, TRANSPOSED = 1, 2, 4  # the bits of a turn
TURNS = (
    "not turned",
    "mirrored top to bottom",
    "mirrored left to right",
    "turned half round",
    "mirrored across its main diagonal",
    "turned a quarter anticlockwise",
    "turned a quarter clockwise",
    "mirrored across its other diagonal",
)


class Place(NamedTuple):
    """The target's cell (0, 0) is the cell (top, left) of that source after that turn."""

    source: int
    turn: int
    top: int
    left: int

    def over(self, layout: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """What the source's layout has at each cell of a target of that shape; NaN where it has nothing."""
        top, left, laid = self.top, self.left, np.full(shape, np.nan, np.float32)
        part = turned(layout, self.turn)[max(0, top) : max(0, top + shape[0]), max(0, left) : max(0, left + shape[1])]
        laid[max(0, -top) :, max(0, -left) :][: part.shape[0], : part.shape[1]] = part
        return laid


def turned(grid: np.ndarray, turn: int) -> np.ndarray:
    """One of a grid's eight rotations and reflections."""
    grid = grid.T if turn & TRANSPOSED else grid
    return grid[:: -1 if turn & UPSIDE_DOWN else 1, :: -1 if turn & LEFT_TO_RIGHT else 1]
