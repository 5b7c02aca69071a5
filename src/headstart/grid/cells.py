"""What a map is made of: cells, their costs, and the limits on both."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from headstart.core.errors import HeadstartError

Cell = tuple[int, int]
CellLike = Sequence[int] | np.ndarray | str

MAX_SIDE = 4096
TOO_LARGE = f"is above the limit of {MAX_SIDE} x {MAX_SIDE} cells; crop or shrink it"
MAX_COST = 1e6  # a route through the largest map still sums to well within a move's precision
ACTIONS = ("up", "down", "left", "right")
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
SIGHT = 2  # the agent sees this far each way: a patch of 5 x 5
SIDE = 2 * SIGHT + 1
CELLS = SIDE * SIDE


def check_size(name: str, height: int, width: int) -> None:
    """Refuse a map that is empty or too large, before its cells are read."""
    if min(height, width) < 1:
        raise HeadstartError(f"{name} has no cells")
    if max(height, width) > MAX_SIDE:
        raise HeadstartError(
            f"{name} has {height:,} x {width:,} cells, above the limit of {MAX_SIDE} x {MAX_SIDE}; crop or shrink it"
        )


def checked_costs(given: ArrayLike, name: str) -> np.ndarray:
    """The costs as a read-only array of positive numbers, with inf for walls."""
    try:
        grid = np.asarray(given)
    except ValueError:
        raise HeadstartError(f"{name}: the rows are ragged; give every row the same number of costs") from None
    if grid.ndim != 2 or grid.dtype.kind not in "iuf":
        raise HeadstartError(
            f"{name}: costs must be a 2-D grid of numbers with inf for walls, not {grid.ndim}-D {grid.dtype.name}"
        )
    check_size(name, *grid.shape)
    costs = np.abs(grid, dtype=np.float64, order="C")

    def first(where: np.ndarray) -> str:
        row, column = np.unravel_index(where.argmax(), where.shape)
        return f"{grid[row, column]:g} at ({row}, {column})"

    free = ~np.isinf(costs)
    if (odd := free & ~(costs <= MAX_COST)).any():
        raise HeadstartError(f"{name}: the cost {first(odd)} is not a number up to {MAX_COST:,.0f}; a wall is inf")
    if (below := free & (grid < 0)).any() and (above := free & (grid > 0)).any():
        raise HeadstartError(
            f"{name} has mixed signs, {first(above)} and {first(below)}; "
            "write all costs as positive or all as negative, and walls as inf"
        )
    if not free.any():
        raise HeadstartError(f"{name} has no free cell")
    costs.flags.writeable = False
    return costs
