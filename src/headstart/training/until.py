"""Stopping early: whether a policy has reached the score that its run asks for, and why a run ended."""

import math
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.budget import Budget, Check
from headstart.rollout.batch import episode_keys
from headstart.training.testing import Play

ROUNDS = (2, 3, 5)  # episodes
SURE = 2  # standard errors above the score, at which the last round is not needed


def checker(play: Play, until: float | None, seed: int, compiled: bool) -> Check | None:
    """The score that a learner reports is the best of many, and so too high. This plays fresh, counted episodes."""
    if until is None:
        return None

    def check(policy: Any, budget: Budget) -> bool:
        random, returns = stream(seed, "until", budget.spent), np.zeros(0)
        for number, episodes in enumerate(ROUNDS):
            played, steps = play(policy, episode_keys(random, episodes * (10 if compiled else 1)), budget.left)
            budget.spend(steps)
            returns = np.append(returns, played)
            lead, error = returns.mean() - until, returns.std(ddof=1) / math.sqrt(len(returns))
            if not lead >= -error:  # or the steps ran out
                return False
            if number and lead >= SURE * error:
                return True
        return bool(lead >= 0)

    return check


def ending(budget: Budget) -> list[str]:
    """Why the run ended, if it was given a score to reach or a time limit."""
    until, minutes = budget.limits.until, budget.limits.minutes
    if budget.reached:
        return [f"The policy reached {until:g} on fresh episodes, so the run stopped."]
    missed = "" if until is None else f" before the policy was shown to reach {until:g}"
    if budget.timed_out:
        return [f"The time limit (minutes={minutes:g}) ended the run{missed}."]
    return [f"The steps ran out{missed}."] if missed else []
