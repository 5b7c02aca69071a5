"""CMA-ES on the weights of a reservoir that grows: the default learner on compiled tasks."""

from dataclasses import dataclass

import numpy as np

from headstart.core.errors import whole
from headstart.core.streams import stream
from headstart.learners.base import DEFAULT_STEPS, Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.learners.cma.growth import Growth
from headstart.learners.evolution import evolve
from headstart.reservoir.network import MAX_UNITS, Network, Scaler
from headstart.rollout.batch import RolloutBatch, episode_keys
from headstart.rollout.random_play import STEPS, observed_scaler
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

COMPILED_STEPS = 10_000_000


@dataclass(frozen=True)
class Cma:
    """The settings of the learner `cma`."""

    population: int | None = None  # at first, and by default 4 + 3 ln(weights); it grows as a run goes on
    max_units: int = 32  # growth stops there

    def __post_init__(self) -> None:
        if self.population is not None:
            object.__setattr__(self, "population", whole("population", self.population, 4, 10**4))
        object.__setattr__(self, "max_units", whole("max_units", self.max_units, 0, MAX_UNITS))

    def budget(self, task: Task) -> int:
        return COMPILED_STEPS if task.compiled else DEFAULT_STEPS

    def warm_up(self, task: Task) -> int:
        return STEPS

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        return observed_scaler(task, transitions)

    def learn(self, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
        random = stream(setting.seed, "watch")

        def watch(network: Network) -> np.ndarray:
            batch = RolloutBatch.of([network], episode_keys(random, 1))
            result, transitions = setting.checkpoint.record(batch, budget.left)
            budget.spend(result.steps)
            return transitions.inputs

        return evolve(Growth(setting, start, self.population, self.max_units, watch), setting, start, budget)
