"""A way in for a policy trained elsewhere: DAgger (Ross, Gordon and Bagnell, 2011) on a small random reservoir.

The teacher plays first. Then each student plays while the teacher says what it would have done, and the next student
is fitted to all the lessons so far. Students grow until one keeps up with the teacher.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.learners.imitation.readout import Lessons, fit, reservoirs
from headstart.learners.imitation.teacher import Teacher
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.agent import Agent
from headstart.reservoir.network import Network, Scaler
from headstart.rollout import random_play
from headstart.rollout.environment import opened
from headstart.tasks.environment import Environment
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

STEPS, LEAST_STEPS = 50_000, 100
ROUNDS = 20  # in the budget; the teacher plays two
SIZES = (0, 0, 0, 4, 4, 8, 8, 16, 16, 32, 32, 64)  # of each student in turn, and the last from then on
PROOF = 5  # rounds for which a student must keep up
SLACK = 0.015  # the share of the teacher's gain over random play that a student may lack
FAITHFUL = 0.995  # the share of steps at which a student agrees with the teacher, if returns cannot judge it
KEPT_NUMBERS = 10_000_000  # in the lessons that a student is fitted to


@dataclass(frozen=True, eq=False)
class Imitation:
    """A `Learner` that copies a teacher."""

    teacher: Teacher

    def budget(self, task: Task) -> int:
        return STEPS

    def warm_up(self, task: Task) -> int:
        return random_play.STEPS

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        return random_play.observed_scaler(task, transitions)

    def learn(self, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
        with opened(setting.task) as env:
            return _Course(self.teacher, env, setting, budget).teach()


class _Lesson:
    """An `Actor` for one episode. The student acts, if there is one, and the teacher is asked at every step."""

    def __init__(self, env: Environment, teacher: Teacher, student: Agent | None) -> None:
        self._env, self._teacher, self._student = env, teacher, student
        self.action = np.zeros(len(env.interface.action_low))
        self.rows: list[tuple] = []

    def reset(self, key: int) -> None:
        if self._student:
            self._student.reset()

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        if not (self._student.step(inputs, allowed, reward) if self._student else np.isfinite(inputs).all()):
            return False
        answer = self._teacher.ask(self._env)
        if not self._student:
            self.action[:] = _permitted(self._env.interface, answer, allowed)
        else:
            self.action[:] = self._student.action
        self.rows.append((inputs.copy(), answer, allowed > 0, len(self.rows), self.action.copy()))
        return True


def _permitted(interface: Interface, answer: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The teacher's action, with the first choice that is allowed in place of any that the mask rules out."""
    action, first = answer.copy(), 0
    for part, size in enumerate(interface.groups):
        if not allowed[first + int(answer[part])]:
            action[part] = allowed[first : first + size].argmax()
        first += size
    return action


def _agree(interface: Interface, taken: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """At which steps the action taken was the teacher's or, where continuous, within a twentieth of its range."""
    near = np.append(np.zeros(len(interface.groups)), action_ranges(interface)[:, 1] / 10)
    return (np.abs(taken - answers) <= near).all(axis=1)


class _Course:
    """The rounds of play, their lessons, and how the best student so far did."""

    def __init__(self, teacher: Teacher, env: Environment, setting: Setting, budget: Budget) -> None:
        self._teacher, self._env, self._setting, self._budget = teacher, env, setting, budget
        self._round = budget.steps // ROUNDS
        self._horizon = 2 * self._round  # so that one long episode cannot use up the budget
        self._random = stream(setting.seed, "imitation")
        self._episodes: list[list[np.ndarray]] = []
        self._agreed: list[np.ndarray] = []  # at each step of each of the student's episodes
        self._best_score, self._best_agreement, self._kept_up, self._cut = -math.inf, 0.0, False, False
        self._standard = self._play(None, self._horizon)  # the teacher's returns

    def teach(self) -> Learned:
        """Fit and play one student after another."""
        task, transitions, units = self._setting.task, self._setting.transitions, self._setting.units
        inputs = np.vstack([transitions.inputs, self._lessons().inputs])
        scaler, last = random_play.observed_scaler(task, replace(transitions, inputs=inputs)), None
        sizes: tuple[int, ...] = SIZES if units is None else (units,)
        while not (self._budget.over or self._kept_up):
            units, sizes = sizes[0], sizes[1:] or sizes
            rivals = reservoirs(len(task.interface.actions), scaler, units, self._random)
            rivals += [last] if last and last.units == units > 0 else []
            lessons = self._lessons()
            last = min((fit(lessons, task.interface, rival) for rival in rivals), key=lambda pair: pair[1])[0]
            self._examine(last)
        return self._report()

    def _examine(self, network: Network) -> None:
        """Play a student for as long as it keeps up. Where luck blurs returns, its agreement counts too."""
        student, returns = Agent(self._env.interface, network), []
        standard, spread = np.mean(self._standard), float(np.std(self._standard))
        slack, self._agreed = self._slack(), []
        blurred = spread / math.sqrt(len(self._standard)) > slack
        for _ in range(PROOF):
            returns += self._play(student, self._round)
            score, agreement = np.mean(returns or -math.inf), np.concatenate(self._agreed).mean()
            margin = max(slack, spread * math.sqrt(1 / len(self._standard) + 1 / max(len(returns), 1)))
            sure = not blurred or agreement >= FAITHFUL or min(returns, default=0) >= standard
            self._kept_up = bool(sure and score >= standard - margin and not self._budget.over)
            if not self._kept_up:
                break
        if blurred:
            lead = -2 if 1 - agreement < 0.9 * (1 - self._best_agreement) else 2  # in margins, over the best so far
        else:
            lead = int(network.units > self._budget.best.units)
        if self._kept_up or score >= self._best_score + lead * margin:
            self._best_score, self._best_agreement = float(score), agreement
            self._budget.offer(network, self._best_score if returns else None)

    def _slack(self) -> float:
        """A gap in mean return that is too small to matter."""
        random: Any = self._setting.transitions
        ended = np.sum(random.terminated | random.truncated)  # by themselves, before the warm-up cut them
        length = min(len(random.clock) / ended if ended else math.inf, self._env.max_steps, self._horizon)
        return SLACK * abs(float(np.mean(self._standard) - length * random.rewards.mean(dtype=float)))

    def _play(self, student: Agent | None, steps: int) -> list[float]:
        """Play whole episodes for at least that many steps, and give the return of each that the budget did not cut."""
        env, budget, returns = self._env, self._budget, []
        until = budget.spent + steps
        while budget.spent < until and not budget.over:
            lesson = _Lesson(env, self._teacher, student)
            total, _ = env.play(lesson, int(self._random.integers(1 << 32)), min(self._horizon, budget.left))
            budget.spend(env.clock)
            *columns, taken = (np.array(column) for column in zip(*lesson.rows, strict=True))
            self._episodes.append(columns)
            self._agreed.append(_agree(env.interface, taken, columns[1]))
            over = env.terminated or env.truncated
            returns += [total] if over or env.clock == self._horizon else []
            self._cut |= not (over or student)
        return returns

    def _lessons(self) -> Lessons:
        """Those so far. While there are too many, every second episode is forgotten."""
        width = len(self._env.inputs) + len(self._env.allowed) + self._budget.best.units
        while len(self._episodes) > 1 and width * sum(len(episode[0]) for episode in self._episodes) > KEPT_NUMBERS:
            del self._episodes[1::2]
        return Lessons(*map(np.concatenate, zip(*self._episodes, strict=True)))

    def _report(self) -> Learned:
        standard, units = float(np.mean(self._standard)), self._budget.best.units
        verdict = (
            f"A student with {units} units kept up with it."
            if self._kept_up
            else f"No student was shown to keep up, and the best has {units} units; more steps or units may help."
        )
        cut = f" of at most {self._horizon:,} steps" if self._cut else ""
        note = f"The teacher scored {standard:.4g} over its episodes{cut}. {verdict}"
        return Learned((note,), {"teacher": standard, "kept_up": self._kept_up})
