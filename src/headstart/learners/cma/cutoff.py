"""Cuts hopeless episodes short, in tasks where a total can only fall."""

import collections
import math

import numpy as np

from headstart.rollout.batch import RolloutResult

HOPELESS, MEMORY = 1.25, 6  # an episode is cut at this many times the best networks' worst cost in so many generations
RELAX = 3  # the floor drops by this factor if lucky starts set it so high that it caught most of the best networks


class Cutoff:
    """Keeps the `floor` of a stage's batches."""

    def __init__(self, costly: bool) -> None:
        self.costly = costly  # has no reward or return so far been positive?
        self.floor = -math.inf
        self._worst: collections.deque[float] = collections.deque(maxlen=MEMORY)
        self._longest = 0

    def uncut(self, outcome: RolloutResult, floor: float) -> np.ndarray:
        """The returns, as if each episode that was cut had gone on at the same rate as long as the longest."""
        self._longest = max(self._longest, outcome.lengths.max())
        return np.where(outcome.returns < floor, outcome.returns * self._longest / outcome.lengths, outcome.returns)

    def follow(self, returns: np.ndarray) -> None:
        """Take a generation's returns, with the best network's first."""
        self.costly = self.costly and bool(returns.max() <= 0)
        best = returns[: max(2, len(returns) // 4)]
        too_high = 2 * np.count_nonzero(best < self.floor) > best.size
        self._worst.append(RELAX * self.floor if too_high else max(best.min(), self.floor))
        self.floor = HOPELESS * min(self._worst) if self.costly and min(self._worst) < 0 else -math.inf
