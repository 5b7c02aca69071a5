"""A task whose good and bad policies are known, its variants, and sources for it."""

import functools

import gymnasium
import numpy as np
from gymnasium import spaces

import headstart as hs
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

GOOD, WEAK, HARMFUL = [-3, -3], [-0.3, -0.3], [3, 3]


class Cart(gymnasium.Env):
    """A cart that should stop at 0. With a `goal`, each step costs 1 until it is that far to the right."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,), float), spaces.Box(-1, 1, (1,))

    def __init__(self, length=40, goal=None, gravity=0.0):
        self.length, self.goal, self.gravity = length, goal, gravity

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.clock = self.np_random.uniform(-1, 1, 2), 0
        return self.sensed(), {}

    def step(self, action):
        x, v = self.state
        self.state = np.array([x + 0.1 * v, 0.9 * v + 0.2 * self.push(action) + 0.02 * self.gravity])
        reward, self.clock = -1 if self.goal else -abs(self.state.sum()), self.clock + 1
        return self.sensed(), reward, bool(self.goal and x > self.goal), self.clock == self.length, {}

    def sensed(self):
        return self.state

    def push(self, action):
        return action[0]


class Switched(Cart):
    action_space = spaces.Discrete(3)

    def push(self, action):
        return (0, 1, -1)[action]


class Rewired(Cart):
    """It senses noise, its speed in other units, and its position from another origin. Its motor is weaker."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (3,), float), spaces.Box(-10, 10, (1,))

    def sensed(self):
        return np.array([self.np_random.normal(), 100 * self.state[1], self.state[0] + 5])

    def push(self, action):
        return action[0] / 10


def source(weights, env=Cart, bias=0):
    """A linear policy, without a critic."""
    task, rows = resolve(env), np.atleast_2d(weights)
    scaler = Scaler(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
    network = Network(np.insert(rows.astype(float), 0, bias, axis=1), scaler)
    return ReservoirPolicy(task.interface, network, warm_up(task, 7, 1000), ({"task": task.name, "masked": False},))


@functools.cache
def trained():
    """A policy with a critic."""
    return hs.train(Cart, steps=1500, test_episodes=1, workers=1).policy


def transferred(sources, task=Cart, steps=4000, learner="cma", **options):
    return hs.transfer(sources, task, learner=learner, steps=steps, test_episodes=1, workers=1, **options)


def score(policy, task=Cart, **options):
    """Random play gets about -30, and the best policies about -3."""
    return hs.evaluate(policy, task, episodes=20, workers=1, **options).mean()
