"""The record of one run of learning, the same for every family."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from headstart.core import outputs, storage

Axis = Literal["steps", "episodes"]


class Savable:
    """Something that users keep in a file: a policy or a dictionary."""

    def stored(self) -> storage.Stored:
        """The header and arrays of its file."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """What `headstart show` prints, as JSON values."""
        raise NotImplementedError

    def save(self, path: storage.PathLike) -> None:
        """Write it to an `.npz` file, atomically. It replaces only a saved file of its own kind."""
        stored = self.stored()
        outputs.check(path, stored.kind)
        storage.save(path, stored)


class Policy(Protocol):
    """What acts. Observations and actions are as the environment gives and takes them."""

    def reset(self) -> None: ...
    def act(self, observation: Any) -> Any: ...
    def stored(self) -> storage.Stored: ...
    def save(self, path: storage.PathLike) -> None: ...


@dataclass(frozen=True, eq=False)
class Curve:
    """Scores during learning.

    `steps[i]` is the number of environment steps spent when `score[i]` was taken. On the axis "steps", a score is
    the current policy's mean return on held-out episodes, and the first is taken at 0. On the axis "episodes",
    point i is episode i + 1 and its score is that episode's own return.
    """

    steps: np.ndarray
    score: np.ndarray
    axis: Axis = "steps"

    @property
    def position(self) -> np.ndarray:
        """Where each point lies along the axis."""
        return self.steps if self.axis == "steps" else np.arange(1, len(self.score) + 1)


@dataclass(frozen=True, eq=False)
class Run:
    """The outcome of `train`, `transfer` or `imitate`."""

    policy: Policy
    knowledge: Savable  # what `transfer` takes: the policy itself, or a dictionary
    steps: int  # spent on learning or choosing
    test_steps: int  # spent only on reporting
    curve: Curve
    notes: tuple[str, ...] = ()  # sentences for the user: what was chosen and why, what stood in for what
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # the family's own, as JSON values

    @property
    def score(self) -> float:
        """The last score on the curve."""
        return float(self.curve.score[-1])
