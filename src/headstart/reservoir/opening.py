"""The first trial of every run: the survey, on which the learner's start depends."""

from collections.abc import Callable
from typing import Any

from headstart.reservoir.experience import Experience
from headstart.reservoir.network import Network
from headstart.reservoir.trial import Outcome, Search, Trial


class Opening:
    """A `Search` that plays the survey, and then is the search that `then` makes of its experience."""

    experience: Experience

    def __init__(self, survey: Trial, first: Network, then: Callable[[Experience], Search]) -> None:
        self._survey, self._first, self._then = survey, first, then
        self._search: Search | None = None

    @property
    def best(self) -> Network:
        return self._search.best if self._search else self._first

    @property
    def finished(self) -> float:
        return self._search.finished if self._search else 0

    def ask(self) -> Trial | None:
        return self._search.ask() if self._search else self._survey

    def tell(self, outcome: Outcome) -> None:
        if self._search:
            self._search.tell(outcome)
        else:
            self.experience = Experience.of(outcome.trace, self._first.inputs)
            self._search = self._then(self.experience)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        return self._search.report() if self._search else ([], {})
