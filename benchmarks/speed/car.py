"""The time to solve MountainCar-v0, as medians over seeds from 0. Everything was tuned on seeds from 100.

A peer is stopped as soon as it passes, and is not charged for being tested. headstart is given the least budget, on
its curves' grid, at which it passes, and is charged for the whole of `train`. The peers draw no curve, so ours gets one
episode a point.
"""

import itertools
import math

from level import NAME, passes
from measure import ratio_row, timed

import headstart as hs
from headstart.training.testing import grid

LEAST_STEPS, MOST_STEPS = 10_000, 2_000_000


def ours(task, seed):
    """The CPU seconds and the budget of the shortest run that passes."""
    for steps in itertools.takewhile(lambda steps: steps <= MOST_STEPS, grid()):
        if steps >= LEAST_STEPS:
            seconds, run = timed(hs.train, task, steps=steps, seed=seed, workers=1, test_episodes=1)
            if passes(lambda policy=run.policy: policy.reset() or policy.act):
                return seconds, steps
    return math.inf, MOST_STEPS


def report(work, our_time, peer, their_time, cap, target):
    capped, their_time = their_time > cap, min(their_time, cap)
    theirs = f"{peer}: {'over ' if capped else ''}{their_time:.3g} s"
    ratio_row(f"{NAME} to -110, {work}", f"{our_time:.3g} s", theirs, their_time / our_time, target, capped)
