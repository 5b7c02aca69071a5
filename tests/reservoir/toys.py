"""Small environments, and networks with random weights."""

from dataclasses import replace

import gymnasium
import numpy as np
from gymnasium import spaces

from headstart.reservoir.network import ACTION, MEMORY, Network, Scaler, at_radius
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.batch import UNLIMITED
from headstart.rollout.compiled import CompiledEvaluator
from headstart.rollout.evaluators import open_evaluator
from headstart.rollout.python import record
from headstart.tasks.spaces import interface_of
from headstart.tasks.transitions import Transitions

PLANE, THREE = spaces.Box(-1, 1, (2,)), spaces.Discrete(3)


class Drift(gymnasium.Env):
    """A point that wanders, with any spaces. It checks each action, and reuses its observation buffer."""

    def __init__(self, actions=THREE, masked=False, length=12, pay=1.0):
        self.observation_space, self.action_space = spaces.Box(-3, 3, (2,)), actions
        self.masked, self.length, self.pay = masked, length, pay
        self.point = np.zeros(2, np.float32)

    def reset(self, *, seed=None, options=None):
        assert seed is None or type(seed) is int
        super().reset(seed=seed)
        self.point[:], self.clock = self.np_random.uniform(-1, 1, 2), 0
        return self.point, self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        assert not self.masked or self.mask[action]
        self.point[:] = 0.9 * self.point[::-1] + 0.3 * np.sin(np.sum(action) - 1) + self.np_random.uniform(-0.1, 0.1, 2)
        self.clock += 1
        return (
            self.point,
            -self.pay * abs(float(self.point[0])),
            self.point[1] > 1.2,
            self.clock >= self.length,
            self.info(),
        )

    def info(self):
        if not self.masked:
            return {}
        self.mask = self.np_random.permutation(np.arange(self.action_space.n) > 0).astype(np.int8)
        return {"action_mask": self.mask}


class Still(gymnasium.Env):
    """One state, and a reward of 1 at each step."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, actions=1, length=1, terminal=False):
        self.action_space, self.length, self.terminal = spaces.Discrete(actions), length, terminal

    def reset(self, *, seed=None, options=None):
        self.clock = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.clock += 1
        over = self.clock >= self.length
        return np.zeros(1, np.float32), 1.0, over and self.terminal, over and not self.terminal, {}


def random_network(interface, units, seed=0, scaler=None):
    random, inputs = np.random.default_rng(seed), len(interface.inputs)
    return Network.of(
        random.uniform(-1, 1, (units, 1 + inputs)),
        at_radius(random.normal(size=(units, units)), 0.8),
        random.uniform(-1, 1, (len(interface.actions), 1 + inputs + units)),
        scaler or Scaler(random.uniform(-0.2, 0.2, inputs), random.uniform(0.5, 2, inputs)),
    )


def hearing(network):
    """Its first units hold the last action, its next is a memory unit, and its readout is squashed."""
    network = replace(network, weights=network.weights.copy(), roles=[ACTION] * network.outputs + [MEMORY])
    network.w_in[: network.outputs] = network.w[: network.outputs] = 0
    return replace(network, squashed=True)


def policy_of(interface, network, masked=False):
    parts = len(interface.action_low)
    transitions = Transitions(np.zeros((1, network.inputs)), np.zeros((1, parts)), np.zeros(1), np.zeros(1))
    return ReservoirPolicy(interface, network, transitions, ({"task": "Toy", "masked": masked},))


def random_policy(observations=PLANE, actions=THREE, units=3, masked=False):
    interface = interface_of(observations, actions)
    return policy_of(interface, random_network(interface, units), masked)


def play(task, batch, workers=1, allowance=UNLIMITED):
    with open_evaluator(task, workers) as evaluator:
        return evaluator.play(batch, allowance)


def recorded(task, batch):
    """The result and the transitions, from the kernel if the task is compiled."""
    return CompiledEvaluator(task.compiled).record(batch) if task.compiled else record(task, batch)


def keys(*shape):
    return np.random.default_rng(7).integers(1 << 32, size=shape, dtype=np.uint32)
