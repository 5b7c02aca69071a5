"""Plays trials of a compiled task in the fused kernel, on as many threads as there are workers."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from numba.core.errors import NumbaError

from headstart.errors import HeadstartError
from headstart.reservoir.boards import new_board, shape_of, traced_rows
from headstart.reservoir.kernel.board import FAULT, FENCE, HORIZON
from headstart.reservoir.kernel.lanes import WIDTH
from headstart.reservoir.kernel.play import Work, fuse
from headstart.reservoir.trial import UNLIMITED, Outcome, Trial
from headstart.tasks.blame import blaming
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.user_code import is_users

STEPS_A_THREAD = 20_000  # with less to do, waking a thread costs more than it saves


class CompiledArena:
    """An `Arena`. Close it to end its threads."""

    def __init__(self, task: CompiledTask, workers: int = 1) -> None:
        self._task, self._workers = task, workers
        self._shape = shape_of(task.interface, task.allowed is not None, task.state_size)
        with blaming(f"compiling {task.name}"):
            self._kernel = fuse(task, self._shape)
        self._threads = ThreadPoolExecutor(workers)
        self._episode_length = 0.0  # lately

    def close(self) -> None:
        self._threads.shutdown()

    def play(self, trial: Trial, allowance: int = UNLIMITED) -> Outcome:
        outcome = Outcome.blank(trial, traced_rows(self._shape))
        work = _work(trial, outcome)
        # Threads race for jobs, so they may share only a trial that is sure to finish.
        sure = trial.keys.size * min(trial.horizon, self._task.max_steps) <= allowance
        worth = min(len(work.queue) // WIDTH, int(trial.keys.size * self._episode_length / STEPS_A_THREAD))
        helpers = min(self._workers, worth) - 1 if sure else 0
        others = [self._threads.submit(self._play, trial, allowance, work) for _ in range(helpers)]
        steps = self._play(trial, allowance, work) + sum(other.result() for other in others)
        self._episode_length = steps / trial.keys.size
        if np.count_nonzero(np.isfinite(outcome.returns)) < np.count_nonzero(outcome.lengths):
            raise HeadstartError(f"{self._task.name} gave a reward that is NaN or infinite; it must be finite")
        return replace(outcome, steps=steps, trace=outcome.trace[:steps])

    def _play(self, trial: Trial, allowance: int, work: Work) -> int:
        task = self._task
        cells, _ = new_board(task.interface, self._shape, trial, WIDTH)
        cells[HORIZON] = min(trial.horizon, task.max_steps)
        with blaming(f"playing {task.name}"):
            try:
                steps = self._kernel(cells, trial.capacity, allowance, work)
            except (NumbaError, AttributeError) as error:
                raise _cannot_compile(task, error) from error
        if np.count_nonzero(np.isnan(cells[FENCE])) < WIDTH:
            raise HeadstartError(f"{task.name} wrote past the end of its state or inputs; is state_size too small?")
        if np.count_nonzero(cells[FAULT]):
            raise HeadstartError(f"{task.name} gave an input that is NaN or infinite, or read past the end of a list")
        return steps


def _work(trial: Trial, outcome: Outcome) -> Work:
    count, episodes = trial.keys.shape
    jobs = 1 if trial.chained else episodes  # for each network
    return Work(
        outcome.weights.reshape(count, -1),
        trial.units.astype(np.int64),
        np.array(trial.keys, order="C").view(np.float32),
        trial.chained,
        (-trial.units).argsort(kind="stable").repeat(jobs),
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
