"""A task's transitions as one table, whose columns are its inputs and then its actions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headstart.tasks.interface import Interface, has_range
from headstart.tasks.transitions import Transitions

INPUT, DISCRETE, CONTINUOUS = range(3)


@dataclass(frozen=True, eq=False)
class Sample:
    """A discrete action's column is 1 where it was taken, and 0 elsewhere."""

    names: tuple[str, ...]  # only to write links with
    kinds: np.ndarray  # of each column: INPUT, DISCRETE or CONTINUOUS
    parts: np.ndarray  # of each discrete action's column, the number of its group; -1 for the others
    values: np.ndarray  # (T, columns)
    low: np.ndarray  # of each column; NaN where it declares no range
    high: np.ndarray
    rewards: np.ndarray
    clock: np.ndarray

    @classmethod
    def of(cls, interface: Interface, transitions: Transitions) -> "Sample":
        groups, choices = interface.groups, sum(interface.groups)
        taken = [transitions.actions[:, [part]] == np.arange(size) for part, size in enumerate(groups)]
        values = np.hstack([transitions.inputs, *taken, transitions.actions[:, len(groups) :]], dtype=float)
        low = np.concatenate([interface.low, np.zeros(choices), interface.action_low[len(groups) :]])
        high = np.concatenate([interface.high, np.ones(choices), interface.action_high[len(groups) :]])
        low, high = np.where(has_range(low, high), [low, high], np.nan)
        values, rewards = (np.where(np.isfinite(part), part, 0) for part in (values, transitions.rewards.astype(float)))
        kinds = np.repeat(
            [INPUT, DISCRETE, CONTINUOUS], [len(interface.inputs), choices, len(interface.actions) - choices]
        )
        parts = np.full(len(kinds), -1)
        parts[kinds == DISCRETE] = np.repeat(np.arange(len(groups)), groups)
        return cls(interface.inputs + interface.actions, kinds, parts, values, low, high, rewards, transitions.clock)

    @cached_property
    def is_input(self) -> np.ndarray:
        return self.kinds == INPUT

    @cached_property
    def discrete(self) -> np.ndarray:
        return self.kinds == DISCRETE

    @cached_property
    def inputs(self) -> int:
        """How many of the columns are inputs."""
        return int(self.is_input.sum())

    @cached_property
    def mean(self) -> np.ndarray:
        return self.values.mean(0)

    @cached_property
    def varies(self) -> np.ndarray:
        return self.values.std(0) > 1e-12 * np.abs(self.mean)

    @cached_property
    def spread(self) -> np.ndarray:
        """1 for a constant column."""
        return np.where(self.varies, self.values.std(0), 1)

    @cached_property
    def scores(self) -> np.ndarray:
        """The values, with mean 0 and spread 1."""
        return (self.values - self.mean) / self.spread * self.varies

    @cached_property
    def flags(self) -> np.ndarray:
        """Which columns take exactly two values."""
        return ((self.values == self.values.min(0)) | (self.values == self.values.max(0))).all(0) & self.varies

    def mixed(self, mix: np.ndarray) -> "Sample":
        """The sample whose columns are those sums of these. Only a column on its own keeps its range."""
        first = np.abs(mix).argmax(0)
        sign = np.where(np.count_nonzero(mix, axis=0) == 1, mix.sum(0), np.nan)
        low, high = np.sort([sign * self.low[first], sign * self.high[first]], axis=0)
        names = tuple(self.names[column] for column in first)
        return Sample(
            names, self.kinds[first], self.parts[first], self.values @ mix, low, high, self.rewards, self.clock
        )

    def only(self, columns: np.ndarray) -> "Sample":
        """The sample of those columns alone."""
        return self.mixed(np.eye(len(self.kinds))[:, columns])

    def times(self, before: int, after: int) -> np.ndarray:
        """The steps that have that many others on each side, in their own episode."""
        times = np.flatnonzero(self.clock[: max(len(self.clock) - after, 0)] >= before)
        return times[(times >= before) & (self.clock[times + after] == self.clock[times] + after)]
