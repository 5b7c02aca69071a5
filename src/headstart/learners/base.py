"""Where a search starts, and what a learner must offer."""

from dataclasses import dataclass
from typing import Protocol

from headstart.mappings.mapping import Mapping
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import Search
from headstart.rollout.transitions import Transitions
from headstart.tasks.task import Task


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What a transfer method hands to a learner."""

    name: str
    network: Network  # for the target task
    whole: bool = False  # do its input and readout weights count, or only its reservoir?
    mapping: Mapping | None = None

    def __str__(self) -> str:
        if self.mapping:
            return f"{self.name}:\n{self.mapping}"
        if self.network.units:
            return f"{self.name}: a reservoir of {self.network.units} units, with new input and readout weights"
        return f"{self.name}: nothing is copied"


@dataclass(frozen=True, eq=False)
class Setting:
    """What a learner knows of its run."""

    task: Task
    transitions: Transitions
    seed: int
    units: int | None  # a fixed size for the reservoir
    budgeted: bool  # did the user give a number of steps?


class Learner(Protocol):
    """A learner's settings, as a frozen dataclass."""

    def budget(self, task: Task) -> int:
        """The steps that a run may spend when the user gives none."""

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        """How it scales inputs that bring no scaling with them."""

    def search(self, setting: Setting, start: WarmStart) -> Search: ...
