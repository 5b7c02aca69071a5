"""The default learner: CMA-ES on the weights of a reservoir that grows when progress stalls."""

from dataclasses import dataclass

from headstart.errors import whole
from headstart.reservoir.cma.growth import Growth
from headstart.reservoir.experience import Experience, observed_scaler
from headstart.reservoir.network import MAX_UNITS, Scaler
from headstart.reservoir.start import Setting, Start
from headstart.reservoir.trial import Search
from headstart.tasks.task import Task

COMPILED_STEPS, PYTHON_STEPS = 10_000_000, 1_000_000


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
        return COMPILED_STEPS if task.compiled else PYTHON_STEPS

    def scaler(self, task: Task, experience: Experience) -> Scaler:
        return observed_scaler(task, experience)

    def search(self, setting: Setting, start: Start) -> Search:
        return Growth(setting, start, self.population, self.max_units)
