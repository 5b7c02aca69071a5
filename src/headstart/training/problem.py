"""The reservoir family as the upper floors see it: a task, a learner and a budget."""

import os
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from headstart.core.errors import HeadstartError, one_of, whole
from headstart.core.problem import Problem, Resources
from headstart.core.run import Policy, Run, Savable
from headstart.core.storage import PathLike
from headstart.core.streams import stream
from headstart.learners.base import Learner, Setting, WarmStart
from headstart.learners.cma import Cma
from headstart.learners.near import Near
from headstart.mappings.mapping import Mapping
from headstart.methods import METHODS, names
from headstart.methods.context import TransferContext
from headstart.methods.race import Race
from headstart.reservoir.network import MAX_UNITS, Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.batch import RolloutBatch, Search, episode_keys
from headstart.rollout.evaluators import open_evaluator
from headstart.rollout.transitions import Transitions, survey
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task
from headstart.training.checkpoint import journalled
from headstart.training.opening import Opening
from headstart.training.testing import Tester, learn

LEARNERS: dict[str, Any] = {"cma": Cma, "near": Near}
MAX_EPISODES = 10**7
MAX_READOUT = 4096 * 64

Starts = Callable[[Scaler, Transitions | None], list[WarmStart]]


class ReservoirProblem:
    """A `Problem`."""

    def __init__(
        self,
        task: Task,
        *,
        learner: str | Learner | None = None,
        steps: int | None = None,
        units: int | None = None,
        test_episodes: int | None = None,
        mapping: Mapping | dict[str, Any] | PathLike | None = None,
        input: dict[str, str] | None = None,
        action: dict[str, str] | None = None,
    ) -> None:
        if (size := len(task.interface.inputs) * len(task.interface.actions)) > MAX_READOUT:
            raise HeadstartError(f"{task.name} has {size:,} inputs times actions; the limit is {MAX_READOUT:,}")
        own = isinstance(learner, tuple(LEARNERS.values()))
        self.task = task
        self._learner = cast(Any, learner if own else LEARNERS[one_of("learner", learner or "cma", LEARNERS)]())
        self._budgeted = steps is not None
        self._steps = self._learner.budget(task) if steps is None else whole("steps", steps)
        self._units = None if units is None else whole("units", units, 0, MAX_UNITS)
        self._tests = None if test_episodes is None else whole("test_episodes", test_episodes, most=MAX_EPISODES)
        if mapping is not None and (input or action):
            raise HeadstartError("give either a mapping or inputs and actions by name, not both")
        if not isinstance(input or {}, dict) or not isinstance(action or {}, dict):
            raise HeadstartError("input and action must be dicts from the target's names to the source's")
        self._mapping, self._pairs = _mapping_of(mapping), (dict(input or {}), dict(action or {}))

    @property
    def name(self) -> str:
        return self.task.name

    def settings(self) -> dict[str, Any]:
        learner = next(name for name, kind in LEARNERS.items() if isinstance(self._learner, kind))
        return {
            "task": self.task.identity(),
            "learner": {"name": learner} | asdict(self._learner),
            "steps": self._steps,
            "units": self._units,
            "test_episodes": self._tests,
            "mapping": self._mapping and self._mapping.to_json(),
            "input": self._pairs[0],
            "action": self._pairs[1],
        }

    def check(self, source: Savable | Problem, method: str) -> None:
        if isinstance(source, ReservoirProblem):
            interface = source.task.interface
            network = Network.blank(len(interface.actions), Scaler.declared(source.task)).padded(source._units or 0)
            source = ReservoirPolicy(interface, network, Transitions(*np.zeros((4, 0, 0))), ())
        self._starts(source, method, seed=0)(Scaler.declared(self.task), None)

    def train(self, seed: int, resources: Resources) -> Run:
        def scratch(scaler: Scaler, transitions: Transitions | None) -> list[WarmStart]:
            return [WarmStart("scratch", Network.blank(len(self.task.interface.actions), scaler))]

        return self._run(scratch, seed, resources, {"method": "scratch"}, ())

    def transfer(self, source: Savable, method: str, seed: int, resources: Resources) -> Run:
        starts = self._starts(source, method, seed)
        if method == "scratch":
            return self.train(seed, resources)
        assert isinstance(source, ReservoirPolicy)
        origin = {"method": method, "source": source.stored().digest()}
        return self._run(starts, seed, resources, origin, source.lineage)

    def plan(self, source: Savable, method: str, seed: int) -> dict[str, Any]:
        self.check(source, method)
        batch = survey(self.task, seed, self._steps)
        with open_evaluator(self.task, 1) as evaluator:
            transitions = Transitions.of(evaluator.play(batch, batch.record).trace, len(self.task.interface.inputs))
        starts = self._starts(source, method, seed)(self._learner.scaler(self.task, transitions), transitions)
        candidates = [{"name": start.name, "mapping": start.mapping and start.mapping.to_json()} for start in starts]
        heading = ["These candidates would race:"] if len(starts) > 1 else []
        text = "\n\n".join([*heading, *map(str, starts)])
        return {"text": text, "mapping": candidates[0]["mapping"], "candidates": candidates}

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        if not isinstance(policy, ReservoirPolicy):
            raise HeadstartError(f"{self.name} needs a reservoir policy; evaluate a map's policy on the map itself")
        _check_fit(policy.interface, self.task)
        keys = episode_keys(stream(seed, "evaluate"), whole("episodes", episodes, most=MAX_EPISODES))
        size = max(64, (200_000_000 if self.task.compiled else 200_000) // self.task.max_steps)  # a second or so
        returns = []
        with open_evaluator(self.task, resources.workers) as evaluator:
            for done in range(0, len(keys), size):
                resources.progress(done, len(keys))
                returns.append(evaluator.play(RolloutBatch.of([policy.network], keys[done : done + size])).returns[0])
        return np.concatenate(returns)

    def _starts(self, source: Any, method: str, seed: int) -> Starts:
        build, target, mapping = METHODS[one_of("method", method, METHODS)], self.task.interface, self._mapping
        if not isinstance(source, ReservoirPolicy):
            raise HeadstartError(f"{self.name} needs a reservoir policy as its source; what maps teach suits only maps")
        if method != "scratch" and self._units is not None and (units := source.network.units) > self._units:
            raise HeadstartError(f"the source has {units} units, more than units={self._units}; raise or drop that")
        if any(self._pairs):
            mapping = names.given(source.interface, target, *self._pairs)
        if mapping:
            mapping.check(source.interface, target)
        return lambda scaler, transitions: build(TransferContext(source, self.task, seed, mapping, scaler, transitions))

    def _run(
        self, starts: Starts, seed: int, resources: Resources, origin: dict[str, str], lineage: tuple[dict, ...]
    ) -> Run:
        task, settings, details = self.task, self.settings(), {}

        def begin(transitions: Transitions) -> Search:
            setting = Setting(task, transitions, seed, self._units, self._budgeted)
            found = starts(self._learner.scaler(task, transitions), transitions)
            details["transfer"] = str(found[0])
            return Race(self._learner, setting, found) if len(found) > 1 else self._learner.search(setting, found[0])

        search = Opening(survey(task, seed, self._steps), starts(Scaler.declared(task), None)[0].network, begin)
        with (
            open_evaluator(task, resources.workers) as live,
            journalled(live, resources.checkpoint, settings | origin | {"seed": seed}) as evaluator,
            threadpool_limits(1),  # faster on matrices this small, and rounds alike everywhere
        ):
            tester = Tester(evaluator, task, seed, self._steps, self._tests)
            steps = learn(search, evaluator, tester, self._steps, resources.progress)
        remarks, found = search.report()
        entry = {"task": task.name, "learner": settings["learner"]["name"], "steps": steps, "seed": seed}
        lineage = (*lineage, entry | origin | {"masked": task.masked})
        policy = ReservoirPolicy(task.interface, search.best, search.transitions, lineage)
        notes = (*task.notes, *tester.notes(), *remarks)
        return Run(policy, policy, steps, tester.steps, tester.curve(), notes, details | found)


def _mapping_of(mapping: Any) -> Mapping | None:
    if isinstance(mapping, str | os.PathLike):
        return Mapping.load(mapping)
    if mapping is None or isinstance(mapping, Mapping):
        return mapping
    try:
        return Mapping.from_json(mapping)
    except (AttributeError, KeyError, TypeError) as error:
        raise HeadstartError(f"mapping must be a Mapping, its JSON or its file, not {mapping!r:.80}") from error


def _check_fit(own: Interface, task: Task) -> None:
    """Raise unless a policy with that interface can act in the task as it stands."""
    other = task.interface
    if (len(own.inputs), len(own.actions)) != (len(other.inputs), len(other.actions)):
        cause = (
            f"it has {len(own.inputs)} inputs and {len(own.actions)} actions, "
            f"and the task {len(other.inputs)} and {len(other.actions)}"
        )
    elif own.named_inputs and other.named_inputs and own.inputs != other.inputs:
        cause = f"its inputs are {', '.join(own.inputs):.80}, and the task's {', '.join(other.inputs):.80}"
    elif own.named_actions and other.named_actions and own.actions != other.actions:
        cause = f"its actions are {', '.join(own.actions):.80}, and the task's {', '.join(other.actions):.80}"
    elif own.groups != other.groups or not np.allclose(
        [own.action_low, own.action_high], [other.action_low, other.action_high]
    ):
        cause = "their action spaces differ"
    else:
        return
    raise HeadstartError(f"the policy does not fit {task.name}: {cause}; use transfer to adapt it")
