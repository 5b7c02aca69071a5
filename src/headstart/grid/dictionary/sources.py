"""From a source map to its atoms: explore it, then back up values toward sampled goals over what was seen."""

import numpy as np
from scipy import ndimage

from headstart.core import streams
from headstart.grid import paths
from headstart.grid.cells import MOVES, SIDE
from headstart.grid.dictionary import patches
from headstart.grid.dictionary.atoms import Dictionary, Source
from headstart.grid.learners import planning, prior
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze

GOALS = 32  # sampled in each window
_WINDOW = 48  # cells a side; a larger map is sampled through windows, so that its size does not matter
_WINDOWS = 6
_EPISODES = 8  # toward each goal while exploring

Window = tuple[slice, slice]


def largest_region(maze: Maze) -> np.ndarray:
    """Which cells belong to the largest set that can all reach each other."""
    regions = maze.regions()
    return regions == 1 + np.bincount(regions.ravel())[1:].argmax()


def reachable(maze: Maze) -> np.ndarray:
    """Which cells can reach the maze's start, or else its goal. Without either, the largest region."""
    own = maze.start or maze.goal
    if not own:
        return largest_region(maze)
    regions = maze.regions()
    return regions == regions[own]


def with_ends(maze: Maze, seed: int) -> Maze:
    """The maze with its own start and goal, and with sampled ones for those that it lacks."""
    if maze.start and maze.goal:
        return maze
    others = reachable(maze)
    if own := maze.start or maze.goal:
        others[own] = False
    start, goal = _sample(others, 2, streams.stream(seed, "ends", maze.digest()))[[0, -1]]
    return maze.between(maze.start or start, maze.goal or goal)


def explore(maze: Maze, epsilon: float, seed: int) -> tuple[list[tuple[Window, np.ndarray]], int]:
    """Walk between sampled cells until every window is seen. Returns each with its visited cells, and the steps."""
    random, regions = streams.stream(seed, "explore", maze.digest()), maze.regions()
    explored, steps = [], 0
    for window in windows(regions == regions[maze.goal], random):
        part = Maze(maze.costs[window])
        region, visited = largest_region(part), np.zeros(part.shape, bool)
        while (unseen := region & ~_in_sight(visited)).any():
            starts = _sample(unseen, _EPISODES, random)[: region.sum() - 1]
            others = region.copy()
            others[tuple(starts.T)] = False
            ends = part.between(starts[0], _sample(others, 1, random)[0])
            walk = Walk.begin(ends, len(starts), epsilon, int(random.integers(2**62)), starts)
            planning.learn(walk, lambda cells: 1.0)
            visited |= walk.grid(walk.visits) > 0
            steps += int(walk.steps.sum())
        explored.append((window, visited))
    return explored, steps


def windows(where: np.ndarray, random: np.random.Generator) -> list[Window]:
    """The whole map if it is small, and otherwise squares around cells sampled from `where`."""
    if where.size <= 2 * _WINDOW**2:
        return [np.s_[0 : where.shape[0], 0 : where.shape[1]]]
    corners = np.clip(
        _sample(where, _WINDOWS, random) - _WINDOW // 2, 0, np.maximum(0, np.array(where.shape) - _WINDOW)
    )
    return [np.s_[top : top + _WINDOW, left : left + _WINDOW] for top, left in corners.tolist()]


def atoms(maze: Maze, explored: list[tuple[Window, np.ndarray]], values: np.ndarray | None, seed: int) -> Dictionary:
    """An atom for each cell whose patch was seen. `values` are Q-learning's; else backups give them."""
    random = streams.stream(seed, "goals", maze.digest())
    solved = [_Solved(maze, window, visited, random) for window, visited in explored]
    costs = np.concatenate([one.to_go[:, one.kept].ravel() for one in solved])
    distances = np.concatenate([np.abs(one.offsets).sum(axis=0).ravel() for one in solved])
    slope = max(1.0, float(costs @ distances / max(1, distances @ distances)))
    typical = prior.typical_slope(np.concatenate([one.seen_costs for one in solved]))
    source = Source(maze.digest(), maze.name, *maze.shape, slope, typical)
    return Dictionary.join([one.dictionary(source, values) for one in solved])


class _Solved:
    """What was seen of one window, with each cell's cost to each goal: the map's own, then sampled ones."""

    def __init__(self, maze: Maze, window: Window, visited: np.ndarray, random: np.random.Generator) -> None:
        seen, costs = _in_sight(visited), maze.costs[window]
        self.window, self.seen_costs = window, costs[seen]
        self.costs = np.where(seen, costs, np.median(costs[visited]))
        regions = Maze(self.costs).regions()
        region = regions == np.bincount(regions[visited]).argmax()
        self.kept = region & ndimage.minimum_filter(seen | ~region, SIDE, mode="nearest")
        goals = _sample(region, GOALS, random)
        own = np.subtract(maze.ends[1], [side.start for side in window])
        if ((own >= 0) & (own < region.shape)).all() and region[tuple(own)]:
            goals[0] = own
        self.to_go = np.array([paths.cost_to_go(self.costs, (row, column)) for row, column in goals.tolist()])
        self.offsets = np.moveaxis(goals[:, None] - np.argwhere(self.kept), 2, 0)  # (2, goals, cells)

    def dictionary(self, source: Source, values: np.ndarray | None) -> Dictionary:
        (down, right), squares = self.offsets, patches.around(self.costs)[self.kept]
        exact = np.array([paths.action_values(self.costs, to_go)[self.kept] for to_go in self.to_go])
        ways = zip(MOVES, np.isinf(squares[:, patches.NEIGHBOURS]).T, strict=True)
        left_over = exact - np.stack([prior.expected_value(down, right, *way, source.slope) for way in ways], axis=2)
        left_over = (left_over - left_over.mean(axis=2, keepdims=True)) / source.slope
        members = (patches.bearing(down, right)[..., None] == np.arange(patches.BEARINGS)).astype(float)
        support = members.sum(axis=0)
        advantages = members.transpose(1, 2, 0) @ left_over.transpose(1, 0, 2) / np.maximum(support, 1)[..., None]
        cells = np.argwhere(self.kept) + [side.start for side in self.window]
        origins = np.pad(cells, ((0, 0), (1, 0))).astype(np.int32)
        own = exact[0] if values is None else values[self.window][self.kept]
        carried = (array.astype(np.float32) for array in (own, advantages, support))
        return Dictionary((source,), squares.astype(np.float32), origins, *carried)


def _in_sight(visited: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(visited, SIDE, mode="constant")


def _sample(where: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to so many different cells, one a row."""
    cells = np.flatnonzero(where)
    return np.column_stack(np.unravel_index(random.choice(cells, min(count, len(cells)), replace=False), where.shape))
