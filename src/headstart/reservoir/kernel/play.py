"""The agent and a compiled task fused into one loop, which keeps every lane supplied with episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from headstart.core.jit import compiled, inlined, spliced
from headstart.reservoir.kernel.agent import conclude, think
from headstart.reservoir.kernel.lane_view import view_of
from headstart.reservoir.kernel.lanes import WIDTH, bits, lowest_bit, rows_of
from headstart.reservoir.kernel.rng import rng_of
from headstart.reservoir.kernel.specialise import Specialiser
from headstart.reservoir.kernel.workspace import (
    CLOCK,
    COUNTER,
    FLOOR,
    HORIZON,
    KEY,
    REWARD,
    STATUS_ROWS,
    TERMINATED,
    TOTAL,
    TRAITS,
    UNITS,
    Shape,
    Workspace,
    lay_out,
)
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.user_code import fingerprint

TAKEN = -1
TURN = 4  # episodes that a learning network plays before another gets its lane, so that all finish together

Kernel = Callable[[np.ndarray, int, int, "Work"], int]
_kernels: dict[str, Kernel] = {}


class Work(NamedTuple):
    """What the threads share. A job is a run of one network's episodes that must be played in order."""

    weights: np.ndarray  # (networks, cells), updated in place by learning
    units: np.ndarray  # (networks,)
    traits: np.ndarray  # (networks, TRAITS)
    keys: np.ndarray  # (networks, episodes), the bits of each in a float32
    chained: bool  # a job is all of a network's episodes, as learning needs; otherwise it is one episode
    networks: np.ndarray  # (jobs,), with similar sizes together
    queue: np.ndarray  # (jobs,) each job's next episode, or TAKEN while it is being played and once it is over
    returns: np.ndarray  # (networks, episodes), filled in
    lengths: np.ndarray  # the same
    trace: np.ndarray  # (steps, rows), filled in with the first rows of lane 0 after each step


@intrinsic
def _exchange(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Atomically put `value` in `array[index]`, and return what was there."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.atomic_rmw("xchg", builder.gep(data, [values[1]]), values[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), emit


@inlined
def _claim(queue: np.ndarray, job: int) -> tuple[int, int]:
    """Take the first waiting job after `job`, going round. Return it and its next episode, which is TAKEN if none."""
    for _ in range(len(queue)):
        job = job + 1 if job + 1 < len(queue) else 0
        if queue[job] != TAKEN:
            episode = _exchange(queue, job, TAKEN)
            if episode != TAKEN:
                return job, episode
    return job, TAKEN


def _build(shape: Shape, reset: Any, step: Any, observe: Any, allowed: Any) -> Kernel:
    inputs, outputs, parts, size = shape.inputs, shape.ends[-1], len(shape.ends), shape.state
    masked, groups, ends = shape.masked, shape.groups, shape.ends
    at_action = STATUS_ROWS + inputs
    at_state = at_action + parts

    if not groups:
        action_of = inlined(lambda workspace, lane: view_of(workspace.status, lane, at_action, parts))
    else:
        action_of = inlined(lambda workspace, lane: np.int32(workspace.action[0, lane]))

    @inlined
    def begin(workspace: Workspace, lane: int, key: float, capacity: int) -> None:
        status = workspace.status
        status[KEY, lane] = status[COUNTER, lane] = key
        status[CLOCK, lane] = status[TOTAL, lane] = 0
        for i in range(capacity):
            workspace.features[1 + inputs + i, lane] = workspace.previous[1 + inputs + i, lane] = 0
        for i in range(size):
            workspace.state[i, lane] = 0
        reset(view_of(status, lane, at_state, size), rng_of(status[COUNTER:], lane))

    @spliced
    def tick(workspace: Workspace, units: int, width: int) -> int:
        """One step in every lane. Return the lanes whose episode is over, as bits."""
        status = workspace.status
        for lane in range(width):
            state = view_of(status, lane, at_state, size)
            observe(state, view_of(status, lane, STATUS_ROWS, inputs), rng_of(status[COUNTER:], lane))
            if masked:
                for action in range(outputs):
                    workspace.allowed[action, lane] = 1 if allowed(state, action) else 0
        think(workspace, units)
        for lane in range(width):
            state = view_of(status, lane, at_state, size)
            reward, terminated = step(state, action_of(workspace, lane), rng_of(status[COUNTER:], lane))
            status[REWARD, lane], status[TERMINATED, lane] = reward, np.float32(1) if terminated else np.float32(0)
        status[CLOCK], status[TOTAL] = status[CLOCK] + 1, status[TOTAL] + status[REWARD]
        return bits((status[TERMINATED] > 0) | (status[CLOCK] >= status[HORIZON]) | (status[TOTAL] < status[FLOOR]))

    def play(cells: np.ndarray, capacity: int, allowance: int, work: Work) -> int:
        workspace = lay_out(rows_of(cells, WIDTH), Shape(inputs, ends, masked, groups, size), capacity)
        width = cells.shape[1]  # known only at run time: a constant loop over lanes is unrolled, and stays scalar
        status, weights, queue, trace = workspace.status, work.weights, work.queue, work.trace
        jobs, episodes, seated = np.full(WIDTH, TAKEN), np.full(WIDTH, TAKEN), np.full(WIDTH, -1)
        steps, live, units, cursor = 0, 0, 0, -1
        over = vacant = (1 << WIDTH) - 1
        while over:
            while over:
                lane = lowest_bit(over)
                over &= over - 1
                network, episode = seated[lane], episodes[lane]
                if episode != TAKEN:
                    work.returns[network, episode] = status[TOTAL, lane]
                    work.lengths[network, episode] = status[CLOCK, lane]
                    episode = episode + 1 if work.chained and episode + 1 < work.keys.shape[1] else TAKEN
                    if episode == TAKEN or episode % TURN == 0:
                        for i in range(outputs * workspace.stride * work.chained):
                            weights[network, i] = workspace.weights[i, lane]
                        _exchange(queue, jobs[lane], episode)
                        live, vacant = live - 1, vacant | 1 << lane
                if vacant >> lane & 1:
                    vacant ^= 1 << lane
                    cursor, episode = _claim(queue, cursor)
                    jobs[lane], status[UNITS, lane] = cursor, 0
                    if episode != TAKEN:
                        live, network = live + 1, work.networks[cursor]
                        status[UNITS, lane] = work.units[network]
                        for trait in range(TRAITS):
                            workspace.traits[trait, lane] = work.traits[network, trait]
                        if work.chained or network != seated[lane]:
                            for i in range(weights.shape[1]):
                                workspace.weights[i, lane] = weights[network, i]
                    seated[lane], units = network, 0
                    for other in range(WIDTH):
                        units = max(units, int(status[UNITS, other]))
                episodes[lane] = episode
                # A lane with no job left plays on unrecorded, since a task need not survive steps past its end.
                begin(workspace, lane, work.keys[network, episode], capacity)
            while live and not over and steps + live <= allowance:
                over = tick(workspace, units, width)
                if steps < len(trace):
                    for row in range(trace.shape[1]):
                        trace[steps, row] = status[row, 0]
                steps += live
            conclude(workspace, units)
        return steps

    return play


def _whole_state(state: Any, inputs: Any, random: Any) -> None:
    for k in range(len(inputs)):
        inputs[k] = state[k]


def _anything(state: Any, action: int) -> bool:
    return True


def fuse(task: CompiledTask, shape: Shape) -> Kernel:
    """The task's kernel: `play(cells, capacity, allowance, work)` returns the steps spent, at most `allowance`."""
    specialiser = Specialiser()
    functions = task.reset, task.step, task.observe or _whole_state, task.allowed or _anything
    copies = [specialiser.copy(function) for function in functions]
    name = fingerprint([specialiser.reached, shape])
    if name not in _kernels:
        _kernels[name] = compiled(_build(shape, *copies), name)
    return _kernels[name]
