"""How the actor-critic learns at each point of a run, from what the task has shown of itself."""

import math
from dataclasses import dataclass

import numpy as np

from headstart.learners.actor_critic.kernel.update import REWARD, STATUS, Rules
from headstart.learners.actor_critic.replay import Replay
from headstart.reservoir.actions import action_levels
from headstart.reservoir.practice import TERMINAL
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

EARLY = 10_000  # steps, after which updates become fewer and smaller
LEAST_UPDATES, EARLY_UPDATES = 0.5, 4.0  # for each step
FIRST_RATE = 2e-3
SHORTEST, HORIZON, LONGEST = 10, 100, 1000  # steps, over which a reward's weight falls to a third
DISCRETE_ENTROPY = 0.35  # as a share of the most there can be
BOLD, FINE, FINEST = 0.2, -0.4, -1.0  # the entropy of a continuous action: at first, one or the other, and in the end
COOLING = 120_000  # the step at which it is half way
CURIOSITY = 0.9  # in the rewards' root mean square
ENOUGH_SIGNALS = 10
HASTY = 3  # episodes


@dataclass
class Traits:
    """What a task has shown of itself."""

    effort: float  # what the square of a continuous level costs
    signals: int = 0  # steps whose outcome, effort aside, differed from the usual one, until there are enough
    terminates: bool = False  # has an episode ended by itself?
    longest: int = 0  # of the episodes that were truncated, which a task may do without stating a limit
    hasty: int = 0  # the latest candidates in a row that took a quick gain and then stalled

    def note_steps(self, replay: Replay) -> None:
        if self.terminates and self.signals >= ENOUGH_SIGNALS:
            return
        ended = replay.rows[replay.steps + 1, STATUS] == TERMINAL
        self.terminates |= bool(ended.any())
        if self.signals < ENOUGH_SIGNALS and len(ended):
            rows, first = replay.rows[replay.steps], replay.shape.features + replay.shape.discrete
            squares = np.square(rows[:, first : first + replay.shape.continuous]).sum(axis=1)
            rewards, slack = rows[:, REWARD] + self.effort * squares, 1e-3 * self.effort
            usual = np.median(rewards)
            self.signals = int(np.count_nonzero((abs(rewards - usual) > slack) | (ended & (abs(usual) > slack))))

    def note_episode(self, gains: np.ndarray, discount: float) -> None:
        """Take in a candidate's rewards, less the mean reward of random play."""
        horizon = round(1 / (1 - discount))
        if self.hasty < HASTY and not self.terminates and len(gains) >= 2 * horizon:
            self.hasty = self.hasty + 1 if gains[:horizon].mean() > 3 * abs(gains[horizon:].mean()) else 0


def rules_for(task: Task, traits: Traits, steps: int) -> Rules:
    """The rules after so many steps.

    Where an episode can end by itself, a mistake shows late and is final, so values are longer and more cautious. Where
    continuous control just goes on, short values are the more exact, unless they prove to be short-sighted.
    """
    interface, limit = task.interface, traits.longest or task.max_steps
    if traits.hasty >= HASTY:
        horizon, ahead, entropy = min(limit, LONGEST), 5, BOLD
    elif interface.continuous and not traits.terminates:
        horizon, ahead, entropy = min(limit // 4, HORIZON), 1, FINE
    else:
        horizon, ahead, entropy = min(limit, HORIZON), 3, BOLD
    rate = FIRST_RATE / math.sqrt(1 + steps / EARLY)
    return Rules(
        discount=1 - 1 / max(horizon, SHORTEST),
        steps=ahead,
        pessimism=0.6 if interface.continuous and traits.terminates else 0.0,
        discrete_entropy=DISCRETE_ENTROPY * sum(map(math.log, interface.groups)),
        continuous_entropy=(entropy + (FINEST - entropy) * steps / (steps + COOLING)) * interface.continuous,
        critic_rate=rate,
        actor_rate=rate,
        actor_decay=0.12 if traits.terminates else 0.03,
        effort=traits.effort,
        curiosity=CURIOSITY / 2**traits.signals / len(interface.inputs) if traits.signals < ENOUGH_SIGNALS else 0.0,
    )


def updates_due(steps: int) -> int:
    """By that step. Early steps get the most, since each of them has the most to teach."""
    return int(LEAST_UPDATES * steps + EARLY_UPDATES * EARLY * math.log1p(steps / EARLY))


def effort(task: Task, played: Transitions) -> float:
    """What random play shows the square of a continuous level to cost, or 0 if that may be chance.

    Such a cost is common, and too small beside the spread of values for a critic to learn it well.
    """
    squares = np.square(action_levels(task.interface, played.actions)[:, sum(task.interface.groups) :]).sum(axis=1)
    rewards = played.rewards.astype(float)
    if not (np.ptp(squares) and np.ptp(rewards)):
        return 0.0
    correlation = np.corrcoef(squares, rewards)[0, 1]
    sure = correlation * math.sqrt(len(squares)) < -4  # standard errors
    return float(-correlation * rewards.std() / squares.std()) if sure else 0.0
