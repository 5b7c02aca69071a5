"""Keeps a warm start as the policy until learning has clearly done better."""

import math
from collections.abc import Sequence

import numpy as np

from headstart.learners.actor_critic.ranking import NEIGHBOURS, REPLAYS, Candidate, Ranking

START = -1  # the number of a warm start
SURE = 2  # standard errors
ROUGH = 0.1  # the least doubt in a single return, as a share of the start's lead over random play
SLIGHT = 0.05  # a loss below this share of that lead may be risked


class Guarded(Ranking):
    """Episodes are numbered, and a candidate plays them in order from its own number on.

    When one is ahead but not surely so, the start plays the same episodes, so that their luck cancels.
    """

    def __init__(self, start: Candidate, returns: Sequence[float], chance: float) -> None:
        """The start has had those `returns` in other episodes. `chance` is the mean return of random play."""
        super().__init__()
        self.start, self._chance = start, chance
        self.start_returns = [(-1 - place, value) for place, value in enumerate(returns)]  # with each one's episode
        self.alone = False  # is the actor still the start, so that there is no other to try?
        self.beaten = False  # has another been surely better? Then it need only stay ahead.
        self.episode = 0  # the one that is to be played next

    def tell(self, candidate: Candidate, score: float) -> None:
        if candidate is self.start:
            self.start_returns.append((self.episode, score))
        else:
            super().tell(candidate, score)
        self.beaten = self.best() is not self.start

    def doubtful(self) -> Candidate | None:
        known = dict(self.start_returns)
        if self.alone or not known:
            self.episode = max([-1, *known]) + 1
            return self.start
        if not self.beaten:  # the next candidate is likelier to win than an old one, so none plays again
            for rival in *map(self._played, self.kept[:1]), *self._recent()[:1]:
                unpaired = [episode for episode in rival if episode not in known]
                if unpaired and np.mean([*rival.values()]) > self._mean():
                    self.episode = unpaired[-1]
                    return self.start
            candidate = None
        else:
            candidate = super().doubtful()
        self.episode = max(self._played(candidate)) + 1 if candidate else len(self.returns)
        return candidate

    def best(self) -> Candidate | None:
        ahead = any(map(self._beats_start, self._recent()))
        if ahead and super().best() is None:
            return None
        winners = (each for each in self.kept if self._beats_start(self._played(each)))
        return next(winners, None if ahead else self.start)

    def score(self) -> float | None:
        if (best := self.best()) is self.start:
            return self._mean() if self.start_returns else None
        return self.worth((best or self.kept[0]).number)

    def stalled(self) -> bool:
        """Has learning neither beaten the start, nor gained more than slightly on it or on its own first half?"""
        gains = self._gains({number: own[0] for number, own in enumerate(self.returns)})
        earlier, later = (float(half.mean()) for half in np.array_split(gains, 2))
        return not self.beaten and later <= min(earlier, 0) + SLIGHT * self._lead()

    def _mean(self) -> float:
        return float(np.mean([value for _, value in self.start_returns]))

    def _gains(self, returns: dict[int, float]) -> list[float]:
        """Over the start's return in the same episode, or else its mean."""
        known, usual = dict(self.start_returns), self._mean()
        return [value - known.get(episode, usual) for episode, value in returns.items()]

    def _lead(self) -> float:
        return abs(self._mean() - self._chance)

    def _recent(self) -> list[dict[int, float]]:
        """The first returns of the last few candidates, and of the last many. They speak for the present actor."""
        firsts = [(number, own[0]) for number, own in enumerate(self.returns)]
        return [dict(firsts[-count:]) for count in (NEIGHBOURS, 3 * NEIGHBOURS) if len(firsts) >= count]

    def _played(self, candidate: Candidate) -> dict[int, float]:
        return dict(enumerate(self.returns[candidate.number], candidate.number))

    def _beats_start(self, returns: dict[int, float]) -> bool:
        """On the episodes that both have played, or by a lead that the start's luck could not explain."""
        known = dict(self.start_returns)
        own, others = [*known.values()], [*returns.values()]
        ahead = bool(np.mean(self._gains(returns)) > 0)
        if self.beaten or not ahead:
            return ahead
        rough, slight = max(ROUGH * self._lead(), float(np.std(own))), SLIGHT * self._lead()
        paired = [value - known[episode] for episode, value in returns.items() if episode in known]
        if paired and np.mean(paired) > max(SURE * _doubt(paired, rough) - slight, 0):
            return True
        doubt = math.hypot(_doubt(own, rough), _doubt(others, rough))
        return len(own) >= REPLAYS and bool(np.mean(others) - np.mean(own) > SURE * doubt)


def _doubt(values: list[float], rough: float) -> float:
    """The standard error of their mean. A few values may agree by luck, so one rough deviation is added."""
    return math.sqrt(rough**2 + len(values) * np.var(values)) / len(values)
