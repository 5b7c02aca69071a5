"""Soft actor-critic in RLtools: C++ with MKL, compiled on first use for each task and setting."""

import contextlib
import functools
import io

import gymnasium
import numpy as np
from gymnasium.wrappers import RescaleAction
from rltools import SAC

TUNED = {"OPTIMIZER_ALPHA": 3e-3, "CRITIC_POLYAK": 0.98}  # sooner on Pendulum than its defaults
MOST_STEPS = 400_000


def make(name):
    env = RescaleAction(gymnasium.make(name), np.float32(-1), np.float32(1))
    env.reset(seed=0)
    return env


@functools.cache
def module(name, **settings):
    label = "_".join([name.replace("-", "_"), *(key.lower() for key in settings)])
    with contextlib.redirect_stdout(io.StringIO()):
        return SAC(lambda: make(name), enable_evaluation=False, interface_name=label, STEP_LIMIT=MOST_STEPS, **settings)


def learner(name, seed, **settings):
    """A function that learns for so many more steps, and one that acts."""
    state, space = module(name, **settings or TUNED).State(seed), gymnasium.make(name).action_space

    def learn(steps):
        for _ in range(steps):
            state.step()

    return learn, lambda observation: np.clip(state.action(observation), -1, 1).astype(np.float32) * space.high
