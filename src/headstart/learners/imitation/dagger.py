"""A way in for a policy trained elsewhere: DAgger (Ross, Gordon and Bagnell, 2011) on a small random reservoir.

The teacher plays first. Then each student plays while the teacher says what it would have done, and the next student
is fitted to all the lessons so far. Students grow until one keeps up with the teacher.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from threadpoolctl import threadpool_limits

from headstart.core.errors import whole
from headstart.core.problem import Resources
from headstart.core.run import Run
from headstart.core.streams import stream
from headstart.learners.imitation.readout import Lessons, fit, reservoirs
from headstart.learners.imitation.teacher import Teacher
from headstart.reservoir.network import MAX_UNITS, Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.workspaces import action_ranges
from headstart.rollout.evaluators import open_evaluator
from headstart.rollout.transitions import HORIZON, Transitions, observed_scaler, survey
from headstart.tasks.diagnostics import blaming, check_inputs, check_step
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task, closing
from headstart.training.testing import Tester

LEAST_STEPS = 100
ROUNDS = 20  # in the budget; the teacher plays two
SIZES = (0, 0, 0, 4, 4, 8, 8, 16, 16, 32, 32, 64)  # of each student in turn, and the last from then on
PROOF = 5  # rounds for which a student must keep up
SLACK = 0.015  # the share of the teacher's gain over random play that a student may lack
FAITHFUL = 0.995  # the share of steps at which a student agrees with the teacher, if returns cannot judge it
KEPT_NUMBERS = 10_000_000  # in the lessons that a student is fitted to


def imitate(teacher: Any, task: Task, *, steps: int, units: int | None, seed: int, resources: Resources) -> Run:
    """Learn to act like the teacher, within `steps` environment steps. `units` fixes the reservoir's size."""
    steps, teacher = whole("steps", steps, LEAST_STEPS), Teacher(teacher, task.interface)
    sizes = SIZES if units is None else (whole("units", units, 0, MAX_UNITS),)
    with closing(task.make()) as env, open_evaluator(task, resources.workers) as evaluator, threadpool_limits(1):
        batch = survey(task, seed, steps)
        surveyed = evaluator.play(batch, batch.record)
        transitions = Transitions.of(surveyed.trace, len(task.interface.inputs))
        course = _Course(teacher, task, env, seed, transitions, steps, lambda done: resources.progress(done, steps))
        course.demonstrate()
        tester = Tester(evaluator, task, seed, steps, None)
        tester.test(0, course.best)
        for _ in course.teach(sizes):
            if course.spent < steps:
                tester.test(course.spent, course.best)
        tester.test(course.spent, course.best, last=True)
    resources.progress(steps, steps)
    entry = {"task": task.name, "learner": "imitation", "steps": course.spent, "seed": seed, "method": "imitate"}
    policy = ReservoirPolicy(task.interface, course.best, transitions, (entry | {"masked": task.masked},))
    note, details = course.report()
    notes = (*task.notes, *tester.notes(), note)
    return Run(policy, policy, course.spent, tester.steps, tester.curve(), notes, details)


def _agree(interface: Interface, taken: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """At which steps the action taken was the teacher's or, if continuous, within a twentieth of its range."""
    if interface.groups:
        return (taken - interface.action_low == answers).all(axis=1)
    return (np.abs(taken - answers) <= action_ranges(interface)[:, 1] / 10).all(axis=1)


class _Course:
    """The rounds of play, their lessons, and the best student so far."""

    def __init__(
        self,
        teacher: Teacher,
        task: Task,
        env: gymnasium.Env,
        seed: int,
        transitions: Transitions,
        budget: int,
        progress: Callable[[int], None],
    ) -> None:
        self._teacher, self._task, self._env, self._transitions = teacher, task, env, transitions
        self._budget, self._round, self._progress = budget, budget // ROUNDS, progress
        self._horizon = 2 * self._round  # so that one long episode cannot use up the budget
        self._random = stream(seed, "imitation")
        self._episodes: list[list[np.ndarray]] = []
        self._standard: list[float] = []  # the teacher's returns
        self._agreed: list[np.ndarray] = []  # at each step of each of the student's episodes
        self._best_score, self._best_agreement, self._kept_up = -math.inf, 0.0, False
        self.best = Network.blank(len(task.interface.actions), Scaler.declared(task))
        self.spent = len(transitions.clock)

    def demonstrate(self) -> None:
        """Let the teacher play."""
        self._standard = self._play(None, self._horizon)

    def teach(self, sizes: tuple[int, ...]) -> Iterator[None]:
        """Fit and play one student after another, pausing after each."""
        inputs = np.vstack([self._transitions.inputs, self._lessons().inputs])
        scaler, last = observed_scaler(self._task, replace(self._transitions, inputs=inputs)), None
        while self.spent < self._budget and not self._kept_up:
            units, sizes = sizes[0], sizes[1:] or sizes
            rivals = reservoirs(self.best.outputs, scaler, units, self._random)
            rivals += [last] if last and last.units == units > 0 else []
            lessons = self._lessons()
            last = min((fit(lessons, self._task.interface, rival) for rival in rivals), key=lambda pair: pair[1])[0]
            self._examine(last)
            yield

    def _examine(self, network: Network) -> None:
        """Play a student for as long as it keeps up. Where luck blurs returns, its agreement counts too."""
        student, returns = ReservoirPolicy(self._task.interface, network, self._transitions, ()), []
        standard, spread = np.mean(self._standard), float(np.std(self._standard))
        slack, self._agreed = self._slack(), []
        blurred = spread / math.sqrt(len(self._standard)) > slack
        for _ in range(PROOF):
            returns += self._play(student, self._round)
            score, agreement = np.mean(returns or -math.inf), np.concatenate(self._agreed).mean()
            margin = max(slack, spread * math.sqrt(1 / len(self._standard) + 1 / max(len(returns), 1)))
            sure = not blurred or agreement >= FAITHFUL or min(returns, default=0) >= standard
            self._kept_up = bool(sure and score >= standard - margin and self.spent < self._budget)
            if not self._kept_up:
                break
        if blurred:
            lead = -2 if 1 - agreement < 0.9 * (1 - self._best_agreement) else 2  # in margins, over the best so far
        else:
            lead = int(network.units > self.best.units)
        if self._kept_up or score >= self._best_score + lead * margin:
            self.best, self._best_score, self._best_agreement = network, float(score), agreement

    def _slack(self) -> float:
        """A gap in mean return that is too small to matter."""
        clock, rewards = self._transitions.clock, self._transitions.rewards
        ended = np.sum((clock[1:] == 0) & (clock[:-1] + 1 < HORIZON))  # by themselves, before the survey cut them
        length = min(len(clock) / ended if ended else math.inf, self._task.max_steps, self._horizon)
        return SLACK * abs(float(np.mean(self._standard) - length * rewards.mean(dtype=float)))

    def _play(self, student: ReservoirPolicy | None, steps: int) -> list[float]:
        """Play whole episodes for at least that many steps, and give the return of each that the budget did not cut."""
        returns, until, horizon = [], min(self.spent + steps, self._budget), self._horizon
        while self.spent < until:
            with blaming(f"playing {self._task.name}"):
                total, over = self._episode(student, min(horizon, self._budget - self.spent))
            length = len(self._episodes[-1][0])
            self.spent += length
            returns += [total] if over or length == horizon else []
            self._progress(self.spent)
        return returns

    def _episode(self, student: ReservoirPolicy | None, horizon: int) -> tuple[float, bool]:
        task, interface = self._task, self._task.interface
        rows: list[tuple] = []
        observation, info = self._env.reset(seed=int(self._random.integers(1 << 32)))
        total, over = 0.0, False
        if student:
            student.reset()
        while not over and len(rows) < horizon:
            inputs, allowed = np.empty(len(interface.inputs), np.float32), np.ones(len(interface.actions), bool)
            interface.write(observation, inputs)
            if not np.isfinite(inputs).all():
                check_inputs(task.name, interface, inputs)
            if (mask := info.get("action_mask") if task.masked else None) is not None:
                interface.write_mask(mask, allowed)
            action = student and student.act(observation, mask)  # first, in case the teacher changes the observation
            answer = self._teacher.ask(observation, mask, first=not rows)
            action = action if student else interface.read(answer)
            rows.append((inputs, answer, allowed, len(rows), np.array(action, float).ravel()))
            result: Any = self._env.step(action)
            if len(rows) == 1 or not np.isfinite(result[1]):
                check_step(task.name, interface, result)
            observation, reward, terminated, truncated, info = result
            total, over = total + float(reward), bool(terminated or truncated)
        *lessons, taken = (np.array(column) for column in zip(*rows, strict=True))
        self._episodes.append(lessons)
        self._agreed.append(_agree(interface, taken, lessons[1]))
        return total, over

    def _lessons(self) -> Lessons:
        """Those so far. While there are too many, every second episode is forgotten."""
        width = len(self._task.interface.inputs) + len(self._task.interface.actions) + self.best.units
        while len(self._episodes) > 1 and width * sum(len(episode[0]) for episode in self._episodes) > KEPT_NUMBERS:
            del self._episodes[1::2]
        return Lessons(*map(np.concatenate, zip(*self._episodes, strict=True)))

    def report(self) -> tuple[str, dict[str, Any]]:
        """A sentence for the user, and details as JSON values."""
        standard, units = float(np.mean(self._standard)), self.best.units
        verdict = (
            f"A student with {units} units kept up with it."
            if self._kept_up
            else f"No student was shown to keep up, and the best has {units} units; more steps or units may help."
        )
        cut = f" of at most {self._horizon:,} steps" if self._horizon < self._task.max_steps else ""
        note = f"The teacher scored {standard:.4g} over its episodes{cut}. {verdict}"
        return note, {"teacher": standard, "kept_up": self._kept_up}
