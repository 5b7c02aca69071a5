"""From a source map to its atoms: explore it, then back up values toward sampled goals over what was seen."""

import numpy as np
from scipy import ndimage

from headstart import streams
from headstart.grid import patches, paths, planning, prior
from headstart.grid.dictionary import Dictionary, Source
from headstart.grid.maze import Maze
from headstart.grid.walk import Walk

GOALS = 32  # sampled in each window
_WINDOW = 48  # cells a side; a larger map is sampled through windows, so that its size does not matter
_WINDOWS = 6
_EPISODES = 8  # toward each goal while exploring

Window = tuple[slice, slice]


def largest_region(maze: Maze) -> np.ndarray:
    """Which cells belong to the largest set that can all reach each other."""
    regions = maze.regions()
    return regions == 1 + np.bincount(regions.ravel())[1:].argmax()


def with_ends(maze: Maze, seed: int) -> Maze:
    """The maze with its own start and goal, and with sampled ones for those that it lacks."""
    if maze.start and maze.goal:
        return maze
    own = maze.start or maze.goal
    regions = maze.regions()
    reachable = regions == regions[own] if own else largest_region(maze)
    if own:
        reachable[own] = False
    start, goal = _sample(reachable, 2, streams.stream(seed, "ends", maze.digest()))[[0, -1]]
    return maze.between(maze.start or start, maze.goal or goal)


def explore(maze: Maze, epsilon: float, seed: int) -> tuple[list[tuple[Window, np.ndarray]], int]:
    """Walk between sampled cells until every window is seen. Returns each with its visited cells, and the steps."""
    random, regions = streams.stream(seed, "explore", maze.digest()), maze.regions()
    explored, steps = [], 0
    for window in windows(regions == regions[maze.goal], random):
        part = Maze(maze.costs[window])
        region, visited = largest_region(part), np.zeros(part.shape, bool)
        while region.sum() > 1 and (unseen := region & ~_in_sight(visited)).any():
            goal = _sample(region, 1, random)[0]
            unseen[tuple(goal)] = False
            if unseen.any():
                starts = _sample(unseen, _EPISODES, random)
                walk = Walk.begin(part.between(starts[0], goal), len(starts), epsilon, random.integers(2**62), starts)
                planning.learn(walk, lambda cells: 1.0)
                visited |= walk.grid(walk.visits) > 0
                steps += int(walk.steps.sum())
            visited[tuple(goal)] |= unseen.any()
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
    """An atom for each cell whose patch was seen. `values` are Q-learning's; without them, backups give their own."""
    random = streams.stream(seed, "goals", maze.digest())
    parts, seen_costs = [], []
    for window, visited in explored:
        seen = _in_sight(visited)
        if not seen.any():
            continue
        seen_costs.append(maze.costs[window][seen])
        believed = Maze(np.where(seen, maze.costs[window], np.median(maze.costs[window][visited])))
        region = largest_region(believed)
        kept = region & ndimage.binary_erosion(seen | ~region, np.ones((patches.SIDE,) * 2), border_value=1)
        goals = _sample(region, GOALS, random)
        to_go = np.array([paths.cost_to_go(believed.costs, (row, column)) for row, column in goals.tolist()])
        parts.append((window, believed, kept, goals, to_go))
    costs = np.concatenate([to_go[:, kept].ravel() for _, _, kept, _, to_go in parts])
    distances = np.concatenate(
        [np.abs(goals[:, None] - np.argwhere(kept)).sum(axis=2).ravel() for _, _, kept, goals, _ in parts]
    )
    slope = max(1.0, float(costs @ distances / max(1, distances @ distances)))
    source = Source(maze.digest(), maze.name, slope, prior.typical_slope(np.concatenate(seen_costs)))
    found = []
    for window, believed, kept, goals, to_go in parts:
        cells = np.argwhere(kept)
        squares = patches.around(believed.costs)[kept]
        exact = np.array([paths.action_values(believed.costs, one)[kept] for one in to_go])
        down, right = np.moveaxis(goals[:, None] - cells, 2, 0)
        left_over = (
            exact - prior.expected_values(down, right, np.isinf(squares[:, patches.NEIGHBOURS]), slope)
        ) / slope
        left_over -= left_over.mean(axis=2, keepdims=True)
        members = (patches.bearing(down, right)[..., None] == np.arange(patches.BEARINGS)) * 1.0
        support = members.sum(axis=0)
        advantages = members.transpose(1, 2, 0) @ left_over.transpose(1, 0, 2) / np.maximum(support, 1)[..., None]
        origins = np.c_[np.zeros(len(cells), int), cells + (window[0].start, window[1].start)].astype(np.int32)
        own = exact[0] if values is None else values[window][kept]
        single = [array.astype(np.float32) for array in (squares, own, advantages, support)]
        if len(cells):
            found.append(Dictionary((source,), single[0], origins, *single[1:]))
    return Dictionary.join(found, sum(map(len, found)))


def _in_sight(visited: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(visited, patches.SIDE, mode="constant")


def _sample(where: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to so many different cells, one a row."""
    cells = np.flatnonzero(where)
    return np.column_stack(np.unravel_index(random.choice(cells, min(count, len(cells)), replace=False), where.shape))
