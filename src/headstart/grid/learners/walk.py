"""What both learners share: the state of a walk through episodes, and the epsilon-greedy move."""

from typing import NamedTuple

import numpy as np

from headstart.core.jit import inlined
from headstart.grid import moves
from headstart.grid.maze import Maze

CELL, EPISODE = range(2)  # the entries of Walk.at


class Walk(NamedTuple):
    """An agent in a maze. Kernels advance it in place, and may hand it back between any two moves."""

    costs: np.ndarray  # the map, flat and bordered; read only within sight of the agent
    width: int
    goal: int
    start: int
    epsilon: float
    cap: int  # moves in an episode
    key: int  # with an episode's number, it decides that episode's random moves
    at: np.ndarray  # the agent's cell and its episode
    visits: np.ndarray  # moves made from each cell
    steps: np.ndarray  # of each episode
    spent: np.ndarray  # the costs of the cells entered in each episode, without the 1 for each move

    @classmethod
    def begin(cls, maze: Maze, episodes: int, epsilon: float, key: int) -> "Walk":
        """Episodes from the maze's start toward its goal."""
        costs = moves.bordered(maze.costs)
        width = costs.shape[1]
        start, goal = (moves.index(end, width) for end in maze.ends)
        at, visits = np.array([start, 0]), np.zeros(costs.size, np.int64)
        record = np.zeros(episodes, np.int64), np.zeros(episodes)
        cap = max(10_000, 100 * maze.costs.size)
        return cls(costs.ravel(), width, goal, start, float(epsilon), cap, int(key), at, visits, *record)

    @property
    def done(self) -> bool:
        """Whether the last episode has ended."""
        return bool(self.at[EPISODE] == len(self.steps))

    @property
    def returns(self) -> np.ndarray:
        """Minus the total cost of each episode."""
        return -(self.steps + self.spent)

    def grid(self, flat: np.ndarray) -> np.ndarray:
        """An array with an entry for each cell, shaped like the map."""
        return moves.inside(flat.reshape(-1, self.width, *flat.shape[1:]))

    def patch(self, cell: int | np.ndarray) -> np.ndarray:
        """The 25 costs that the agent sees from a cell; for a column of cells, a row each."""
        return self.costs[cell + moves.sight(self.width)]

    def seen(self, cells: np.ndarray) -> np.ndarray:
        """Which cells of the map are in sight of these."""
        near = np.zeros(len(self.costs), bool)
        near[cells[:, None] + moves.sight(self.width)] = True
        return self.grid(near)

    def offset(self, cell: int) -> tuple[int, int]:
        """How far down and right of a cell the goal lies."""
        return self.goal // self.width - cell // self.width, self.goal % self.width - cell % self.width


@inlined
def draw(key: int, episode: int, step: int) -> int:
    """Random bits for one move (SplitMix64's mixer). Methods with one seed explore at the same moments."""
    bits = np.uint64(key) + np.uint64((episode << 32) + step) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


# For each set of best actions, as four bits, twelve picks among them: twelve divides evenly by 1, 2, 3 and 4.
_PICKS = np.array([np.resize([a for a in range(4) if best >> a & 1] or range(4), 12) for best in range(16)], np.uint8)


@inlined
def choose(up: float, down: float, left: float, right: float, epsilon: float, bits: int) -> int:
    """With probability epsilon any action, and otherwise one of those with the highest value."""
    top = max(max(up, down), max(left, right))
    best = (up == top) | (down == top) << 1 | (left == top) << 2 | (right == top) << 3
    greedy = (bits >> 31) >= epsilon * 2.0**32
    return _PICKS[best * greedy, (bits & 0x7FFFFFFF) * 12 >> 31]
