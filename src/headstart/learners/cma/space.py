"""The weights that CMA-ES searches, scaled so that a step of 1 matters about as much along every axis."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.learners.base import Setting
from headstart.learners.cma.memory_units import SPREAD
from headstart.reservoir.network import FREE, Network
from headstart.rollout.transitions import Transitions, contrasts

# The size of a step, as the spread that it adds to a sum. That of the readout's weights from the inputs is 1.
READOUT_FROM_UNITS, UNITS_FROM_INPUTS = 3.2, 3.0
BIAS = 0.65  # as a share of the readout's largest step
CONTINUOUS = 1.3  # in half-ranges of an action
# The same for the random weights of a new unit.
NEW_FROM_INPUTS, NEW_FROM_UNITS = 0.4, 0.1
FEW_ACTIONS = 64  # among more, searching only the differences between their values saves too little


class Reach(NamedTuple):
    """How far a search's first steps go."""

    readout: float  # as a share of the readout's present size
    units: float  # as a share of UNITS_FROM_INPUTS
    reservoir: float  # the step of the links between free units; at 0 they stay as they are
    preference: float  # the step of the bias under a mask, where a fixed order among the actions is a whole policy
    rough: bool  # mirrored steps find a valley sooner, but shrink too fast to reach its floor


WIDE = Reach(readout=0.6, units=1, reservoir=0, preference=12, rough=True)
NARROW = Reach(readout=0.35, units=0.55, reservoir=0.15, preference=1, rough=False)


class Space:
    """Points around a network, which is the origin. Only its free units' weights and its readout vary."""

    def __init__(self, origin: Network, setting: Setting, reach: Reach) -> None:
        self.origin, self.reach, groups = origin, reach, setting.task.interface.groups
        self._rows = origin.outputs + np.flatnonzero(origin.roles == FREE)
        self._basis = contrasts(groups) if groups and origin.outputs <= FEW_ACTIONS else None
        senses, peers = _feature_scales(origin, setting.transitions)
        readout = senses + READOUT_FROM_UNITS * peers
        largest = max(senses[0], READOUT_FROM_UNITS * peers.max())
        readout[0] = reach.preference if setting.task.masked else BIAS * largest
        readout = readout if groups else CONTINUOUS * readout
        units = reach.units * UNITS_FROM_INPUTS * senses + reach.reservoir * peers
        self._read, self._heard = np.flatnonzero(readout), np.flatnonzero(units)

        present = origin.w_out[:, self._read] / readout[self._read]
        present = present if self._basis is None else self._basis.T @ present
        self._readout = readout[self._read] * (reach.readout * np.sqrt(np.mean(present**2)) or 1)
        self._units = units[self._heard]
        self._split = present.size
        self.size = self._split + len(self._rows) * len(self._heard)

    def weights(self, points: np.ndarray) -> np.ndarray:
        """The weight matrix at each point."""
        count, read, heard = len(points), self._read, self._heard
        readout, units = points[:, : self._split].reshape(count, -1, len(read)), points[:, self._split :]
        readout = readout if self._basis is None else self._basis @ readout
        weights = np.repeat(self.origin.weights[None], count, axis=0)
        weights[:, : self.origin.outputs, read] += readout * self._readout
        weights[:, self._rows[:, None], heard] += units.reshape(count, -1, len(heard)) * self._units
        return weights

    def network(self, point: np.ndarray) -> Network:
        return replace(self.origin, weights=self.weights(point[None])[0], genes=None)


def grown(network: Network, units: int, transitions: Transitions, random: np.random.Generator) -> Network:
    """The same behaviour with at least that many units. The new ones hear the inputs and each other, unheard."""
    old, network = len(network.weights), network.padded(max(units, network.units))
    senses, peers = _feature_scales(network, transitions)
    scales = NEW_FROM_INPUTS * senses + NEW_FROM_UNITS * peers
    scales[0] = 1.5 * scales[0]  # the bias
    network.weights[old:] = random.standard_normal(network.weights[old:].shape) * scales
    return network


def _feature_scales(network: Network, transitions: Transitions) -> tuple[np.ndarray, np.ndarray]:
    """Weights of these sizes give a sum a spread of about 1: from the inputs and fixed units, and from free units."""
    fixed, free = network.sensing, network.roles == FREE
    senses = np.concatenate([np.ones(1 + network.inputs), fixed], dtype=float)
    if fixed.any():
        spreads = network.features(transitions.inputs, transitions.clock)[:, 1 + network.inputs :].std(axis=0)
        senses[1 + network.inputs :] *= (SPREAD / spreads.clip(0.01)).clip(1)
    peers = np.append(np.zeros(1 + network.inputs), free)
    return senses / np.sqrt(network.inputs + fixed.sum()), peers / np.sqrt(max(free.sum(), 1))
