"""One run of CMA-ES in a fixed space, on noisy returns."""

import math

import numpy as np

from headstart.learners.cma.cutoff import Cutoff
from headstart.learners.cma.space import Space
from headstart.learners.cma.strategy import Strategy
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, Sarsa, episode_keys

AGREEMENT = 0.65  # the rank correlation wanted between two halves of a generation's episodes, when they are few
FADE = 0.25  # it falls as this power of their number: past a point, more generations pay better than surer ranks
PACE = 0.25  # how fast the number of episodes follows it
MOST_EPISODES = 1000
EPSILON_UP, EPSILON_DOWN, MOST_EPSILON = 0.1, 0.05, 0.5

PATIENCE = 20  # generations before a stall can be declared, and one more for each weight
PROGRESS = 0.85  # in standard errors
RISING = 1.2  # while the episodes grow by this factor, noise may still hide progress
SETTLED = 0.25  # the step size at which a rough search has found its valley
ROUGH_FLAT, FINE_FLAT = 12, 3  # episodes in a row that tell no networks apart; a rough search may still get lucky


class Stage:
    """Every network of a generation plays the same episodes, and more of them as noise begins to decide the ranks.

    Greedy networks can get stuck in a corner, where random play would stumble on a reward. So while the median
    network scores below `chance`, the return of random play, a rough search mixes in random actions.
    """

    def __init__(
        self, space: Space, population: int, episodes: float, cutoff: Cutoff, chance: float, random: np.random.Generator
    ) -> None:
        self.space, self.episodes, self.cutoff = space, max(episodes, 1), cutoff
        self.length = 0.0  # of an episode in the last generation
        self._population, self._chance, self._random = population, chance, random
        self._strategy = Strategy(space.size, population, random)
        self._top = self._average = np.zeros(space.size)
        self._history: list[tuple[float, float]] = []  # each generation's mean fitness, and its episodes
        self._flat, self._noisy, self._epsilon = 0, False, 0.0

    @property
    def generations(self) -> int:
        return len(self._history)

    def proposals(self) -> list[Network]:
        """The distribution's mean, and its recent average or, at first, the last generation's best network."""
        points = self._strategy.mean, self._average if self.generations > 10 else self._top
        return [self.space.network(point) for point in points]

    def ask(self, least_steps: float) -> RolloutBatch:
        """If episodes differ at all, there are enough of them to take `least_steps`."""
        self._points = self._strategy.ask(mirrored=self.space.reach.rough)
        origin, count = self.space.origin, self._population
        episodes = int(max(self.episodes, least_steps / count / self.length if self._noisy else 0))
        if episodes == 1 and self.generations > 2:  # it takes two episodes to see the noise
            episodes += self._random.random() < max(self.episodes - 1, 0.15)
        keys = np.broadcast_to(episode_keys(self._random, episodes), (count, episodes))
        weights, sarsa = self.space.weights(self._points), Sarsa(epsilon=self._epsilon)
        return RolloutBatch(weights, np.full(count, origin.units), origin.scaler, keys, sarsa, self.cutoff.floor)

    def tell(self, outcome: RolloutResult) -> None:
        returns = self.cutoff.uncut(outcome, self.cutoff.floor)
        fitness = returns.mean(axis=1)
        order = np.argsort(-fitness, kind="stable")
        self.cutoff.follow(returns[order])
        self._top, self.length = self._points[order[0]], outcome.steps / returns.size
        self._history.append((fitness.mean(), self.episodes))
        self._flat = 0 if fitness[order[0]] > fitness[order[-1]] else self._flat + returns.shape[1]
        if not self._flat:
            self._strategy.tell(-fitness)
        self._average = self._average + (self._strategy.mean - self._average) / min(1 + 0.15 * self.generations, 50)

        stuck = self.space.reach.rough and fitness[order[len(order) // 2]] < self._chance
        self._epsilon = min(max(self._epsilon + (EPSILON_UP if stuck else -EPSILON_DOWN), 0), MOST_EPSILON)
        if half := returns.shape[1] // 2:
            self._noisy = self._noisy or bool(np.ptp(returns, axis=1).any())
            agreement = _agreement(returns[:, :half].sum(axis=1), returns[:, half:].sum(axis=1))
            shortfall = AGREEMENT * self.episodes**-FADE - agreement
            self.episodes = min(max(self.episodes * math.exp(PACE * shortfall), 1), MOST_EPISODES)

    @property
    def flat(self) -> bool:
        return self._flat >= (ROUGH_FLAT if self.space.reach.rough else FINE_FLAT)

    @property
    def stalled(self) -> bool:
        """Has it settled, or does the last third of the generations rank no higher than the third before?"""
        if self.space.reach.rough and self._strategy.sigma < SETTLED:
            return True
        third = self.generations // 3
        if self.generations < PATIENCE + self.space.size or self.episodes > RISING * self._history[-third][1]:
            return False
        earlier, later = _ranks(np.array(self._history[-2 * third :])[:, 0]).reshape(2, third)
        return bool(later.mean() - earlier.mean() <= PROGRESS * math.sqrt((earlier.var() + later.var()) / third))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred on 0. Ties share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, or 0 if either ranking is all ties."""
    first, second = _ranks(first), _ranks(second)
    return float(first @ second) / (math.sqrt((first @ first) * (second @ second)) or 1)
