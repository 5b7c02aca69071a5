"""The weights that CMA-ES searches, scaled so that a step of 1 matters about as much along every axis."""

from dataclasses import replace

import numpy as np

from headstart.reservoir.cma.momentum import SPREAD
from headstart.reservoir.experience import Experience
from headstart.reservoir.network import CHANGE, FREE, Network

# Sizes of a step, in the spread that it adds to a sum, relative to that of the readout's weights from the inputs.
READOUT_FROM_UNITS, UNITS_FROM_INPUTS, UNITS_FROM_UNITS = 3.0, 2.3, 0.2
CONTINUOUS, BIAS = 1.3, 0.8
# The same for the random weights of a new unit.
NEW_FROM_INPUTS, NEW_FROM_UNITS = 1.2, 0.2


class Space:
    """Points around a network, which is the origin. The units that measure changes are left as they are."""

    def __init__(
        self,
        origin: Network,
        experience: Experience,
        groups: tuple[int, ...],
        readout: float = 1,
        units: float = 1,
        recurrent: bool = False,
    ) -> None:
        """`readout` and `units` scale the steps of those weights. Links between free units count if `recurrent`."""
        self.origin = origin
        self._rows = origin.outputs + np.flatnonzero(origin.roles == FREE)
        self._basis = _contrasts(groups) if groups else np.eye(origin.outputs) * CONTINUOUS
        senses, peers = _feature_scales(origin, experience)
        self._readout = readout * (senses + READOUT_FROM_UNITS * peers)
        # With many inputs, each one's share is small. A fixed preference among the actions must not shrink with it.
        self._readout[0] *= min(max(origin.inputs / 6, BIAS), 4)
        self._units = units * (UNITS_FROM_INPUTS * senses + recurrent * UNITS_FROM_UNITS * peers)
        self._read, self._heard = np.flatnonzero(self._readout), np.flatnonzero(self._units)
        self._split = self._basis.shape[1] * len(self._read)
        self.size = self._split + len(self._rows) * len(self._heard)

    def weights(self, points: np.ndarray) -> np.ndarray:
        """The weight matrix at each point."""
        count, read, heard = len(points), self._read, self._heard
        readout, units = points[:, : self._split], points[:, self._split :]
        weights = np.repeat(self.origin.weights[None], count, axis=0)
        weights[:, : len(self._basis), read] += (
            self._basis @ readout.reshape(count, -1, len(read)) * self._readout[read]
        )
        weights[:, self._rows[:, None], heard] += units.reshape(count, -1, len(heard)) * self._units[heard]
        return weights

    def network(self, point: np.ndarray) -> Network:
        return replace(self.origin, weights=self.weights(point[None])[0], genes=None)

    def readout_size(self) -> float:
        """The root mean square of the origin's readout, in steps."""
        steps = np.linalg.pinv(self._basis) @ self.origin.w_out[:, self._read] / self._readout[self._read]
        return float(np.linalg.norm(steps) / np.sqrt(max(steps.size, 1)))


def grown(network: Network, units: int, experience: Experience, random: np.random.Generator) -> Network:
    """The same behaviour with at least that many units. The new ones hear the inputs and each other, unheard."""
    old, network = len(network.weights), network.padded(max(units, network.units))
    senses, peers = _feature_scales(network, experience)
    scales = NEW_FROM_INPUTS * senses + NEW_FROM_UNITS * peers
    network.weights[old:] = random.standard_normal(network.weights[old:].shape) * scales
    return network


def _feature_scales(network: Network, experience: Experience) -> tuple[np.ndarray, np.ndarray]:
    """Weights of these sizes give a sum a spread of about 1: from the inputs and their changes, and from free units."""
    changes, free, t = network.roles == CHANGE, network.roles == FREE, experience.after(1)
    senses = np.append(np.ones(1 + network.inputs), changes)
    if changes.any() and len(t) > 1:
        moves = (experience.inputs[t] - experience.inputs[t - 1]) * network.scaler.gain
        spreads = (moves @ network.w_in[changes, 1:].T).std(axis=0)
        senses[1 + network.inputs :][changes] = SPREAD / spreads.clip(0.01, SPREAD)
    peers = np.append(np.zeros(1 + network.inputs), free)
    return senses / np.sqrt(network.inputs + changes.sum()), peers / np.sqrt(max(free.sum(), 1))


def _contrasts(groups: tuple[int, ...]) -> np.ndarray:
    """Orthonormal columns for the differences between each group's values, which are all that a choice depends on."""
    basis, first = np.zeros((sum(groups), sum(groups))), 0
    for size in groups:
        for n in range(1, size):
            basis[first : first + n + 1, first + n] = np.append(np.ones(n), -n) / np.sqrt(n * (n + 1))
        first += size
    return basis[:, basis.any(axis=0)] if basis.any() else basis[:, :1] + 1
