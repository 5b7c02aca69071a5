"""Which parts of memory a task needs: those that help to predict its rewards or its inputs' changes.

Memory that is not needed slows learning, and the present inputs of most tasks say all that matters.
"""

import math

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic.kernel.update import ACTED, REWARD, STATUS
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.replay import Replay

LEAST_GAIN = 0.08  # the share of a target's variance that a part must explain
MOST_ROWS = 4000  # the first steps, in which play is the most varied
MOST_COLUMNS = 600  # of a regression
MOST_SHOWN = 200  # units of one part
MOST_DELAY = 128
CURVES = 48  # random functions of the present, so that what is merely not linear is not taken for hidden
DEBUG = 0


def needed_memory(replay: Replay, room: int) -> tuple[Memory, list[str]]:
    """The buffer's memory with the parts that its steps call for, in at most `room` units, and those parts' names."""
    sample, names = replay.with_memory(replay.memory, MOST_ROWS), []
    while True:
        fit = _Fit(sample)
        options = {name: grown for name, grown in _options(sample, fit).items() if grown.units <= room}
        gains = {name: fit.gain(sample.with_memory(grown)) for name, grown in options.items() if name not in names}
        if DEBUG:
            print(len(sample.rows), {k: np.round(v, 2).tolist() for k, v in gains.items()})
        gains = {name: max(gain[:2]) for name, gain in gains.items()}
        if max(gains.values(), default=0) < LEAST_GAIN:
            return sample.memory, names
        names.append(max(gains, key=gains.__getitem__))
        sample = sample.with_memory(options[names[-1]])


def _options(sample: Replay, fit: "_Fit") -> dict[str, Memory]:
    memory, (inputs, _, discrete, continuous) = sample.memory, sample.shape
    if inputs > MOST_SHOWN or not fit.room:
        return {}
    hearing = memory.hearing(discrete + continuous)
    options = {"the sums of its inputs": memory.with_sums(), "its first inputs": memory.with_first()}
    if 5 * inputs + 4 * (discrete + continuous) <= MOST_SHOWN:
        options["its recent inputs and actions"] = hearing.with_traces()
    if 0 < 2 * discrete * inputs <= MOST_SHOWN:
        options["what each action led to"] = hearing.with_outcomes(discrete)
    delay = fit.best_delay(min(MOST_DELAY, MOST_COLUMNS // inputs))
    return options | {f"its inputs of {delay} steps before": memory.with_delay(delay)}


class _Fit:
    """A regression of each step's reward and changes on what the agent already sees and does."""

    def __init__(self, sample: Replay) -> None:
        (inputs, features, discrete, continuous), rows, steps = sample.shape, sample.rows, sample.steps
        self._steps, self._features, self._rows = steps, features, rows
        self.room = max(0, min(MOST_COLUMNS, len(steps) // 3) - features - CURVES) if len(steps) else 0
        if not self.room:
            return
        self._inputs = rows[:, 1 : 1 + inputs]
        self._actions = _standard(rows[steps, features : features + discrete + continuous])
        seen, changes = _standard(rows[steps, 1:features]), self._inputs[steps + 1] - self._inputs[steps]
        present = np.hstack([seen, self._actions])
        weights = stream(0, "curves").normal(0, 1 / math.sqrt(present.shape[1]), (present.shape[1] + 1, CURVES))
        known = [
            np.ones((len(steps), 1)),
            present,
            np.tanh(present @ weights[1:] + weights[0] * math.sqrt(len(weights))),
        ]
        self._basis = _orthonormal(np.hstack([*known, self._crossed(seen)]))
        self._errors = self._unexplained(_standard(_clipped(np.column_stack([rows[steps, REWARD], changes]))))

    def gain(self, grown: Replay) -> float:
        """The share of the reward's variance, or of the changes', that the new units surely explain."""
        new = _standard(grown.rows[self._steps, self._features : grown.shape.features])
        rewards, changes = self._gains(np.hstack([new, self._crossed(new)]))[0], self._gains(new)[1:]
        return rewards, changes.mean(), changes.max()

    def best_delay(self, longest: int) -> int:
        """The delay at which the inputs best explain the rewards, given the actions."""
        errors = self._errors[:, :1] * np.column_stack([np.ones(len(self._steps)), self._actions])
        starts = np.flatnonzero(np.r_[True, self._rows[:-1, STATUS] != ACTED])
        clock = self._steps - starts[np.searchsorted(starts, self._steps, "right") - 1]
        inputs = _standard(self._inputs)
        matches = [errors[clock >= d].T @ inputs[self._steps[clock >= d] - d] for d in range(1, longest + 1)]
        return 1 + int(np.square(matches).sum(axis=(1, 2)).argmax())

    def _crossed(self, columns: np.ndarray) -> np.ndarray:
        """Each column times each action, if there is room for them."""
        if columns.shape[1] * self._actions.shape[1] > self.room:
            return columns[:, :0]
        return (columns[:, :, None] * self._actions[:, None]).reshape(len(columns), -1)

    def _unexplained(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._basis @ (self._basis.T @ columns)

    def _gains(self, columns: np.ndarray) -> np.ndarray:
        """For each target, what the columns explain, less three deviations more than as many random ones would."""
        basis, (count, known) = _orthonormal(self._unexplained(columns)), self._basis.shape
        chance = (
            np.square(self._errors).sum(axis=0) / (count - known) * (basis.shape[1] + 3 * math.sqrt(2 * basis.shape[1]))
        )
        return (np.square(basis.T @ self._errors).sum(axis=0) - chance) / count


def _standard(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def _clipped(columns: np.ndarray) -> np.ndarray:
    """Without the rarest values, which a few columns can fit by luck."""
    return np.clip(columns, *np.quantile(columns, [0.02, 0.98], axis=0))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of what columns of spread up to 1 span."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-7 * len(columns)
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))
