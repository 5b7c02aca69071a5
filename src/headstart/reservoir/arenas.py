"""Opens the right arena for a task, and spreads a slow Python environment over worker processes."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace

from headstart.errors import HeadstartError
from headstart.problem import ONE_THREAD
from headstart.reservoir.compiled_arena import CompiledArena
from headstart.reservoir.python_arena import Job, PythonArena, jobs_of
from headstart.reservoir.trial import UNLIMITED, Arena, Outcome, Trial
from headstart.tasks.task import Task

PATIENCE = 1.5  # seconds of play before workers are started, which is about what starting them takes
WORTH_SENDING = 0.01  # seconds: a shorter trial is played here


@contextlib.contextmanager
def open_arena(task: Task, workers: int) -> Iterator[Arena]:
    """An arena whose outcomes do not depend on `workers`."""
    arena = CompiledArena(task.compiled, workers) if task.compiled else _SpreadArena(task, workers)
    with contextlib.closing(arena):
        yield arena


class _SpreadArena:
    """A `PythonArena` here, joined by one in each of `workers - 1` processes once the environment proves slow."""

    def __init__(self, task: Task, workers: int) -> None:
        self._task, self._helpers, self._local = task, workers - 1, PythonArena(task)
        self._ready: Future | None = None
        self._seconds = self._episode_seconds = 0.0

    def close(self) -> None:
        if self._ready:
            self._pool.shutdown(kill_workers=True)
        self._local.close()

    def play(self, trial: Trial, allowance: int = UNLIMITED) -> Outcome:
        """Workers cannot stop together at an allowance, so jobs go in waves that are sure to fit while any do."""
        jobs, outcome = jobs_of(trial), None
        longest = len(jobs[0][1]) * min(trial.horizon, self._task.max_steps)
        while jobs:
            left = allowance - (outcome.steps if outcome else 0)
            sure = left // longest if left >= 2 * longest else 0
            wave, jobs = (jobs[:sure], jobs[sure:]) if sure else (jobs, [])
            played = self._share(trial, wave) if sure and not trial.record else self._local.play(trial, left, wave)
            outcome = _merge(outcome, played, wave) if outcome else played
        assert outcome
        return outcome

    def _share(self, trial: Trial, jobs: list[Job]) -> Outcome:
        episodes, began = sum(len(job[1]) for job in jobs), time.perf_counter()
        expected = self._episode_seconds * episodes
        if self._helpers and not self._ready and self._seconds + expected > PATIENCE:
            self._start()
        ready = self._ready and (self._ready.done() or expected > PATIENCE) and not self._ready.exception()
        count = min(1 + self._helpers, len(jobs)) if ready and expected > WORTH_SENDING else 1

        others = [(self._pool.submit(_play, trial, jobs[i::count]), jobs[i::count]) for i in range(1, count)]
        outcome = self._local.play(trial, jobs=jobs[::count])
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

    def _result(self, future: Future) -> Outcome:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise HeadstartError(f"a worker died while playing {self._task.name}; try again with one worker") from error


def _merge(outcome: Outcome, other: Outcome, jobs: list[Job]) -> Outcome:
    for network, episodes in jobs:
        outcome.returns[network, episodes] = other.returns[network, episodes]
        outcome.lengths[network, episodes] = other.lengths[network, episodes]
        outcome.weights[network] = other.weights[network]
    return replace(outcome, steps=outcome.steps + other.steps)


_in_worker: PythonArena


def _open(task: Task) -> None:
    global _in_worker
    _in_worker = PythonArena(task)


def _play(trial: Trial, jobs: list[Job]) -> Outcome:
    return _in_worker.play(trial, jobs=jobs)
