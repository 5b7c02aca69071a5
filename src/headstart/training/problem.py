"""An environment with a learner and a budget, as the upper floors see it."""

import contextlib
import copy
import functools
import pkgutil
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from headstart import methods
from headstart.core.errors import HeadstartError, one_of, whole
from headstart.core.outputs import PathLike
from headstart.core.problem import Problem, Resources, Source
from headstart.core.run import Policy, Run
from headstart.learners.base import Learner, WarmStart
from headstart.learners.budget import Limits
from headstart.mappings.mapping import Mapping
from headstart.methods import pruning
from headstart.methods.context import TransferContext
from headstart.reservoir.agent import Sarsa
from headstart.reservoir.network import MAX_UNITS, Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout import replay
from headstart.rollout.evaluators import open_evaluator
from headstart.rollout.random_play import warm_up
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions
from headstart.training import evaluation, testing
from headstart.training.given_mapping import GivenMapping
from headstart.training.run import Origin, Runner

LEARNERS = {
    "actor-critic": "headstart.learners.actor_critic:ActorCritic",
    "cma": "headstart.learners.cma:Cma",
    "near": "headstart.learners.near:Near",
}
MAX_EPISODES = 10**7
MAX_READOUT = 4096 * 64


class ReservoirProblem:
    """A `Problem`."""

    def __init__(
        self,
        task: Task,
        *,
        learner: str | Learner | None = None,
        steps: int | None = None,
        until: float | None = None,
        minutes: float | None = None,
        units: int | None = None,
        test_episodes: int | None = None,
        mapping: Mapping | dict[str, Any] | PathLike | None = None,
        input: dict[str, str] | None = None,
        action: dict[str, str] | None = None,
    ) -> None:
        if (size := len(task.interface.inputs) * len(task.interface.actions)) > MAX_READOUT:
            raise HeadstartError(f"{task.name} has {size:,} inputs times actions; the limit is {MAX_READOUT:,}")
        name, chosen = _learner(learner, task)
        if task.stand_in and name == "actor-critic":  # it steps in Python anyway, so it gets the real environment
            task = replace(task, compiled=None, stand_in=False, notes=())
        self.task, self.learner = task, name
        self._runner = Runner(
            task,
            chosen,
            name,
            Limits.of(chosen.budget(task), steps, minutes, until),
            None if units is None else whole("units", units, 0, MAX_UNITS),
            None if test_episodes is None else whole("test_episodes", test_episodes, most=MAX_EPISODES),
        )
        self._mapping = GivenMapping(mapping, input, action)

    @property
    def name(self) -> str:
        return self.task.title

    def settings(self) -> dict[str, Any]:
        runner: Any = self._runner
        return {
            "task": self.task.identity(),
            "learner": {"name": runner.name} | asdict(runner.learner),
            "steps": runner.limits.steps,
            "until": runner.limits.until,
            "units": runner.units,
            "test_episodes": runner.test_episodes,
        } | self._mapping.settings()

    def behaviour(self) -> Any:
        return replay.fingerprint(self.task)

    def travels(self) -> bool:
        return replay.travels(self.task)

    def in_study(self) -> "ReservoirProblem":
        problem = copy.copy(self)
        problem._runner = replace(self._runner, drifting=replay.drifts(self.task))
        return problem

    def check(self, source: Source | Problem, method: str) -> None:
        if isinstance(source, ReservoirProblem):
            sources = [(source.task.interface, source._runner.units or 0)]
        else:
            sources = [(policy.interface, pruning.size(policy.network)) for policy in self._policies(source)]
        most, target = self._runner.units, self.task.interface
        for interface, units in sources:
            methods.check(method, interface, target, self._mapping.between(interface, target))
            if method not in ("auto", "scratch") and most is not None and units > most:
                raise HeadstartError(f"the source has {units} units, more than units={most}; raise or drop that")

    def train(self, seed: int, resources: Resources) -> Run:
        return self._run(Origin(), seed, resources)

    def transfer(self, source: Source, method: str, seed: int, resources: Resources) -> Run:
        sources = self._policies(source)

        def candidates(scaler: Scaler, transitions: Transitions) -> list[WarmStart]:
            return methods.candidates(method, self._contexts(sources, seed, scaler, transitions))

        return self._run(Origin() if method == "scratch" else Origin(method, sources, candidates), seed, resources)

    def plan(self, source: Source, method: str, seed: int) -> dict[str, Any]:
        sources = self._policies(source)
        transitions = warm_up(self.task, seed, self._runner.warm_up)
        contexts = self._contexts(sources, seed, self._runner.learner.scaler(self.task, transitions), transitions)
        starts = methods.candidates(method, contexts) or [WarmStart("scratch", contexts[0].blank())]
        candidates = [
            {
                "name": start.name,
                "source": sources.index(start.source) if start.source else None,
                "mapping": start.mapping and start.mapping.to_json(),
            }
            for start in starts
        ]
        return {
            "text": methods.ranking(starts, contexts, method),
            "mapping": candidates[0]["mapping"],
            "candidates": candidates,
        }

    def references(self, source: Source, seed: int, resources: Resources) -> dict[str, float | None]:
        """Of several sources that fit, the best counts. They share the steps that one would get."""
        task, steps, episodes = self.task, self._runner.limits.steps, self._runner.test_episodes
        fitting = [one for one in self._policies(source) if not evaluation.misfit(one.interface, task.interface)]
        share, blank = steps // max(len(fitting), 1), Network.blank(len(task.interface.actions), Scaler.declared(task))
        with contextlib.ExitStack() as stack:
            if self._runner.drifting:
                player = functools.partial(evaluation.fresh_player, task)
            else:
                evaluator = stack.enter_context(open_evaluator(task, resources.workers))
                player = functools.partial(evaluation.player, evaluator)
            scores = [testing.mean_return(player(), one.network, task, seed, share, episodes) for one in fitting]
            random = testing.mean_return(player(Sarsa(epsilon=1)), blank, task, seed, steps, episodes)
        return {"random": random, "unchanged": max(scores, default=None)}

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        if not isinstance(policy, ReservoirPolicy):
            raise HeadstartError(f"{self.name} needs a reservoir policy; evaluate a map's policy on the map itself")
        if cause := evaluation.misfit(policy.interface, self.task.interface):
            raise HeadstartError(f"the policy does not fit {self.name}: {cause}; use transfer to adapt it")
        with open_evaluator(self.task, resources.workers) as evaluator:
            play = evaluation.player(evaluator)
            return evaluation.returns(play, policy.network, self.task, episodes, seed, resources.progress)

    def _policies(self, source: object) -> tuple[ReservoirPolicy, ...]:
        sources = source if isinstance(source, tuple) else (source,)
        if not all(isinstance(one, ReservoirPolicy) for one in sources):
            raise HeadstartError(f"{self.name} needs a reservoir policy as its source; what maps teach suits only maps")
        return sources

    def _contexts(
        self, sources: tuple[ReservoirPolicy, ...], seed: int, scaler: Scaler, transitions: Transitions
    ) -> list[TransferContext]:
        task, given, units = self.task, self._mapping.between, self._runner.units
        return [
            TransferContext(source, task, seed, given(source.interface, task.interface), scaler, transitions, units)
            for source in sources
        ]

    def _run(self, origin: Origin, seed: int, resources: Resources) -> Run:
        settings = {}
        if resources.checkpoint:
            source = " ".join(source.stored().digest() for source in origin.sources) or None
            settings = self.settings() | {"method": origin.method, "source": source, "seed": seed}
        return self._runner.run(origin, seed, resources, settings)


def _learner(learner: Any, task: Task) -> tuple[str, Learner]:
    """Its name and its settings. Evolution needs many steps, so it is the default only where they are nearly free."""
    for name, place in LEARNERS.items():
        if place == f"{type(learner).__module__}:{type(learner).__name__}":
            return name, learner
    name = one_of("learner", ("cma" if task.compiled else "actor-critic") if learner is None else learner, LEARNERS)
    return name, pkgutil.resolve_name(LEARNERS[name])()
