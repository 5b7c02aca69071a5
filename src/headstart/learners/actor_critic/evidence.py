"""Which parts of memory a task needs: those that help to predict its rewards or its inputs' changes.

Memory that is not needed slows learning, and the present inputs of most tasks say all that matters.
"""

import math

import numpy as np

from headstart.learners.actor_critic.kernel.update import STATUS
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.regression import curves, outcomes, standard
from headstart.learners.actor_critic.replay import Replay
from headstart.reservoir.practice import ACTED

LEAST_GAIN = 0.08  # the share of a target's variance that a part must explain
SURE_ROWS = 2500  # with fewer it must explain more, since a better part may not show yet
NEARLY = 0.8  # of the best gain, at which a more general part is preferred
MOST_ROWS = 4000  # the first steps, in which play is the most varied
MOST_COLUMNS = 600  # in one block of a regression
MOST_SHOWN = 200  # units of one part
MOST_DELAY = 128
CURVES = 48  # random functions of the present


def needed_memory(replay: Replay, room: int) -> tuple[Memory, list[str]]:
    """The buffer's memory with the parts that its steps call for, in at most `room` units, and those parts' names."""
    if replay.shape.features > MOST_SHOWN or min(len(replay.steps), MOST_ROWS) < 4 * (replay.shape.features + CURVES):
        return replay.memory, []
    sample = replay.alike(replay.memory, most=MOST_ROWS)
    fit, least = _Fit(sample, thorough=False), LEAST_GAIN * max(1, SURE_ROWS / len(sample.rows))
    options = {name: sample.alike(grown) for name, grown in _options(sample, fit).items() if grown.units <= room}
    options = {name: grown for name, grown in options.items() if fit.gain(grown) > least}
    if not options:
        return replay.memory, []
    fit = _Fit(sample, thorough=True)  # the past also predicts what is merely not linear in the present
    gains = {name: fit.gain(grown) for name, grown in options.items()}
    for name, gain in gains.items():
        if gain > max(least, NEARLY * max(gains.values())):
            memory, others = needed_memory(options[name], room)
            return memory, [name, *others]
    return replay.memory, []


def _options(sample: Replay, fit: "_Fit") -> dict[str, Memory]:
    """The most general first."""
    memory, (inputs, _, discrete, continuous), options = sample.memory, sample.shape, {}
    hearing, delay = memory.hearing(discrete + continuous), fit.best_delay(min(MOST_DELAY, MOST_COLUMNS // inputs))
    if 5 * inputs + 4 * (discrete + continuous) <= MOST_SHOWN:
        options["its recent inputs and actions"] = hearing.with_traces()
    options["the sums of its inputs"] = memory.with_sums()
    options["its first inputs"] = memory.with_first()
    options[f"its inputs of {delay} steps before"] = memory.with_delay(delay)
    if 0 < 2 * discrete * inputs <= MOST_SHOWN:
        options["what each action led to"] = hearing.with_outcomes(discrete)
    return options


class _Fit:
    """A regression of each step's reward and changes on what the agent already sees and does."""

    def __init__(self, sample: Replay, thorough: bool) -> None:
        (inputs, features, discrete, continuous), rows, steps = sample.shape, sample.rows, sample.steps
        self._steps, self._features, self._rows, self._inputs = steps, features, rows, rows[:, 1 : 1 + inputs]
        self._room = min(MOST_COLUMNS, len(steps) // 5)
        self._actions = standard(rows[steps, features : features + discrete + continuous])
        seen = standard(rows[steps, 1:features])
        present, now = np.hstack([seen, self._actions]), seen[:, :inputs]
        known = [np.ones((len(steps), 1)), present, curves(present, self._room if thorough else CURVES)]
        known += [self._products(seen, self._actions)] + [self._products(now, now)] * thorough
        self._basis = _orthonormal(np.hstack(known))
        self._errors = self._unexplained(outcomes(rows, steps, inputs))

    def gain(self, grown: Replay) -> float:
        """The share of the reward's variance, or of the changes', that the new units surely explain."""
        new = standard(grown.rows[self._steps, self._features : grown.shape.features])
        crossed = np.hstack([new, self._products(new, self._actions)])
        return float(max(self._gains(crossed)[0], self._gains(new)[1:].mean()))

    def best_delay(self, longest: int) -> int:
        """The delay at which the inputs best explain the rewards, given the actions."""
        errors = self._errors[:, :1] * np.column_stack([np.ones(len(self._steps)), self._actions])
        starts = np.flatnonzero(np.r_[True, self._rows[:-1, STATUS] != ACTED])
        clock = self._steps - starts[np.searchsorted(starts, self._steps, "right") - 1]
        inputs = standard(self._inputs)
        matches = [errors[clock >= d].T @ inputs[self._steps[clock >= d] - d] for d in range(1, longest + 1)]
        return 1 + int(np.square(matches).sum(axis=(1, 2)).argmax())

    def _products(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        """Of each pair of columns, if there is room for them."""
        if these.shape[1] * those.shape[1] > self._room:
            return these[:, :0]
        return (these[:, :, None] * those[:, None]).reshape(len(these), -1)

    def _unexplained(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._basis @ (self._basis.T @ columns)

    def _gains(self, columns: np.ndarray) -> np.ndarray:
        """For each target, what the columns explain beyond the most that as many random ones would."""
        basis, (count, known) = _orthonormal(self._unexplained(columns)), self._basis.shape
        lucky = basis.shape[1] + 3 * math.sqrt(2 * basis.shape[1])  # three deviations above a chi-square's mean
        explained, left = np.square(basis.T @ self._errors).sum(axis=0), np.square(self._errors).sum(axis=0)
        return (explained - left * lucky / (count - known)) / (count - known)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of what columns of spread up to 1 span."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-7 * len(columns)
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))
