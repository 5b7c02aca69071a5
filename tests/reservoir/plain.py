"""The reservoir paper's equations 1 to 5 in float64, sharing no code with the kernel."""

import numpy as np


class PlainAgent:
    def __init__(self, network):
        self.w_in, self.w, self.w_out = (part.astype(float) for part in (network.w_in, network.w, network.w_out))
        self.centre, self.gain = network.scaler.centre.astype(float), network.scaler.gain.astype(float)
        self.reset()

    def reset(self):
        self.x = np.zeros(len(self.w))

    def values(self, observation):
        u = np.append(1, (observation - self.centre) * self.gain)
        self.x = np.tanh(self.w_in @ u + self.w @ self.x)  # 1
        self.features = np.concatenate([u, self.x])
        return self.w_out @ self.features  # 2 and 3

    def reinforce(self, rows, features, value, target, rate):
        self.w_out[rows] += rate * (target - value) * features  # 4 and 5


def values_of(network, observations):
    """The readout at each step of one episode."""
    agent = PlainAgent(network)
    return np.array([agent.values(observation) for observation in observations])


def replay(network, groups, sarsa, transitions, terminated):
    """Learn by SARSA from recorded steps. Return each step's readout, and the readout's final weights."""
    agent, seen, last = PlainAgent(network), [], None
    firsts = np.cumsum([0, *groups[:-1]])
    for t, observation in enumerate(transitions.inputs):
        if transitions.clock[t] == 0:
            agent.reset()
            last = None
        seen.append(agent.values(observation))
        rows = firsts + transitions.actions[t].astype(int)
        value = seen[-1][rows].sum()
        if last:
            agent.reinforce(*last, transitions.rewards[t - 1] + sarsa.discount * value, sarsa.rate)
        last = rows, agent.features, value
        if terminated[t]:
            agent.reinforce(*last, transitions.rewards[t], sarsa.rate)
    return np.array(seen), agent.w_out
