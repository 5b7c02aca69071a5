"""Steps that were played, as plain arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

STORED = "inputs", "actions", "rewards", "clock"  # what a policy's file keeps
STORED_NUMBERS = 250_000  # and the most numbers that it keeps of them


@dataclass(frozen=True, eq=False)
class Transitions:
    """T steps in order. At step t the agent saw `inputs[t]`, did `actions[t]` and got `rewards[t]`.

    The fields that a replay buffer needs besides are None in transitions that come from a file.
    """

    inputs: np.ndarray  # (T, K), not scaled
    actions: np.ndarray  # (T, parts), raw: an index for each group, then the continuous values
    rewards: np.ndarray  # (T,)
    clock: np.ndarray  # (T,): the steps before this one in its episode
    allowed: np.ndarray | None = None  # (T, L): 1 for each action that could be chosen
    next_inputs: np.ndarray | None = None  # (T, K): what the step led to, also at an episode's end
    next_allowed: np.ndarray | None = None  # (T, L); it may allow nothing after a terminal step
    terminated: np.ndarray | None = None  # (T,)
    truncated: np.ndarray | None = None  # (T,): by the task's time limit; an episode that we cut short has neither

    @classmethod
    def joined(cls, runs: Sequence["Transitions"]) -> "Transitions":
        """One after another."""
        columns = [[getattr(run, field.name) for run in runs] for field in fields(cls)]
        return cls(*(np.concatenate(column) for column in columns if all(part is not None for part in column)))

    @property
    def masked(self) -> bool:
        """Was any action ruled out?"""
        return self.allowed is not None and not self.allowed.all()

    def arrays(self) -> dict[str, np.ndarray]:
        """What a policy's file keeps, by name."""
        kept = STORED_NUMBERS // (self.inputs.shape[1] + self.actions.shape[1] + 2)
        return {name: getattr(self, name)[:kept].astype(float if name == "inputs" else np.float32) for name in STORED}

    def after(self, steps: int) -> np.ndarray:
        """The times t that have at least that many earlier steps in their episode."""
        return np.flatnonzero(self.clock >= steps)

    def mean_return(self) -> float:
        """That of the whole episodes. Minus infinity if there are none, or if any but the last was cut short."""
        if self.terminated is None or self.truncated is None:
            return -math.inf
        ends = np.flatnonzero(self.terminated | self.truncated)
        if not len(ends) or len(ends) != np.count_nonzero(self.clock[1:] == 0) + (ends[-1] == len(self.clock) - 1):
            return -math.inf
        return float(self.rewards[: ends[-1] + 1].sum(dtype=float)) / len(ends)

    def contrasts(self, groups: tuple[int, ...]) -> np.ndarray:
        """The actions as columns of mean 0: each choice's contrasts, then the continuous values with spread 1."""
        choices, values = np.split(self.actions, [len(groups)], axis=1)
        columns = values / values.std(axis=0, dtype=float).clip(1e-30)
        if groups:
            chosen = contrasts(groups)[choices.astype(int) + np.cumsum(groups) - groups].sum(axis=1)
            columns = np.hstack([chosen, columns])
        return columns - columns.mean(axis=0)


def contrasts(groups: tuple[int, ...]) -> np.ndarray:
    """Orthonormal columns for the differences between each group's values, which are all that a choice depends on."""
    basis, first = np.zeros((sum(groups), sum(groups))), 0
    for size in groups:
        for n in range(1, size):
            basis[first : first + n + 1, first + n] = np.append(np.ones(n), -n) / np.sqrt(n * (n + 1))
        first += size
    return basis[:, basis.any(axis=0)] if basis.any() else basis[:, :1] + 1
