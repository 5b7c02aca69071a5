"""Gymnasium's bodies, and the changes to them on which transfer is measured."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Body(NamedTuple):
    """`make` gives a fresh environment. `steps` is the budget of a run from scratch."""

    name: str
    make: Callable[[], gym.Env]
    steps: int


def stock(name: str, steps: int, **keywords: object) -> Body:
    label = "".join(f", {key}={value}" for key, value in keywords.items())
    return Body(name + label, functools.partial(gym.make, name, **keywords), steps)


def heavier(body: Body, factor: float = 1.6) -> Body:
    def make() -> gym.Env:
        env = body.make()
        env.unwrapped.model.body_mass[:] *= factor
        return env

    return Body(f"{body.name}, masses x {factor}", make, body.steps)


def lamed(body: Body, motor: int = 0) -> Body:
    def make() -> gym.Env:
        env = body.make()
        env.unwrapped.model.actuator_gear[motor] = 0
        return env

    return Body(f"{body.name}, motor {motor} dead", make, body.steps)


def negated(body: Body) -> Body:
    """What is learned here misleads in the original."""
    return Body(f"{body.name}, reward negated", lambda: gym.wrappers.TransformReward(body.make(), np.negative), 3000)


def rewired(body: Body, seed: int) -> Body:
    return Body(f"{body.name}, rewired", lambda: Rewired(body.make(), seed), body.steps)


class Rewired(gym.Wrapper):
    """Sensors are multiplied by 0.1 to 10 of either sign, shifted, joined by four of noise, and shuffled. They declare
    no ranges. Actions are shuffled too."""

    def __init__(self, env: gym.Env, seed: int) -> None:
        super().__init__(env)
        random, count = np.random.default_rng(seed), env.observation_space.shape[0] + 4
        self.scales = random.choice([-1, 1], count) * 10 ** random.uniform(-1, 1, count)
        self.offsets, self.order = self.scales * random.normal(size=count), random.permutation(count)
        self.actions = random.permutation(spaces.flatdim(env.action_space))
        self.observation_space, self.noise = spaces.Box(-np.inf, np.inf, (count,), np.float64), random

    def reset(self, *, seed=None, options=None):
        self.noise = np.random.default_rng(seed) if seed is not None else self.noise
        observation, info = self.env.reset(seed=seed, options=options)
        return self.sensed(observation), info

    def step(self, action):
        meant = int(self.actions[action]) if isinstance(self.action_space, spaces.Discrete) else action[self.actions]
        observation, *rest = self.env.step(meant)
        return self.sensed(observation), *rest

    def sensed(self, observation: np.ndarray) -> np.ndarray:
        return (np.append(observation, self.noise.normal(size=4)) * self.scales + self.offsets)[self.order]


HOPPER, WALKER = stock("Hopper-v5", 100_000), stock("Walker2d-v5", 100_000)
CHEETAH = stock("HalfCheetah-v5", 100_000)
LANDER, THROTTLED = stock("LunarLander-v3", 50_000), stock("LunarLanderContinuous-v3", 50_000)
WINDY = stock("LunarLander-v3", 100_000, enable_wind=True, wind_power=20, turbulence_power=2)
