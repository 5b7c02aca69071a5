"""Plays trials of any Gymnasium environment: a copy of it in each lane, and one call to the kernel for each step."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np

from headstart.errors import HeadstartError
from headstart.reservoir.boards import new_board, shape_of, traced_rows
from headstart.reservoir.kernel import stepwise
from headstart.reservoir.kernel.board import CLOCK, KEY, REWARD, TERMINATED, UNITS, Board
from headstart.reservoir.kernel.lanes import WIDTH
from headstart.reservoir.trial import UNLIMITED, Outcome, Trial
from headstart.tasks.blame import blaming, check_inputs, check_step
from headstart.tasks.task import Task, close

JOBS = 4 * WIDTH  # enough to keep the lanes full

Job = tuple[int, range]  # a network, and episodes for it to play in one environment


def jobs_of(trial: Trial) -> list[Job]:
    """Seeding an environment costs several steps, so only the first episode of each job is seeded."""
    count, episodes = trial.keys.shape
    piece = episodes if trial.chained else max(1, trial.keys.size // JOBS)
    return [(p, range(e, min(e + piece, episodes))) for p in range(count) for e in range(0, episodes, piece)]


@dataclass(frozen=True)
class _Table:
    """What the lanes of one trial share."""

    trial: Trial
    outcome: Outcome
    jobs: Iterator[Job]
    cells: np.ndarray
    board: Board
    plan: np.ndarray


class PythonArena:
    """An `Arena` in this process. Close it to close its environments."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._shape = shape_of(task.interface, task.masked)
        self._envs: list[gymnasium.Env] = []

    def close(self) -> None:
        while self._envs:
            close(self._envs.pop())

    def play(self, trial: Trial, allowance: int = UNLIMITED, jobs: Sequence[Job] | None = None) -> Outcome:
        task, jobs = self._task, jobs_of(trial) if jobs is None else jobs
        outcome = Outcome.blank(trial, traced_rows(self._shape))
        cells, board = new_board(task.interface, self._shape, trial, WIDTH)
        plan = stepwise.plan_of(self._shape, trial.capacity)
        table = _Table(trial, outcome, iter(jobs), cells, board, plan)
        count = min(WIDTH, len(jobs))
        self._envs += [task.make() for _ in range(count - len(self._envs))]

        steps, think, record = 0, stepwise.think, trial.record
        with blaming(f"playing {task.name}"):
            live = list(filter(next, [self._lane(index, table) for index in range(count)]))
            while live and steps + len(live) <= allowance:
                if faults := think(cells, plan):
                    check_inputs(task.name, task.interface, board.inputs[:, faults.bit_length() - 1])
                    raise HeadstartError(f"an observation of {task.name} is too large for float32")
                if steps < record:
                    outcome.trace[steps] = cells[: outcome.trace.shape[1], 0]
                steps += len(live)
                live = list(filter(next, live))
        return replace(outcome, steps=steps, trace=outcome.trace[:steps])

    def _lane(self, lane: int, table: _Table) -> Iterator[bool]:
        """Play jobs, yielding True whenever the kernel must choose an action, and False once there are none."""
        task, env, trial, outcome, board = self._task, self._envs[lane], table.trial, table.outcome, table.board
        status, inputs, action = board.status[:, lane], board.inputs[:, lane], board.action[:, lane]
        units, keys = board.features[1 + len(inputs) :, lane], trial.keys.view(np.float32)
        write, read, step, masked = task.interface.write, task.interface.read, env.step, task.masked
        horizon, floor, chained = trial.horizon, max(trial.floor, -sys.float_info.max), trial.chained
        allowed, everything, recorded = board.allowed[:, lane], np.ones(len(board.allowed)), iter(outcome.trace)
        if task.interface.action_shape is None:
            action = action.data  # a memoryview gives up one number several times as fast as an array
        for network, episodes in table.jobs:
            board.weights[:, lane], status[UNITS] = trial.weights[network].ravel(), trial.units[network]
            seed: int | None = int(trial.keys[network, episodes.start])
            for episode in episodes:
                observation, info = env.reset(seed=seed)
                seed, total, length, over = None, 0.0, 0, False
                status[KEY], status[CLOCK], units[:] = keys[network, episode], 0, 0
                while not over:
                    write(observation, inputs)
                    if masked:
                        task.interface.write_mask(info.get("action_mask", everything), allowed)
                    yield True
                    result: Any = step(read(action))
                    length += 1
                    try:
                        observation, reward, terminated, truncated, info = result
                        total += float(reward)
                        over = bool(terminated or truncated or length >= horizon or not floor <= total < math.inf)
                    except (TypeError, ValueError):
                        check_step(task.name, task.interface, result)
                        raise
                    if chained:
                        status[REWARD] = reward
                        if (row := next(recorded, None)) is not None:
                            row[REWARD], row[TERMINATED] = reward, terminated
                if not math.isfinite(total):
                    check_step(task.name, task.interface, result)
                outcome.returns[network, episode], outcome.lengths[network, episode] = total, length
                if terminated and trial.sarsa.rate:
                    status[TERMINATED] = 1
                    stepwise.conclude(table.cells, table.plan)
                    status[TERMINATED] = 0
            if chained:
                outcome.weights[network].flat = board.weights[:, lane]
        yield False
