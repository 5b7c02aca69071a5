"""Cheapest routes on a map that is known."""

import heapq

import numpy as np

from headstart.core.jit import compiled
from headstart.grid.cells import Cell
from headstart.grid.moves import bordered, cells_at, index, inside, step


def cost_to_go(costs: np.ndarray, goal: Cell) -> np.ndarray:
    """The cost of the cheapest route from each cell to the goal; inf where there is none."""
    tolls = bordered(costs) + 1
    width = tolls.shape[1]
    return inside(_dijkstra(tolls.ravel(), width, index(goal, width)).reshape(tolls.shape))


def action_values(costs: np.ndarray, to_go: np.ndarray) -> np.ndarray:
    """One Bellman backup, of shape (height, width, 4): minus the cost of each move and of all that follows it."""
    around, entering = bordered(costs), bordered(1 + costs + to_go).ravel()
    cells = inside(np.arange(around.size).reshape(around.shape))
    return -np.stack([entering[step(around.ravel(), around.shape[1], cells, action)] for action in range(4)], axis=2)


def cheapest_route(costs: np.ndarray, start: Cell, goal: Cell) -> np.ndarray:
    """The cells of a cheapest route, one a row. The goal must be reachable."""
    entering = bordered(costs + cost_to_go(costs, goal))
    width, cost = entering.shape[1], entering.item
    route, last = [index(start, width)], index(goal, width)
    while (cell := route[-1]) != last:
        route.append(min(cell - width, cell + width, cell - 1, cell + 1, key=cost))
    return cells_at(route, width)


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
