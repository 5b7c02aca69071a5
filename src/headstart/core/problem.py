"""The one protocol through which the upper floors see a family."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from headstart.core.run import Policy, Run, Savable

# The environment variables of a worker process, which has one core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _ignore(done: float, total: float) -> None:
    pass


@dataclass(frozen=True)
class Resources:
    """How a run is carried out. Nothing here changes its numbers."""

    workers: int = 1
    progress: Callable[[float, float], None] = _ignore  # called with (done, total)
    checkpoint: Path | None = None  # where a long run keeps what it needs to resume


class Problem(Protocol):
    """A task with a learner and a budget. It survives cloudpickle, and needs no file once it is built."""

    @property
    def name(self) -> str:
        """The task, as the user would call it."""

    def settings(self) -> dict[str, Any]:
        """Everything that decides a run's numbers but its source, method and seed, as JSON values by option name."""

    def check(self, source: "Savable | Problem", method: str) -> None:
        """Raise now if `method` is unknown, or cannot carry that source (or what that problem learns) to here."""

    def train(self, seed: int, resources: Resources) -> Run:
        """Learn with no source, so as to become one."""

    def transfer(self, source: Savable, method: str, seed: int, resources: Resources) -> Run:
        """Learn with the source's help. The method "scratch" is the baseline."""

    def plan(self, source: Savable, method: str, seed: int) -> dict[str, Any]:
        """What `transfer` would copy where, as JSON values; the key "text" has it for people."""

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        """One return for each fresh episode, without learning."""
