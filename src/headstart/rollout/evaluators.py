"""Opens the right evaluator for a task, and shares a slow Python environment's episodes with worker processes."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter

from headstart.core.errors import HeadstartError
from headstart.core.pool import Worker, WorkerDied
from headstart.rollout import replay
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, RolloutResult
from headstart.rollout.compiled import CompiledEvaluator
from headstart.rollout.environment import opened
from headstart.rollout.python import Episode, episodes_of, play
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task

PATIENCE = 1.5  # seconds of play before workers are started, which is about what starting them takes
WAIT = 0.0  # seconds for which play waits on a worker that is starting
WORTH_SENDING = 0.01  # seconds: a shorter batch is played here


@contextlib.contextmanager
def open_evaluator(task: Task, workers: int) -> Iterator[Evaluator]:
    """An evaluator whose results do not depend on `workers`."""
    if task.compiled:
        with contextlib.closing(CompiledEvaluator(task.compiled, workers)) as evaluator:
            yield evaluator
        return
    began = time.monotonic()
    with opened(task) as env, contextlib.ExitStack() as stack:
        yield PythonEvaluator(task, env, workers - 1 if replay.may_travel(task) else 0, stack, time.monotonic() - began)


class PythonEvaluator:
    """Plays on `env`. Once that proves slow, it is joined by those workers that are seen to play the same episodes."""

    def __init__(self, task: Task, env: Environment, workers: int, stack: contextlib.ExitStack, opening: float) -> None:
        self._task, self._env, self._unstarted, self._stack, self._opening = task, env, workers, stack, opening
        self._starting: list[Worker] = []
        self._workers: list[Worker] = []
        self._seconds, self._steps, self._episodes, self._longest = 0.0, 0, 0, 0  # of what was played here

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        """Processes cannot stop together at an allowance, so episodes go in waves that fit, while any do."""
        if not (self._unstarted or self._starting or self._workers):
            return play(self._env, batch, allowance)
        episodes, result = episodes_of(batch), play(self._env, batch, 0, [])
        # A network that learns plays its episodes in order, in one place.
        runs = [list(run) for _, run in groupby(episodes, itemgetter(0) if batch.sarsa.rate else None)]
        done = 0
        while done < len(runs) and (left := allowance - result.steps) > 0:
            seconds = self._seconds / max(self._episodes, 1) * len(runs[0])  # for each run
            self._recruit(seconds * (len(runs) - done))
            fitting = left // (len(runs[0]) * self._bound(batch))
            brief = int(PATIENCE / 10 / seconds) if seconds else 1  # so that workers can join in the midst of a batch
            wave = runs[done : done + max(1, fitting if self._workers else brief)]
            worth = self._workers and len(wave) > 1 and seconds * len(wave) > WORTH_SENDING
            shared, played = worth and self._shared(batch, wave, left), list(chain(*wave))
            for part, own in shared or [(self._here(batch, left, played), played)]:
                result = _merged(result, part, own)
            done += len(wave)
        return result

    def _bound(self, batch: RolloutBatch) -> int:
        """On an episode's steps. It is only a guess if the environment ends itself, long before any cap."""
        return min(batch.horizon, self._task.max_steps, max(self._task.stated_steps, 2 * self._longest))

    def _here(self, batch: RolloutBatch, allowance: int, episodes: list[Episode]) -> RolloutResult:
        began = time.monotonic()
        result = play(self._env, batch, allowance, episodes)
        self._seconds, self._steps = self._seconds + time.monotonic() - began, self._steps + result.steps
        self._episodes, self._longest = self._episodes + len(episodes), max(self._longest, self._env.clock)
        return result

    def _shared(
        self, batch: RolloutBatch, wave: list[list[Episode]], allowance: int
    ) -> list[tuple[RolloutResult, list[Episode]]]:
        """Each process's result and episodes. None at all if one ran out of its part of the allowance."""
        count = min(1 + len(self._workers), len(wave))
        shares = [(allowance * len(wave[i::count]) // len(wave), list(chain(*wave[i::count]))) for i in range(count)]
        for worker, share in zip(self._workers, shares[1:], strict=False):
            worker.send(_play, batch, *share)
        try:
            results = [self._here(batch, *shares[0]), *(worker.result() for worker in self._workers[: count - 1])]
        except WorkerDied as error:
            raise HeadstartError(f"a worker died while playing {self._task.name}; try again with one worker") from error
        parts = [(result, own) for result, (_, own) in zip(results, shares, strict=True)]
        return parts if all(result.lengths[own[-1]] for result, own in parts) else []

    def _recruit(self, ahead: float) -> None:
        """Start the workers when there is play enough, and take on those that agree once all have started."""
        if self._unstarted and self._seconds + ahead > PATIENCE:
            count, self._unstarted = self._unstarted, 0
            with contextlib.suppress(HeadstartError):  # the task cannot be pickled
                self._starting = [Worker(self._task, _play) for _ in range(count)]
            for worker in self._starting:
                self._stack.callback(worker.close)
        if self._starting and all(worker.ready(WAIT) for worker in self._starting):
            seconds = self._opening + replay.STEPS * self._seconds / max(self._steps, 1)
            self._workers, self._starting = replay.agreeing(self._env, self._task, self._starting, seconds), []


def _merged(result: RolloutResult, part: RolloutResult, episodes: list[Episode]) -> RolloutResult:
    for episode in episodes:
        result.returns[episode], result.lengths[episode] = part.returns[episode], part.lengths[episode]
    for network in {network for network, _ in episodes}:
        result.weights[network] = part.weights[network]
    return replace(result, steps=result.steps + part.steps)


def _play(batch: RolloutBatch, allowance: int, episodes: list[Episode]) -> RolloutResult:
    return play(replay.in_worker(), batch, allowance, episodes)
