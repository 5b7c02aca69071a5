"""One run of CMA-ES in a fixed space, on noisy returns."""

import math

import numpy as np

from headstart.reservoir.cma.space import Space
from headstart.reservoir.cma.strategy import Strategy
from headstart.reservoir.network import Network
from headstart.reservoir.trial import Outcome, Trial, episode_keys

AGREEMENT = 0.65  # the rank correlation wanted between two halves of a generation's episodes, when they are few
FADE = 0.25  # it falls as this power of their number: past a point, more generations pay better than surer ranks
PACE = 0.25  # how fast the number of episodes follows it
MOST_EPISODES = 1000
HOPELESS, MEMORY = 1.25, 6  # an episode is cut at this many times the best networks' worst cost in so many generations
RELAX = 3  # the cut moves out by this factor if it caught most of the best networks' episodes
SETTLED = 0.25  # the step size at which a rough search has found its valley
PATIENCE = 20  # generations before a stall can be declared, and one more for each weight
PROGRESS = 0.85  # in standard errors
FLAT = 3  # generations in which nothing tells the networks apart


class Stage:
    """Every network of a generation plays the same episodes, and more of them as noise begins to decide the ranks."""

    def __init__(
        self, space: Space, population: int, episodes: float, costly: bool, random: np.random.Generator
    ) -> None:
        """`costly` says that no reward so far was positive, so that a total can only fall."""
        self.space, self.episodes, self.costly = space, max(episodes, 1), costly
        self._random, self._longest = random, 0
        self._strategy = Strategy(space.size, population, random)
        self._top = self._average = np.zeros(space.size)
        self._medians: list[float] = []
        self._worst: list[float] = []  # return among each generation's best networks
        self._flat, self._noisy = 0, False
        self._cost = math.inf  # in steps, of one episode for each network
        self.floor, self.length = -math.inf, 0.0  # the second is that of an episode in the last generation

    @property
    def generations(self) -> int:
        return len(self._medians)

    def proposals(self) -> list[Network]:
        """The distribution's mean, and its recent average or, at first, the last generation's best network."""
        points = self._strategy.mean, self._average if self.generations > 10 else self._top
        return [self.space.network(point) for point in points]

    def ask(self, least_steps: float) -> Trial:
        """If episodes differ at all, there are enough of them to take `least_steps`."""
        self._points = self._strategy.ask(mirrored=self.space.reach.rough)
        weights, origin = self.space.weights(self._points), self.space.origin
        episodes = int(max(self.episodes, self._noisy * least_steps / self._cost))
        if episodes == 1 and self.generations > 2:  # it takes two episodes to see the noise
            episodes += self._random.random() < max(self.episodes - 1, 0.15)
        keys = np.broadcast_to(episode_keys(self._random, episodes), (len(weights), episodes))
        return Trial(weights, np.full(len(weights), origin.units), origin.scaler, keys, floor=self.floor)

    def tell(self, outcome: Outcome) -> None:
        returns = self.uncut(outcome, self.floor)
        fitness = returns.mean(axis=1)
        order = np.argsort(-fitness, kind="stable")
        self._top = self._points[order[0]]
        self._medians.append(fitness[order[len(order) // 2]])
        self._flat = 0 if np.ptp(fitness) else self._flat + 1
        if not self._flat:
            self._strategy.tell(-fitness)
        self._average = self._average + (self._strategy.mean - self._average) / min(1 + 0.15 * self.generations, 50)
        self._cost, self.length = outcome.steps / returns.shape[1], outcome.steps / returns.size
        if returns.shape[1] > 1:
            self._noisy |= bool(np.ptp(returns, axis=1).any())
            shortfall = AGREEMENT * self.episodes**-FADE - _agreement(
                *(half.mean(axis=1) for half in np.array_split(returns, 2, axis=1))
            )
            self.episodes = min(max(self.episodes * math.exp(PACE * shortfall), 1), MOST_EPISODES)
        self.costly &= bool(returns.max() <= 0)
        best = returns[order[: max(2, len(order) // 4)]]
        too_high = np.median(best) < self.floor
        self._worst.append(RELAX * self.floor if too_high else max(best.min(), self.floor))
        worst = min(self._worst[-MEMORY:])
        self.floor = HOPELESS * worst if self.costly and worst < 0 else -math.inf

    def uncut(self, outcome: Outcome, floor: float) -> np.ndarray:
        """The returns, as if each episode that was cut had gone on at the same rate as long as the longest."""
        self._longest = max(self._longest, outcome.lengths.max())
        return np.where(outcome.returns < floor, outcome.returns * self._longest / outcome.lengths, outcome.returns)

    @property
    def flat(self) -> bool:
        return self._flat >= FLAT

    @property
    def stalled(self) -> bool:
        """Has it settled, or does the last third of the generations rank no higher than the third before?"""
        if self.space.reach.rough and self._strategy.sigma < SETTLED:
            return True
        if self.generations < PATIENCE + self.space.size:
            return False
        third = self.generations // 3
        earlier, later = _ranks(np.array(self._medians[-2 * third :])).reshape(2, third)
        return bool(later.mean() - earlier.mean() <= PROGRESS * math.sqrt((earlier.var() + later.var()) / third))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred on 0. Ties share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, or 0 if either ranking is all ties."""
    first, second = _ranks(first), _ranks(second)
    return float(first @ second) / (math.sqrt((first @ first) * (second @ second)) or 1)
