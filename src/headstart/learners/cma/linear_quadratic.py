"""A first readout from the warm-up alone: one step of policy improvement on random play.

With z the features that a network reads and a the action's contrasts, fit z' = F z + G a and r = z Q z + a H z.
Random play is then worth z P z, with P = Q + discount F P F. An action's advantage, a (H + 2 discount G P F) z, is
linear in z: it is a readout. The model is crude, and the search soon forgets a start that was wrong.
"""

from dataclasses import replace

import numpy as np

from headstart.learners.cma.memory_units import STEPS_A_WEIGHT, fit
from headstart.reservoir.network import Network
from headstart.tasks.transitions import Transitions, contrasts

DISCOUNT, HORIZON = 0.9, 30
RIDGE = 1e-4  # it shares a weight equally between twin columns, so Q comes out symmetric


def with_first_readout(network: Network, transitions: Transitions, groups: tuple[int, ...]) -> Network:
    """The network with that readout, or as it was if the warm-up is too short or its rewards never vary."""
    columns = np.flatnonzero(np.append(np.ones(1 + network.inputs), network.sensing))
    t, size = transitions.after(1) - 1, len(columns)
    rewards = transitions.rewards[t]
    if len(t) < STEPS_A_WEIGHT * (size / 2 + network.outputs - len(groups)) * size or not np.ptp(rewards):
        return network
    features = network.features(transitions.inputs, transitions.clock)[:, columns]
    z, a = features[t], transitions.contrasts(groups)[t]
    both = np.column_stack([z, a])
    f, g = np.split(fit(both, features[t + 1], RIDGE), [size])
    products = (both[:, :, None] * z[:, None, :]).reshape(len(t), -1)
    q, h = np.split(fit(products, rewards, RIDGE).reshape(-1, size), [size])
    p = q
    for _ in range(HORIZON):
        p = q + DISCOUNT * f @ p @ f.T
    advantages = h + 2 * DISCOUNT * g @ p @ f.T
    if not 0 < (spread := np.sqrt(np.mean((z @ advantages.T) ** 2))) < np.inf:
        return network
    if groups:
        basis = contrasts(groups)
        advantages = np.vstack([basis @ advantages[: basis.shape[1]], advantages[basis.shape[1] :]])
    network = replace(network, weights=network.weights.copy())
    network.w_out[:, columns] = advantages / spread
    return network
