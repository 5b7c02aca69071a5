"""One step of play: the memory's advance, the buffer's next row, and an exploring action."""

from typing import Any

import numpy as np

from headstart.core.jit import compiled
from headstart.learners.actor_critic.kernel import actor
from headstart.learners.actor_critic.kernel.actor import OUT, Actor
from headstart.learners.actor_critic.kernel.layers import BATCH
from headstart.learners.actor_critic.kernel.update import REWARD, STATUS, Shape
from headstart.reservoir.kernel.agent import tanh
from headstart.reservoir.kernel.lanes import WIDTH, fma, rows_of
from headstart.reservoir.practice import ACTED

LINK = np.dtype([("unit", np.int32), ("column", np.int32), ("weight", np.float32)])  # a weight of the memory


@compiled
def recall(
    rows: np.ndarray,
    first: int,
    end: int,
    shape: Shape,
    heard: int,
    links: np.ndarray,
    shown: np.ndarray,
    state: np.ndarray,
) -> None:
    """Fill in those rows' fixed units, from their inputs and the `heard` levels of the action before.

    state[0] is the features [1, inputs, units] that the memory multiplies, and state[1] its new units.
    """
    inputs, features = shape.inputs, shape.features
    for row in range(first, end if len(shown) else first):
        fresh = row == 0 or rows[row - 1, STATUS] != ACTED
        for k in range(1 + inputs):
            state[0, k] = rows[row, k]
        for i in range(state.shape[1] - 1 - inputs):
            state[0, 1 + inputs + i] = 0 if fresh else rows[row - 1, features + i] if i < heard else state[1, i]
            state[1, i] = 0
        for i, unit in enumerate(shown):
            rows[row, 1 + inputs + i] = state[0, 1 + inputs + unit]
        for link in links:
            state[1, link.unit] += link.weight * state[0, link.column]
        units = rows_of(state[1], WIDTH)
        for i in range(state.shape[1] // WIDTH):
            units[i] = tanh(units[i])


@compiled
def observe(row: np.ndarray, inputs: np.ndarray, allowed: np.ndarray, scaler: np.ndarray, discrete: int) -> bool:
    """Begin a row. False if an input is not finite, and so is left at 0."""
    row[0], finite = 1, True
    for k in range(len(inputs)):
        scaled = np.float32((inputs[k] - scaler[0, k]) * scaler[1, k])
        finite &= np.isfinite(scaled)
        row[1 + k] = scaled if np.isfinite(scaled) else 0
    for k in range(discrete):
        row[REWARD - discrete + k] = allowed[k] != 0
    return finite


@compiled
def complete(row: np.ndarray, features: int, action: Any, reward: float, ends: np.ndarray, ranges: np.ndarray) -> None:
    """Finish a row with the raw action and its reward."""
    start = 0
    for part, end in enumerate(ends):
        row[features + start + int(action[part])], start = 1, end
    for i in range(len(ranges)):
        row[features + start + i] = min(max((action[len(ends) + i] - ranges[i, 0]) / ranges[i, 1], -1), 1)
    row[REWARD], row[STATUS] = reward, ACTED


@compiled
def explore(
    policy: Actor,
    shape: Shape,
    ends: np.ndarray,
    ranges: np.ndarray,
    scaling: np.ndarray,
    features: np.ndarray,
    work: np.ndarray,
    action: np.ndarray,
    row: np.ndarray,
    noise: np.ndarray,
) -> None:
    """Draw the raw action. `noise` is Gumbel for discrete actions and normal for the rest."""
    x, out, start = rows_of(features, BATCH), rows_of(work[OUT], BATCH), 0
    for k in range(shape.features):
        x[k] = (row[k] - scaling[0, k]) * scaling[1, k]
    actor.evaluate(policy, x, shape.inputs, shape.features, work)
    for part, end in enumerate(ends):
        best, action[part] = -np.inf, 0
        for k in range(start, end):
            if row[REWARD - shape.discrete + k] and out[k, 0] + noise[k] > best:
                best, action[part] = out[k, 0] + noise[k], k - start
        start = end
    for i in range(shape.continuous):
        spread = actor.spread_of(out[start + shape.continuous + i])
        out[start + i] = tanh(fma(spread, noise[start + i], out[start + i]))
        action[len(ends) + i] = min(max(ranges[i, 0] + ranges[i, 1] * out[start + i, 0], ranges[i, 2]), ranges[i, 3])
