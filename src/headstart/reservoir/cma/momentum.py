"""Finds the inputs whose speed the task hides, and gives a network units that measure it."""

import numpy as np

from headstart.reservoir.experience import Experience
from headstart.reservoir.network import CHANGE, Network

SPREAD = 0.5  # of a change unit's input under random play
MOST = 16  # inputs to measure
STEPS_A_WEIGHT = 10  # a regression needs this many


def with_hidden_speeds(network: Network, experience: Experience, groups: tuple[int, ...], room: int) -> Network:
    """Add a pair of units, within `room` units in all, for each input that has momentum and is not yet measured."""
    inputs = (experience.inputs.astype(float) - network.scaler.centre) * network.scaler.gain
    measured = network.w_in[network.roles == CHANGE, 1:].any(axis=0)
    for k, spread in list(_hidden_speeds(inputs, experience, groups).items())[:MOST]:
        if not measured[k] and network.units + 2 <= room:
            network = network.with_change(k, SPREAD / spread)
    return network


def _hidden_speeds(inputs: np.ndarray, experience: Experience, groups: tuple[int, ...]) -> dict[int, float]:
    """The spread of each input's change, where the last change helps to foresee the next and the inputs hide it."""
    t = experience.after(2)
    actions = experience.actions
    if groups:
        actions = np.column_stack([actions[:, [part]] == np.arange(1, size) for part, size in enumerate(groups)])
    if len(t) < STEPS_A_WEIGHT / 2 * (inputs.shape[1] + actions.shape[1]) + STEPS_A_WEIGHT:
        return {}
    present = inputs
    if inputs.shape[1] ** 2 / 2 * STEPS_A_WEIGHT < len(t):
        first, second = np.triu_indices(inputs.shape[1])
        present = np.column_stack([inputs, inputs[:, first] * inputs[:, second]])
    change, known = inputs[t] - inputs[t - 1], (present[t - 1], actions[t - 1], actions[t - 2])
    helps = _unexplained(change, *known, inputs[t - 1] - inputs[t - 2]) < 0.25 * _unexplained(change, *known)
    hidden = _unexplained(change, present[t], actions[t - 1]) > 0.02 * change.var(axis=0) + 1e-12
    return {int(k): float(change[:, k].std()) for k in np.flatnonzero(helps & hidden)}


def _unexplained(targets: np.ndarray, *predictors: np.ndarray) -> np.ndarray:
    """The variance of each target that a linear fit leaves."""
    design = np.column_stack([np.ones(len(targets)), *predictors])
    errors = targets - design @ np.linalg.lstsq(design, targets, rcond=1e-6)[0]
    return (errors**2).sum(axis=0) / max(len(targets) - design.shape[1], 1)
