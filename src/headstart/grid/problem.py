"""Maps with a learner and a budget, as the upper floors see them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.core import storage, streams
from headstart.core.errors import HeadstartError, between, one_of, whole
from headstart.core.problem import Problem, Resources
from headstart.core.run import Curve, Policy, Run, Savable
from headstart.grid import agent
from headstart.grid.dictionary import KIND as DICTIONARY_KIND
from headstart.grid.dictionary import Dictionary, sources
from headstart.grid.dictionary.bounding import MAX_ATOMS, bounded
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze
from headstart.grid.methods import METHODS, SOURCED, Scratch
from headstart.grid.policy import KIND as POLICY_KIND
from headstart.grid.policy import GridPolicy

EPISODES = 100


class GridProblem:
    """One target map, or any number of source maps.

    Args:
        learner: "planning" (Bellman backups over what was seen) or "q" (the paper's Q-learning).
        episodes: on each map; 100, or up to 20,000 for a small source under "q".
        epsilon: the share of random moves; 0.2.
        atoms: the most that a dictionary may hold; 4,096.
        add_to: a dictionary, or its file, to which `train` adds these maps.
    """

    def __init__(
        self,
        mazes: Maze | Sequence[Maze],
        *,
        learner: str | None = None,
        episodes: int | None = None,
        epsilon: float | None = None,
        atoms: int | None = None,
        add_to: Savable | storage.PathLike | None = None,
    ) -> None:
        self.mazes = [mazes] if isinstance(mazes, Maze) else list(mazes)
        self.learner = one_of("learner for maps", "planning" if learner is None else learner, agent.LEARNERS)
        self.episodes = None if episodes is None else whole("episodes", episodes, most=10**7)
        self.epsilon = 0.2 if epsilon is None else between("epsilon", epsilon, 0, 1)
        self.earlier = None if add_to is None else dictionary_of(add_to)
        self.atoms = max(MAX_ATOMS, len(self.earlier or ())) if atoms is None else whole("atoms", atoms, most=10**6)

    @property
    def name(self) -> str:
        names = [maze.name for maze in self.mazes]
        return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more maps"

    def settings(self) -> dict[str, Any]:
        return {
            "task": [maze.digest() for maze in self.mazes],
            "start": [maze.start and list(maze.start) for maze in self.mazes],
            "goal": [maze.goal and list(maze.goal) for maze in self.mazes],
            "learner": self.learner,
            "episodes": self.episodes or (None if self.learner == "q" else EPISODES),  # q's depends on the role
            "epsilon": self.epsilon,
            "atoms": self.atoms,
            "add_to": self.earlier and self.earlier.stored().digest(),
        }

    def check(self, source: Savable | Problem, method: str) -> None:
        one_of("method for maps", method, METHODS)
        if not isinstance(source, Dictionary | GridPolicy | GridProblem):
            raise HeadstartError(f"{self.name} is a map, so its source must be maps, or what was learned on them")
        if self.earlier or self.atoms != MAX_ATOMS:
            raise HeadstartError("atoms and add_to are for train, which makes the dictionary; leave them out")
        if isinstance(source, GridProblem):
            source._check_sources()
        self._target()

    def train(self, seed: int, resources: Resources) -> Run:
        self._check_sources()
        thorough = int(np.clip(2e7 // max(maze.free for maze in self.mazes), EPISODES, 20_000))
        episodes = self.episodes or (thorough if self.learner == "q" else EPISODES)
        parts: list[Dictionary] = []
        steps, returns, exploring = np.zeros(episodes, np.int64), np.zeros(episodes), 0

        def progress(done: int) -> None:
            resources.progress(len(parts) * episodes + done, len(self.mazes) * episodes)

        for given in self.mazes:
            maze = sources.with_ends(given, seed)
            walk = Walk.begin(maze, episodes, self.epsilon, streams.key(seed, "source", maze.digest()))
            actions, values = agent.learn(maze, walk, self.learner, "scratch", None, progress)
            explored, walked = sources.explore(maze, self.epsilon, seed)
            parts.append(sources.atoms(maze, explored, values, seed))
            steps, returns, exploring = steps + walk.steps, returns + walk.returns, exploring + walked
        policy = GridPolicy(maze, actions, walk.grid(walk.visits).copy(), "scratch", self.learner, None)
        dictionary = bounded(Dictionary.join([*parts, self.earlier] if self.earlier else parts), self.atoms)
        spent, before = int(steps.sum()) + exploring, self.earlier.steps if self.earlier else 0
        dictionary = replace(dictionary, steps=None if before is None else before + spent)
        curve = Curve(steps.cumsum(), returns / len(self.mazes), "episodes")
        return Run(policy, dictionary, spent, 0, curve, (f"The dictionary has {_size(dictionary)}.",))

    def transfer(self, source: Savable, method: str, seed: int, resources: Resources) -> Run:
        maze, episodes = self._target(), self.episodes or EPISODES
        dictionary = dictionary_of(source) if method in SOURCED else None
        walk = Walk.begin(maze, episodes, self.epsilon, streams.key(seed, "target"))
        actions, _ = agent.learn(
            maze, walk, self.learner, method, dictionary, lambda done: resources.progress(done, episodes)
        )
        policy = GridPolicy(maze, actions, walk.grid(walk.visits).copy(), method, self.learner, dictionary)
        notes = []
        if method == "sparse" and dictionary and not dictionary.inner.any():
            notes.append("No source patch lies wholly inside its map, so the paper's method had no atoms.")
        if cut := int((walk.steps == walk.cap).sum()):
            notes.append(f"{cut:,} of {episodes:,} episodes were cut off at {walk.cap:,} moves.")
        if tuple(policy.route()[-1]) != maze.goal:
            notes.append("Without random moves the policy does not reach the goal yet; give it more episodes.")
        curve = Curve(walk.steps.cumsum(), walk.returns, "episodes")
        details = {"transfer": _text(dictionary, method)}
        return Run(policy, policy, int(curve.steps[-1]), 0, curve, tuple(notes), details)

    def plan(self, source: Savable, method: str, seed: int) -> dict[str, Any]:
        dictionary, (start, goal) = dictionary_of(source), self._target().ends
        facts = {"method": method, "learner": self.learner, "start": list(start), "goal": list(goal)}
        return facts | {"dictionary": dictionary.describe(), "text": _text(dictionary, method)}

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        """Neither a maze nor a policy without exploration is random, so every episode gives the same return."""
        if not isinstance(policy, GridPolicy):
            raise HeadstartError(f"{self.name} is a map, and this policy is for an environment; give it maze.env()")
        maze = self._only()
        if maze.shape == policy.maze.shape:
            maze = maze.between(maze.start or policy.maze.start, maze.goal or policy.maze.goal)
            if maze.goal != policy.maze.goal:
                raise HeadstartError(f"this policy leads to {policy.maze.goal}, not {maze.goal}; transfer it instead")
        return np.full(episodes, -policy.cost(maze))

    def _only(self) -> Maze:
        if len(self.mazes) != 1:
            raise HeadstartError(f"a target is one map, not {len(self.mazes)}; only train takes several")
        return self.mazes[0]

    def _target(self) -> Maze:
        return self._only().as_target()

    def _check_sources(self) -> None:
        for maze in self.mazes:
            if sources.reachable(maze).sum() < 2:
                raise HeadstartError(f"{maze.name} has no two free cells side by side to walk between")


def _text(dictionary: Dictionary | None, method: str) -> str:
    """What a method takes from the dictionary, for people."""
    if dictionary is None or method not in SOURCED:
        return Scratch.takes if method == "scratch" else "The agent starts with the target's exact values."
    return f"The dictionary has {_size(dictionary)}. {SOURCED[method].takes}"


def _size(dictionary: Dictionary) -> str:
    maps = len(dictionary.sources)
    return f"{len(dictionary):,} patches from {maps:,} map{'s' * (maps > 1)}"


def dictionary_of(source: Savable | Run | storage.PathLike) -> Dictionary:
    """A dictionary itself, or a policy's dictionary together with what that policy has seen."""
    if isinstance(source, Run):
        source = source.knowledge
    if isinstance(source, str | os.PathLike):
        stored = storage.load(source)
        if kind := {DICTIONARY_KIND: Dictionary, POLICY_KIND: GridPolicy}.get(stored.kind):
            with storage.reading(source):
                source = kind.from_stored(stored)  # type: ignore[attr-defined]
    if isinstance(source, Dictionary):
        return source
    if not isinstance(source, GridPolicy):
        raise HeadstartError(
            f"{source!s:.80} was not learned on maps; give a dictionary, which `train` makes from maps"
        )
    visited = source.visits > 0
    explored = [(window, visited[window]) for window in sources.windows(visited, streams.stream(0, "windows"))]
    own = sources.atoms(source.maze, explored, None, 0)
    earlier = [source.dictionary] if source.dictionary else []
    joined = bounded(Dictionary.join([*earlier, own]), max(MAX_ATOMS, len(source.dictionary or ())))
    return replace(joined, steps=source.steps)
