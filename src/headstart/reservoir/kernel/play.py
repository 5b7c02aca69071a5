"""The agent and a compiled task fused into one loop, which keeps every lane supplied with episodes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from headstart.core.jit import compiled, inlined, spliced
from headstart.reservoir.kernel.agent import conclude, think
from headstart.reservoir.kernel.jobs import TAKEN, claim, exchange, keep_readout, put, seat
from headstart.reservoir.kernel.lane_view import view_of
from headstart.reservoir.kernel.lanes import bits, lowest_bit, rows_of
from headstart.reservoir.kernel.rng import rng_of
from headstart.reservoir.kernel.specialise import reached, specialised
from headstart.reservoir.kernel.workspace import (
    CLOCK,
    COUNTER,
    FAULT,
    FENCE,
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

TURN = 10  # episodes that a learning network plays before another gets its lane, so that all finish together
SOUND, BAD_WRITE, BAD_INPUT, BAD_REWARD = range(4)

Kernel = Callable[..., tuple[int, int]]
_kernels: dict[str, Kernel] = {}


def fuse(task: CompiledTask, shape: Shape) -> Callable[[int], Kernel]:
    """Gives the task's kernel for any number of lanes.

    `kernel(cells, allowance, horizon, *work)` returns the steps spent, and SOUND or what the task did wrong.
    """
    functions = task.reset, task.step, task.observe or _whole_state, task.allowed or _anything
    code = fingerprint([repr(shape), *reached(functions)])

    @functools.cache
    def kernel(lanes: int) -> Kernel:
        if (name := f"{code}{lanes}") not in _kernels:
            _kernels[name] = compiled(_build(shape, lanes, *specialised(functions)), name)
        return _kernels[name]

    return kernel


def _build(shape: Shape, lanes: int, reset: Any, step: Any, observe: Any, allowed: Any) -> Kernel:
    inputs, outputs, parts, size = shape.inputs, shape.ends[-1], len(shape.ends), shape.state
    masked, groups, ends = shape.masked, shape.groups, shape.ends
    at_action = STATUS_ROWS + inputs
    at_state = at_action + parts + outputs

    if not groups:
        action_of = inlined(lambda workspace, lane: view_of(workspace.status, lane, at_action, parts))
    else:
        action_of = inlined(lambda workspace, lane: np.int32(workspace.action[0, lane]))

    @inlined
    def begin(workspace: Workspace, lane: int, key: float, capacity: int) -> None:
        status = workspace.status
        status[KEY, lane] = status[COUNTER, lane] = key
        status[CLOCK, lane] = status[TOTAL, lane] = 0
        for i in range(1 + inputs, 1 + inputs + capacity):
            put(workspace.features, i, lane, 0)
            put(workspace.previous, i, lane, 0)
        for i in range(size):
            workspace.state[i, lane] = 0
        reset(view_of(status, lane, at_state, size), rng_of(status[COUNTER:], lane))

    @inlined
    def look(workspace: Workspace, width: int) -> None:
        status = workspace.status
        for lane in range(width):
            state = view_of(status, lane, at_state, size)
            observe(state, view_of(status, lane, STATUS_ROWS, inputs), rng_of(status[COUNTER:], lane))
            if masked:
                for action in range(outputs):
                    workspace.allowed[action, lane] = 1 if allowed(state, action) else 0

    @spliced
    def move(workspace: Workspace, width: int, horizon: int) -> int:
        """Take every lane's action. Return the lanes whose episode is over, as bits."""
        status = workspace.status
        for lane in range(width):
            state = view_of(status, lane, at_state, size)
            reward, terminated = step(state, action_of(workspace, lane), rng_of(status[COUNTER:], lane))
            status[REWARD, lane], status[TERMINATED, lane] = reward, np.float32(1) if terminated else np.float32(0)
        status[CLOCK], status[TOTAL] = status[CLOCK] + 1, status[TOTAL] + status[REWARD]
        return bits((status[TERMINATED] > 0) | (status[CLOCK] >= horizon))

    @inlined
    def note(workspace: Workspace, trace: np.ndarray, step: int, over: int) -> None:
        """Keep lane 0's step and, if no other follows, what it led to."""
        for row in range(trace.shape[2]):
            trace[step, 0, row] = workspace.status[row, 0]
        if over & 1 or step + 1 == len(trace):
            look(workspace, 1)
            for row in range(trace.shape[2]):
                trace[step, 1, row] = workspace.status[row, 0]

    def play(
        cells: np.ndarray,
        allowance: int,
        horizon: int,
        weights: np.ndarray,
        traits: np.ndarray,
        order: np.ndarray,
        keys: np.ndarray,
        chained: bool,
        queue: np.ndarray,
        returns: np.ndarray,
        lengths: np.ndarray,
        trace: np.ndarray,
    ) -> tuple[int, int]:
        capacity, numbers, each = weights.shape[1] - outputs, rows_of(weights, 1), weights.shape[1] * weights.shape[2]
        workspace = lay_out(rows_of(cells, lanes), Shape(inputs, ends, masked, groups, size), capacity)
        width = cells.shape[1]  # known only at run time: a constant loop over lanes is unrolled, and stays scalar
        status, heard = workspace.status, -1 if chained or len(weights) > 1 else _heard(weights[0], capacity)
        status[FAULT], status[FENCE], workspace.traits[UNITS] = 0, math.nan, 0
        jobs, episodes, seated = np.full(lanes, TAKEN), np.full(lanes, TAKEN), np.full(lanes, -1)
        steps, live, units, cursor, fault = 0, 0, 0, -1, SOUND
        over = vacant = (1 << lanes) - 1
        while over:
            while over:
                lane = lowest_bit(over)
                over &= over - 1
                network, episode = seated[lane], episodes[lane]
                if episode != TAKEN:
                    returns[network, episode], lengths[network, episode] = status[TOTAL, lane], status[CLOCK, lane]
                    fault = fault if math.isfinite(status[TOTAL, lane]) else BAD_REWARD
                    episode = episode + 1 if chained and episode + 1 < keys.shape[1] else TAKEN
                    if episode == TAKEN or episode % TURN == 0:
                        if chained:
                            keep_readout(workspace, lane, numbers[network * each :])
                        exchange(queue, jobs[lane], episode)
                        live, vacant = live - 1, vacant | 1 << lane
                if vacant >> lane & 1:
                    vacant ^= 1 << lane
                    cursor, episode = claim(queue, cursor)
                    jobs[lane], workspace.traits[UNITS, lane] = cursor, 0
                    if episode != TAKEN:
                        place, episode = (cursor, episode) if chained else divmod(cursor, keys.shape[1])
                        live, network = live + 1, order[place]
                        for trait in range(TRAITS):
                            workspace.traits[trait, lane] = traits[network, trait]
                        if heard < 0 and (chained or network != seated[lane]):
                            seat(workspace, lane, numbers[network * each :], capacity)
                    seated[lane], units = network, 0
                    for other in range(lanes):
                        units = max(units, int(workspace.traits[UNITS, other]))
                episodes[lane] = episode
                # A lane with no job left plays on unrecorded, since a task need not survive steps past its end.
                begin(workspace, lane, keys[network, episode], capacity)
            while live and not over and steps + live <= allowance:
                look(workspace, width)
                think(workspace, units, numbers, heard)
                over = move(workspace, width, horizon)
                if steps < len(trace):
                    note(workspace, trace, steps, over)
                steps += live
            conclude(workspace, units)
        if bits(status[FENCE] == status[FENCE]):
            return steps, BAD_WRITE
        return steps, BAD_INPUT if bits(status[FAULT] != 0) else fault

    return play


@inlined
def _heard(weights: np.ndarray, units: int) -> int:
    """How many of a network's units come before those that no unit hears."""
    for unit in range(units):
        for row in range(len(weights) - units, len(weights)):
            if weights[row, -1 - unit] != 0:
                return units - unit
    return 0


def _whole_state(state: Any, inputs: Any, random: Any) -> None:
    for k in range(len(inputs)):
        inputs[k] = state[k]


def _anything(state: Any, action: int) -> bool:
    return True
