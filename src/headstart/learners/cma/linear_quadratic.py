"""A first readout from the survey alone: one step of policy improvement on random play.

With z the features that a network senses and a the action's contrasts, fit z' = F z + G a and r = z Q z + a H z.
Random play is then worth z P z, with P = Q + discount F P F. An action's advantage, a (H + 2 discount G P F) z, is
linear in z: it is a readout. The model is crude, and the search soon forgets a guess that was wrong.
"""

from dataclasses import replace

import numpy as np

from headstart.learners.cma.memory_units import STEPS_A_WEIGHT, products
from headstart.reservoir.network import Network
from headstart.rollout.transitions import Transitions, contrasts

DISCOUNT, HORIZON = 0.9, 30
RIDGE = 1e-4


def with_guess(network: Network, transitions: Transitions, groups: tuple[int, ...]) -> Network:
    """The network with that readout, or as it was if the survey is too short or its rewards never vary."""
    columns = np.flatnonzero(np.append(np.ones(1 + network.inputs), network.sensing))
    t, size = transitions.after(1) - 1, len(columns)
    rewards = transitions.rewards[t]
    if len(t) < STEPS_A_WEIGHT * (size / 2 + network.outputs - len(groups)) * size or not np.ptp(
        transitions.rewards[t]
    ):
        return network
    senses = network.features(transitions.inputs, transitions.clock)[:, columns]
    z, a = senses[t], transitions.contrasts(groups)[t]
    f, g = np.split(_fit(np.column_stack([z, a]), senses[t + 1]), [size])
    q, h = np.split(_fit(products(np.column_stack([z, a]), z), transitions.rewards[t]).reshape(-1, size), [size])
    p = q
    for _ in range(HORIZON):
        p = q + DISCOUNT * f @ p @ f.T
    advantages = h + 2 * DISCOUNT * g @ p @ f.T
    if not 0 < (spread := np.sqrt(np.mean((z @ advantages.T) ** 2))) < np.inf:
        return network
    network = replace(network, weights=network.weights.copy())
    network.w_out[:, columns] = (contrasts(groups) @ advantages if groups else advantages) / spread
    return network


def _fit(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression. It shares a weight equally between twin columns, so Q comes out symmetric."""
    return np.linalg.solve(design.T @ design + RIDGE * len(design) * np.eye(design.shape[1]), design.T @ targets)
