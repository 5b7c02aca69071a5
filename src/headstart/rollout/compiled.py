"""Plays batches of a compiled task in the fused kernel, on as many threads as there are workers."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numba import NumbaError

from headstart.core.errors import HeadstartError
from headstart.reservoir.kernel import workspace as rows
from headstart.reservoir.kernel.jobs import Work
from headstart.reservoir.kernel.lanes import REGISTER, WIDTH
from headstart.reservoir.kernel.play import BAD_INPUT, BAD_REWARD, BAD_WRITE, fuse
from headstart.reservoir.network import Scaler
from headstart.reservoir.workspaces import Sarsa, blank_workspace, shape_of
from headstart.rollout.batch import UNLIMITED, RolloutBatch, RolloutResult
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import diagnosing, diagnosis
from headstart.tasks.transitions import Transitions
from headstart.tasks.user_code import is_users

STEPS_A_THREAD = 20_000  # with less to do, waking a thread costs more than it saves
MANY_EPISODES = 4000  # in a batch that repays compiling a second kernel, with other lanes
FEW_WEIGHTS = 256  # in a network that fits the first cache in two registers' worth of lanes

NO_TRACE = np.zeros((0, 2, 0), np.float32)
FAULTS = {
    BAD_WRITE: "wrote past the end of its state or inputs; is state_size too small?",
    BAD_INPUT: "gave an input that is NaN or infinite, or read past the end of a list",
    BAD_REWARD: "gave a reward that is NaN or infinite; it must be finite",
}


class CompiledEvaluator:
    """An `Evaluator`. Close it to end its threads."""

    def __init__(self, task: CompiledTask, workers: int = 1) -> None:
        self._task, self._workers = task, workers
        self._shape = shape_of(task.interface, task.allowed is not None, task.state_size)
        with diagnosing(f"compiling {task.name}"):
            self._kernel = fuse(task, self._shape)
        self._threads = ThreadPoolExecutor(workers)
        self._kept_cells = functools.lru_cache(maxsize=2 * workers)(self._new_cells)
        self._episode_length = 0.0  # lately

    def close(self) -> None:
        self._threads.shutdown()

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        work, episodes = _work(batch, batch.sarsa.rate > 0, NO_TRACE), batch.keys.size
        width, others = _width(work), []
        # Threads race for jobs, so they may share only a batch that is sure to finish.
        if self._workers > 1 and episodes * min(batch.horizon, self._task.max_steps) <= allowance:
            count = min(self._workers, len(work.queue) // width, int(episodes * self._episode_length / STEPS_A_THREAD))
            others = [self._threads.submit(self._play, batch, allowance, work, width, i) for i in range(1, count)]
        steps = self._play(batch, allowance, work, width, 0)
        for other in others:
            steps += other.result()
        self._episode_length = steps / episodes
        return RolloutResult(steps, work.returns, work.lengths, work.weights)

    def record(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> tuple[RolloutResult, Transitions]:
        """Play the episodes of a batch of one network in order, and keep the steps."""
        shape, limit = self._shape, self._task.max_steps
        edges = np.cumsum([rows.STATUS_ROWS, shape.inputs, len(shape.ends), shape.ends[-1]]).tolist()
        most = min(allowance, batch.keys.size * min(batch.horizon, limit))
        work = _work(batch, True, np.zeros((most, 2, edges[-1]), np.float32))
        steps = self._play(batch, most, work, WIDTH, 0)

        taken, following = work.trace[:steps, 0], work.trace[:steps, 1]
        inputs, action, allowed = map(slice, edges, edges[1:])
        clock, terminated = taken[:, rows.CLOCK].astype(int), taken[:, rows.TERMINATED] > 0
        within = np.flatnonzero(clock[1:] > 1)
        following[within] = taken[within + 1]
        return RolloutResult(steps, work.returns, work.lengths, work.weights), Transitions(
            inputs=taken[:, inputs].astype(float),
            actions=taken[:, action],
            rewards=taken[:, rows.REWARD],
            clock=clock - 1,
            allowed=taken[:, allowed],
            next_inputs=following[:, inputs].astype(float),
            next_allowed=following[:, allowed],
            terminated=terminated,
            truncated=clock == limit,
        )

    def _play(self, batch: RolloutBatch, allowance: int, work: Work, width: int, thread: int) -> int:
        task, horizon = self._task, min(batch.horizon, self._task.max_steps)
        cells = self._kept_cells(batch.scaler, batch.sarsa, batch.capacity, width, thread)
        try:
            steps, fault = self._kernel(width)(cells, allowance, horizon, *work)
        except (NumbaError, AttributeError) as error:
            with diagnosing(f"playing {task.name}"):
                raise _cannot_compile(task, error) from error
        except Exception as error:
            raise diagnosis(error, f"playing {task.name}") from error
        if fault:
            raise HeadstartError(f"{task.name} {FAULTS[fault]}")
        return steps

    def _new_cells(self, scaler: Scaler, sarsa: Sarsa, capacity: int, width: int, thread: int) -> np.ndarray:
        """One thread's workspace. A task's inputs are float32, so the centre need be no finer."""
        cells, workspace = blank_workspace(self._task.interface, self._shape, capacity, width, sarsa)
        workspace.centre[:], workspace.gain[:] = scaler.centre[:, None], scaler.gain[:, None]
        return cells


def _work(batch: RolloutBatch, chained: bool, trace: np.ndarray) -> Work:
    shape, keys = batch.keys.shape, batch.keys.copy().view(np.float32)
    traits, returns = np.empty((shape[0], rows.TRAITS), np.float32), np.empty(shape)
    traits[:, rows.UNITS] = batch.units
    traits[:, rows.SQUASHED], traits[:, rows.HEARS_ACTIONS] = batch.squashed, batch.hears_actions
    returns.fill(np.nan)
    order, queue = (-traits[:, rows.UNITS]).argsort(kind="stable"), np.zeros(shape[0] if chained else keys.size, int)
    return Work(batch.weights.copy(), traits, order, keys, chained, queue, returns, np.zeros(shape, int), trace)


def _width(work: Work) -> int:
    """Two registers of lanes overlap more work than one, if there are jobs for them and their weights stay near."""
    if work.keys.size < MANY_EPISODES or len(work.queue) < 6 * REGISTER:
        return WIDTH
    return 2 * REGISTER if len(work.weights) == 1 or work.weights[0].size <= FEW_WEIGHTS else REGISTER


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
