"""Opens the right evaluator for a task, and spreads a slow Python environment over worker processes."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace

from headstart.core.errors import HeadstartError
from headstart.core.problem import ONE_THREAD
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, RolloutResult
from headstart.rollout.compiled import CompiledEvaluator
from headstart.rollout.python import Job, PythonEvaluator, jobs_of
from headstart.tasks.task import Task

PATIENCE = 1.5  # seconds of play before workers are started, which is about what starting them takes
WORTH_SENDING = 0.01  # seconds: a shorter batch is played here


@contextlib.contextmanager
def open_evaluator(task: Task, workers: int) -> Iterator[Evaluator]:
    """An evaluator whose outcomes do not depend on `workers`."""
    evaluator = CompiledEvaluator(task.compiled, workers) if task.compiled else _SpreadEvaluator(task, workers)
    with contextlib.closing(evaluator):
        yield evaluator


class _SpreadEvaluator:
    """A `PythonEvaluator` here, joined by one in each of `workers - 1` processes once the environment proves slow."""

    def __init__(self, task: Task, workers: int) -> None:
        self._task, self._helpers, self._local = task, workers - 1, PythonEvaluator(task)
        self._ready: Future | None = None
        self._seconds = self._episode_seconds = 0.0

    def close(self) -> None:
        if self._ready:
            self._pool.shutdown(kill_workers=True)
        self._local.close()

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        """Workers cannot stop together at an allowance, so jobs go in waves that are sure to fit while any do."""
        jobs, outcome = jobs_of(batch), None
        longest = len(jobs[0][1]) * min(batch.horizon, self._task.max_steps)
        while jobs:
            left = allowance - (outcome.steps if outcome else 0)
            sure = left // longest if left >= 2 * longest else 0
            wave, jobs = (jobs[:sure], jobs[sure:]) if sure else (jobs, [])
            played = self._share(batch, wave) if sure and not batch.record else self._local.play(batch, left, wave)
            outcome = _merge(outcome, played, wave) if outcome else played
        assert outcome
        return outcome

    def _share(self, batch: RolloutBatch, jobs: list[Job]) -> RolloutResult:
        episodes, began = sum(len(job[1]) for job in jobs), time.perf_counter()
        expected = self._episode_seconds * episodes
        if self._helpers and not self._ready and self._seconds + expected > PATIENCE:
            self._start()
        ready = self._ready and (self._ready.done() or expected > PATIENCE) and not self._ready.exception()
        count = min(1 + self._helpers, len(jobs)) if ready and expected > WORTH_SENDING else 1

        others = [(self._pool.submit(_play, batch, jobs[i::count]), jobs[i::count]) for i in range(1, count)]
        outcome = self._local.play(batch, jobs=jobs[::count])
        for future, share in others:
            outcome = _merge(outcome, self._result(future), share)
        seconds = time.perf_counter() - began
        self._seconds, self._episode_seconds = self._seconds + seconds, seconds * count / episodes
        return outcome

    def _start(self) -> None:
        """An environment that cannot be sent to a worker stays here."""
        import loky

        self._pool = loky.ProcessPoolExecutor(self._helpers, initializer=_open, initargs=(self._task,), env=ONE_THREAD)
        try:
            self._ready = self._pool.submit(int)
        except HeadstartError:
            self._helpers = 0

    def _result(self, future: Future) -> RolloutResult:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise HeadstartError(f"a worker died while playing {self._task.name}; try again with one worker") from error


def _merge(outcome: RolloutResult, other: RolloutResult, jobs: list[Job]) -> RolloutResult:
    for network, episodes in jobs:
        outcome.returns[network, episodes] = other.returns[network, episodes]
        outcome.lengths[network, episodes] = other.lengths[network, episodes]
        outcome.weights[network] = other.weights[network]
    return replace(outcome, steps=outcome.steps + other.steps)


_in_worker: PythonEvaluator


def _open(task: Task) -> None:
    global _in_worker
    _in_worker = PythonEvaluator(task)


def _play(batch: RolloutBatch, jobs: list[Job]) -> RolloutResult:
    return _in_worker.play(batch, jobs=jobs)
