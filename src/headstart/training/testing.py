"""A run's curve: the policies that it would have handed over along the way, played on held-out episodes.

They are played after learning, so nothing that they show goes back to the learner, and no episode of its is disturbed.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from headstart.core.run import Curve
from headstart.core.streams import stream
from headstart.rollout.batch import UNLIMITED, episode_keys
from headstart.tasks.task import Task

EPISODES, LAST_EPISODES = 100, 1000  # for each policy, and for the last on a compiled task
FEW_EPISODES = 10
SHARE = 0.25  # of the run's steps, which its tests may add
POINTS_SHARE = 0.6  # of those, which go first to one episode for each point: a line across gaps underrates learning
LAST_SHARE = 0.5  # and the most that the last policy takes
COMPILED_STEPS = 200_000_000  # about a second's worth

# Plays a policy on the episodes of those keys within an allowance of steps. Gives the returns, which are NaN for
# episodes that did not end, and the steps taken.
Play = Callable[[Any, np.ndarray, int], tuple[np.ndarray, int]]


class Tests(NamedTuple):
    curve: Curve
    steps: int
    notes: tuple[str, ...]


def _allowance(task: Task, steps: int) -> int:
    """The steps that the tests of a run of that length may take, after those that found its time limit."""
    spent = min(task.probe_steps, int(SHARE * steps / 2))
    return max(int(SHARE * steps) - spent, COMPILED_STEPS * bool(task.compiled))


def held_out(play: Play, policies: Mapping[int, Any], task: Task, seed: int, episodes: int | None = None) -> Tests:
    """Score the policy at each step. One that stands at several steps is played once, and has one score.

    Unless `episodes` is given, the tests keep within their allowance: policies get fewer episodes, and some get no
    point. An episode is never cut short, and both ends of the curve get one whatever it costs.
    """
    steps = sorted(policies)
    first, last = policies[steps[0]], policies[steps[-1]]
    tester = _Tester(play, task, seed, steps[-1], episodes)
    earlier = [policies[step] for step in _spread(steps) if policies[step] is not last]
    tester.at_least_one(last)
    own = tester.steps
    tester.at_least_one(first)
    tester.fill(earlier, 1, int(POINTS_SHARE * tester.limit))
    tester.as_last(last, tester.steps - own)
    tester.fill(earlier, episodes or EPISODES)

    scores = {step: np.mean(returns) for step in steps if (returns := tester.returns(policies[step]))}
    count, notes = len(tester.returns(last)), []
    if count < min(FEW_EPISODES, len(tester.keys)):
        notes.append(
            f"To keep testing within a quarter of the steps, the score rests on {count} episode{'s' * (count > 1)}; "
            "`evaluate` gives a better measure."
        )
    curve = Curve(np.array(list(scores)), np.array(list(scores.values())))
    return Tests(curve, tester.steps + task.probe_steps, tuple(notes))


def mean_return(play: Play, policy: Any, task: Task, seed: int, steps: int, episodes: int | None = None) -> float:
    """The policy's score if it were the last of a run of so many steps, on the same episodes."""
    tester = _Tester(play, task, seed, steps, episodes)
    tester.at_least_one(policy)
    tester.as_last(policy)
    return float(np.mean(tester.returns(policy)))


class _Tester:
    """Plays policies on the same episodes, in the same order, within a limit on their steps."""

    def __init__(self, play: Play, task: Task, seed: int, steps: int, episodes: int | None) -> None:
        count = episodes or (LAST_EPISODES if task.compiled else EPISODES)
        self.keys = episode_keys(stream(seed, "test"), count)  # the same for every method at a seed
        self.steps, self._play, self._longest = 0, play, task.stated_steps or task.max_steps
        self.limit = UNLIMITED if episodes else _allowance(task, steps)
        self._returns: dict[int, list[float]] = {}
        self._lengths: dict[int, float] = {}  # of each policy's episodes, lately

    def returns(self, policy: Any) -> list[float]:
        return self._returns.setdefault(id(policy), [])

    def at_least_one(self, policy: Any) -> None:
        if not self.returns(policy):
            self._extend(policy, 1, UNLIMITED)

    def as_last(self, policy: Any, others: int = 0) -> None:
        """Its share does not count the `others`' steps, so that a source which comes back unchanged keeps its score."""
        self.fill([policy], len(self.keys), int(LAST_SHARE * self.limit) + others)

    def fill(self, policies: list[Any], wanted: int, limit: int = UNLIMITED) -> None:
        """Add episodes evenly, the earlier policies first, while they are likely to fit within the limit."""
        waiting, limit = list({id(policy): policy for policy in policies}.values()), min(limit, self.limit)
        while waiting := [policy for policy in waiting if len(self.returns(policy)) < wanted]:
            count = max(1, (limit - self.steps) // (len(waiting) * self._longest))
            for policy in tuple(waiting):
                left = limit - self.steps
                fits = self._lengths.get(id(policy), 1) <= left
                if not (fits and self._extend(policy, min(count, wanted - len(self.returns(policy))), left)):
                    waiting = [other for other in waiting if other is not policy]

    def _extend(self, policy: Any, count: int, steps: int) -> bool:
        known = self.returns(policy)
        returns, taken = self._play(policy, self.keys[len(known) : len(known) + count], steps)
        self.steps += taken
        self._lengths[id(policy)] = taken / count
        if complete := not np.isnan(returns).any():
            known += returns.tolist()
        return complete


def _spread(steps: list[int]) -> list[int]:
    """The steps, so ordered that any first few of them cover the run: the earliest two, then by halving the gaps."""
    return [steps[i] for i in sorted(range(len(steps)), key=lambda i: (i > 1, -(i & -i)))]
