"""Plays batches of a compiled task in the fused kernel, on as many threads as there are workers."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from numba import NumbaError

from headstart.core.errors import HeadstartError
from headstart.reservoir.kernel.lanes import WIDTH
from headstart.reservoir.kernel.play import Work, fuse
from headstart.reservoir.kernel.workspace import FAULT, FENCE, HEARS_ACTIONS, HORIZON, SQUASHED, TRAITS
from headstart.reservoir.workspaces import new_workspace, shape_of, traced_rows
from headstart.rollout.batch import UNLIMITED, RolloutBatch, RolloutResult
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import blaming
from headstart.tasks.user_code import is_users

STEPS_A_THREAD = 20_000  # with less to do, waking a thread costs more than it saves


class CompiledEvaluator:
    """An `Evaluator`. Close it to end its threads."""

    def __init__(self, task: CompiledTask, workers: int = 1) -> None:
        self._task, self._workers = task, workers
        self._shape = shape_of(task.interface, task.allowed is not None, task.state_size)
        with blaming(f"compiling {task.name}"):
            self._kernel = fuse(task, self._shape)
        self._threads = ThreadPoolExecutor(workers)
        self._episode_length = 0.0  # lately

    def close(self) -> None:
        self._threads.shutdown()

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        outcome = RolloutResult.blank(batch, traced_rows(self._shape))
        work = _work(batch, outcome)
        # Threads race for jobs, so they may share only a batch that is sure to finish.
        sure = batch.keys.size * min(batch.horizon, self._task.max_steps) <= allowance
        worth = min(len(work.queue) // WIDTH, int(batch.keys.size * self._episode_length / STEPS_A_THREAD))
        helpers = min(self._workers, worth) - 1 if sure else 0
        others = [self._threads.submit(self._play, batch, allowance, work) for _ in range(helpers)]
        steps = self._play(batch, allowance, work) + sum(other.result() for other in others)
        self._episode_length = steps / batch.keys.size
        if np.count_nonzero(np.isfinite(outcome.returns)) < np.count_nonzero(outcome.lengths):
            raise HeadstartError(f"{self._task.name} gave a reward that is NaN or infinite; it must be finite")
        return replace(outcome, steps=steps, trace=outcome.trace[:steps])

    def _play(self, batch: RolloutBatch, allowance: int, work: Work) -> int:
        task = self._task
        cells, _ = new_workspace(task.interface, self._shape, batch, WIDTH)
        cells[HORIZON] = min(batch.horizon, task.max_steps)
        with blaming(f"playing {task.name}"):
            try:
                steps = self._kernel(cells, batch.capacity, allowance, work)
            except (NumbaError, AttributeError) as error:
                raise _cannot_compile(task, error) from error
        if np.count_nonzero(np.isnan(cells[FENCE])) < WIDTH:
            raise HeadstartError(f"{task.name} wrote past the end of its state or inputs; is state_size too small?")
        if np.count_nonzero(cells[FAULT]):
            raise HeadstartError(f"{task.name} gave an input that is NaN or infinite, or read past the end of a list")
        return steps


def _work(batch: RolloutBatch, outcome: RolloutResult) -> Work:
    count, episodes = batch.keys.shape
    jobs = 1 if batch.chained else episodes  # for each network
    traits = np.empty((count, TRAITS), np.float32)
    traits[:, SQUASHED], traits[:, HEARS_ACTIONS] = batch.squashed, batch.hears_actions
    return Work(
        outcome.weights.reshape(count, -1),
        batch.units.astype(np.int64),
        traits,
        np.array(batch.keys, order="C").view(np.float32),
        batch.chained,
        (-batch.units).argsort(kind="stable").repeat(jobs),
        np.arange(count * jobs) % jobs,
        outcome.returns,
        outcome.lengths,
        outcome.trace,
    )


def _cannot_compile(task: CompiledTask, error: Exception) -> HeadstartError:
    """Numba's long report, cut down to its cause and the user's innermost line that it quotes."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in report.splitlines()]
    cause = next((line for line in lines if line and not line.startswith("Failed in")), type(error).__name__)
    places = [(file, line) for file, line in re.findall(r'File "(.+)", line (\d+)', report) if is_users(file)]
    if places:
        where = f" at {Path(places[0][0]).name}, line {places[0][1]}"
        advice = "a compiled task may use only numbers, tuples, constant arrays, `math`, and functions that do the same"
    else:
        where, advice = "", "it needs reset(state, random), and step(state, action, random) -> (reward, terminated)"
        if isinstance(error, AttributeError):  # Numba gives no line for a misspelt name, but Python does
            env = task.env()
            env.reset(seed=0)
            env.step(env.action_space.sample())
    return HeadstartError(f"{task.name} cannot compile{where}: {cause[:200].rstrip(':. ')}; {advice}")
