"""What a learner is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from headstart.learners.budget import Budget
from headstart.mappings.mapping import Mapping
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.practice import Practice
from headstart.rollout.batch import Evaluator, RolloutBatch, RolloutResult
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

DEFAULT_STEPS = 100_000  # on an environment that runs in Python


@dataclass(frozen=True, eq=False)
class WarmStart:
    """A policy for a learner to start from."""

    name: str
    network: Network  # for the target task
    whole: bool = False  # do its input and readout weights count, or only its reservoir?
    mapping: Mapping | None = None
    source: ReservoirPolicy | None = None  # what it was made from
    learned: bool = False  # did making it take the warm-up's steps?
    foreign: bool = False  # did those steps show its source's task to move quite otherwise?
    played: tuple[Transitions, ...] = ()  # the steps that choosing it took, which a learner may reuse
    returns: tuple[float, ...] = ()  # its own, among those

    def __str__(self) -> str:
        if self.mapping:
            return f"{self.name}:\n{self.mapping}"
        if self.network.units:
            return f"{self.name}: a reservoir of {self.network.units} units, with new input and readout weights"
        return f"{self.name}: nothing is copied"


class Checkpoint(Protocol):
    """What lets a run resume. It keeps the evaluator's results, and the state of a learner that steps for itself."""

    def record(self, batch: RolloutBatch, allowance: int) -> tuple[RolloutResult, Transitions]:
        """Play the batch and keep its steps, unless an interrupted run did so."""

    def resume(self) -> dict[str, np.ndarray] | None:
        """What an interrupted run last kept, if anything. The budget goes back to where it stood then."""

    def keep(self, state: dict[str, np.ndarray]) -> None:
        """Take the state between two episodes. The arrays may be saved later, so they must not change."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What a learner knows of its run."""

    task: Task
    transitions: Transitions  # the warm-up's random play
    seed: int
    units: int | None  # a fixed size for the reservoir
    budgeted: bool  # did the user give a number of steps or minutes?
    evaluator: Evaluator
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Learned:
    """What a learner has to say. Its policy is the last that it offered to the budget."""

    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # as JSON values
    practice: Practice | None = None  # for the policy to keep


class Learner(Protocol):
    """A learner's settings, as a frozen dataclass."""

    def budget(self, task: Task) -> int:
        """The steps that a run may spend when the user gives none."""

    def warm_up(self, task: Task) -> int:
        """The most steps of random play that a run begins with."""

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        """How it scales inputs that bring no scaling with them."""

    def learn(self, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
        """Spend the budget, and offer it each policy that is the best so far."""
