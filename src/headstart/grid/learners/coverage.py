"""A walk that sees all of a map that can be seen from its start."""

import numpy as np

from headstart.grid import moves
from headstart.grid.cells import Cell
from headstart.grid.moves import compiled, step


def cover(costs: np.ndarray, start: Cell) -> tuple[np.ndarray, int]:
    """Keep going to the nearest cell that has something new in sight. Returns which cells were seen, and the moves."""
    around = moves.bordered(costs)
    width, unseen = around.shape[1], moves.bordered(np.ones(costs.shape, bool), False)
    made = _cover(around.ravel(), width, moves.index(start, width), moves.sight(width), unseen.ravel())
    return ~moves.inside(unseen), made


@compiled
def _cover(costs: np.ndarray, width: int, cell: int, sight: np.ndarray, unseen: np.ndarray) -> int:
    """The search is breadth first, and ends at the first cells with something new, so it reads only seen costs."""
    queue, searched = np.empty(len(costs), np.int32), np.zeros(len(costs), np.int32)
    spent = np.zeros(len(costs), np.bool_)  # known to have nothing new in sight
    made = search = 0
    while True:
        for offset in sight:
            unseen[cell + offset] = False
        search += 1
        queue[0], searched[cell] = cell, search
        begin, end, distance, most = 0, 1, 0, 0
        while not most:
            if begin == end:
                return made
            begin, last, distance = end, begin, distance + 1
            for at in range(last, begin):
                for action in range(4):
                    ahead = step(costs, width, np.int64(queue[at]), action)
                    if searched[ahead] != search:
                        queue[end], searched[ahead], new = ahead, search, 0
                        end += 1
                        for offset in sight[: 0 if spent[ahead] else len(sight)]:
                            new += unseen[ahead + offset]
                        spent[ahead] = new == 0
                        if new > most:
                            cell, most = ahead, new
        made += distance
