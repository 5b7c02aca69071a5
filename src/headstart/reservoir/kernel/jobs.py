"""A batch as jobs that lanes and threads claim. A job is a run of one network's episodes, to be played in order."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from headstart.core.jit import inlined
from headstart.reservoir.kernel.lanes import BLOCK, rows_of
from headstart.reservoir.kernel.workspace import Workspace

TAKEN = -1


class Work(NamedTuple):
    """What the threads share."""

    weights: np.ndarray  # (networks, rows, columns), updated in place by learning
    traits: np.ndarray  # (networks, TRAITS)
    order: np.ndarray  # (networks,), with similar sizes together
    keys: np.ndarray  # (networks, episodes), the bits of each in a float32
    chained: bool  # a job is all of a network's episodes, as learning needs; otherwise it is one episode
    queue: np.ndarray  # (jobs,) the episodes that each has played, or TAKEN while it plays and once it is over
    returns: np.ndarray  # (networks, episodes), filled in
    lengths: np.ndarray  # the same
    trace: np.ndarray  # (steps, 2, rows), filled in with lane 0's first rows: after each step, and after its episode


@intrinsic
def exchange(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Atomically put `value` in `array[index]`, and return what was there."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.atomic_rmw("xchg", builder.gep(data, [values[1]]), values[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), emit


@inlined
def claim(queue: np.ndarray, job: int) -> tuple[int, int]:
    """Take the first waiting job after `job`, going round. Return it and its episodes so far, or TAKEN if none."""
    for _ in range(len(queue)):
        job = job + 1 if job + 1 < len(queue) else 0
        if queue[job] != TAKEN:
            played = exchange(queue, job, TAKEN)
            if played != TAKEN:
                return job, played
    return job, TAKEN


@inlined
def seat(workspace: Workspace, lane: int, weights: Any, capacity: int) -> None:
    """Copy a network's weights into a lane, in the order that `Workspace.weights` describes."""
    outputs, stride = workspace.shape.ends[-1], workspace.stride
    _copy(workspace.weights, lane, weights, outputs * stride, 1)
    for unit in range(capacity):
        first = (outputs + unit - unit % BLOCK) * stride + unit % BLOCK
        _copy(workspace.weights[first:], lane, weights[(outputs + unit) * stride :], stride, BLOCK)


@inlined
def _copy(rows: Any, lane: int, numbers: Any, count: int, step: int) -> None:
    for i in range(count):
        put(rows, i * step, lane, numbers[i])


@inlined
def put(rows: Any, row: int, lane: int, number: Any) -> None:
    """Set one cell as a vector of one, which keeps the compiler from scattering or masking: both are slower."""
    rows_of(rows[row:], 1)[lane] = number


@inlined
def keep_readout(workspace: Workspace, lane: int, weights: Any) -> None:
    """Copy what a lane has learned back to its network's weights."""
    for i in range(workspace.shape.ends[-1] * workspace.stride):
        weights[i] = rows_of(workspace.weights[i:], 1)[lane]
