"""Plays batches of any Gymnasium environment: a copy of it in each lane, and one call to the kernel for each step."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np

from headstart.core.errors import HeadstartError
from headstart.reservoir.kernel import stepwise
from headstart.reservoir.kernel.lanes import WIDTH
from headstart.reservoir.kernel.workspace import CLOCK, KEY, REWARD, TERMINATED, UNITS, Workspace
from headstart.reservoir.workspaces import new_workspace, shape_of, traced_rows
from headstart.rollout.batch import UNLIMITED, RolloutBatch, RolloutResult
from headstart.tasks.diagnostics import blaming, check_inputs, check_step
from headstart.tasks.task import Task, close

JOBS = 4 * WIDTH  # enough to keep the lanes full

Job = tuple[int, range]  # a network, and episodes for it to play in one environment


def jobs_of(batch: RolloutBatch) -> list[Job]:
    """Seeding an environment costs several steps, so only the first episode of each job is seeded."""
    count, episodes = batch.keys.shape
    piece = episodes if batch.chained else max(1, batch.keys.size // JOBS)
    return [(p, range(e, min(e + piece, episodes))) for p in range(count) for e in range(0, episodes, piece)]


@dataclass(frozen=True)
class _Table:
    """What the lanes of one batch share."""

    batch: RolloutBatch
    outcome: RolloutResult
    jobs: Iterator[Job]
    cells: np.ndarray
    workspace: Workspace
    plan: np.ndarray


class PythonEvaluator:
    """An `Evaluator` in this process. Close it to close its environments."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._shape = shape_of(task.interface, task.masked)
        self._envs: list[gymnasium.Env] = []

    def close(self) -> None:
        while self._envs:
            close(self._envs.pop())

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED, jobs: Sequence[Job] | None = None) -> RolloutResult:
        task, jobs = self._task, jobs_of(batch) if jobs is None else jobs
        outcome = RolloutResult.blank(batch, traced_rows(self._shape))
        cells, workspace = new_workspace(task.interface, self._shape, batch, WIDTH)
        plan = stepwise.plan_of(self._shape, batch.capacity)
        table = _Table(batch, outcome, iter(jobs), cells, workspace, plan)
        count = min(WIDTH, len(jobs))
        self._envs += [task.make() for _ in range(count - len(self._envs))]

        steps, think, record = 0, stepwise.think, batch.record
        with blaming(f"playing {task.name}"):
            live = list(filter(next, [self._lane(index, table) for index in range(count)]))
            while live and steps + len(live) <= allowance:
                if faults := think(cells, plan):
                    check_inputs(task.name, task.interface, workspace.inputs[:, faults.bit_length() - 1])
                    raise HeadstartError(f"an observation of {task.name} is too large for float32")
                if steps < record:
                    outcome.trace[steps] = cells[: outcome.trace.shape[1], 0]
                steps += len(live)
                live = list(filter(next, live))
        return replace(outcome, steps=steps, trace=outcome.trace[:steps])

    def _lane(self, lane: int, table: _Table) -> Iterator[bool]:
        """Play jobs, yielding True whenever the kernel must choose an action, and False once there are none."""
        task, env, batch, outcome, workspace = self._task, self._envs[lane], table.batch, table.outcome, table.workspace
        status, inputs, action = workspace.status[:, lane], workspace.inputs[:, lane], workspace.action[:, lane]
        units, keys = workspace.features[1 + len(inputs) :, lane], batch.keys.view(np.float32)
        write, read, step, masked = task.interface.write, task.interface.read, env.step, task.masked
        horizon, floor, chained = batch.horizon, max(batch.floor, -sys.float_info.max), batch.chained
        allowed, everything, recorded = workspace.allowed[:, lane], np.ones(len(workspace.allowed)), iter(outcome.trace)
        if task.interface.action_shape is None:
            action = action.data  # a memoryview gives up one number several times as fast as an array
        for network, episodes in table.jobs:
            workspace.weights[:, lane], status[UNITS] = batch.weights[network].ravel(), batch.units[network]
            seed: int | None = int(batch.keys[network, episodes.start])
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
                if terminated and batch.sarsa.rate:
                    status[TERMINATED] = 1
                    stepwise.conclude(table.cells, table.plan)
                    status[TERMINATED] = 0
            if chained:
                outcome.weights[network].flat = workspace.weights[:, lane]
        yield False
