"""Finds in the warm-up the inputs whose speed a task hides, and gives a network fixed units that measure it."""

import numpy as np

from headstart.reservoir.network import CHANGE, Network
from headstart.tasks.transitions import Transitions

SPREAD = 0.5  # of such a unit under random play
STEPS_A_WEIGHT = 5  # a regression needs this many
HIDDEN = 0.02  # the present inputs leave at least this share of the change's variance unexplained
TELLING = 0.25  # and the change before it leaves at most this share of what else is unexplained


def with_memory_units(network: Network, transitions: Transitions, groups: tuple[int, ...], room: int) -> Network:
    """The same behaviour with two more units for each hidden speed that it lacks, within `room` units in all."""
    t = transitions.after(2)
    if len(t) < STEPS_A_WEIGHT * (network.inputs + network.outputs + 2):
        return network
    inputs, actions = network.scaler.scaled(transitions.inputs), transitions.contrasts(groups)
    present, change = _with_products(inputs), inputs[t] - inputs[t - 1]
    wanted = _unexplained(change, present[t], actions[t - 1]) > HIDDEN * change.var(axis=0) + 1e-12
    wanted &= ~network.w_in[network.roles == CHANGE, 1:].any(axis=0)
    if wanted.any():
        known, earlier = (present[t - 1], actions[t - 1], actions[t - 2]), inputs[t - 1] - inputs[t - 2]
        wanted &= _unexplained(change, *known, earlier) < TELLING * _unexplained(change, *known)
    for k in np.flatnonzero(wanted)[: max(room - network.units, 0) // 2].tolist():
        network = network.with_change(k, SPREAD / change[:, k].std())
    return network


def _with_products(values: np.ndarray) -> np.ndarray:
    """The columns and, if there are rows enough to fit them, the product of each pair."""
    size = values.shape[1]
    if size**2 * STEPS_A_WEIGHT > len(values):
        return values
    return np.hstack([values, *(values[:, k:] * values[:, k, None] for k in range(size))])


def _unexplained(targets: np.ndarray, *predictors: np.ndarray) -> np.ndarray:
    """The variance of each target that a linear fit leaves."""
    design = np.column_stack([np.ones(len(targets)), *predictors])
    gram = design.T @ design + 1e-10 * len(design) * np.eye(design.shape[1])
    errors = targets - design @ np.linalg.solve(gram, design.T @ targets)
    return (errors**2).sum(axis=0) / max(len(targets) - design.shape[1], 1)
