"""The time to solve MountainCar-v0, as medians over seeds from 0. Everything was tuned on seeds from 100.

A peer is stopped as soon as it passes, and is not charged for being tested. headstart is given the least budget, on
its curves' grid, at which it passes, and is charged for the whole of `train`. The peers draw no curve, so ours gets one
episode a point.
"""

import itertools
import math

from level import NAME, passes, time_to_level
from measure import ratio_row, timed

import headstart as hs
from headstart.learners.budget import grid

LEAST_STEPS = 10_000


def ours(seeds, **options):
    """The CPU seconds, the budget and the seed of the median run. Slower ones need not be played to their end."""
    options |= {"learner": "cma", "workers": 1, "test_episodes": 1}
    hs.train(NAME, steps=LEAST_STEPS, **options)  # loads the kernels
    passed, budgets = {}, itertools.dropwhile(lambda steps: steps < LEAST_STEPS, grid())
    while len(passed) <= seeds // 2:
        steps = next(budgets)
        for seed in sorted(set(range(seeds)) - passed.keys()):
            seconds, run = timed(hs.train, NAME, steps=steps, seed=seed, **options)
            if passes(lambda policy=run.policy: policy.reset() or policy.act):
                passed[seed] = seconds, steps, seed
    return sorted(passed.values())[seeds // 2]


def theirs(rounds, seeds, cap):
    """A peer's seconds, generations and seed in its median run. A run stops once it is sure to be slower than that."""
    runs = []
    for seed in range(seeds):
        runs = sorted([*runs, (*time_to_level(rounds(seed), cap), seed)])
        if len(runs) > seeds // 2:
            cap = min(cap, runs[seeds // 2][0])
    return runs[seeds // 2]


def report(work, our_time, peer, their_time, cap=math.inf):
    capped, their_time = their_time > cap, min(their_time, cap)
    against = f"{peer}: {'over ' if capped else ''}{their_time:.3g} s"
    ratio_row(f"{NAME} to -110, {work}", f"{our_time:.3g} s", against, their_time / our_time, bound=capped)
