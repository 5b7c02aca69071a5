"""The weights that CMA-ES searches, scaled so that a step of 1 matters about as much along every axis."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.core.jit import compiled
from headstart.reservoir.network import FREE, Network

UNITS_IN_READOUT = 3.0  # the readout's steps from the free units, over those from the inputs
NEW_FROM_INPUTS, NEW_FROM_UNITS = 0.4, 0.1  # the spread that each part of its random weights gives a new unit's sum


class Reach(NamedTuple):
    """How far a search's first steps go. Weights whose step is 0 stay as they are."""

    readout: float  # as a share of the readout's present size
    inputs: float  # the spread that the step of its weights from the inputs adds to a free unit's sum
    links: float  # and that of its weights from the free units


LINEAR, WIDE, NARROW = Reach(0.6, 0, 0), Reach(0.6, 3, 0), Reach(0.35, 1.5, 0.15)


class Space:
    """Points around a network, which is the origin. Only its readout and its free units' weights vary."""

    def __init__(self, origin: Network, reach: Reach) -> None:
        self.origin, self.reach = origin, reach
        inputs, units = _feature_scales(origin)
        readout = inputs + (UNITS_IN_READOUT if reach.inputs else 0) * units
        present = origin.w_out[:, readout > 0] / readout[readout > 0]
        steps = np.zeros(origin.weights.shape)
        steps[: origin.outputs] = readout * (reach.readout * math.sqrt(np.mean(present**2)) or 1)
        steps[origin.outputs :][origin.roles == FREE] = reach.inputs * inputs + reach.links * units
        self._cells = np.flatnonzero(steps)
        self._steps, self._flat, self.size = steps.flat[self._cells], origin.weights.flatten(), len(self._cells)

    def weights(self, points: np.ndarray) -> np.ndarray:
        """The weight matrix at each point."""
        weights = np.empty((len(points), len(self._flat)), np.float32)
        _move(self._flat, self._cells, self._steps, points, weights)
        return weights.reshape(-1, *self.origin.weights.shape)

    def network(self, point: np.ndarray) -> Network:
        return replace(self.origin, weights=self.weights(point[None])[0], genes=None)


@compiled
def _move(origin: np.ndarray, cells: np.ndarray, steps: np.ndarray, points: np.ndarray, weights: np.ndarray) -> None:
    for p in range(len(points)):
        for cell in range(len(origin)):
            weights[p, cell] = origin[cell]
        for i in range(len(cells)):
            weights[p, cells[i]] += steps[i] * points[p, i]


def grown(network: Network, units: int, random: np.random.Generator) -> Network:
    """The same behaviour with at least that many units. The new ones hear the inputs and the free units, unheard."""
    if units <= network.units:
        return network
    old, network = len(network.weights), network.padded(units)
    inputs, peers = _feature_scales(network)
    scales = NEW_FROM_INPUTS * inputs + NEW_FROM_UNITS * peers
    network.weights[old:] = random.standard_normal(network.weights[old:].shape) * scales
    return network


def _feature_scales(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Weights of these sizes give a sum a spread of about 1: from the inputs and memory units, and from free units."""
    inputs = np.concatenate([np.ones(1 + network.inputs), network.sensing])
    units = np.concatenate([np.zeros(1 + network.inputs), network.roles == FREE])
    return inputs / math.sqrt(inputs.sum() - 1), units / math.sqrt(max(units.sum(), 1))
