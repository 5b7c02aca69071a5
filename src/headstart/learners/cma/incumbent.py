"""The policy that `cma` would hand over, and the re-evaluations by which a stage's proposal replaces it."""

import math

import numpy as np

from headstart.learners.cma.stage import Stage
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, episode_keys

GAP = 0.12  # it is reviewed whenever the run's steps have grown by this share
COST = 0.1  # of a re-evaluation, as a share of the episodes since the last review
AGAIN, MARGIN = 2, 2  # a transferred network must lose again, on so many times the episodes, by so many standard errors
FEWEST = 10  # episodes of that second test; fewer give no standard error to rely on


class Incumbent:
    """It and the proposals play the same fresh episodes, and the best mean return wins. It keeps its place on a tie."""

    def __init__(self, network: Network, transferred: bool, random: np.random.Generator) -> None:
        self.network, self.transferred, self._random = network, transferred, random
        self.author: Stage | None = None
        self.score: float | None = None
        self.due = 1.0  # the run's steps at the next review
        self._played = self._again = 0
        self._stages: list[Stage] = []

    def hear_from(self, stage: Stage) -> None:
        """The stage will have a new proposal for the next review."""
        if stage not in self._stages:
            self._stages.append(stage)

    def review(self, spent: int, played: int) -> RolloutBatch | None:
        """A re-evaluation, or None if its own author has no rival. `played` counts all generations' episodes."""
        stages, since, self._stages, self._played = self._stages, played - self._played, [], played
        if stages == [self.author]:
            self.network, self.score, self.due = stages[0].proposal(), stages[0].median, (1 + GAP) * spent
            return None
        if not self._again:
            self._entrants = [(self.author, self.network), *((stage, stage.proposal()) for stage in stages)]
        scaler = self._entrants[-1][1].scaler
        networks = [network.rescaled(scaler) for _, network in self._entrants]
        episodes = self._again or max(2, int(COST * since / len(networks)))
        return RolloutBatch.of(networks, episode_keys(self._random, episodes))

    def tell(self, result: RolloutResult, spent: int) -> None:
        returns, episodes = result.returns, result.returns.shape[1]
        winner = int(returns.sum(axis=1).argmax())
        if winner and self.transferred and not self._again:
            self._entrants, self._again = [self._entrants[0], self._entrants[winner]], max(AGAIN * episodes, FEWEST)
            return
        if self._again:
            gains = returns[1] - returns[0]
            winner = int(gains.mean() > MARGIN * gains.std(ddof=1) / math.sqrt(episodes))
        (self.author, self.network), self.score = self._entrants[winner], float(returns[winner].sum() / episodes)
        self.transferred = self.transferred and not winner
        self._again, self.due = 0, (1 + GAP) * spent
