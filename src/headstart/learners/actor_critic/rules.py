"""How the actor-critic learns at each point of a run. Nothing here is the user's to set."""

import math

import numpy as np

from headstart.learners.actor_critic.kernel.update import Rules
from headstart.reservoir.actions import action_levels
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

LEAST_UPDATES, FIRST_UPDATES = 0.5, 4.0  # for each step: always, and besides at the start
HALVED_AT = 10_000  # the step at which the second of those has halved
HORIZON, SHORT_HORIZON, LEAST_HORIZON = 100, 100, 10
RATE, RATE_HALVED = 2e-3, 10_000
LAST_ENTROPY, ENTROPY_HALVED = -1.0, 120_000
FAR_STEPS = 5
FINE_ENTROPY = -0.7
DISCRETE_ENTROPY = 0.35  # as a share of the most there can be
CONTINUOUS_ENTROPY = 0.2  # for each action


def rules_for(task: Task, steps: int, terminates: bool, farsighted: bool) -> Rules:
    """After so many steps of a task whose episodes may end by themselves, or have been seen to need a long view."""
    limit, continuous = task.max_steps, task.interface.continuous
    horizon, ahead, decay = min(limit, HORIZON), 3, 0.15
    entropy = CONTINUOUS_ENTROPY
    if farsighted:
        horizon, ahead = min(limit, 1000), FAR_STEPS
    elif continuous and not terminates:
        horizon, ahead, decay = min(limit // 4, SHORT_HORIZON), 1, 0.03
        entropy = FINE_ENTROPY
    rate, late = RATE / math.sqrt(1 + steps / RATE_HALVED), steps / (steps + ENTROPY_HALVED)
    return Rules(
        discount=1 - 1 / max(horizon, LEAST_HORIZON),
        steps=ahead,
        pessimism=1.0 if continuous and terminates else 0.0,
        discrete_entropy=DISCRETE_ENTROPY * float(np.log(task.interface.groups).sum()),
        continuous_entropy=(entropy + late * (LAST_ENTROPY - entropy)) * continuous,
        critic_rate=rate,
        actor_rate=rate,
        actor_decay=decay,
    )


def effort(task: Task, played: Transitions) -> float:
    """What random play shows the square of a continuous level to cost, or 0 if that may be chance.

    Such a cost is common, and too small beside the spread of values for a critic to learn it well.
    """
    discrete = sum(task.interface.groups)
    squares = np.square(action_levels(task.interface, played.actions)[:, discrete:]).sum(axis=1)
    if len(squares) < 30 or not (squares.std() and played.rewards.std()):
        return 0.0
    correlation = np.corrcoef(squares, played.rewards)[0, 1]
    sure = correlation * math.sqrt(len(squares)) < -4
    return float(-correlation * played.rewards.std() / squares.std()) if sure else 0.0


def updates_due(steps: int) -> int:
    """By that step. Early steps get the most, since each of them changes the most."""
    return int(LEAST_UPDATES * steps + FIRST_UPDATES * HALVED_AT * math.log1p(steps / HALVED_AT))
