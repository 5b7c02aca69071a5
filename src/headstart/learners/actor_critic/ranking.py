"""Which of the policies that learning passes through is the best, judged on a few counted episodes of each."""

import math
from dataclasses import dataclass, field

import numpy as np

from headstart.reservoir.network import Network

KEPT = 3  # candidates
NEIGHBOURS = 3  # on each side, whose returns show how good the learner was at about that time
REPLAYS = 3
STEADY = 0.02  # the spread of its returns, as a share of that among its neighbours, at which one needs no more replays


@dataclass(frozen=True, eq=False)
class Candidate:
    number: int  # in the order of learning
    network: Network
    critic: dict[str, np.ndarray]


@dataclass
class Ranking:
    """A candidate's worth is estimated from its own returns and its neighbours'.

    Its own count for more where candidates differ by more than one candidate's episodes do.
    """

    returns: list[list[float]] = field(default_factory=list)  # of every candidate so far
    kept: list[Candidate] = field(default_factory=list)  # the best of them first

    def tell(self, candidate: Candidate, score: float) -> None:
        if candidate.number == len(self.returns):
            self.returns.append([])
            self.kept.append(candidate)
        self.returns[candidate.number].append(score)
        self.kept = sorted(self.kept, key=lambda each: (self.worth(each.number), each.number), reverse=True)[:KEPT]

    def doubtful(self) -> Candidate | None:
        """A candidate that should play again before a new one does."""
        if len(self.returns) < 2:
            return None
        best = self.kept[0].number
        own, age = self.returns[best], len(self.returns) - best
        steady = len(own) > 1 and np.std(own) < STEADY * np.std(self._around(best, 2 * NEIGHBOURS))
        return self.kept[0] if len(own) < min(REPLAYS + age // 8, age) and not steady else None

    def best(self) -> Candidate | None:
        """The one to hand over, or None for the present actor, which has not played but is likely to be as good."""
        if not self.kept:
            return None
        number, noise = self.kept[0].number, self._noise()
        recent = [own[0] for own in self.returns[-NEIGHBOURS:]]
        as_good = len(self.returns) < 2 or np.mean(recent) + math.sqrt(noise / NEIGHBOURS) > self.worth(number)
        return None if as_good else self.kept[0]

    def score(self) -> float | None:
        """The mean return to expect of `best()`."""
        if not self.kept:
            return None
        return self.worth((self.best() or self.kept[0]).number)

    def worth(self, number: int) -> float:
        own, noise = self.returns[number], self._noise()
        between = max(float(np.var(self._around(number, 2 * NEIGHBOURS))) - noise, noise / 4)
        weight = noise / between if noise else 0.0
        return (sum(own) + weight * float(np.mean(self._around(number, NEIGHBOURS)))) / (len(own) + weight)

    def _around(self, number: int, reach: int) -> list[float]:
        return [own[0] for own in self.returns[max(0, number - reach) : number + reach + 1]]

    def _noise(self) -> float:
        """The variance among one candidate's returns, of late."""
        repeated = [own for own in self.returns[-40:] if len(own) > 1][-6:]
        return float(np.mean([np.var(own, ddof=1) for own in repeated])) if repeated else 0.0
