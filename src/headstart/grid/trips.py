"""Starts and goals for maps that lack their own."""

import numpy as np

from headstart.core import streams
from headstart.core.errors import HeadstartError
from headstart.grid import paths
from headstart.grid.maze import Maze

_FAR = 0.75  # a trip's other end lies beyond this share of the cells


def reachable(maze: Maze) -> np.ndarray:
    """Which cells can reach the maze's start, or else its goal. Without either, the largest region."""
    regions, own = maze.regions(), maze.start or maze.goal
    cells = regions == (regions[own] if own else 1 + np.bincount(regions.ravel())[1:].argmax())
    if cells.sum() < 2:
        raise HeadstartError(f"{maze.name} has no two free cells side by side to walk between")
    return cells


def drawn(maze: Maze, seed: int) -> Maze:
    """The maze with its own start and goal, and with drawn ones for those that it lacks. Trips go far."""
    if maze.start and maze.goal:
        return maze
    random, cells = streams.stream(seed, "trip", maze.digest()), reachable(maze)
    first = maze.start or maze.goal or tuple(sample(cells, 1, random)[0])
    away = paths.cost_to_go(maze.costs, first)
    (other,) = sample(cells & (away >= np.quantile(away[cells], _FAR)), 1, random)
    return maze.between(other, None) if maze.goal else maze.between(first, other)


def sample(where: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to so many different cells, one a row."""
    cells = np.flatnonzero(where)
    return np.column_stack(np.unravel_index(random.choice(cells, min(count, len(cells)), replace=False), where.shape))
