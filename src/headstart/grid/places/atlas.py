"""The sources' layouts in all their turns, with an index from a patch to the places that have it."""

from collections.abc import Sequence

import numpy as np

from headstart.core import streams
from headstart.core.jit import compiled
from headstart.grid import paths
from headstart.grid.cells import CELLS, SIDE, SIGHT
from headstart.grid.moves import Numbers
from headstart.grid.places import surprise
from headstart.grid.places.place import LEFT_TO_RIGHT, TRANSPOSED, TURNS, UPSIDE_DOWN, turned
from headstart.grid.places.surprise import UNSEEN, WALL

FIRST, DOWN, RIGHT, HEIGHT, WIDTH = range(5)  # the columns of Atlas.views
_FACTORS = streams.stream(0, "patch keys").integers(1, 2**31, (SIDE, SIDE))


class Atlas:
    """A view is a source in one turn, numbered 8 * source + turn. A pose is a row (view, top, left), as in `Place`."""

    def __init__(self, layouts: Sequence[np.ndarray]) -> None:
        self.layouts = layouts
        grids = [surprise.levels(layout) for layout in layouts]
        self.levels = np.concatenate([grid.ravel() for grid in grids])
        self.surprise = np.concatenate([surprise.within_style(grid).ravel() for grid in grids])
        self.detours = np.array(list(map(_detour, layouts)))
        self._firsts = np.cumsum([0, *(grid.size for grid in grids)])
        self.views = np.array(
            [_view(first, grid, turn) for first, grid in zip(self._firsts, grids, strict=False) for turn in range(8)]
        )
        # Each entry is a patch's key above its cell, so one sort orders both.
        self._index = np.sort(np.concatenate(list(map(_entries, grids, self._firsts))))
        order = np.arange(CELLS).reshape(SIDE, SIDE)
        self._factors = np.array([_FACTORS.ravel()[turned(order, turn).ravel()] for turn in range(len(TURNS))]).T

    def spans(self, patches: np.ndarray) -> np.ndarray:
        """For each patch of levels and each turn, where its entries in the index begin and end."""
        keys = patches @ self._factors % 2**31
        return np.searchsorted(self._index, (keys[..., None] + (0, 1) << 32) - 1, "right")

    def poses(self, spans: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """Every pose that has one patch, given by its spans, at that cell of the target."""
        return _poses(self._index, self._firsts, self.views, spans, *cell)


def _detour(layout: np.ndarray) -> float:
    """By what share the cheapest routes to a few cells cost more than their Manhattan distances."""
    costs = np.nan_to_num(layout.astype(float), nan=np.inf, posinf=np.inf)
    free, spent, straight = np.flatnonzero(costs < np.inf), 0.0, 0
    for goal in streams.stream(0, "detour").choice(free, np.clip(200_000 // costs.size, 1, 8)).tolist():
        row, column = divmod(goal, costs.shape[1])
        to_go = paths.cost_to_go(costs, (row, column))
        rows, columns = np.nonzero(to_go < np.inf)
        spent, straight = spent + to_go[rows, columns].sum(), straight + (abs(rows - row) + abs(columns - column)).sum()
    return spent / max(1, straight) - 1


def _view(first: int, grid: np.ndarray, turn: int) -> tuple[int, ...]:
    view = turned(grid, turn)
    first += sum(stride * (1 - side) for stride, side in zip(view.strides, view.shape, strict=True) if stride < 0)
    return first, *view.strides, *view.shape


@compiled
def _entries(grid: np.ndarray, first: int) -> np.ndarray:
    """The patches that were seen whole, from a free cell, and are not all of one level."""
    height, width = grid.shape
    entries, count = np.empty(grid.size, np.int64), 0
    for row in range(SIGHT, height - SIGHT):
        for column in range(SIGHT, width - SIGHT):
            key, lowest, highest = 0, WALL, UNSEEN
            for down in range(SIDE):
                for right in range(SIDE):
                    level: Numbers = np.int64(grid[row - SIGHT + down, column - SIGHT + right])
                    key, lowest, highest = key + level * _FACTORS[down, right], min(lowest, level), max(highest, level)
            if UNSEEN < lowest < highest and grid[row, column] != WALL:
                entries[count] = key % 2**31 << 32 | first + row * width + column
                count += 1
    return entries[:count]


@compiled
def _poses(index: np.ndarray, firsts: np.ndarray, views: np.ndarray, spans: np.ndarray, y: int, x: int) -> np.ndarray:
    poses, count = np.empty(((spans[:, 1] - spans[:, 0]).sum(), 3), np.int64), 0
    for turn in range(len(spans)):
        source = 0
        for entry in index[spans[turn, 0] : spans[turn, 1]]:
            cell = entry & 0xFFFFFFFF
            while cell >= firsts[source + 1]:
                source += 1
            row, column = divmod(cell - firsts[source], views[8 * source, WIDTH])
            view = 8 * source + turn
            if turn & TRANSPOSED:
                row, column = column, row
            poses[count, 0] = view
            poses[count, 1] = (views[view, HEIGHT] - 1 - row if turn & UPSIDE_DOWN else row) - y
            poses[count, 2] = (views[view, WIDTH] - 1 - column if turn & LEFT_TO_RIGHT else column) - x
            count += 1
    return poses
