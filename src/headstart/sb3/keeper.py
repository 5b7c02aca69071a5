"""Which snapshot of a learning agent to hand over, judged on counted steps."""

import math
from typing import NamedTuple

import numpy as np

from headstart.sb3.agents import Agent
from headstart.sb3.contest import Contest

WINDOW, WINDOW_SHARE, LONGEST_WINDOW = 3, 0.2, 50  # the latest episodes that stand for the present policy
# In standard errors: by how much the latest episodes must trail the start's, or the best of many, to count as worse
BEHIND_START, BEHIND_BEST = 1.0, 2.0
AHEAD = 0.5  # and by how much the contest's leader must beat a warm start
LEAST_ROUNDS = 3  # for which finalists beyond two are left out


class _Form(NamedTuple):
    """The mean of some returns, and its standard error."""

    mean: float
    error: float

    def above(self, other: "_Form") -> float:
        """By how many standard errors."""
        return _in_errors(self.mean - other.mean, math.hypot(self.error, other.error))


class Keeper:
    """While learning goes on, its own episodes decide: the latest snapshot stands unless they have got worse.

    They include exploration, so at the end the few snapshots in question play a contest without it.
    """

    def __init__(self, start: Agent, warm: bool) -> None:
        self.returns: list[float] = []  # of the episodes of learning, in order
        self._start, self._warm = start, warm
        self._latest = self._chosen = self._best = start
        self._best_form = self._chosen_form = _Form(-math.inf, 0)
        self._snapshots: dict[int, Agent] = {}  # the recent ones, by how many returns came before them
        self._first = 0  # how many of the returns are the start's

    def score(self, hopeful: bool) -> float | None:
        """The latest returns' mean; or if `hopeful` their upper quartile, since exploration holds them down."""
        recent = self._recent()
        return float(np.quantile(recent, 0.75) if hopeful else np.mean(recent)) if recent else None

    def review(self, latest: Agent) -> Agent:
        """Take in a new snapshot, and return the one to hand over now."""
        if self._latest is self._start or not self._first:
            self._first = len(self.returns)
        self._latest = self._snapshots[len(self.returns)] = latest
        if len(self.returns) == self._first:
            self._chosen = self._start if self._warm else latest
            return self._chosen
        recent = self._recent(self._first)
        form, middle = self._form(recent), len(self.returns) - (len(recent) + 1) // 2
        played = max((count for count in self._snapshots if count <= middle), default=min(self._snapshots))
        self._snapshots = {count: agent for count, agent in self._snapshots.items() if count >= played}
        if form.mean > self._best_form.mean and len(recent) >= WINDOW:
            self._best, self._best_form = self._snapshots[played], form
        worse = self._best_form.above(form) > BEHIND_BEST
        self._chosen, self._chosen_form = (self._best, self._best_form) if worse else (latest, form)
        if self._warm and self._start_form().above(self._chosen_form) > BEHIND_START:
            self._chosen = self._start
        return self._chosen

    def finalists(self, episodes: float) -> list[Agent]:
        """As many as can share that many episodes. The present choice comes first."""
        found = list(dict.fromkeys([self._chosen, *[self._start] * self._warm, self._latest, self._best]))
        return found[: max(2, int(min(episodes / LEAST_ROUNDS, len(found))))]

    def winner(self, contest: Contest) -> Agent:
        """A warm start stays unless the leader is shown to be ahead of it. The episodes of learning count half."""
        leader = contest.agents[contest.leader]
        if not self._warm or leader is self._start:
            return leader
        gaps = contest.gaps(contest.leader, contest.agents.index(self._start))
        lead = float(np.mean(gaps or 0))
        error = float(np.std(gaps, ddof=1)) / math.sqrt(len(gaps)) if len(gaps) > 1 else self._spread()
        in_learning = self._chosen_form.above(self._start_form()) if leader is self._chosen and self._first else 0
        return leader if lead >= 0 and _in_errors(lead, error) + in_learning / 2 > AHEAD else self._start

    def _start_form(self) -> _Form:
        return self._form(self.returns[: self._first])

    def _form(self, returns: list[float]) -> _Form:
        return _Form(float(np.mean(returns)), self._spread() / math.sqrt(len(returns)))

    def _spread(self) -> float:
        """That of one episode's return. A few lucky episodes would understate it, and a trend overstate it."""
        changes = np.diff(self.returns[-LONGEST_WINDOW:])
        return math.sqrt(np.mean(changes**2) / 2) if len(changes) else math.inf

    def _recent(self, since: int = 0) -> list[float]:
        count = min(max(WINDOW, int(WINDOW_SHARE * len(self.returns))), LONGEST_WINDOW)
        return self.returns[max(since, len(self.returns) - count) :]


def _in_errors(lead: float, error: float) -> float:
    return lead / error if error else math.copysign(math.inf, lead) if lead else 0.0
