"""Runs a search within a budget, and tests its policy on held-out episodes along the way."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from headstart.core.run import Curve
from headstart.core.streams import stream
from headstart.reservoir.network import Network
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, Search, episode_keys
from headstart.tasks.task import Task

DECADE = (1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
EPISODES, LAST_EPISODES = 100, 1000  # for each point, and for the last on a compiled task
FEW_EPISODES = 10
COMPILED_TEST_STEPS = 200_000_000  # about a second's worth


def grid() -> Iterator[int]:
    """The steps at which every run is tested: ten to each power of ten."""
    return (point * 10**power for power in itertools.count() for point in DECADE)


class Tester:
    """Builds a run's curve. Nothing that it finds goes back to the learner.

    Unless it is told how many episodes to play, it keeps within a limit: half the budget, on a Python environment.
    """

    def __init__(self, evaluator: Evaluator, task: Task, seed: int, budget: int, episodes: int | None) -> None:
        self._evaluator, self._budget = evaluator, budget
        self._episodes = episodes or EPISODES
        self._keys = episode_keys(stream(seed, "test"), episodes or (LAST_EPISODES if task.compiled else EPISODES))
        self._limit = UNLIMITED if episodes else max(budget // 2, COMPILED_TEST_STEPS if task.compiled else 0)
        self._horizon = min(task.max_steps, self._limit // 2)  # so that both ends of the curve get an episode
        self._short = self._horizon < task.max_steps
        self._cut = False  # did an episode reach that shortened horizon?
        self._tested: Network | None = None
        self._returns: list[float] = []
        self._length = float(task.max_steps)  # of an episode, lately
        self._scores: dict[int, float] = {}
        self.steps = 0

    def test(self, steps: int, network: Network, last: bool = False) -> None:
        """Add a point to the curve. Within the limit it may get fewer episodes, or none unless it is an end."""
        if network is not self._tested:
            self._tested, self._returns = network, []
        if not self._horizon:
            self._returns, self._cut = [0.0], True
        wanted = len(self._keys) if last else self._episodes
        pace = self._limit * (1 if last else 0.05 + 0.65 * math.sqrt(steps / self._budget))
        while self._horizon and (done := len(self._returns)) < wanted:
            count = int(min(wanted - done, (pace - self.steps) / self._length))
            if count < 1 and (done or not (last or steps == 0)):
                break
            allowance = self._limit - self.steps - (0 if last else self._horizon)
            count = max(1, min(count, allowance // self._horizon))  # those that are sure to finish, or else one
            if not self._play(network, self._keys[done : done + count], allowance):
                break
        if self._returns:
            self._scores[steps] = float(np.mean(self._returns))

    def _play(self, network: Network, keys: np.ndarray, allowance: int) -> bool:
        """Add the returns of these episodes, if they finish."""
        outcome = self._evaluator.play(RolloutBatch.of([network], keys, horizon=self._horizon), allowance)
        self.steps += outcome.steps
        if outcome.complete:
            self._returns += outcome.returns[0].tolist()
            self._length = outcome.lengths.mean()
            self._cut |= self._short and outcome.lengths.max() == self._horizon
        return outcome.complete

    def notes(self) -> list[str]:
        """A warning, if the limit makes the last score a poor guide."""
        if self._cut:
            flaw = f"test episodes were cut after {self._horizon:,} steps"
        elif (count := len(self._returns)) < min(FEW_EPISODES, len(self._keys)):
            flaw = f"the score rests on {count} episode{'s' * (count > 1)}"
        else:
            return []
        return [f"To keep testing within half the budget, {flaw}; `evaluate` gives a better measure."]

    def curve(self) -> Curve:
        return Curve(np.array(list(self._scores)), np.array(list(self._scores.values())))


def learn(
    search: Search, evaluator: Evaluator, tester: Tester, budget: int, progress: Callable[[float, float], None]
) -> int:
    """Play the search's batches until it or the budget ends, and return the steps spent."""
    spent, points = 0, grid()
    point = next(points)
    tester.test(0, search.best)
    while spent < budget and (batch := search.ask()):
        outcome = evaluator.play(batch, batch.record or budget - spent)
        spent += outcome.steps
        while point < spent:  # at these points, the outcome was not yet known
            tester.test(point, search.best)
            point = next(points)
        search.tell(outcome)
        progress(max(spent, search.finished * budget), budget)
        if not (outcome.complete or batch.record):
            break
    tester.test(spent, search.best, last=True)
    progress(budget, budget)
    return spent
