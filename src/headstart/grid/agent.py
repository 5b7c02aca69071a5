"""One run on one map: a method's advice put to a learner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from headstart.grid import moves, paths
from headstart.grid.dictionary import Dictionary
from headstart.grid.learners import planning, qlearning
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze
from headstart.grid.methods import Scratch, advise
from headstart.grid.places.place import Place
from headstart.grid.places.recall import Recall

LEARNERS = ("planning", "q")
_SAMPLE = 16  # patches from which a method judges the terrain


class Learned(NamedTuple):
    """What a run leaves behind."""

    actions: np.ndarray  # the best known one in each cell
    values: np.ndarray | None = None  # Q-learning's
    place: Place | None = None  # the source that the planner recognised


def learn(
    maze: Maze, walk: Walk, learner: str, method: str, dictionary: Dictionary | None, progress: Callable[[int], None]
) -> Learned:
    """Run the walk to its end."""
    if method == "optimal":  # exact values are a fixed point of both learners
        exact = np.zeros((len(walk.costs), 4))
        walk.grid(exact)[:] = paths.action_values(maze.costs, paths.cost_to_go(maze.costs, maze.ends[1]))
        qlearning.learn(walk, exact, progress=progress)
        return Learned(walk.grid(exact).argmax(axis=2).astype(np.uint8))

    advice = advise(method, dictionary, walk.patch(walk.start))

    def first_values(cell: int) -> np.ndarray:
        return advice.first_values(walk.patch(cell), *walk.offset(cell))

    if learner == "q" or method == "zeros":
        values = qlearning.learn(walk, None if method == "zeros" else first_values, progress=progress)
        cells = np.flatnonzero(walk.visits)
        return Learned(_actions(maze, walk, cells, values[cells].argmax(axis=1)), walk.grid(values))
    recall = Recall(dictionary.atlas, maze.shape) if advice.recalls and dictionary and dictionary.layouts else None
    planning.learn(walk, _Guide(walk, advice, recall), progress)
    return Learned(_actions(maze, walk, *_best_known(maze, walk)), place=recall.recogniser.surest() if recall else None)


class _Guide(NamedTuple):
    """Hands a method what the agent has seen, and no more."""

    walk: Walk
    advice: Scratch
    recall: Recall | None

    def slope(self, trail: np.ndarray) -> float:
        sample = self.walk.patch(trail[:: -(-len(trail) // _SAMPLE), None])
        return self.advice.slope(sample, self.walk.grid(self.walk.costs)[self.walk.seen(trail)])

    def expected(self, cells: np.ndarray, slope: float) -> np.ndarray | None:
        if self.recall is None:
            return None
        return self.recall.expected(moves.cells_at(cells, self.walk.width), self.walk.patch(cells[:, None]), slope)


def _best_known(maze: Maze, walk: Walk) -> tuple[np.ndarray, np.ndarray]:
    """The cells from which seen ones lead to the goal, and the first move of the cheapest such route."""
    costs = np.where(walk.seen(np.flatnonzero(walk.visits)), maze.costs, np.inf)
    entering = moves.bordered(costs + paths.cost_to_go(costs, maze.ends[1])).ravel()
    cells = np.flatnonzero(entering < np.inf)
    return cells, entering[cells[:, None] + (-walk.width, walk.width, -1, 1)].argmin(axis=1)


def _actions(maze: Maze, walk: Walk, cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known actions in those cells, and elsewhere a move toward the goal."""
    row, column = maze.ends[1]
    down, right = row - np.arange(maze.shape[0])[:, None], column - np.arange(maze.shape[1])
    toward = np.where(abs(down) >= abs(right), (down > 0).astype(np.uint8), 2 + (right > 0).astype(np.uint8))
    actions = moves.bordered(toward, 0).ravel()
    actions[cells] = known
    return walk.grid(actions).copy()
