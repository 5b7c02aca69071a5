"""What an agent learned on one map."""

import io
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Savable
from headstart.core.storage import Stored
from headstart.grid import moves
from headstart.grid.cells import MOVES, SIDE, CellLike
from headstart.grid.dictionary import KIND as DICTIONARY_KIND
from headstart.grid.dictionary import Dictionary
from headstart.grid.frame import Frame
from headstart.grid.learners.walk import Walk
from headstart.grid.match import Match
from headstart.grid.maze import Maze
from headstart.grid.methods import Mix, advise
from headstart.grid.places.place import Place

KIND = "grid-policy"
_PREFIX = "dictionary_"


@dataclass(frozen=True, eq=False)
class GridPolicy(Savable):
    """The best known move from each cell of a map, toward its goal.

    It is also a source: `transfer` takes the dictionary that it learned with, together with what it has seen.
    """

    maze: Maze
    actions: np.ndarray  # (height, width): 0 up, 1 down, 2 left, 3 right
    visits: np.ndarray  # (height, width): moves made from each cell while learning
    method: str
    learner: str
    dictionary: Dictionary | None
    place: Place | None = None  # which of the dictionary's sources was recognised, and how it lay

    def __repr__(self) -> str:
        return f"<GridPolicy for {self.maze.name}, learned by {self.learner} with {self.method}>"

    @property
    def steps(self) -> int | None:
        """What it cost to learn, its dictionary included, where that is known."""
        before = self.dictionary.steps if self.dictionary else 0
        return None if before is None else before + int(self.visits.sum())

    @property
    def seen(self) -> np.ndarray:
        """Which cells came into sight while learning."""
        from scipy import ndimage

        return ndimage.maximum_filter(self.visits > 0, SIDE, mode="constant")

    def match(self) -> Match | None:
        """The recognised source, laid over the map."""
        return Match.of(self.dictionary, self.place, self.maze, self.seen) if self.dictionary and self.place else None

    def reset(self) -> None:
        """Begin an episode. The policy has no memory."""

    def act(self, observation: Any) -> int:
        """The move for an observation of `maze.env()`, or for a (row, column)."""
        position = observation["position"] if isinstance(observation, dict) else observation
        return int(self.actions[self.maze.cell("position", position)])

    def route(self, maze: Maze | None = None) -> np.ndarray:
        """The cells that it walks through from the start, one a row, up to the goal or its first repeat."""
        maze = maze or self.maze
        if maze.shape != self.maze.shape:
            raise HeadstartError(
                f"this policy is for a map of {self.maze.shape[0]} x {self.maze.shape[1]}, and {maze.name} is "
                f"{maze.shape[0]} x {maze.shape[1]}; transfer it instead"
            )
        width = maze.shape[1] + 2 * moves.BORDER
        costs, actions = moves.bordered(maze.costs).ravel(), moves.bordered(self.actions, 0).ravel()
        cell, goal = (moves.index(end, width) for end in maze.ends)
        passed = dict[int, None]()  # a set that keeps its order
        while cell != goal and cell not in passed:
            passed[cell] = None
            cell = moves.step(costs, width, cell, actions[cell])
        return moves.cells_at([*passed, cell], width)

    def arrives(self) -> bool:
        """Whether its route ends at the goal."""
        return tuple(self.route()[-1]) == self.maze.goal

    def cost(self, maze: Maze | None = None) -> float:
        """What an episode costs. One that goes round in a loop does so until it is cut off at `maze.max_steps`."""
        maze = maze or self.maze
        route = self.route(maze)
        loop = route[(route == route[-1]).all(axis=1).argmax() :]
        laps, rest = divmod(maze.max_steps + 1 - len(route), len(loop) - 1) if len(loop) > 1 else (0, 0)
        return maze.cost_of(route) + laps * maze.cost_of(loop) + maze.cost_of(loop[: rest + 1])

    def route_csv(self) -> bytes:
        """The route as a table: each cell with the cost so far, and on a ROS map its middle in metres."""
        if not self.arrives():
            raise HeadstartError("this policy does not reach the goal yet, so it has no route; give it more episodes")
        route = self.route()
        spent = np.cumsum([0, *(1 + self.maze.costs[tuple(route[1:].T)])])
        metres = [self.maze.frame.metres(route).round(6) + 0.0] if self.maze.frame else []
        table, header = io.BytesIO(), "move,row,column,cost" + ",x,y" * len(metres)
        np.savetxt(
            table, np.column_stack([range(len(route)), route, spent, *metres]), "%.15g", ",", header=header, comments=""
        )
        return table.getvalue()

    def explain(self, cell: CellLike) -> tuple[np.ndarray, Mix | None]:
        """A cell's patch, and the atoms that its method writes it with, if it uses any."""
        (start, goal), (row, column) = self.maze.ends, self.maze.cell("cell", cell)
        walk = Walk.begin(self.maze, 1, 0.0, 0)
        first, patch = (walk.patch(moves.index(one, walk.width)) for one in (start, (row, column)))
        return patch, advise(self.method, self.dictionary, first).mix(patch, goal[0] - row, goal[1] - column)

    def stored(self) -> Stored:
        start, goal = self.maze.ends
        header: dict[str, Any] = {"name": self.maze.name, "start": list(start), "goal": list(goal)}
        header |= {"method": self.method, "learner": self.learner, "lineage": [{"steps": self.steps}]}
        arrays = {"costs": self.maze.costs, "actions": self.actions, "visits": self.visits}
        if self.place:
            header["place"] = self.place._asdict()
        if self.maze.frame:
            header["frame"] = asdict(self.maze.frame)
        if self.dictionary:
            inner = self.dictionary.stored()
            header["dictionary"] = inner.header
            arrays |= {_PREFIX + name: array for name, array in inner.arrays.items()}
        return Stored(KIND, header, arrays)

    @classmethod
    def from_stored(cls, stored: Stored) -> "GridPolicy":
        """The policy that `stored` wrote. Contents that do not fit together raise ValueError."""
        header, arrays, dictionary = stored.header, stored.arrays, None
        frame = Frame(**header["frame"]) if "frame" in header else None
        maze = Maze(arrays["costs"], tuple(header["start"]), tuple(header["goal"]), str(header["name"]), frame=frame)
        if frame and (frame.shape != maze.shape or not np.isfinite(frame.metres(np.array(maze.ends))).all()):
            raise ValueError("its frame does not fit its map")
        actions, visits = arrays["actions"], arrays["visits"]
        if {actions.shape, visits.shape} != {maze.shape} or (actions.dtype, visits.dtype) != (np.uint8, np.int64):
            raise ValueError("its actions or visits have the wrong shape or type")
        if (
            actions.max() >= len(MOVES)
            or visits.min() < 0
            or not visits[maze.start]
            or visits[np.isinf(maze.costs)].any()
        ):
            raise ValueError("its actions or visits are out of range")
        if "dictionary" in header:
            inner = {name.removeprefix(_PREFIX): array for name, array in arrays.items()}
            dictionary = Dictionary.from_stored(Stored(DICTIONARY_KIND, header["dictionary"], inner))
        place = Place(**{name: int(value) for name, value in header["place"].items()}) if "place" in header else None
        if place and not (dictionary and place.source in range(len(dictionary.layouts)) and place.turn in range(8)):
            raise ValueError("its place is out of range")
        return cls(maze, actions, visits, str(header["method"]), str(header["learner"]), dictionary, place)

    def describe(self) -> dict[str, Any]:
        learned: dict[str, Any] = {
            "method": self.method,
            "learner": self.learner,
            "visited": int(np.count_nonzero(self.visits)),
        }
        learned |= {"arrives": self.arrives(), "route_cost": self.cost()}
        if match := self.match():
            learned["recognised"] = match.describe()
        return {"kind": KIND} | self.maze.describe() | learned
