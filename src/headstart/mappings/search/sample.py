"""A task's transitions as one table, whose columns are its inputs and then its actions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from headstart.reservoir.network import has_range
from headstart.rollout.transitions import Transitions
from headstart.tasks.interface import Interface


@dataclass(frozen=True, eq=False)
class Sample:
    """A discrete action's column is 1 where it was taken, and 0 elsewhere."""

    names: tuple[str, ...]  # only to write links with
    values: np.ndarray  # (T, columns)
    low: np.ndarray  # of each column; NaN where it declares no range
    high: np.ndarray
    inputs: int  # how many of the columns
    discrete: bool
    rewards: np.ndarray
    clock: np.ndarray

    @classmethod
    def of(cls, interface: Interface, transitions: Transitions) -> "Sample":
        actions, ranges = transitions.actions, (interface.action_low, interface.action_high)
        if groups := interface.groups:
            actions = np.hstack([actions[:, [part]] == np.arange(size) for part, size in enumerate(groups)])
            ranges = np.zeros(sum(groups)), np.ones(sum(groups))
        low, high = np.append(interface.low, ranges[0]), np.append(interface.high, ranges[1])
        low, high = np.where(has_range(low, high), [low, high], np.nan)
        values, rewards = np.hstack([transitions.inputs, actions]).astype(float), transitions.rewards.astype(float)
        values, rewards = (np.where(np.isfinite(part), part, 0) for part in (values, rewards))
        names = interface.inputs + interface.actions
        return cls(names, values, low, high, len(interface.inputs), bool(groups), rewards, transitions.clock)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.values.mean(0)

    @cached_property
    def varies(self) -> np.ndarray:
        return self.values.std(0) > 1e-6 * np.abs(self.mean)

    @cached_property
    def spread(self) -> np.ndarray:
        """1 for a constant column."""
        return np.where(self.varies, self.values.std(0), 1)

    @cached_property
    def scores(self) -> np.ndarray:
        """The values, with mean 0 and spread 1."""
        return (self.values - self.mean) / self.spread * self.varies

    @cached_property
    def is_input(self) -> np.ndarray:
        return np.arange(self.values.shape[1]) < self.inputs

    def mixed(self, mix: np.ndarray) -> "Sample":
        """The sample whose columns are those sums of these. Only a column on its own keeps its range."""
        first = np.abs(mix).argmax(0)
        sign = np.where(np.count_nonzero(mix, axis=0) == 1, mix.sum(0), np.nan)
        low, high = np.sort([sign * self.low[first], sign * self.high[first]], axis=0)
        return replace(self, names=(), values=self.values @ mix, low=low, high=high, inputs=sum(first < self.inputs))

    def times(self, before: int, after: int) -> np.ndarray:
        """The steps that have that many others on each side, in their own episode."""
        times = np.flatnonzero(self.clock[: max(len(self.clock) - after, 0)] >= before)
        return times[(times >= before) & (self.clock[times + after] == self.clock[times] + after)]
