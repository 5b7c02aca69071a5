"""MountainCar-v0 to -110: the one test that every learner must pass, and the time that each takes to pass it.

A policy here is a function that starts an episode and returns its `observation -> action` function.
"""

import math

import gymnasium
from measure import timed

NAME, LEVEL, TESTS = "MountainCar-v0", -110, 100
FIRST_SEED = 10**6
HOPELESS = 1000  # a test is given up once it is this far behind the level, in total


def passes(policy):
    """Is the mean return at the level, over 100 held-out episodes of Gymnasium's own environment?"""
    env, lead = gymnasium.make(NAME, disable_env_checker=True), 0.0
    for episode in range(TESTS):
        act, observation, over = policy(), env.reset(seed=FIRST_SEED + episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            lead, over = lead + reward, terminated or truncated
        lead -= LEVEL
        if lead < -HOPELESS:
            break
    return lead >= 0


def time_to_level(rounds, cap):
    """A peer's CPU seconds and rounds until one of the policies that it yields passes; infinite after `cap` seconds.

    The tests cost the peer nothing.
    """
    spent, count = 0.0, 0
    while spent < cap:
        seconds, policies = timed(next, rounds, None)
        if policies is None:
            break
        spent, count = spent + seconds, count + 1
        if any(map(passes, policies)):
            return spent, count
    return math.inf, count
