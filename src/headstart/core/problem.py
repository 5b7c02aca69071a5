"""The one protocol through which the upper floors see a family."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from headstart.core.run import Policy, Run, Savable

Source = Savable | tuple[Savable, ...]  # one, or several to choose among


def _ignore(*numbers: float) -> None:
    pass


@dataclass(frozen=True)
class Resources:
    """How a run is carried out. Nothing here changes its numbers."""

    workers: int = 1
    progress: Callable[[float, float], None] = _ignore  # called with (done, total)
    checkpoint: Path | None = None  # where a long run keeps what it needs to resume
    on_score: Callable[[float], None] = _ignore  # called with the current policy's score on counted steps


class Problem(Protocol):
    """A task with a learner and a budget. It survives cloudpickle, and needs no file once it is built."""

    @property
    def name(self) -> str:
        """The task, as the user would call it."""

    def settings(self) -> dict[str, Any]:
        """Everything that decides a run's numbers but its source, method and seed, as JSON values by option name."""

    def behaviour(self) -> Any:
        """A fingerprint of a short seeded episode, as JSON values; None if the settings say all, or nothing repeats."""

    def travels(self) -> bool:
        """Does it give the same numbers in another process?"""

    def in_study(self) -> "Problem":
        """The same, with whatever makes its runs comparable."""

    def check(self, source: "Source | Problem", method: str) -> None:
        """Raise now if `method` is unknown, or cannot carry that source (or what that problem learns) to here."""

    def train(self, seed: int, resources: Resources) -> Run:
        """Learn with no source, so as to become one."""

    def transfer(self, source: Source, method: str, seed: int, resources: Resources) -> Run:
        """Learn with the source's help. The method "scratch" is the baseline."""

    def plan(self, source: Source, method: str, seed: int) -> dict[str, Any]:
        """What `transfer` would copy where, as JSON values; the key "text" has it for people."""

    def references(self, source: Source, seed: int, resources: Resources) -> dict[str, float | None]:
        """The held-out mean returns of "random" play and of the source "unchanged", or None where there is none."""

    def evaluate(self, policy: Policy, episodes: int, seed: int, resources: Resources) -> np.ndarray:
        """One return for each fresh episode, without learning."""
