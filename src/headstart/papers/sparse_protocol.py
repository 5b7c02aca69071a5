"""The maze paper's experiment: its mazes, its sources and the runs on a target."""

from dataclasses import dataclass

import numpy as np

from headstart.core import streams
from headstart.grid.cells import CELLS
from headstart.grid.dictionary import Dictionary, patches, sources
from headstart.grid.learners import qlearning
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze
from headstart.grid.methods import Sparse

SIDE, SOURCES, TARGETS, EPSILON = 30, 4, 5, 0.2
METHODS = ("sparse", "scratch", "mean", "shuffled")


@dataclass(frozen=True)
class Protocol:
    """How much is run. The paper shows one run on each target; first episodes vary too much for that."""

    source_episodes: int
    episodes: int
    runs: int


FULL, QUICK = Protocol(1_000_000, 100, 40), Protocol(20_000, 20, 5)


def mazes(role: str, count: int, seed: int) -> list[Maze]:
    """Half white, with one white route: without it, the paper's rewards mostly make never arriving optimal."""
    drawn = (Maze.random(SIDE, streams.key(seed, role, number) % 10**9, route=True) for number in range(count))
    return [Maze(maze.costs, maze.start, maze.goal, f"{role} {number}") for number, maze in enumerate(drawn, 1)]


def learn_source(maze: Maze, protocol: Protocol, seed: int) -> Dictionary:
    """Plain Q-learning on a source, and an atom for each of its cells."""
    walk = Walk.begin(maze, protocol.source_episodes, EPSILON, streams.key(seed, maze.name))
    values = walk.grid(qlearning.learn(walk, None, qlearning.PAPERS))
    return sources.atoms(maze, walk.seen(np.flatnonzero(walk.visits)), values, seed)


@dataclass(frozen=True, eq=False)
class Target:
    """Every run on one target. A cell's code depends on its patch alone, so each is worked out once for all runs."""

    maze: Maze
    seed: int
    coder: Sparse
    first_values: dict[str, np.ndarray]  # by method, for each cell
    steps: dict[str, np.ndarray]  # by method, of shape (runs, episodes)
    costs: dict[str, np.ndarray]

    @classmethod
    def play(cls, maze: Maze, dictionary: Dictionary, protocol: Protocol, seed: int) -> "Target":
        """The controls give every cell the sources' mean values, or the coded values of another cell."""
        seen = patches.around(maze.costs).reshape(-1, CELLS)
        coder = Sparse(dictionary, seen[0])
        coded = np.array([coder.first_values(patch, 0, 0) for patch in seen])
        mean = np.broadcast_to(dictionary.values[coder.atoms].mean(axis=0), coded.shape)
        shuffled = streams.stream(seed, maze.name, "shuffled").permutation(coded)
        target = cls(maze, seed, coder, dict(zip(METHODS, (coded, 0 * coded, mean, shuffled), strict=True)), {}, {})
        for method in METHODS:
            walks = [target.walk(method, run, protocol.episodes) for run in range(protocol.runs)]
            target.steps[method] = np.array([walk.steps for walk in walks])
            target.costs[method] = np.array([walk.spent for walk in walks])
        return target

    def walk(self, method: str, run: int, episodes: int) -> Walk:
        """The first so many episodes of one run."""
        walk = Walk.begin(self.maze, episodes, EPSILON, streams.key(self.seed, self.maze.name, run))
        values = np.zeros((len(walk.costs), 4))
        walk.grid(values)[:] = self.first_values[method].reshape(SIDE, SIDE, 4)
        qlearning.learn(walk, values, qlearning.PAPERS)
        return walk
