"""What a run may spend, what it has spent, and the policy that it would have handed over at each point on the way."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from headstart.core.errors import between, whole
from headstart.core.problem import Resources

DECADE = (1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
MOST_STEPS = 10**15
PATIENCE = 4  # after a failed check of `until`, learning goes on for this many times the steps that the check took

Check = Callable[[Any, "Budget"], bool]


def grid() -> Iterator[int]:
    """The steps at which every run's curve has a point: ten to each power of ten."""
    return (point * 10**power for power in itertools.count() for point in DECADE)


@dataclass(frozen=True)
class Limits:
    """A run is over when its steps are spent, its minutes have passed, or its policy is shown to score `until`."""

    steps: int
    minutes: float | None = None
    until: float | None = None
    given: bool = True  # did the user set the steps or the minutes?

    @classmethod
    def of(cls, default: int, steps: object, minutes: object, until: object) -> "Limits":
        """From the user's options. With minutes alone, there is no limit on the steps."""
        return cls(
            whole("steps", (default if minutes is None else MOST_STEPS) if steps is None else steps, most=MOST_STEPS),
            None if minutes is None else between("minutes", minutes, 1e-6, 1e6),
            None if until is None else between("until", until, -1e300, 1e300),
            given=(steps, minutes) != (None, None),
        )


class Budget:
    """Counts a run's steps against its limits. A policy is whatever the run can test."""

    def __init__(self, limits: Limits, resources: Resources, check: Check | None = None) -> None:
        self.limits, self.steps, self.spent = limits, limits.steps, 0
        self.check = check  # shows that a policy scores `until`, on fresh episodes whose steps it spends
        self.best: Any = None
        self.critic: dict[str, Any] = {}
        self.policies: dict[int, Any] = {}  # at each point of the curve that the run has passed
        self.reached = self.timed_out = False
        self.next_check = 0
        self._resources = resources
        self._began, self._seconds = time.monotonic(), 60 * (limits.minutes or math.inf)
        self._marks = {0}

    @property
    def left(self) -> int:
        """The steps that may still be taken."""
        return 0 if self.reached or self.timed_out else self.steps - self.spent

    @property
    def over(self) -> bool:
        return self.left <= 0

    def mark(self) -> None:
        """Give the curve a point at the present step."""
        self._marks.add(self.spent)

    def spend(self, steps: int, finished: float = 0) -> None:
        """Count steps that were taken. `finished` is the share of its work done by a learner that ends by itself."""
        before, self.spent = self.spent, self.spent + steps
        if steps:
            passed = itertools.takewhile(lambda point: point < self.spent, grid())
            self.policies |= {point: self.best for point in (*self._marks, *passed) if point >= before}
        share = (time.monotonic() - self._began) / self._seconds
        self.timed_out = share >= 1 and self.spent < self.steps
        self._resources.progress(max(self.spent, min(max(finished, share), 1) * self.steps), self.steps)

    def offer(self, policy: Any, score: float | None = None, critic: dict[str, Any] | None = None) -> None:
        """Make this the policy that the run would hand over now. It must not change afterwards.

        `score` is its mean return on counted steps. Give one only between episodes, since a score that reaches
        `until` is checked at once.
        """
        self.best, self.critic = policy, critic or {}
        if score is None:
            return
        self._resources.on_score(score)
        hopeful = self.limits.until is not None and score >= self.limits.until
        if hopeful and self.check and self.spent >= self.next_check and not self.over:
            before = self.spent
            self.reached = self.check(policy, self)
            self.next_check = self.spent + PATIENCE * (self.spent - before)
