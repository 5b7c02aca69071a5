"""An environment and a budget for a Stable-Baselines3 agent, as the upper floors see it."""

from dataclasses import replace
from typing import Any

import numpy as np

from headstart.core import storage
from headstart.core.errors import HeadstartError, one_of, whole
from headstart.core.outputs import PathLike
from headstart.core.problem import Problem, Resources, Source
from headstart.core.run import Policy, Run
from headstart.core.streams import key
from headstart.learners.budget import Budget, Limits
from headstart.mappings.mapping import Copy, Mapping
from headstart.rollout import replay
from headstart.rollout.environment import opened
from headstart.sb3 import models
from headstart.sb3.agents import Agent
from headstart.sb3.contest import player
from headstart.sb3.envs import TaskEnv, can_share_process, spaces_of
from headstart.sb3.starts import Origin, Selection, Start
from headstart.sb3.surgery import rewired
from headstart.sb3.tuning import tune
from headstart.tasks.task import Task
from headstart.training import evaluation, testing
from headstart.training.given_mapping import GivenMapping
from headstart.training.problem import MAX_EPISODES
from headstart.training.run import UNIMPROVED
from headstart.training.until import checker, ending

METHODS = ("auto", "scratch")
DEFAULT_STEPS = 100_000
SURGERY_STEPS = 100_000  # with steps=0, the mapping may take what it would of this budget


class Sb3Problem:
    """A `Problem`. Its learner is its source's algorithm, with that source's settings."""

    def __init__(
        self,
        task: Task,
        *,
        source_task: Task | None = None,
        steps: int | None = None,
        until: float | None = None,
        minutes: float | None = None,
        test_episodes: int | None = None,
        mapping: Mapping | dict[str, Any] | PathLike | None = None,
        input: dict[str, str] | None = None,
        action: dict[str, str] | None = None,
    ) -> None:
        self.task, self._source_task = _real(task), source_task and _real(source_task)
        self._tuning = steps is None or whole("steps", steps, least=0) > 0
        self._limits = Limits.of(DEFAULT_STEPS, steps if self._tuning else SURGERY_STEPS, minutes, until)
        self._tests = None if test_episodes is None else whole("test_episodes", test_episodes, most=MAX_EPISODES)
        self._mapping = GivenMapping(mapping, input, action)
        self._target = spaces_of(self.task)

    @property
    def name(self) -> str:
        return self.task.title

    def settings(self) -> dict[str, Any]:
        return {
            "task": self.task.identity(),
            "source_task": self._source_task and self._source_task.identity(),
            "steps": self._limits.steps if self._tuning else 0,
            "until": self._limits.until,
            "minutes": self._limits.minutes,
            "test_episodes": self._tests,
        } | self._mapping.settings()

    def behaviour(self) -> Any:
        return replay.fingerprint(self.task)

    def travels(self) -> bool:
        return all(replay.travels(task) for task in (self.task, self._source_task) if task)

    def in_study(self) -> "Sb3Problem":
        return self

    def check(self, source: Source | Problem, method: str) -> None:
        one_of("method for a Stable-Baselines3 model:", method, METHODS)
        origins = self._origins(source)
        for origin in origins:
            origin.check(self.task, self._target, learnable=self._source_task is not None or method == "scratch")
            self._scratch(origin.agent, seed=0)  # does its algorithm take the task's spaces?

    def train(self, seed: int, resources: Resources) -> Run:
        raise HeadstartError("a Stable-Baselines3 model takes its settings from a source; give one")

    def transfer(self, source: Source, method: str, seed: int, resources: Resources) -> Run:
        task, origins = self.task, self._origins(source)
        shared = all(origin.agent.environments == 1 for origin in origins) or can_share_process(task)
        selection = Selection([] if method == "scratch" else origins, self._source_task, self._target, seed)

        def policy(**marks: bool) -> Agent:
            entry = {"task": task.title, "learner": budget.best.algorithm.name, "steps": budget.spent, "seed": seed}
            return replace(budget.best, lineage=(*budget.best.lineage, entry | {"method": method} | marks))

        with opened(task) as env:
            play = player(env)
            budget = Budget(self._limits, resources, checker(play, self._limits.until, seed, compiled=False))
            budget.offer(selection.starts[0].agent if selection.starts else self._scratch(origins[0].agent, seed))
            selection.run(task, play, budget, self._tuning)
            start, chosen = next(iter(selection.starts), None), budget.spent
            agent = budget.best
            notes = [*task.notes, *agent.notes, *(_explained(start, chosen, selection.source_steps) if start else ())]
            if agent.environments > 1 and not shared:
                notes.append(_ALONE.format(task.name, agent.environments))
                budget.offer(agent := models.alone(agent))
            if self._tuning:
                try:
                    notes += tune(agent, selection, task, env, budget, seed)
                except KeyboardInterrupt:
                    if resources.checkpoint:
                        storage.save(resources.checkpoint, policy(unfinished=True).stored())
                    raise
                notes += [*ending(budget), *[UNIMPROVED] * (start is not None and budget.best is agent)]
            notes += [_NORMALISED] * (agent.normaliser is not None)
            episodes = self._tests or (None if self._tuning else testing.FEW_EPISODES)
            tests = testing.held_out(play, budget.policies | {budget.spent: budget.best}, task, seed, episodes)
        resources.progress(budget.steps, budget.steps)

        details = {
            "transfer": str(start or "scratch: nothing is copied"),
            "source": start and start.source,
            "warm_up": len(selection.played.clock) if selection.played else 0,
            "mapping_steps": chosen + selection.source_steps,
            "source_task_steps": selection.source_steps,
        }
        final = policy()
        return Run(final, final, budget.spent, tests.steps, tests.curve, (*notes, *tests.notes), details)

    def handed_over(self, run: Run, seed: int) -> Run:
        """The run with a real model as its knowledge, attached to environments that open when it first needs them."""
        agent: Any = run.policy
        envs = [TaskEnv(self.task, self._target) for _ in range(agent.environments)]
        return replace(run, knowledge=models.attached(agent, envs, key(seed, "handed over")))

    def plan(self, source: Source, method: str, seed: int) -> dict[str, Any]:
        origins = self._origins(source)
        selection = Selection([] if method == "scratch" else origins, self._source_task, self._target, seed)
        budget = Budget(self._limits, Resources())
        with opened(self.task) as env:
            selection.run(self.task, player(env), budget, self._tuning)
        if not (starts := selection.starts):
            return {"text": "scratch: nothing is copied", "mapping": None, "candidates": []}
        notes = [*starts[0].agent.notes, *_explained(starts[0], budget.spent, selection.source_steps)]
        candidates = [{"name": one.name, "source": one.source, "mapping": one.mapping.to_json()} for one in starts]
        return {
            "text": "\n".join([str(starts[0]), *(f"Note: {note}" for note in notes)]),
            "mapping": candidates[0]["mapping"],
            "candidates": candidates,
            "mapping_steps": budget.spent + selection.source_steps,
        }

    def references(self, source: Source, seed: int, resources: Resources) -> dict[str, float | None]:
        agents = [origin.agent for origin in self._origins(source)]
        fitting = [agent for agent in agents if not evaluation.misfit(agent.interface, self.task.interface)]
        with opened(self.task) as env:
            random, *scores = (
                testing.mean_return(player(env), agent, self.task, seed, self._limits.steps, self._tests)
                for agent in (None, *fitting)
            )
        return {"random": random, "unchanged": max(scores, default=None)}

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        assert isinstance(policy, Agent)
        if cause := evaluation.misfit(policy.interface, self.task.interface):
            raise HeadstartError(f"the model does not fit {self.name}: {cause}; use transfer to adapt it")
        with opened(self.task) as env:
            return evaluation.returns(player(env), policy, self.task, episodes, seed, resources.progress)

    def _origins(self, source: object) -> list[Origin]:
        """The sources, with the names that their task gives to their inputs and actions."""
        origins = []
        for agent in source if isinstance(source, tuple) else (source,):
            if not isinstance(agent, Agent):
                raise HeadstartError("Stable-Baselines3 models and other sources cannot be mixed; `imitate` the models")
            if old := self._source_task:
                if cause := evaluation.misfit(agent.interface, old.interface):
                    raise HeadstartError(f"the model does not fit its source_task {old.name}: {cause}")
                agent = replace(agent, spaces=replace(agent.spaces, interface=old.interface))
            origins.append(Origin(agent, self._mapping.between(agent.interface, self.task.interface)))
        return origins

    def _scratch(self, source: Agent, seed: int) -> Agent:
        return models.untrained(rewired(source, Copy((), ()), self._target), key(seed, "scratch"))


_NORMALISED = (
    "The model needs its VecNormalize, which is attached; an output NAME.zip has NAME.vecnormalize.pkl beside it."
)
_ALONE = (
    "Instances of {} were not shown to be independent in one process, so the model learns from one rather than {}, "
    "with as many steps between updates as before."
)


def _real(task: Task) -> Task:
    return replace(task, compiled=None, stand_in=False)


def _explained(start: Start, steps: int, source_steps: int) -> list[str]:
    notes = []
    if steps or source_steps:
        notes.append(
            f"auto chose the mapping {start.name!r}, which took {steps:,} steps in the new task"
            + f" and {source_steps:,} in the old one" * bool(source_steps)
            + "."
        )
    if not start.exact:
        notes.append("An action's range does not map onto its new range, so the actions are only near the source's.")
    return notes
