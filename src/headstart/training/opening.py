"""The first batch of every run: the survey, on which the learner's start depends."""

from collections.abc import Callable
from typing import Any

from headstart.reservoir.network import Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, Search
from headstart.rollout.transitions import Transitions


class Opening:
    """A `Search` that plays the survey, and then is the search that `then` makes of its transitions."""

    transitions: Transitions

    def __init__(self, survey: RolloutBatch, first: Network, then: Callable[[Transitions], Search]) -> None:
        self._survey, self._first, self._then = survey, first, then
        self._search: Search | None = None

    @property
    def best(self) -> Network:
        return self._search.best if self._search else self._first

    @property
    def finished(self) -> float:
        return self._search.finished if self._search else 0

    def ask(self) -> RolloutBatch | None:
        return self._search.ask() if self._search else self._survey

    def tell(self, outcome: RolloutResult) -> None:
        if self._search:
            self._search.tell(outcome)
        else:
            self.transitions = Transitions.of(outcome.trace, self._first.inputs)
            self._search = self._then(self.transitions)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        return self._search.report() if self._search else ([], {})
