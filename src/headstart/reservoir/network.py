"""An echo state network as plain arrays, with K inputs, N units and L readouts."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from headstart.tasks.interface import has_range
from headstart.tasks.task import Task

MAX_UNITS = 1000
LOOPED = 0.001  # the least spectral radius that shows a loop among the units

# A unit's role. Learners shape the free ones, and the others are fixed. For HOLD and CHANGE, see `Network.with_change`;
# a DELAY unit ends a chain of HOLD units. MEMORY units are the actor-critic's reservoir. If there are ACTION units,
# they are the first L and have no weights of their own: after each choice they are set to the action's levels.
ROLES = FREE, HOLD, CHANGE, DELAY, ACTION, MEMORY = range(6)
HOLD_GAIN = 0.01  # so small that tanh is linear


@dataclass(frozen=True, eq=False)
class Scaler:
    """The network sees (input - centre) * gain."""

    centre: np.ndarray  # float64, for a small signal on a large value
    gain: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "centre", np.array(self.centre, np.float64))
        object.__setattr__(self, "gain", np.asarray(self.gain, np.float32))

    @classmethod
    def declared(cls, task: Task, otherwise: "Scaler | None" = None) -> "Scaler":
        """The paper's: each input's range goes to [-1, 1]. One without a range is scaled as by `otherwise`, or not."""
        low, high = task.interface.low, task.interface.high
        if task.compiled and task.compiled.scale:
            low, high = (np.full_like(low, bound) for bound in task.compiled.scale)
        known = has_range(low, high)
        low, high = np.where(known, low, -1), np.where(known, high, 1)
        centre, gain = (low + high) / 2, 2 / (high - low)
        if otherwise is None:
            return cls(centre, gain)
        return cls(np.where(known, centre, otherwise.centre), np.where(known, gain, otherwise.gain))

    def scaled(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs.astype(float) - self.centre) * self.gain


class Genes(NamedTuple):
    """What NEAR knows of a reservoir besides its weights."""

    density: float
    radius: float
    stretch: float  # the genome's unscaled weights over the network's


@dataclass(frozen=True, eq=False)
class Network:
    """One matrix multiplies the features [1, scaled inputs, units]. Its rows are the readouts, then the units."""

    weights: np.ndarray  # (L + N, 1 + K + N)
    scaler: Scaler
    roles: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))  # (N,); FREE where not given
    genes: Genes | None = None
    squashed: bool = False  # continuous readouts pass through tanh, where otherwise they are clipped

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", np.asarray(self.weights, np.float32))
        roles = np.full(self.units, FREE, np.int8)
        roles[: len(self.roles)] = self.roles
        object.__setattr__(self, "roles", roles)

    @classmethod
    def blank(cls, outputs: int, scaler: Scaler) -> "Network":
        """No units, and a readout of zeros."""
        return cls(np.zeros((outputs, 1 + len(scaler.gain))), scaler)

    @classmethod
    def of(
        cls, w_in: np.ndarray, w: np.ndarray, w_out: np.ndarray, scaler: Scaler, genes: Genes | None = None
    ) -> "Network":
        """From the paper's three matrices."""
        return cls(np.concatenate([w_out, np.concatenate([w_in, w], axis=1)]), scaler, genes=genes)

    @property
    def inputs(self) -> int:
        return len(self.scaler.gain)

    @property
    def units(self) -> int:
        return self.weights.shape[1] - 1 - self.inputs

    @property
    def outputs(self) -> int:
        return len(self.weights) - self.units

    @property
    def w_in(self) -> np.ndarray:
        """(N, 1 + K), the bias first."""
        return self.weights[self.outputs :, : 1 + self.inputs]

    @property
    def w(self) -> np.ndarray:
        """(N, N), the reservoir."""
        return self.weights[self.outputs :, 1 + self.inputs :]

    @property
    def w_out(self) -> np.ndarray:
        """(L, 1 + K + N)."""
        return self.weights[: self.outputs]

    @property
    def sensing(self) -> np.ndarray:
        """(N,): which units give an input's change or its earlier value, and so serve as further inputs."""
        return np.isin(self.roles, (CHANGE, DELAY))

    @property
    def hears_actions(self) -> bool:
        """Do its units hear the last action?"""
        return bool(self.units and self.roles[0] == ACTION)

    def features(self, inputs: np.ndarray, clock: np.ndarray, levels: np.ndarray | None = None) -> np.ndarray:
        """(T, 1 + K + N): what the readout sees at each step, where `clock` counts each episode's steps from 0.

        A network that hears its actions needs their `levels`, of shape (T, L).
        """
        seen = np.column_stack([np.ones(len(clock)), self.scaler.scaled(inputs)])
        drive = seen @ self.w_in.T
        if self.hears_actions:
            assert levels is not None
            later = np.flatnonzero(clock)
            drive[later] += levels[later - 1] @ self.w[:, : self.outputs].T
        units = np.tanh(drive)
        if self.w.any():
            order = np.argsort(clock, kind="stable")  # the episodes advance side by side
            for now in np.split(order, np.cumsum(np.bincount(clock.astype(int))))[1:-1]:
                units[now] = np.tanh(drive[now] + units[now - 1] @ self.w.T)
        return np.hstack([seen, units])

    def padded(self, units: int) -> "Network":
        """The same behaviour with that many units: the new ones are not connected."""
        return replace(self, weights=np.pad(self.weights, (0, units - self.units)))

    def rescaled(self, scaler: Scaler) -> "Network":
        """The same behaviour behind another scaler."""
        weights, inputs = self.weights.astype(float), slice(1, 1 + self.inputs)
        weights[:, 0] += weights[:, inputs] @ ((scaler.centre - self.scaler.centre) * self.scaler.gain)
        weights[:, inputs] *= self.scaler.gain / scaler.gain
        return replace(self, weights=weights, scaler=scaler)

    def with_change(self, k: int, gain: float) -> "Network":
        """The same behaviour with two more units. The last is tanh(gain * the latest change in scaled input k).

        The other holds the input until the next step. An episode's first change is measured from the input's centre.
        """
        network, hold = replace(self.padded(self.units + 2), roles=np.append(self.roles, [HOLD, CHANGE])), self.units
        network.w_in[hold:, 1 + k] = HOLD_GAIN, gain
        network.w[hold + 1, hold] = -gain / HOLD_GAIN
        return network


def spectral_radius(w: np.ndarray) -> float:
    """The largest modulus among the eigenvalues."""
    return float(np.abs(np.linalg.eigvals(w) if len(w) > 1 else w).max(initial=0))


def at_radius(w: np.ndarray, radius: float) -> np.ndarray:
    """`w` scaled to that spectral radius. A matrix without loops has radius 0, and is treated as having 1."""
    own = spectral_radius(w)
    return w * (radius / (own if own >= LOOPED else 1))
