"""A short stretch of random play. It shows the inputs' spread, and how a task's inputs and actions hang together."""

import math
from dataclasses import dataclass, fields

import numpy as np

from headstart.core.streams import stream
from headstart.reservoir.kernel.workspace import CLOCK, REWARD, STATUS_ROWS
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutBatch, Sarsa, episode_keys
from headstart.tasks.task import Task

STEPS, EPISODES, HORIZON = 1000, 30, 200  # a survey ends at so many steps or episodes, whichever comes first
LEAST_SPREAD = 0.07  # of an input, as a share of half its declared range
STORED_NUMBERS = 250_000  # the most that a policy's file keeps of its survey


@dataclass(frozen=True, eq=False)
class Transitions:
    """T steps in order. At step t the agent saw `inputs[t]`, did `actions[t]` and got `rewards[t]`."""

    inputs: np.ndarray  # (T, K), not scaled
    actions: np.ndarray  # (T, parts): an index for each group, or the continuous values
    rewards: np.ndarray  # (T,)
    clock: np.ndarray  # (T,): the steps before this one in its episode

    @classmethod
    def of(cls, trace: np.ndarray, inputs: int) -> "Transitions":
        """From an outcome's trace."""
        seen, done = np.split(trace[:, STATUS_ROWS:], [inputs], axis=1)
        return cls(seen, done, trace[:, REWARD], trace[:, CLOCK] - 1)

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields by name, cut to the size that a policy file keeps."""
        kept = STORED_NUMBERS // (self.inputs.shape[1] + self.actions.shape[1] + 2)
        return {field.name: getattr(self, field.name)[:kept] for field in fields(self)}

    def after(self, steps: int) -> np.ndarray:
        """The times t that have at least that many earlier steps in their episode."""
        return np.flatnonzero(self.clock >= steps)

    def mean_return(self) -> float:
        """That of random play, or minus infinity if the survey saw no episodes through to their ends."""
        starts = np.flatnonzero(self.clock == 0)
        if len(starts) < 2 or self.clock.max() + 1 >= HORIZON:
            return -math.inf
        return float(self.rewards[: starts[-1]].sum(dtype=float)) / (len(starts) - 1)

    def scaled(self, scaler: Scaler) -> np.ndarray:
        return scaler.scaled(self.inputs)

    def contrasts(self, groups: tuple[int, ...]) -> np.ndarray:
        """The actions as columns of mean 0: the continuous values with spread 1, or each choice's contrasts."""
        if not groups:
            centred = self.actions - self.actions.mean(axis=0, dtype=float)
            return centred / centred.std(axis=0).clip(1e-30)
        chosen = contrasts(groups)[self.actions.astype(int) + np.cumsum(groups) - groups].sum(axis=1)
        return chosen - chosen.mean(axis=0)

    def features(self, network: Network) -> np.ndarray:
        """(T, 1 + K + N): what the network's readout would have seen."""
        return network.features(self.inputs, self.clock)


def contrasts(groups: tuple[int, ...]) -> np.ndarray:
    """Orthonormal columns for the differences between each group's values, which are all that a choice depends on."""
    basis, first = np.zeros((sum(groups), sum(groups))), 0
    for size in groups:
        for n in range(1, size):
            basis[first : first + n + 1, first + n] = np.append(np.ones(n), -n) / np.sqrt(n * (n + 1))
        first += size
    return basis[:, basis.any(axis=0)] if basis.any() else basis[:, :1] + 1


def survey(task: Task, seed: int, budget: int) -> RolloutBatch:
    """The batch that gathers transitions, on at most a quarter of the budget."""
    network = Network.blank(len(task.interface.actions), Scaler.declared(task))
    keys = episode_keys(stream(seed, "survey"), EPISODES)
    return RolloutBatch.of(
        [network], keys, sarsa=Sarsa(epsilon=1), horizon=HORIZON, record=max(1, min(STEPS, budget // 4))
    )


def observed_scaler(task: Task, transitions: Transitions) -> Scaler:
    """Each input has mean 0 and spread 1 in the transitions.

    Random play explores little, so an input with a declared range has a least spread.
    """
    inputs = transitions.inputs.astype(float)
    unknown = Scaler(np.zeros(inputs.shape[1]), np.full(inputs.shape[1], np.inf))
    centre, spread = inputs.mean(0), np.maximum(inputs.std(0), LEAST_SPREAD / Scaler.declared(task, unknown).gain)
    flat = spread <= 1e-6 * np.abs(centre) + 1e-30
    return Scaler(centre, 1 / np.where(flat, np.maximum(np.abs(centre), 1), spread))
