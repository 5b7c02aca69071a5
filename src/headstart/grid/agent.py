"""One run on one map: a method's advice put to a learner."""

from collections.abc import Callable

import numpy as np

from headstart.grid import moves, paths
from headstart.grid.dictionary import Dictionary
from headstart.grid.learners import planning, qlearning
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze
from headstart.grid.methods import advise

LEARNERS = ("planning", "q")
_SAMPLE = 16  # patches from which a method judges the terrain


def learn(
    maze: Maze, walk: Walk, learner: str, method: str, dictionary: Dictionary | None, progress: Callable[[int], None]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Run the walk to its end. Returns the best known action in each cell, and Q-learning's values if it ran."""
    if method == "optimal":  # exact values are a fixed point of both learners
        exact = np.zeros((len(walk.costs), 4))
        walk.grid(exact)[:] = paths.action_values(maze.costs, paths.cost_to_go(maze.costs, maze.ends[1]))
        qlearning.learn(walk, exact, progress=progress)
        return walk.grid(exact).argmax(axis=2).astype(np.uint8), None

    advice = advise(method, dictionary, walk.patch(walk.starts[0]))

    def first_values(cell: int) -> np.ndarray:
        return advice.first_values(walk.patch(cell), *walk.offset(cell))

    def slope_from(trail: np.ndarray) -> float:
        return advice.slope(walk.patch(trail[:: -(-len(trail) // _SAMPLE), None]), walk.seen(trail))

    if learner == "planning":
        return _actions(maze, walk, *planning.learn(walk, slope_from, progress)), None
    values = qlearning.learn(walk, first_values if dictionary else None, progress=progress)
    cells = np.flatnonzero(walk.visits)
    return _actions(maze, walk, cells, values[cells].argmax(axis=1)), walk.grid(values)


def _actions(maze: Maze, walk: Walk, cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known actions in those cells, and elsewhere a move toward the goal."""
    row, column = maze.ends[1]
    down, right = row - np.arange(maze.shape[0])[:, None], column - np.arange(maze.shape[1])
    toward = np.where(abs(down) >= abs(right), (down > 0).astype(np.uint8), 2 + (right > 0).astype(np.uint8))
    actions = moves.bordered(toward, 0).ravel()
    actions[cells] = known
    return walk.grid(actions).copy()
