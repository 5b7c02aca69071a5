"""Runs a search within a budget, and tests its policy on held-out episodes along the way."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from headstart.reservoir.network import Network
from headstart.reservoir.trial import Arena, Search, Trial, episode_keys
from headstart.run import Curve
from headstart.streams import stream
from headstart.tasks.task import Task

DECADE = (1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
EPISODES, LAST_EPISODES = 100, 1000  # for each point, and for the last on a compiled task
COMPILED_TEST_STEPS = 200_000_000  # about a second's worth


def grid() -> Iterator[int]:
    """The steps at which every run is tested: ten to each power of ten."""
    return (point * 10**power for power in itertools.count() for point in DECADE)


class Tester:
    """Builds a run's curve. Nothing that it finds goes back to the learner."""

    def __init__(self, arena: Arena, task: Task, seed: int, budget: int, episodes: int | None) -> None:
        self._arena, self._budget, self._longest = arena, budget, task.max_steps
        self._episodes = episodes or EPISODES
        self._keys = episode_keys(stream(seed, "test"), episodes or (LAST_EPISODES if task.compiled else EPISODES))
        self._limit = math.inf if episodes else max(budget // 2, COMPILED_TEST_STEPS if task.compiled else 0)
        self._tested: Network | None = None
        self._returns: list[float] = []
        self._length = float(task.max_steps)  # of an episode, lately
        self._scores: dict[int, float] = {}
        self.steps = 0

    def test(self, steps: int, network: Network, last: bool = False) -> None:
        """Add a point to the curve. Within the limit it may get fewer episodes, or none unless it is an end."""
        if network is not self._tested:
            self._tested, self._returns = network, []
        wanted = len(self._keys) if last else self._episodes
        pace = self._limit * (1 if last else 0.05 + 0.65 * math.sqrt(steps / self._budget))
        while (done := len(self._returns)) < wanted:
            safe = (self._limit - self.steps) / self._longest - (not last)
            count = int(min(wanted - done, safe, (pace - self.steps) / self._length))
            if count < 1 and (done or not (last or steps == 0)):
                break
            outcome = self._arena.play(Trial.of([network], self._keys[done : done + max(count, 1)]))
            self._returns += outcome.returns[0].tolist()
            self.steps, self._length = self.steps + outcome.steps, outcome.lengths.mean()
        if self._returns:
            self._scores[steps] = float(np.mean(self._returns))

    def curve(self) -> Curve:
        return Curve(np.array(list(self._scores)), np.array(list(self._scores.values())))


def learn(search: Search, arena: Arena, tester: Tester, budget: int, progress: Callable[[float, float], None]) -> int:
    """Play the search's trials until it or the budget ends, and return the steps spent."""
    spent, points = 0, grid()
    point = next(points)
    tester.test(0, search.best)
    while spent < budget and (trial := search.ask()):
        outcome = arena.play(trial, trial.record or budget - spent)
        spent += outcome.steps
        while point < spent:  # at these points, the outcome was not yet known
            tester.test(point, search.best)
            point = next(points)
        search.tell(outcome)
        progress(max(spent, search.finished * budget), budget)
        if not (outcome.complete or trial.record):
            break
    tester.test(spent, search.best, last=True)
    progress(budget, budget)
    return spent
