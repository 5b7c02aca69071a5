"""A map with cell costs and walls."""

import functools
import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from headstart.core import streams
from headstart.core.errors import HeadstartError, between, whole
from headstart.core.storage import PathLike
from headstart.grid import readers
from headstart.grid.cells import MAX_SIDE, Cell, CellLike, checked_costs
from headstart.grid.frame import Frame

if TYPE_CHECKING:
    from headstart.grid.env import MazeEnv

COLOURS = (0.0, 2.0, 3.0, 5.0, 10.0)  # white, blue, green, red and black, as Saito and Kobayashi price them
_NUMBER = r"([+-]?(?:\d+\.?\d*|\.\d+))"
_METRES = re.compile(rf"[\s(\[]*{_NUMBER}(?:\s*m)?[,;\s]+{_NUMBER}[\s)\]]*m[\s)\]]*")


class Maze:
    """A grid in which a move costs 1 plus the cost of the cell that it ends in.

    Cells are (row, column) from the top left, and `inf` is a wall. A move into a wall or off the edge ends where it
    began, and costs as much as entering that cell. Costs may all be written as negative rewards instead.
    """

    def __init__(
        self,
        costs: ArrayLike,
        start: CellLike | None = None,
        goal: CellLike | None = None,
        name: str = "maze",
        *,
        frame: Frame | None = None,
        files: tuple[Path, ...] = (),
        notes: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.frame = frame  # of a ROS map
        self.files, self.notes = files, notes  # all that was read for it, and what the reader has to say
        self.costs = checked_costs(costs, name)
        self.start = None if start is None else self.cell("start", start)
        self.goal = None if goal is None else self.cell("goal", goal)
        if self.start and self.goal:
            if self.start == self.goal:
                raise HeadstartError(f"{name}: the start and the goal are both {self.start}; move one of them")
            regions = self.regions()
            if regions[self.start] != regions[self.goal]:
                raise HeadstartError(
                    f"{name}: the goal {self.goal} is unreachable from the start {self.start}, as walls part them; "
                    "choose another start or goal"
                )

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        start: CellLike | None = None,
        goal: CellLike | None = None,
        scenario: PathLike | None = None,
        row: int | None = None,
        cell_size: float | None = None,
    ) -> "Maze":
        """Read a MovingAI map, a ROS map, a cost grid or a text maze.

        `start` and `goal` replace the file's own. `scenario` is a MovingAI `.scen` file, whose `row` (from 0) gives
        both. `cell_size` is the side of a cell in metres, to which a ROS map is downsampled.
        """
        if scenario is not None and (start is not None or goal is not None):
            raise HeadstartError(
                "a scenario sets the start and the goal; give either --scenario, or --start and --goal"
            )
        found = readers.read(path, scenario, row, cell_size)
        ends = found.start if start is None else start, found.goal if goal is None else goal
        return cls(
            found.costs, *ends, Path(path).name, frame=found.frame, files=(Path(path), *found.files), notes=found.notes
        )

    @classmethod
    def random(
        cls, size: int = 30, seed: int = 0, *, mix: Sequence[float] = (4, 1, 1, 1, 1), route: bool = False
    ) -> "Maze":
        """A square colour maze from the top left to the bottom right, with each cell drawn on its own.

        `mix` weighs white, blue, green, red and black. With `route`, one way down and right is painted white.
        """
        size, seed = whole("size", size, 2, MAX_SIDE), whole("seed", seed, 0, 2**63)
        weights = np.array([between("each weight of mix", weight, 0, 1e15) for weight in np.ravel(mix).tolist()])
        if len(weights) != len(COLOURS) or not weights.any():
            raise HeadstartError(f"mix must be five weights, for white, blue, green, red and black, not {mix!r}")
        random = streams.stream(seed, "maze")
        costs = random.choice(COLOURS, (size, size), p=weights / weights.sum())
        if route:
            down = random.permutation(2 * size - 2) % 2
            costs[0, 0] = costs[np.cumsum(down), np.cumsum(1 - down)] = 0
        return cls(costs, (0, 0), (size - 1, size - 1), f"colours-{seed}")

    def __repr__(self) -> str:
        return f"<Maze {self.name}: {self.shape[0]} x {self.shape[1]}, start {self.start}, goal {self.goal}>"

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.costs.shape[0], self.costs.shape[1]

    @functools.cached_property
    def free(self) -> int:
        """How many cells are not walls."""
        return int(np.isfinite(self.costs).sum())

    @functools.cached_property
    def max_steps(self) -> int:
        """The length at which an episode without learning is cut off: so late that never arriving does not pay."""
        return max(100, 4 * self.free, math.ceil(2 * self.optimal_cost() / (1 + self.costs.min())))

    @property
    def ends(self) -> tuple[Cell, Cell]:
        """The start and the goal, or the corners in their place."""
        maze = self.as_target()
        assert maze.start and maze.goal
        return maze.start, maze.goal

    def between(self, start: CellLike | None, goal: CellLike | None) -> "Maze":
        """The same map with another start or goal. None keeps the present one."""
        if start is None and goal is None:
            return self
        ends = self.start if start is None else start, self.goal if goal is None else goal
        return Maze(self.costs, *ends, self.name, frame=self.frame, files=self.files, notes=self.notes)

    def as_target(self) -> "Maze":
        """The same map with a start and a goal: its own, or else the top left and bottom right corners."""
        corners = {"start": (0, 0), "goal": (self.shape[0] - 1, self.shape[1] - 1)}
        missing = {what: corner for what, corner in corners.items() if getattr(self, what) is None}
        for what, corner in missing.items():
            if np.isinf(self.costs[corner]):
                options = " and ".join(f"--{option} ROW,COLUMN" for option in missing)
                raise HeadstartError(f"{self.name} has no {what}, and its corner {corner} is a wall; give {options}")
        return self.between(missing.get("start"), missing.get("goal"))

    def cell(self, what: str, value: CellLike) -> Cell:
        """Return `value`, a pair or text such as "3,4" or "1.5m,-2m", if it is a free cell of this map."""
        if isinstance(value, str) and (point := _METRES.fullmatch(value)):
            return self._cell_at(what, float(point[1]), float(point[2]))
        try:
            parts = re.split(r"[,;\s]+", value.strip("()[] ")) if isinstance(value, str) else value
            row, column = map(float, parts)
            cell = int(row), int(column)
            if cell != (row, column):
                raise ValueError(value)
        except (TypeError, ValueError, OverflowError):
            forms = "a row and a column, such as 3,4" + (
                ", or x and y in metres, such as 1.5m,-2m" if self.frame else ""
            )
            raise HeadstartError(f"the {what} must be {forms}, not {value!r}") from None
        height, width = self.shape
        if not (0 <= row < height and 0 <= column < width):
            raise HeadstartError(
                f"{self.name}: the {what} {cell} is outside the map; "
                f"rows go from 0 to {height - 1} and columns from 0 to {width - 1}"
            )
        if np.isinf(self.costs[cell]):
            free = np.argwhere(np.isfinite(self.costs))
            nearest = tuple(free[np.abs(free - cell).sum(axis=1).argmin()].tolist())
            metres = (
                ", at {:g}m,{:g}m".format(*self.frame.metres(np.array([nearest]))[0].round(6)) if self.frame else ""
            )
            raise HeadstartError(
                f"{self.name}: the {what} {cell} is in a wall; the nearest free (row, column) is {nearest}{metres}"
            )
        return cell

    def _cell_at(self, what: str, x: float, y: float) -> Cell:
        if not self.frame:
            raise HeadstartError(f"metres need a ROS map with an origin, and {self.name} is none; give ROW,COLUMN")
        if not (cell := self.frame.cell(x, y)):
            corners = self.frame.metres(np.array([[self.shape[0] - 1, 0], [0, self.shape[1] - 1]]))
            span = " to ".join(f"{corner[0]:.6g}m,{corner[1]:.6g}m" for corner in corners)
            raise HeadstartError(f"{self.name}: the {what} {x:g}m,{y:g}m is outside the map, which goes from {span}")
        return self.cell(what, cell)

    def regions(self) -> np.ndarray:
        """A number from 1 for each cell, the same where one can reach another. Walls have 0."""
        from scipy import ndimage

        return ndimage.label(np.isfinite(self.costs))[0]

    def optimal_route(self) -> np.ndarray:
        """The cells of a cheapest route, one a row, from the start to the goal."""
        from headstart.grid import paths

        return paths.cheapest_route(self.costs, *self.ends)

    def optimal_cost(self) -> float:
        """The exact cost of a cheapest route."""
        return self.cost_of(self.optimal_route())

    def cost_of(self, route: np.ndarray) -> float:
        """What it costs to walk through these cells."""
        return float((1 + self.costs[tuple(route[1:].T)]).sum())

    def env(self, render_mode: str | None = None) -> "MazeEnv":
        """This maze as a Gymnasium environment."""
        from headstart.grid.env import MazeEnv

        return MazeEnv(self.costs, *self.ends, self.max_steps, render_mode)

    def digest(self) -> str:
        """A short fingerprint of the costs."""
        return hashlib.sha256(str(self.shape).encode() + self.costs.tobytes()).hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        """What `headstart show` prints, as JSON values."""
        facts: dict[str, Any] = {"name": self.name, "height": self.shape[0], "width": self.shape[1], "free": self.free}
        facts |= {"notes": list(self.notes)} if self.notes else {}
        try:
            target = self.as_target()
        except HeadstartError:
            return facts
        start, goal = target.ends
        return facts | {"start": list(start), "goal": list(goal), "optimal_cost": target.optimal_cost()}
