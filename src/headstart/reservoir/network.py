"""An echo state network as plain arrays, with K inputs, N units and L readouts."""

from dataclasses import dataclass

import numpy as np

from headstart.tasks.task import Task

MAX_UNITS = 1000
UNBOUNDED = 1e6  # environments declare such bounds when they mean none


@dataclass(frozen=True, eq=False)
class Scaler:
    """The network sees (input - centre) * gain."""

    centre: np.ndarray
    gain: np.ndarray

    def __post_init__(self) -> None:
        for name in "centre", "gain":
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))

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


def has_range(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which bounds describe a usable range."""
    return (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED)


@dataclass(frozen=True, eq=False)
class Network:
    """One matrix multiplies the features [1, scaled inputs, units]. Its rows are the readouts, then the units."""

    weights: np.ndarray  # (L + N, 1 + K + N)
    scaler: Scaler

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", np.asarray(self.weights, np.float32))

    @classmethod
    def of(cls, w_in: np.ndarray, w: np.ndarray, w_out: np.ndarray, scaler: Scaler) -> "Network":
        """From the paper's three matrices."""
        return cls(np.concatenate([w_out, np.concatenate([w_in, w], axis=1)]), scaler)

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

    def padded(self, units: int) -> "Network":
        """The same behaviour with that many units: the new ones are not connected."""
        return Network(np.pad(self.weights, (0, units - self.units)), self.scaler)

    def rescaled(self, scaler: Scaler) -> "Network":
        """The same behaviour behind another scaler."""
        weights, inputs = self.weights.astype(float), slice(1, 1 + self.inputs)
        weights[:, 0] += weights[:, inputs] @ ((scaler.centre - self.scaler.centre) * self.scaler.gain)
        weights[:, inputs] *= self.scaler.gain / scaler.gain
        return Network(weights, scaler)


def spectral_radius(w: np.ndarray) -> float:
    """The largest modulus among the eigenvalues."""
    return float(np.abs(np.linalg.eigvals(w) if len(w) > 1 else w).max(initial=0))


def at_radius(w: np.ndarray, radius: float) -> np.ndarray:
    """`w` scaled to that spectral radius. A matrix without loops has radius 0, and is treated as having 1."""
    own = spectral_radius(w)
    return w * (radius / (own if own >= 0.001 else 1))
