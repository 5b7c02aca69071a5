"""One run of CMA-ES in a fixed space, on noisy returns."""

import math

import numpy as np

from headstart.learners.cma.space import LINEAR, Space
from headstart.learners.cma.strategy import Strategy
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, episode_keys

GENERATIONS = 80  # a stage lasts so many, and one more for each weight
EARLY = 20  # generations' worth of episodes, after which generations begin to grow
MORE_NETWORKS, MORE_EPISODES = 0.25, 0.4  # as these powers of the episodes played
MEMORY = 0.6  # and so does the number of generations that a stage's proposal averages over
SETTLED = 0.1  # a stage has settled once its best network's lead over the median is this share of what it once was


class Stage:
    """A generation's networks come in mirrored pairs, and all play the same episodes.

    Near an optimum, noise decides more of the ranks. So generations grow with the episodes that have been played.
    A `careful` stage first halves its steps until some network of a generation does as well as the origin.
    """

    def __init__(self, space: Space, population: int | None, random: np.random.Generator, careful: bool) -> None:
        self.space, self._random, self._careful = space, random, careful
        self._population = population or int(4 + 3 * math.log(space.size))
        self._strategy, self._average, self._generations = Strategy(space.size), np.zeros(space.size), 0
        self._lead = self._greatest_lead = 0.0  # averaged over about ten generations
        self.left = GENERATIONS + space.size  # generations
        self.best, self.median = math.inf, -math.inf  # of the last generation's mean returns

    @property
    def over(self) -> bool:
        """A linear stage may settle on a poor optimum. It then ends, if that leaves time for another start."""
        settled = self._generations >= GENERATIONS / 2 and self._lead < SETTLED * self._greatest_lead
        return self.left <= 0 or (settled and self.space.reach is LINEAR and self.left >= GENERATIONS)

    def proposal(self) -> Network:
        """The recent average of the distribution's mean, which noise moves less than the mean itself."""
        return self.space.network(self._average)

    def ask(self, played: int) -> RolloutBatch:
        """A generation of the size that suits a search which has `played` so many episodes."""
        age, origin = max(played / (EARLY * self._population), 1), self.space.origin
        count, episodes = round(self._population * age**MORE_NETWORKS), round(age**MORE_EPISODES)
        self._memory = age**MEMORY
        normal = self._random.standard_normal(((count + 1) // 2, self.space.size))
        points = self._strategy.ask(np.concatenate([normal, -normal])[:count])
        if self._careful:
            points[0] = 0
        keys = episode_keys(self._random, 1, episodes).repeat(count, axis=0)
        weights, units = self.space.weights(points), np.full(count, origin.units)
        return RolloutBatch(
            weights, units, origin.scaler, keys, squashed=origin.squashed, hears_actions=origin.hears_actions
        )

    def tell(self, result: RolloutResult) -> None:
        totals, episodes = result.returns.sum(axis=1), result.returns.shape[1]
        order = (-totals).argsort(kind="stable")
        self.best, self.median = totals.item(order[0]) / episodes, totals.item(order[len(order) // 2]) / episodes
        self._generations, self.left = self._generations + 1, self.left - 1
        self._lead += (self.best - self.median - self._lead) / 10
        self._greatest_lead = max(self._greatest_lead, self._lead)
        if self._careful:
            self._careful = totals[0] > totals[order[1]]
            self._strategy.sigma /= 2 if self._careful else 1
        elif totals[order[0]] > totals[order[-1]]:
            self._strategy.tell(order)
            self._average += (self._strategy.mean - self._average) / self._memory
