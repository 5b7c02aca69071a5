"""One run on one map: a method's advice put to a learner."""

from collections.abc import Callable

import numpy as np

from headstart.grid import paths, planning, qlearning
from headstart.grid.dictionary import Dictionary
from headstart.grid.maze import MOVES, Maze
from headstart.grid.methods import advise
from headstart.grid.walk import Walk

LEARNERS = ("planning", "q")
_SAMPLE = 16  # patches from which a method judges the terrain


def learn(
    maze: Maze,
    walk: Walk,
    learner: str,
    method: str,
    dictionary: Dictionary | None,
    progress: Callable[[int], None] = lambda episodes: None,
    rewards: qlearning.Rewards = qlearning.OURS,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Run the walk to its end. Returns the best known action in each cell, and Q-learning's values if it ran."""
    if method == "optimal":  # exact values are a fixed point of both learners
        exact = paths.action_values(maze.costs, paths.cost_to_go(maze.costs, maze.ends[1]))
        qlearning.learn(walk, np.pad(exact, [(paths.BORDER,) * 2] * 2 + [(0, 0)]).reshape(-1, 4), progress=progress)
        return exact.argmax(axis=2).astype(np.uint8), None
    advice = advise(method, dictionary, walk.patch(walk.starts[0]))
    if learner == "q":

        def first_values(cell: int) -> np.ndarray:
            return advice.first_values(walk.patch(cell), *walk.offset(cell))

        values = walk.grid(qlearning.learn(walk, first_values if dictionary else None, rewards, progress))
        return _filled(maze, values.argmax(axis=2), walk.grid(walk.visits) > 0), values

    def slope_from(trail: np.ndarray) -> float:
        return advice.slope(walk.patch(trail[:: -(-len(trail) // _SAMPLE), None]), walk.seen(trail))

    entering = planning.learn(walk, slope_from, progress).reshape(-1, walk.width)
    around = np.array([paths.inside(np.roll(entering, (-down, -right), (0, 1))) for down, right in MOVES])
    return _filled(maze, around.argmin(axis=0), np.isfinite(around).any(axis=0)), None


def _filled(maze: Maze, actions: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The actions where they are known, and elsewhere a move toward the goal."""
    row, column = maze.ends[1]
    down, right = row - np.arange(maze.shape[0])[:, None], column - np.arange(maze.shape[1])
    toward = np.where(abs(down) >= abs(right), (down > 0).astype(np.uint8), 2 + (right > 0).astype(np.uint8))
    return np.where(known, actions.astype(np.uint8), toward)
