"""Opens the right evaluator for a task."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, RolloutResult
from headstart.rollout.compiled import CompiledEvaluator
from headstart.rollout.environment import Recorder, opened
from headstart.rollout.python import play
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task


@contextlib.contextmanager
def open_evaluator(task: Task, workers: int) -> Iterator[Evaluator]:
    """An evaluator whose results do not depend on `workers`."""
    if task.compiled:
        with contextlib.closing(CompiledEvaluator(task.compiled, workers)) as evaluator:
            yield evaluator
    else:
        with opened(task) as env:
            yield PythonEvaluator(env)


class PythonEvaluator:
    def __init__(self, env: Environment) -> None:
        self._env = env

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        if not batch.record:
            return play(self._env, batch, allowance)
        from headstart.reservoir.kernel.workspace import CLOCK, REWARD, STATUS_ROWS  # until `record` has no users

        recorder = Recorder(self._env)
        result, t = play(recorder, batch, allowance), recorder.transitions()
        status = np.zeros((len(t.clock), STATUS_ROWS))
        status[:, CLOCK], status[:, REWARD] = t.clock + 1, t.rewards
        return replace(result, trace=np.hstack([status, t.inputs, t.actions]).astype(np.float32))
