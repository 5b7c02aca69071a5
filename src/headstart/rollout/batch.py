"""What a learner asks to have played, and what it is told in return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from headstart.reservoir.network import ACTION, Network, Scaler
from headstart.reservoir.workspaces import GREEDY, Sarsa

UNLIMITED = 1 << 62


@dataclass(frozen=True, eq=False)
class RolloutBatch:
    """P networks behind one scaler, each to play E episodes."""

    weights: np.ndarray  # (P, L + N, 1 + K + N) float32, padded with zeros to the largest N
    units: np.ndarray  # (P,)
    scaler: Scaler
    keys: np.ndarray  # (P, E) uint32; an episode's start and luck depend on its key alone
    sarsa: Sarsa = GREEDY
    horizon: int = UNLIMITED  # an episode is cut after this many steps
    squashed: np.ndarray | bool = False  # of each network, or of all
    hears_actions: np.ndarray | bool = False

    @classmethod
    def of(cls, networks: Sequence[Network], keys: np.ndarray, **options: Any) -> "RolloutBatch":
        """The networks share the first one's scaler. Keys of shape (E,) give them all the same episodes."""
        units = np.array([network.units for network in networks])
        first, spare = networks[0], units.max() - units[0]
        weights = np.zeros((len(networks), *np.add(first.weights.shape, spare)), np.float32)
        for slot, network in zip(weights, networks, strict=True):
            slot[: len(network.weights), : network.weights.shape[1]] = network.weights
        options["squashed"] = np.array([network.squashed for network in networks])
        options["hears_actions"] = np.array([network.hears_actions for network in networks])
        return cls(weights, units, first.scaler, np.broadcast_to(keys, (len(units), keys.shape[-1])), **options)

    def network(self, index: int) -> Network:
        """One of the networks, without its padding. Of its roles it keeps only those that change how it acts."""
        units, outputs = self.units[index], self.weights.shape[1] - self.capacity
        squashed, hears = (bool(np.take(flag, index, mode="clip")) for flag in (self.squashed, self.hears_actions))
        weights = self.weights[index, : outputs + units, : 1 + len(self.scaler.gain) + units]
        return Network(weights, self.scaler, np.full(outputs * hears, ACTION), squashed=squashed)

    @property
    def capacity(self) -> int:
        """N: the units that each network is padded to."""
        return self.weights.shape[2] - 1 - len(self.scaler.gain)


@dataclass(frozen=True, eq=False)
class RolloutResult:
    """What came of a batch."""

    steps: int
    returns: np.ndarray  # (P, E); NaN where the steps ran out first
    lengths: np.ndarray  # (P, E)
    weights: np.ndarray  # as in the batch, after learning

    @classmethod
    def blank(cls, batch: RolloutBatch) -> "RolloutResult":
        """Arrays for an evaluator to fill in."""
        returns, lengths = np.full(batch.keys.shape, np.nan), np.zeros(batch.keys.shape, np.int64)
        return cls(0, returns, lengths, batch.weights.copy())

    @property
    def complete(self) -> bool:
        """Was every episode played to its end?"""
        return bool(np.count_nonzero(self.lengths) == self.lengths.size)


def episode_keys(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Keys for fresh episodes."""
    return random.integers(1 << 32, size=shape, dtype=np.uint32)


class Evaluator(Protocol):
    """Where batches are played."""

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        """Play the batch, stopping short of more than `allowance` steps."""
