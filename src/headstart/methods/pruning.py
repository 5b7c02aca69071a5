"""Fits a wired network into the size that the user fixed, so that it has no more capacity than one from scratch."""

from dataclasses import replace

import numpy as np

from headstart.reservoir.actions import action_levels
from headstart.reservoir.network import ACTION, FREE, MEMORY, Network
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

RIDGE = 1e-4


def size(network: Network) -> int:
    """The units that `units=` counts: all but the actor-critic's fixed memory."""
    return int(np.count_nonzero(~np.isin(network.roles, (ACTION, MEMORY))))


def pruned(network: Network, units: int, interface: Interface, transitions: Transitions) -> Network:
    """With at most that many. Each unit that goes is replaced by the sum of other features that is nearest to it.

    The free units go first, and of those the one whose replacement changes the readout and the other units least.
    """
    if size(network) <= units:
        return network
    features = network.features(transitions.inputs, transitions.clock, action_levels(interface, transitions.actions))
    gram = features.T @ features / len(features) + RIDGE * np.eye(features.shape[1])
    inverse, first = np.linalg.inv(gram), 1 + network.inputs
    while size(network) > units:
        weights, roles = network.weights.astype(float), network.roles
        harm = (weights**2).sum(0)[first:] / np.diag(inverse)[first:]
        unit = np.lexsort((harm, roles != FREE, np.isin(roles, (ACTION, MEMORY))))[0]
        column = first + unit
        stand_in = inverse[column] / inverse[column, column]
        weights -= np.outer(weights[:, column], stand_in)
        weights = np.delete(np.delete(weights, network.outputs + unit, 0), column, 1)
        inverse = np.delete(np.delete(inverse - np.outer(inverse[column], stand_in), column, 0), column, 1)
        network = replace(network, weights=weights, roles=np.delete(roles, unit), genes=None)
    return network
