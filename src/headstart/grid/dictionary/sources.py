"""From what was seen of a source map to its dictionary: its layout, and atoms from backups toward sampled goals."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from headstart.core import streams
from headstart.grid import paths
from headstart.grid.cells import MOVES, SIDE
from headstart.grid.dictionary import patches
from headstart.grid.dictionary.atoms import Dictionary, Source
from headstart.grid.learners import prior
from headstart.grid.maze import Maze
from headstart.grid.trips import sample

GOALS = 32  # sampled in each window
_WINDOW = 48  # cells a side; a larger map is sampled through windows, so that its size does not matter
_WINDOWS = 3

Window = tuple[slice, slice]


def _windows(where: np.ndarray, random: np.random.Generator) -> list[Window]:
    """The whole map if it is small, and otherwise squares around cells sampled from `where`."""
    if where.size <= 2 * _WINDOW**2:
        return [np.s_[0 : where.shape[0], 0 : where.shape[1]]]
    corners = np.clip(sample(where, _WINDOWS, random) - _WINDOW // 2, 0, np.maximum(0, np.array(where.shape) - _WINDOW))
    return [np.s_[top : top + _WINDOW, left : left + _WINDOW] for top, left in corners.tolist()]


def atoms(maze: Maze, seen: np.ndarray, values: np.ndarray | None, seed: int) -> Dictionary:
    """An atom for each cell whose patch was seen. `values` are Q-learning's; else backups give them."""
    random = streams.stream(seed, "goals", maze.digest())
    windows = _windows(seen & np.isfinite(maze.costs), random)
    solved = [_Solved(maze, window, seen[window], random) for window in windows]
    costs = np.concatenate([one.to_go[:, one.kept].ravel() for one in solved])
    distances = np.concatenate([np.abs(one.offsets).sum(axis=0).ravel() for one in solved])
    slope = max(1.0, float(costs @ distances / max(1, distances @ distances)))
    typical = prior.typical_slope(np.concatenate([one.seen_costs for one in solved]))
    source = Source(maze.digest(), maze.name, *maze.shape, slope, typical)
    layouts = {source.digest: np.where(seen, maze.costs.astype(np.float32), np.nan)}
    return replace(Dictionary.join([one.dictionary(source, values) for one in solved]), layouts=layouts)


class _Solved:
    """What was seen of one window, with each cell's cost to each goal: the map's own, then sampled ones."""

    def __init__(self, maze: Maze, window: Window, seen: np.ndarray, random: np.random.Generator) -> None:
        costs = maze.costs[window]
        free = seen & np.isfinite(costs)
        self.window, self.seen_costs = window, costs[seen]
        self.costs = np.where(seen, costs, np.median(costs[free]))
        regions = Maze(self.costs).regions()
        region = regions == np.bincount(regions[free]).argmax()
        self.kept = region & ndimage.minimum_filter(seen | ~region, SIDE, mode="nearest")
        goals = sample(region, GOALS, random)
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
