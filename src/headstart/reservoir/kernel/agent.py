"""The echo state network's step, for every lane at once. Equations are numbered as in the reservoir paper.

`units` is the largest reservoir among the lanes. Smaller ones are padded with zeros, which change no sum, and every
sum runs in one order: a lane's results depend on nothing but that lane.
"""

import math
from typing import Any

from headstart.core.jit import inlined, spliced
from headstart.reservoir.kernel.lanes import BLOCK, bits, fma, multiply_rows, where
from headstart.reservoir.kernel.rng import draw
from headstart.reservoir.kernel.workspace import (
    CLOCK,
    DISCOUNT,
    EPSILON,
    FAULT,
    HEARS_ACTIONS,
    KEY,
    NOISE,
    RATE,
    REWARD,
    SQUASHED,
    TERMINATED,
    UNITS,
    VALUE,
    Workspace,
)

LOWEST = -3e38  # an allowed action has at least this merit, even if its value is NaN
LARGEST_UPDATE = 1e15  # keeps a diverging readout finite, so that padding stays zero


@spliced
def think(workspace: Workspace, units: int, shared: Any, heard: int) -> None:
    """Turn `workspace.inputs` into `workspace.action`, and learn from the last step.

    If `heard` is not negative, every lane has the `shared` weights, whose units hear only the first `heard` units.
    """
    outputs, first, stride = workspace.shape.ends[-1], 1 + workspace.shape.inputs, workspace.stride
    sense(workspace)
    if heard < 0:  # equation 1
        multiply(workspace, workspace.weights[outputs * stride :], (1, BLOCK), units, first + units, workspace.sums)
    else:
        multiply(workspace, shared[outputs * stride :], (stride, 1), units, first + heard, workspace.sums)
    disturb(workspace, units)
    for i in range(units):
        workspace.features[first + i] = tanh(workspace.sums[i])
    if heard < 0:  # equations 2 and 3
        multiply(workspace, workspace.weights, (stride, 1), outputs, first + units, workspace.values)
    else:
        multiply(workspace, shared, (stride, 1), outputs, first + units, workspace.values)
    decide(workspace, units)


@spliced
def decide(workspace: Workspace, units: int) -> None:
    """Turn `workspace.values` into `workspace.action`, and learn from the last step."""
    status = workspace.status
    value = _choose(workspace)
    _steer(workspace)
    if workspace.shape.groups and bits(status[RATE] > 0):
        _reinforce(workspace, units, fma(value, status[DISCOUNT], status[REWARD]), status[CLOCK] > 0)
        _remember(workspace, units, value)
    if bits(workspace.traits[HEARS_ACTIONS] > 0):
        _hear(workspace)


@spliced
def conclude(workspace: Workspace, units: int) -> None:
    """Learn from the last step in the lanes where it was terminal. A time-out teaches nothing."""
    ended = (workspace.status[TERMINATED] > 0) & (workspace.status[RATE] > 0)
    if bits(ended):
        _reinforce(workspace, units, workspace.status[REWARD], ended)


@inlined
def clip(x: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`."""
    x = where(x > low, x, low)
    return where(x < high, x, high)


@inlined
def tanh(x: Any) -> Any:
    """A rational approximation, within 4e-6."""
    x = clip(x, -6.6, 6.6)
    s = x * x
    above = fma(s, fma(s, fma(s, 4.21574147e-06, 0.00233739661), 0.12370381), 1)
    below = fma(s, fma(s, fma(s, 0.000148908681, 0.021354751), 0.457032657), 1)
    return x * above / below


@spliced
def sense(workspace: Workspace) -> None:
    """Scale the inputs."""
    fault = workspace.status[FAULT]
    for k in range(workspace.shape.inputs):
        scaled = (workspace.inputs[k] - workspace.centre[k]) * workspace.gain[k]
        workspace.features[1 + k] = scaled
        fault = fma(scaled, 0, fault)
    workspace.status[FAULT] = fault


@inlined
def multiply(workspace: Workspace, weights: Any, strides: Any, count: int, columns: int, out: Any) -> None:
    """Multiply `count` rows of weights by the first features. `strides` are those within a block of rows.

    Every other step takes the rows backwards: of weights that overflow a cache, those used last are still in it.
    """
    features, stride = workspace.features, workspace.stride
    blocks, backwards = count // BLOCK, int(workspace.status[CLOCK, 0]) & 1
    for block in range(blocks):
        row = BLOCK * (blocks - 1 - block if backwards else block)
        multiply_rows(weights[row * stride :], strides, features, columns, out[row:], BLOCK)
    weights, out, rest = weights[BLOCK * blocks * stride :], out[BLOCK * blocks :], count % BLOCK
    if rest & 4:
        multiply_rows(weights, strides, features, columns, out, 4)
    if rest & 2:
        multiply_rows(weights[(rest & 4) * strides[0] :], strides, features, columns, out[rest & 4 :], 2)
    if rest & 1:
        multiply_rows(weights[(rest & 6) * strides[0] :], strides, features, columns, out[rest & 6 :], 1)


@spliced
def disturb(workspace: Workspace, units: int) -> None:
    """Add equation 1's noise to the units' sums."""
    status, sums, parts = workspace.status, workspace.sums, len(workspace.shape.ends)
    if bits(status[NOISE] > 0):
        for i in range(units):
            noise = (draw(status[KEY], status[CLOCK], parts + i) - 0.5) * status[NOISE]
            sums[i] = sums[i] + where(workspace.traits[UNITS] > i, noise, 0)


@inlined
def _zeros(workspace: Workspace) -> Any:
    return where(workspace.status[CLOCK] < 0, 0, 0)


@inlined
def _chance(status: Any, part: int) -> Any:
    """Below 1 with probability epsilon, and then uniform: it says whether to explore, and where."""
    if status[EPSILON, 0] == 0:
        return status[EPSILON] + 1
    return draw(status[KEY], status[CLOCK], part) / status[EPSILON]


@spliced
def _choose(workspace: Workspace) -> Any:
    """Choose in each group epsilon-greedily among those allowed, and return the action's value."""
    total, start = _zeros(workspace), 0
    for part in range(workspace.shape.groups):
        end, chance = workspace.shape.ends[part], _chance(workspace.status, part)
        action, value = _best(workspace, workspace.shape.masked, start, end)
        if bits(chance < 1):
            other, worth = _any(workspace, workspace.shape.masked, start, end, chance)
            action, value = where(chance < 1, other, action), where(chance < 1, worth, value)
        workspace.action[part] = action
        total, start = total + value, end
    return total


@inlined
def _best(workspace: Workspace, masked: bool, start: int, end: int) -> tuple[Any, Any]:
    """The allowed action of the highest value among those rows, and that value. Ties go to the first."""
    action = value = _zeros(workspace)
    best = value - math.inf
    for row in range(start, end):
        merit = q = workspace.values[row]
        if masked:
            merit = where(workspace.allowed[row] > 0, where(q > LOWEST, q, LOWEST), -math.inf)
        action, value = where(merit > best, row - start, action), where(merit > best, q, value)
        best = where(merit > best, merit, best)
    return action, value


@inlined
def _any(workspace: Workspace, masked: bool, start: int, end: int, share: Any) -> tuple[Any, Any]:
    """The allowed action that lies that share of the way through them, and its value."""
    action = value = count = _zeros(workspace)
    one = count + 1
    for row in range(start, end):
        count = count + (workspace.allowed[row] if masked else one)
    ahead = share * count
    for row in range(start, end):
        allowed = workspace.allowed[row] if masked else one
        reached = (ahead >= 0) & (allowed > 0)
        action, value = where(reached, row - start, action), where(reached, workspace.values[row], value)
        ahead = ahead - allowed
    return action, value


@spliced
def _steer(workspace: Workspace) -> None:
    """Stretch each readout from [-1, 1] to its action's range. With probability epsilon, act at random."""
    status, shape = workspace.status, workspace.shape
    squashed = workspace.traits[SQUASHED] > 0
    for part in range(shape.groups, len(shape.ends)):
        level, ranges = workspace.values[shape.ends[part] - 1], workspace.ranges[4 * (part - shape.groups) :]
        if bits(squashed):
            level = where(squashed, tanh(level), level)
        chance = _chance(status, part)
        level = where(chance < 1, fma(chance, 2, -1), level)
        workspace.action[part] = clip(fma(level, ranges[1], ranges[0]), ranges[2], ranges[3])


@spliced
def _hear(workspace: Workspace) -> None:
    """Set the first units to the action's levels, in the lanes whose network hears its actions."""
    shape, hears, start = workspace.shape, workspace.traits[HEARS_ACTIONS] > 0, 0
    units = workspace.features[1 + shape.inputs :]
    for part in range(len(shape.ends)):
        action = workspace.action[part]
        if part < shape.groups:
            for row in range(start, shape.ends[part]):
                units[row] = where(hears, where(action == row - start, 1, 0), units[row])
        else:
            ranges = workspace.ranges[4 * (part - shape.groups) :]
            units[start] = where(hears, clip((action - ranges[0]) / ranges[1], -1, 1), units[start])
        start = shape.ends[part]


@spliced
def _reinforce(workspace: Workspace, units: int, target: Any, lanes: Any) -> None:
    """Equations 4 and 5: move the last action's value towards `target`, in those lanes."""
    status, previous = workspace.status, workspace.previous
    update = where(lanes, clip((target - status[VALUE]) * status[RATE], -LARGEST_UPDATE, LARGEST_UPDATE), 0)
    start = 0
    for part in range(workspace.shape.groups):
        end, taken = workspace.shape.ends[part], workspace.last_action[part]
        for j in range(1 + workspace.shape.inputs + units):
            w, feature = workspace.weights[j:], previous[j]
            for row in range(start, end):
                place = row * workspace.stride
                w[place] = fma(where(taken == row - start, update, 0), feature, w[place])
        start = end


@spliced
def _remember(workspace: Workspace, units: int, value: Any) -> None:
    workspace.status[VALUE] = value
    for part in range(workspace.shape.groups):
        workspace.last_action[part] = workspace.action[part]
    for j in range(1 + workspace.shape.inputs + units):
        workspace.previous[j] = workspace.features[j]
