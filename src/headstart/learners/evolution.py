"""The loop that the evolutionary learners share: a search asks for episodes, and is told their returns."""

from typing import Any, Protocol

import numpy as np

from headstart.learners.base import Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult


class Search(Protocol):
    """What it asks depends only on its seed and on what it was told, so a run resumes by replaying the results."""

    @property
    def best(self) -> Network:
        """The policy that it would hand over now."""

    @property
    def score(self) -> float | None:
        """That policy's mean return, once it has played."""

    @property
    def finished(self) -> float:
        """The share of its work that is done, or 0 if it goes on until the budget ends."""

    def ask(self) -> RolloutBatch | None:
        """The next batch, or None when it has finished."""

    def tell(self, result: RolloutResult) -> None:
        """Take the result of the last batch. Only the last of a run can be incomplete."""

    def report(self) -> tuple[list[str], dict[str, Any]]:
        """Sentences for the user, and details as JSON values."""


def evolve(search: Search, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
    """Play the search's batches until it or the budget ends."""
    first, played, signal = search.best, False, False
    opening = start.network if start.whole else first  # a search may hold the same policy in another form
    budget.offer(opening)
    while not budget.over and (batch := search.ask()):
        result = setting.evaluator.play(batch, budget.left)
        search.tell(result)
        budget.spend(result.steps, search.finished)
        budget.offer(opening if search.best is first else search.best, search.score)
        if not result.complete:
            break
        played, signal = True, signal or bool(np.ptp(result.returns))
    notes, details = search.report()
    if not (played or budget.reached):
        notes.insert(0, "The run ended within the first generation; give it more steps.")
    elif played and not signal:
        notes.insert(0, "Every episode gave the same return, so there was no signal to learn from.")
    return Learned(tuple(notes), details)
