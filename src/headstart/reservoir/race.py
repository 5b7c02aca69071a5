"""Chooses between several starts by playing them, and goes on from the best."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from headstart.reservoir.network import Network
from headstart.reservoir.start import Learner, Setting, Start
from headstart.reservoir.trial import Outcome, Trial, episode_keys
from headstart.streams import stream

HEAT_STEPS = 1500
FINALISTS = 2
FINAL_SHARE = 0.3  # of what scratch's first generation cost
MOST_EPISODES = 32


class Contest:
    """Networks play the same episodes, in rounds that double, and drop out once they are clearly behind."""

    def __init__(self, networks: Sequence[Network], random: np.random.Generator, steps: float, least: int) -> None:
        """It ends after about `steps` steps, but not before `least` episodes."""
        self._networks, self._random, self._steps, self._least = networks, random, steps, least
        self._returns: list[list[float]] = [[] for _ in networks]
        self._next = 1  # episodes in the next round
        self.ranking = list(range(len(networks)))  # of those still in; ties go to the earlier

    @property
    def over(self) -> bool:
        return len(self.ranking) == 1 or self._next < 1

    def episodes(self, entrant: int) -> int:
        return len(self._returns[entrant])

    def score(self, entrant: int) -> float:
        return float(np.mean(self._returns[entrant]))

    def ask(self) -> Trial:
        networks = [self._networks[entrant] for entrant in self.ranking]
        alike = [network.rescaled(networks[0].scaler) for network in networks]
        return Trial.of(alike, episode_keys(self._random, self._next))

    def tell(self, outcome: Outcome) -> None:
        if not outcome.complete:
            return
        for entrant, returns in zip(self.ranking, outcome.returns.tolist(), strict=True):
            self._returns[entrant] += returns
        self.ranking.sort(key=lambda entrant: (-self.score(entrant), entrant))
        played, self._steps = self.episodes(self.ranking[0]), self._steps - outcome.steps
        if played > 1:
            gaps = np.subtract(self._returns[self.ranking[0]], [self._returns[entrant] for entrant in self.ranking])
            behind = gaps.mean(1) > 3 * gaps.std(1, ddof=1) / math.sqrt(played)
            self.ranking = [entrant for entrant, out in zip(self.ranking, behind, strict=True) if not out]
        affordable = int(self._steps * self._next / outcome.steps)
        self._next = max(min(played, affordable, MOST_EPISODES - played), self._least - played)


class Race:
    """A `Search` over starts whose last is scratch.

    A short heat ranks the others. Then scratch plays its first generation, and its best meets the heat's in a final.
    The winner gets the rest of the budget. If that is scratch, it runs exactly as it would have alone.
    """

    def __init__(self, learner: Learner, setting: Setting, starts: Sequence[Start]) -> None:
        *candidates, self._chosen = starts
        self._learner, self._setting, self._candidates = learner, setting, candidates
        self._random = stream(setting.seed, "race")
        self._search = learner.search(setting, self._chosen)
        self._contest = Contest([start.network for start in candidates], self._random, HEAT_STEPS, least=1)
        self._finalists: list[Start] = []
        self._typical = 0.0  # the median return in scratch's first generation
        self._verdict = ""

    @property
    def best(self) -> Network:
        return self._search.best if self._verdict else self._favourite.network

    @property
    def _favourite(self) -> Start:
        return self._finalists[0] if self._finalists else self._candidates[self._contest.ranking[0]]

    @property
    def finished(self) -> float:
        return self._search.finished

    def ask(self) -> Trial | None:
        return self._search.ask() if self._contest.over else self._contest.ask()

    def tell(self, outcome: Outcome) -> None:
        if not self._contest.over:
            self._contest.tell(outcome)
            if self._finalists and self._contest.over:
                self._decide()
            return
        self._search.tell(outcome)
        if outcome.complete and not self._finalists:
            self._typical = float(np.median(outcome.returns))
            self._finalists = [self._candidates[entrant] for entrant in self._contest.ranking[:FINALISTS]]
            networks = [*(start.network for start in self._finalists), self._search.best]
            self._contest = Contest(networks, self._random, FINAL_SHARE * outcome.steps, least=2)

    def _decide(self) -> None:
        final, starts = self._contest, [*self._finalists, self._chosen]
        winner, scratch = final.ranking[0], len(self._finalists)
        names = [start.name for start in self._finalists] + ["scratch's first generation"]
        scores = ", ".join(f"{name} {final.score(entrant):.4g}" for entrant, name in enumerate(names))
        if final.score(winner) == final.score(scratch) <= self._typical:  # both are as bad as random policies
            winner = scratch
        if winner != scratch:
            self._chosen = starts[winner]
            self._search = self._learner.search(self._setting, self._chosen)
        self._verdict = (
            f"auto chose {self._chosen.name!r}. Mean returns in a race of {final.episodes(winner)} episodes: {scores}."
        )

    def report(self) -> tuple[list[str], dict[str, Any]]:
        if not self._verdict:
            note = f"The steps ran out during auto's race, so the policy is its favourite, {self._favourite.name!r}."
            return [note], {"transfer": str(self._favourite)}
        notes, details = self._search.report()
        return [self._verdict, *notes], details | {"transfer": str(self._chosen)}
