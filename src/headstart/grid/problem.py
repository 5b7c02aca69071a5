"""Maps with a learner and a budget, as the upper floors see them."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core import storage, streams
from headstart.core.errors import HeadstartError, between, one_of, whole
from headstart.core.problem import Problem, Resources, Source
from headstart.core.run import Curve, Policy, Run, Savable
from headstart.grid import agent, knowledge, trips
from headstart.grid.dictionary import Dictionary, sources
from headstart.grid.dictionary.bounding import MAX_ATOMS
from headstart.grid.learners import coverage, qlearning
from headstart.grid.learners.walk import Walk
from headstart.grid.maze import Maze
from headstart.grid.methods import METHODS, SOURCED, SOURCELESS
from headstart.grid.policy import GridPolicy

EPISODES = {"planning": 5, "q": 100}  # a planner soon knows its route, with or without a source
EPSILON = {"planning": 0.0, "q": 0.2}  # a planner explores by itself
_TRIPS = 40  # in a study: on open ground, most trips cost the same with a source as without


class GridProblem:
    """One target map, or any number of source maps.

    Args:
        learner: "planning" (Bellman backups over what was seen) or "q" (the paper's Q-learning).
        episodes: on each map; 5 under "planning", and 100 under "q", or up to 20,000 for a small source.
        epsilon: the share of random moves; 0 under "planning" and 0.2 under "q".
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
        self.epsilon = EPSILON[self.learner] if epsilon is None else between("epsilon", epsilon, 0, 1)
        self.earlier = None if add_to is None else knowledge.dictionary_of(knowledge.opened(add_to))
        self.atoms = max(MAX_ATOMS, len(self.earlier or ())) if atoms is None else whole("atoms", atoms, most=10**6)
        self.files = tuple(file for maze in self.mazes for file in maze.files)
        self.files += (Path(add_to),) if isinstance(add_to, str | os.PathLike) else ()
        self._draws_trips = False

    def in_study(self) -> "GridProblem":
        """The same, but each seed draws the ends that the target lacks, even if its corners are free."""
        problem = copy.copy(self)
        problem._draws_trips = True
        return problem

    @property
    def seeds(self) -> int | None:
        """How many a study needs, if more than usual."""
        return _TRIPS if self.learner == "planning" and not (self.mazes[0].start and self.mazes[0].goal) else None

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
            "episodes": self.episodes or (None if self.learner == "q" else EPISODES[self.learner]),  # q's has a role
            "epsilon": self.epsilon,
            "atoms": self.atoms,
            "add_to": self.earlier and self.earlier.stored().digest(),
        }

    def behaviour(self) -> None:
        """The settings say all about a map."""

    def travels(self) -> bool:
        return True

    def check(self, source: Source | Problem, method: str) -> None:
        one_of("method for maps", method, METHODS)
        if self.earlier or self.atoms != MAX_ATOMS:
            raise HeadstartError("atoms and add_to are for train, which makes the dictionary; leave them out")
        for one in source if isinstance(source, tuple) else [source]:
            if not isinstance(one, Dictionary | GridPolicy | GridProblem):
                raise HeadstartError(f"{self.name} is a map, so its source must be maps, or what was learned on them")
            for maze in one.mazes if isinstance(one, GridProblem) else ():
                trips.reachable(maze)
        self._target(0)

    def train(self, seed: int, resources: Resources) -> Run:
        mazes = [trips.drawn(maze, seed) for maze in self.mazes]
        thorough = int(np.clip(2e7 // max(maze.free for maze in mazes), EPISODES["q"], 20_000))
        episodes = self.episodes or (thorough if self.learner == "q" else EPISODES[self.learner])
        # The paper's values come from zeros. A planner has seen all that it can reach, so its values are exact.
        method = "zeros" if self.learner == "q" else "optimal"
        parts: list[Dictionary] = []
        steps, returns, covering = np.zeros(episodes, np.int64), np.zeros(episodes), 0

        def progress(done: int) -> None:
            resources.progress(len(parts) * episodes + done, len(mazes) * episodes)

        for maze in mazes:
            seen, walked = coverage.cover(maze.costs, maze.ends[0])
            walk = Walk.begin(maze, episodes, self.epsilon, streams.key(seed, "source", maze.digest()))
            learned = agent.learn(maze, walk, self.learner, method, None, progress)
            parts.append(sources.atoms(maze, seen, learned.values, seed))
            steps, returns, covering = steps + walk.steps, returns + walk.returns, covering + walked
        policy = GridPolicy(maze, learned.actions, walk.grid(walk.visits).copy(), method, self.learner, None)
        spent, earlier = int(steps.sum()) + covering, [self.earlier] if self.earlier else []
        dictionary = knowledge.joined([*parts, *earlier], self.atoms, [spent, *(one.steps for one in earlier)])
        notes = [f"The dictionary has {_size(dictionary)}.", *(note for maze in mazes for note in maze.notes)]
        if lost := {digest for part in [*parts, *earlier] for digest in part.layouts} - dictionary.layouts.keys():
            notes.append(
                f"The {len(lost):,} largest of its maps did not fit, and will not be recognised; raise --atoms."
            )
        return Run(policy, dictionary, spent, 0, Curve(steps.cumsum(), returns / len(mazes), "episodes"), tuple(notes))

    def transfer(self, source: "Source | GridProblem", method: str, seed: int, resources: Resources) -> Run:
        maze, episodes = self._target(seed), self.episodes or EPISODES[self.learner]
        dictionary = _dictionary(source, seed) if method in SOURCED else None
        walk = Walk.begin(maze, episodes, self.epsilon, streams.key(seed, "target"))
        actions, _, place = agent.learn(
            maze, walk, self.learner, method, dictionary, lambda done: resources.progress(done, episodes)
        )
        policy = GridPolicy(maze, actions, walk.grid(walk.visits).copy(), method, self.learner, dictionary, place)
        curve = Curve(walk.steps.cumsum(), walk.returns, "episodes")
        details: dict[str, Any] = {"transfer": _text(dictionary, method), "trip": list(map(list, maze.ends))}
        details["source"] = None
        notes = [note for one in (*_mazes(source), maze) for note in one.notes]
        if match := policy.match():
            details |= {"source": _holder(source, match.source.digest), "recognised": match.describe()}
            notes.append(match.sentence())
        notes += _shortcomings(policy, walk)
        return Run(policy, policy, int(curve.steps[-1]), 0, curve, tuple(notes), details)

    def plan(self, source: "Source | GridProblem", method: str, seed: int) -> dict[str, Any]:
        dictionary, (start, goal) = _dictionary(source, seed), self._target(seed).ends
        facts = {"method": method, "learner": self.learner, "start": list(start), "goal": list(goal)}
        return facts | {"dictionary": dictionary.describe(), "text": _text(dictionary, method)}

    def references(self, source: Source, seed: int, resources: Resources) -> dict[str, float | None]:
        """A policy can be played unchanged on a map of its size with its goal, if the arms make no random moves."""
        maze = self._target(seed)
        episodes = int(np.clip(100_000 // maze.costs.size, 1, 20))
        walk = Walk.begin(maze, episodes, 1.0, streams.key(seed, "random"))
        qlearning.learn(walk, None)
        policies = (one for one in knowledge.several(source) if isinstance(one, GridPolicy) and not self.epsilon)
        returns = [-one.cost(maze) for one in policies if (one.maze.shape, one.maze.goal) == (maze.shape, maze.goal)]
        return {"random": float(walk.returns.mean()), "unchanged": max(returns, default=None)}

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

    def _target(self, seed: int) -> Maze:
        maze = self._only()
        return trips.drawn(maze, seed) if self._draws_trips else maze.as_target()


def _mazes(source: "Source | GridProblem") -> list[Maze]:
    return source.mazes if isinstance(source, GridProblem) else []


def _dictionary(source: "Source | GridProblem", seed: int) -> Dictionary:
    """Maps that are given as the source are learned first."""
    return knowledge.dictionary_of(
        source.train(seed, Resources()).knowledge if isinstance(source, GridProblem) else source
    )


def _holder(source: "Source | GridProblem", digest: str) -> int:
    if isinstance(source, GridProblem):
        return [maze.digest() for maze in source.mazes].index(digest)
    return knowledge.holder(source, digest)


def _shortcomings(policy: GridPolicy, walk: Walk) -> list[str]:
    dictionary, notes = policy.dictionary, []
    if dictionary and not policy.place and policy.learner == "planning" and SOURCED[policy.method].recalls:
        cause = "" if dictionary.layouts else ", since the dictionary holds no map's layout; train it again"
        notes.append(f"No source was recognised{cause}.")
    if policy.method == "sparse" and dictionary and not dictionary.inner.any():
        notes.append("No source patch lies wholly inside its map, so the paper's method had no atoms.")
    if cut := int((walk.steps == walk.cap).sum()):
        notes.append(f"{cut:,} of {len(walk.steps):,} episodes were cut off at {walk.cap:,} moves.")
    if not policy.arrives():
        notes.append("Without random moves the policy does not reach the goal yet; give it more episodes.")
    return notes


def _text(dictionary: Dictionary | None, method: str) -> str:
    """What a method takes from the dictionary, for people."""
    if dictionary is None or method not in SOURCED:
        return SOURCELESS[method]
    return f"The dictionary has {_size(dictionary)}. {SOURCED[method].takes}"


def _size(dictionary: Dictionary) -> str:
    maps = len(dictionary.sources)
    return f"{len(dictionary):,} patches from {maps:,} map{'s' * (maps > 1)}"
