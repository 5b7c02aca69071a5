"""Chooses between several starts by playing them, and goes on from the best."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.core.text import short
from headstart.learners.base import Learner, Setting, WarmStart
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, episode_keys

HEAT_STEPS, FINAL_STEPS = 1000, 1500  # the second is the least that a final may spend
SCRATCH_STEPS = 2000  # at least, before a final: on an easy task, scratch may need no more
FINALISTS = 2
FAR = 0.1  # as a share of the gap between the heat's best and worst
LATE_SHARE = 0.04  # what a late final may cost beside scratch
FRUGAL_STEPS = 4000  # an early one may cost what scratch has, less this: tasks with short generations are soon learned
MOST_EPISODES = 32


class Contest:
    """Networks play the same episodes, in rounds that double, and drop out once they are clearly behind."""

    def __init__(self, networks: Sequence[Network], random: np.random.Generator, steps: float, least: int) -> None:
        """It ends after about `steps` steps, but not before `least` episodes."""
        self._networks, self._random, self._steps, self._least = networks, random, steps, least
        self._returns: list[list[float]] = [[] for _ in networks]
        self.spent = 0
        self._next = 1  # episodes in the next round
        self.ranking = list(range(len(networks)))  # of those still in; ties go to the earlier

    @property
    def over(self) -> bool:
        return self._next < 1

    def score(self, entrant: int) -> float:
        return float(np.mean(self._returns[entrant]))

    def beats(self, entrant: int, other: int) -> bool:
        """Is it ahead over the episodes that both played?"""
        return sum(x - y for x, y in zip(self._returns[entrant], self._returns[other], strict=False)) > 0

    def ask(self) -> RolloutBatch:
        networks = [self._networks[entrant] for entrant in self.ranking]
        alike = [network.rescaled(networks[0].scaler) for network in networks]
        return RolloutBatch.of(alike, episode_keys(self._random, self._next))

    def tell(self, outcome: RolloutResult) -> None:
        if not outcome.complete:
            return
        for entrant, returns in zip(self.ranking, outcome.returns.tolist(), strict=True):
            self._returns[entrant] += returns
        self.ranking.sort(key=lambda entrant: (-self.score(entrant), entrant))
        played, self.spent = len(self._returns[self.ranking[0]]), self.spent + outcome.steps
        if played >= 4:
            gaps = np.subtract(self._returns[self.ranking[0]], [self._returns[entrant] for entrant in self.ranking])
            behind = gaps.mean(1) > 4 * gaps.std(1, ddof=1) / math.sqrt(played)
            self.ranking = [entrant for entrant, out in zip(self.ranking, behind, strict=True) if not out]
        affordable = int((self._steps - self.spent) * self._next / outcome.steps) if len(self.ranking) > 1 else 0
        self._next = max(min(played, affordable, MOST_EPISODES - played), self._least - played)


class Race:
    """A `Search` over starts whose last is scratch.

    A short heat ranks them all. Then scratch begins, and its best network meets the best of the others in a final:
    soon if one of them won the heat and beat random play, and otherwise once a final costs little beside what scratch
    has spent. The winner gets the rest of the budget. Scratch runs exactly as it would alone.
    """

    def __init__(self, learner: Learner, setting: Setting, starts: Sequence[WarmStart]) -> None:
        *self._candidates, self._chosen = starts
        self._learner, self._setting = learner, setting
        self._random = stream(setting.seed, "race")
        self._search = learner.search(setting, self._chosen)
        networks = [*(start.network for start in self._candidates), self._search.best]
        self._contest = self._heat = Contest(networks, self._random, HEAT_STEPS, least=1)
        self._chance = setting.transitions.mean_return()
        self._spent = 0  # by scratch
        self._medians: list[float] = []  # of its generations' returns
        self._result = ""  # of the final

    @property
    def _finalists(self) -> list[WarmStart]:
        """The heat's best. It is so short that the likeliest candidate stays first unless it is far behind."""
        heat, count = self._heat, len(self._candidates)
        order = [entrant for entrant in heat.ranking if entrant < count]
        if heat.spent and 0 in order:
            scores = [heat.score(entrant) for entrant in range(count + 1)]
            if max(scores) - scores[0] <= FAR * np.ptp(scores):
                order.sort(key=bool)
        return [self._candidates[entrant] for entrant in order[:FINALISTS]]

    @property
    def _promising(self) -> bool:
        heat, leader = self._heat, self._heat.ranking[0]
        return not heat.spent or (heat.beats(leader, len(self._candidates)) and heat.score(leader) > self._chance)

    @property
    def _leading(self) -> bool:
        """Is the first finalist the policy, for want of a final? Not once scratch has outdone it."""
        heat, leader = self._heat, self._heat.ranking[0]
        if self._result or leader == len(self._candidates):
            return False
        if not self._promising:
            return not self._medians
        return len(self._medians) < 2 or heat.score(leader) > min(self._medians[-2:])

    @property
    def best(self) -> Network:
        return self._finalists[0].network if self._leading else self._search.best

    @property
    def finished(self) -> float:
        return self._search.finished

    def ask(self) -> RolloutBatch | None:
        return self._search.ask() if self._contest.over else self._contest.ask()

    def tell(self, outcome: RolloutResult) -> None:
        if not self._contest.over:
            self._contest.tell(outcome)
            if self._contest.over and self._contest is not self._heat:
                self._decide()
            return
        self._search.tell(outcome)
        if self._result or not outcome.complete:
            return
        self._spent += outcome.steps
        self._medians.append(float(np.median(outcome.returns)))
        due = self._spent >= (SCRATCH_STEPS if self._promising else self._heat.spent / LATE_SHARE)
        if due and self._finalists:
            networks = [*(start.network for start in self._finalists), self._search.best]
            steps = self._spent - FRUGAL_STEPS if self._promising else LATE_SHARE * self._spent
            self._contest = Contest(networks, self._random, max(steps, FINAL_STEPS), least=2)

    def _decide(self) -> None:
        final, finalists = self._contest, self._finalists
        winner, scratch = final.ranking[0], len(finalists)
        if winner != scratch and (self._promising or final.beats(winner, scratch)):
            self._chosen = finalists[winner]
            self._search = self._learner.search(self._setting, self._chosen)
        names = [*(start.name for start in finalists), f"scratch after {short(self._spent)} steps"]
        self._result = ", ".join(f"{final.score(entrant):.4g} for {name}" for entrant, name in enumerate(names))

    def report(self) -> tuple[list[str], dict[str, Any]]:
        if self._leading:
            favourite = self._finalists[0]
            note = f"The steps ran out during auto's race, so the policy is its favourite, {favourite.name!r}."
            return [note], {"transfer": str(favourite)}
        notes, details = self._search.report()
        why = f"The race's mean returns were {self._result}." if self._result else "No candidate played better."
        choice = f"auto chose {self._chosen.name.partition(' #')[0]!r}."
        return [choice, why, *notes], details | {"transfer": str(self._chosen)}
