"""Keeps a warm start as the policy until learning has clearly done better."""

import math

import numpy as np

from headstart.learners.actor_critic.ranking import NEIGHBOURS, Candidate, Ranking

START = -1  # the number of a warm start
SURE = 1.5  # standard errors
ROUGH = 0.15  # the doubt in a single return, as a share of the start's lead over random play


class Guarded(Ranking):
    """The start plays again only while that could decide between it and the best of the others."""

    def __init__(self, start: Candidate, start_returns: list[float], chance: float) -> None:
        """`chance` is the mean return of random play."""
        super().__init__()
        self.start, self.start_returns, self._chance = start, start_returns, chance
        self.alone = False  # is the actor still the start, so that there is no other to try?

    def tell(self, candidate: Candidate, score: float) -> None:
        if candidate is self.start:
            self.start_returns.append(score)
        else:
            super().tell(candidate, score)

    def doubtful(self) -> Candidate | None:
        if self.alone or not self.start_returns:
            return self.start
        if self.kept and np.mean(rival := self.returns[self.kept[0].number]) > np.mean(self.start_returns):
            decided = self._beats_start(rival) and len(self.start_returns) >= len(rival)
            if not decided and self._doubt(self.start_returns) >= self._doubt(rival):
                return self.start
        return super().doubtful()

    def best(self) -> Candidate | None:
        recent = [own[0] for own in self.returns[-NEIGHBOURS:]]
        if len(recent) == NEIGHBOURS and super().best() is None and self._beats_start(recent):
            return None
        return next((each for each in self.kept if self._beats_start(self.returns[each.number])), self.start)

    def score(self) -> float | None:
        if (best := self.best()) is self.start:
            return float(np.mean(self.start_returns)) if self.start_returns else None
        return self.worth((best or self.kept[0]).number)

    def _beats_start(self, returns: list[float]) -> bool:
        error = math.hypot(self._doubt(returns), self._doubt(self.start_returns))
        return bool(np.mean(returns) - SURE * error > np.mean(self.start_returns))

    def _doubt(self, returns: list[float]) -> float:
        """The standard error of their mean. A few returns may agree by luck, so one rough deviation is added."""
        rough = ROUGH * (np.mean(self.start_returns) - self._chance)
        return math.sqrt(rough**2 + len(returns) * np.var(returns)) / len(returns)
