"""The policy that the default learner would hand over, and the duels by which a search's proposals replace it."""

import numpy as np

from headstart.learners.cma.stage import Stage
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, episode_keys

GAP = 0.12  # a duel comes whenever the run's steps have grown by this share
COST = 0.1  # as a share of the steps since the last duel
REMATCH = 3  # a proposal from another stage than the champion's must win again, over this many times the episodes
MARGIN = 1.0  # and by this many standard errors
LEAST_EPISODES, LEAST_GAP = 2, 3.5  # while even these episodes cost more, duels are this many times their cost apart


class Incumbent:
    """In a duel, it and a stage's proposals play the same fresh episodes, and the best mean return wins."""

    def __init__(self, network: Network, random: np.random.Generator) -> None:
        self.network, self._random = network, random
        self.author: Stage | None = None
        self.due = 0.0  # the run's steps at the next duel
        self._last = self._rematch = 0
        self._length = float("inf")  # of an episode in the last duel

    def ask(self, stage: Stage, spent: int) -> RolloutBatch:
        if not self._rematch:
            self._proposals = stage.proposals()
        length = max(self._length, stage.length)
        episodes = self._rematch or max(LEAST_EPISODES, int(COST * (spent - self._last) / length / 3))
        keys = episode_keys(self._random, episodes)
        return RolloutBatch.of([self.network, *self._proposals], keys, floor=2 * stage.cutoff.floor)

    def tell(self, outcome: RolloutResult, stage: Stage, spent: int) -> None:
        """It keeps its place on a tie, unless the stage that proposed it has gone on since."""
        returns = stage.cutoff.uncut(outcome, 2 * stage.cutoff.floor)
        held, *scores = returns.mean(axis=1).tolist()
        if self._rematch:
            held += MARGIN * np.std(returns[1] - returns[0]) / np.sqrt(returns.shape[1])
        winner = self._proposals[scores.index(max(scores))]
        if max(scores) > held and self.author is not stage and not self._rematch:
            self._proposals, self._rematch = [winner], REMATCH * outcome.returns.shape[1]
            return
        if max(scores) > held or (max(scores) == held and self.author is stage):
            self.network, self.author = winner, stage
        self._rematch = 0
        dear = outcome.returns.shape[1] == LEAST_EPISODES
        self.due = spent + max(GAP * spent, dear * LEAST_GAP * outcome.steps)
        self._last, self._length = spent, outcome.lengths.mean()
