"""The default learner: CMA-ES on the weights of a reservoir that grows when progress stalls."""

from dataclasses import dataclass

from headstart.core.errors import whole
from headstart.learners.base import DEFAULT_STEPS, Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.learners.evolution import evolve
from headstart.learners.cma.growth import Growth
from headstart.reservoir.network import MAX_UNITS, Scaler
from headstart.rollout.random_play import STEPS, observed_scaler
from headstart.tasks.transitions import Transitions
from headstart.tasks.task import Task

COMPILED_STEPS = 10_000_000


@dataclass(frozen=True)
class Cma:
    """The default learner's settings."""

    population: int | None = None  # by default 4 + 3 ln(weights), and more after each restart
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
        return evolve(Growth(setting, start, self.population, self.max_units), setting, start, budget)
