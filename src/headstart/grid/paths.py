"""Cheapest routes on a map that is known.

Kernels see a map as one flat array with a border of walls, so that a move is an addition and needs no bounds check.
"""

import heapq

import numpy as np

from headstart.core.jit import compiled
from headstart.grid.maze import MOVES, SIGHT, Cell

BORDER = SIGHT + 1  # wide enough for a patch and the cells next to it


def bordered(grid: np.ndarray, fill: float = np.inf) -> np.ndarray:
    """The grid inside a border."""
    return np.pad(grid, BORDER, constant_values=fill)


def inside(grid: np.ndarray) -> np.ndarray:
    """The grid without its border."""
    return grid[BORDER:-BORDER, BORDER:-BORDER]


def index(cell: Cell, width: int) -> int:
    """Where a cell lies in a flat bordered grid, whose rows have that width."""
    return (cell[0] + BORDER) * width + cell[1] + BORDER


def cost_to_go(costs: np.ndarray, goal: Cell) -> np.ndarray:
    """The cost of the cheapest route from each cell to the goal; inf where there is none."""
    tolls = bordered(costs) + 1
    width = tolls.shape[1]
    return inside(_dijkstra(tolls.ravel(), width, index(goal, width)).reshape(tolls.shape))


def action_values(costs: np.ndarray, to_go: np.ndarray) -> np.ndarray:
    """One Bellman backup, of shape (height, width, 4): minus the cost of each move and of all that follows it."""
    entering = 1 + costs + to_go
    height, width = costs.shape
    around, walls = np.pad(entering, 1), np.pad(np.isinf(costs), 1, constant_values=True)
    values = np.empty((height, width, len(MOVES)))
    for action, (down, right) in enumerate(MOVES):
        ahead = np.s_[1 + down : 1 + down + height, 1 + right : 1 + right + width]
        values[..., action] = -np.where(walls[ahead], entering, around[ahead])
    return values


def cheapest_route(costs: np.ndarray, start: Cell, goal: Cell) -> np.ndarray:
    """The cells of a cheapest route, one a row. The goal must be reachable."""
    entering = np.pad(costs + cost_to_go(costs, goal), 1, constant_values=np.inf)
    route = [start]
    while route[-1] != goal:
        row, column = route[-1]
        around = [(row + down, column + right) for down, right in MOVES]
        route.append(min(around, key=lambda cell: entering[cell[0] + 1, cell[1] + 1]))
    return np.array(route)


@compiled
def _dijkstra(tolls: np.ndarray, width: int, goal: int) -> np.ndarray:
    """Every way into a cell costs the same, so the first neighbour to leave the heap settles it."""
    to_go = np.full(len(tolls), np.inf)
    to_go[goal] = 0.0
    heap = [(tolls[goal], goal)]
    while heap:
        cost, cell = heapq.heappop(heap)
        for other in (cell - width, cell + width, cell - 1, cell + 1):
            if to_go[other] == np.inf and tolls[other] < np.inf:
                to_go[other] = cost
                heapq.heappush(heap, (cost + tolls[other], other))
    return to_go
