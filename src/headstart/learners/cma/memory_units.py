"""Finds in the survey what a task hides from the present inputs, and gives a network fixed units that supply it."""

import numpy as np

from headstart.reservoir.network import CHANGE, DELAY, Network
from headstart.rollout.transitions import Transitions

SPREAD = 0.5  # of such a unit under random play
LONGEST_DELAY = 8
STEPS_A_WEIGHT = 5  # a regression needs this many


def with_senses(network: Network, transitions: Transitions, groups: tuple[int, ...], room: int) -> Network:
    """Add units, within `room` in all, for hidden speeds and for past inputs that decide the reward."""
    if len(transitions.clock) < STEPS_A_WEIGHT * network.outputs:
        return network
    inputs, actions = network.scaler.scaled(transitions.inputs), transitions.contrasts(groups)
    measured = np.count_nonzero(network.w_in[network.roles == CHANGE, 1:], axis=0)
    for k, spread in _hidden_speeds(inputs, actions, transitions).items():
        if not measured[k] and network.units + 2 <= room:
            network = network.with_change(k, SPREAD / spread)
    if DELAY not in network.roles:
        for k, delay in _telling_delays(inputs, actions, transitions).items():
            if network.units + delay + 1 <= room:
                network = network.with_delay(k, delay, SPREAD)
    return network


def _hidden_speeds(inputs: np.ndarray, actions: np.ndarray, transitions: Transitions) -> dict[int, float]:
    """The spread of each input's change, where the last change helps to foresee the next and the inputs hide it."""
    t = transitions.after(2)
    if len(t) < STEPS_A_WEIGHT * (inputs.shape[1] + actions.shape[1] + 2):
        return {}
    present, change = with_products(inputs), inputs[t] - inputs[t - 1]
    known = present[t - 1], actions[t - 1], actions[t - 2]
    helps = _unexplained(change, *known, inputs[t - 1] - inputs[t - 2]) < 0.25 * _unexplained(change, *known)
    hidden = _unexplained(change, present[t], actions[t - 1]) > 0.02 * change.var(axis=0) + 1e-12
    return {int(k): float(change[:, k].std()) for k in np.flatnonzero(helps & hidden)}


def _telling_delays(inputs: np.ndarray, actions: np.ndarray, transitions: Transitions) -> dict[int, int]:
    """The inputs whose value some steps ago, unlike the present one, tells which action is rewarded; and that delay."""
    weights, rewards = actions.shape[1] * (1 + inputs.shape[1]), transitions.rewards.astype(float)
    best, found = 0.5, {}
    for delay in range(1, LONGEST_DELAY + 1):
        t = transitions.after(delay)
        if len(t) < 2 * STEPS_A_WEIGHT * weights or not np.ptp(rewards[t]):
            break
        known = inputs[t], inputs[t - delay], actions[t], products(actions[t], inputs[t])
        past = [actions[t] * inputs[t - delay, k, None] for k in range(inputs.shape[1])]
        before = _unexplained(rewards[t], *known) + 1e-3 * rewards[t].var()
        if before > 0.2 * rewards[t].var() and (left := _unexplained(rewards[t], *known, *past) / before) < best:
            best = left
            found = {k: delay for k, part in enumerate(past) if _unexplained(rewards[t], *known, part) < 0.95 * before}
    return found


def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of the first times each column of the second."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def with_products(values: np.ndarray) -> np.ndarray:
    """The columns and, if there are rows enough to fit them, the product of each pair."""
    if values.shape[1] ** 2 * STEPS_A_WEIGHT > len(values):
        return values
    first, second = np.triu_indices(values.shape[1])
    return np.column_stack([values, values[:, first] * values[:, second]])


def _unexplained(targets: np.ndarray, *predictors: np.ndarray) -> np.ndarray:
    """The variance of each target that a linear fit leaves."""
    design = np.column_stack([np.ones(len(targets)), *predictors])
    errors = targets - design @ np.linalg.lstsq(design, targets, rcond=1e-6)[0]
    return (errors**2).sum(axis=0) / max(len(targets) - design.shape[1], 1)
