"""The echo state network's step, for every lane at once. Equations are numbered as in the reservoir paper.

`units` is the largest reservoir among the lanes. Smaller ones are padded with zeros, which change no sum, and every
sum runs in one order: a lane's results depend on nothing but that lane.
"""

import math
from typing import Any

from headstart.core.jit import inlined, spliced
from headstart.reservoir.kernel.lanes import bits, fma, where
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
def think(workspace: Workspace, units: int) -> None:
    """Turn `workspace.inputs` into `workspace.action`, and learn from the last step."""
    sense(workspace)
    multiply(workspace, workspace.shape.ends[-1], units, units, workspace.sums)  # equation 1
    disturb(workspace, units)
    for i in range(units):
        workspace.features[1 + workspace.shape.inputs + i] = tanh(workspace.sums[i])
    multiply(workspace, 0, workspace.shape.ends[-1], units, workspace.values)  # equations 2 and 3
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


@spliced
def multiply(workspace: Workspace, first: int, count: int, units: int, out: Any) -> None:
    """Multiply `count` rows of the weights by the features, four rows at a time so that they share each load.

    Every other step takes the rows backwards: of weights that overflow a cache, those used last are still in it.
    """
    features, stride, columns = workspace.features, workspace.stride, 1 + workspace.shape.inputs + units
    fours, backwards = count >> 2, int(workspace.status[CLOCK, 0]) & 1
    for four in range(fours):
        row = 4 * (fours - 1 - four if backwards else four)
        w = workspace.weights[(first + row) * stride :]
        a, b, c, d = w[0], w[stride], w[2 * stride], w[3 * stride]
        for j in range(1, columns):
            x = features[j]
            a, b = fma(x, w[j], a), fma(x, w[stride + j], b)
            c, d = fma(x, w[2 * stride + j], c), fma(x, w[3 * stride + j], d)
        out[row], out[row + 1], out[row + 2], out[row + 3] = a, b, c, d
    for row in range(4 * fours, count):
        w = workspace.weights[(first + row) * stride :]
        a = w[0]
        for j in range(1, columns):
            a = fma(features[j], w[j], a)
        out[row] = a


@spliced
def disturb(workspace: Workspace, units: int) -> None:
    """Add equation 1's noise to the units' sums."""
    status, sums, parts = workspace.status, workspace.sums, len(workspace.shape.ends)
    if bits(status[NOISE] > 0):
        for i in range(units):
            noise = (draw(status[KEY], status[CLOCK], parts + i) - 0.5) * status[NOISE]
            sums[i] = sums[i] + where(status[UNITS] > i, noise, 0)


@spliced
def _choose(workspace: Workspace) -> Any:
    """Choose in each group epsilon-greedily among those allowed, and return the action's value."""
    status, masked = workspace.status, workspace.shape.masked
    zero = where(status[CLOCK] < 0, 0, 0)
    total, start = zero, 0
    for part in range(workspace.shape.groups):
        count, end = zero, workspace.shape.ends[part]
        for row in range(start, end):
            count = count + (workspace.allowed[row] if masked else zero + 1)
        # Below 1 with probability epsilon, and then uniform: it says whether to explore, and how far down the list.
        chance = draw(status[KEY], status[CLOCK], part) / status[EPSILON]
        exploring, ahead = chance < 1, chance * count
        best, value, action = zero - math.inf, zero, zero
        for row in range(start, end):
            # Each row's merit is worked out beside the running maximum, which is all that waits for the row before.
            q = workspace.values[row]
            merit = where(exploring, where(ahead >= 0, row, -math.inf), q)
            if masked:
                merit = where(workspace.allowed[row] > 0, where(merit > LOWEST, merit, LOWEST), -math.inf)
            ahead = ahead - (workspace.allowed[row] if masked else zero + 1)
            better = merit > best  # ties go to the first
            value, action = where(better, q, value), where(better, row - start, action)
            best = where(merit > best, merit, best)
        workspace.action[part] = action
        total, start = total + value, end
    return total


@spliced
def _steer(workspace: Workspace) -> None:
    """Stretch each readout from [-1, 1] to its action's range. With probability epsilon, act at random."""
    status, shape = workspace.status, workspace.shape
    squashed = workspace.traits[SQUASHED] > 0
    for part in range(shape.groups, len(shape.ends)):
        level, ranges = workspace.values[shape.ends[part] - 1], workspace.ranges[4 * (part - shape.groups) :]
        if bits(squashed):
            level = where(squashed, tanh(level), level)
        chance = draw(status[KEY], status[CLOCK], part) / status[EPSILON]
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
        end = workspace.shape.ends[part]
        for row in range(start, end):
            w = workspace.weights[row * workspace.stride :]
            gain = where(workspace.last_action[part] == row - start, update, 0)
            for j in range(1 + workspace.shape.inputs + units):
                w[j] = fma(gain, previous[j], w[j])
        start = end


@spliced
def _remember(workspace: Workspace, units: int, value: Any) -> None:
    workspace.status[VALUE] = value
    for part in range(workspace.shape.groups):
        workspace.last_action[part] = workspace.action[part]
    for j in range(1 + workspace.shape.inputs + units):
        workspace.previous[j] = workspace.features[j]
