"""A critic: two normalised ReLU layers over the features and the continuous actions.

Its outputs are a value and an advantage for each discrete action. Q is the value plus the chosen advantages.
"""

from typing import Any, NamedTuple

import numpy as np

from headstart.core.jit import inlined
from headstart.learners.actor_critic.kernel.intrinsics import nested
from headstart.learners.actor_critic.kernel.layers import BATCH, backward, forward, outer, rectify, rectify_backward
from headstart.reservoir.kernel.lanes import fma, rows_of

TWINS = 2
LOUDNESS = 3.0  # of the levels. One action changes a value little, and would be drowned by the features.
Z1, H1, Z2, H2, OUT = range(5)  # a pass's activations


class Critics(NamedTuple):
    """The twins' weights, or their gradients."""

    first: np.ndarray  # (TWINS, W, padded features and levels)
    second: np.ndarray  # (TWINS, W, W)
    head: np.ndarray  # (TWINS, 1 + D, W)


@inlined
def outputs(work: np.ndarray, twin: int) -> Any:
    """The rows in which `evaluate` leaves a twin's outputs, and `differentiate` finds their gradient."""
    return rows_of(work[twin, OUT], BATCH)


@nested
def hear(x: Any, levels: Any, count: int) -> Any:
    """Set those rows of a critic's input to the continuous levels, and return the sum of the levels' squares."""
    squares = levels[0] * 0
    for i in range(count):
        x[i], squares = levels[i] * LOUDNESS, fma(levels[i], levels[i], squares)
    return squares


@nested
def evaluate(critics: Critics, twin: int, x: Any, depth: int, work: np.ndarray) -> None:
    """Pass the first `depth` rows of `x` through one twin. `work` is (TWINS, 5, rows, BATCH)."""
    width, own = critics.second.shape[1], work[twin]
    z1, h1, z2, h2 = rows_of(own[Z1], BATCH), rows_of(own[H1], BATCH), rows_of(own[Z2], BATCH), rows_of(own[H2], BATCH)
    forward(z1, critics.first[twin], x, depth)
    rectify(h1, z1, width)
    forward(z2, critics.second[twin], h1, width)
    rectify(h2, z2, width)
    forward(outputs(work, twin), critics.head[twin], h2, width)


@nested
def propagate(critics: Critics, twin: int, work: np.ndarray, deltas: np.ndarray) -> None:
    """From the gradient of a twin's outputs, those of its first and second layer's sums, in deltas[0] and deltas[1]."""
    width, own = critics.second.shape[1], work[twin]
    d1, d2 = rows_of(deltas[0], BATCH), rows_of(deltas[1], BATCH)
    backward(d2, critics.head[twin], outputs(work, twin), 0, width)
    rectify_backward(d2, rows_of(own[H2], BATCH), rows_of(own[Z2], BATCH), width)
    backward(d1, critics.second[twin], d2, 0, width)
    rectify_backward(d1, rows_of(own[H1], BATCH), rows_of(own[Z1], BATCH), width)


@nested
def differentiate(gradient: Critics, twin: int, x: Any, work: np.ndarray, deltas: np.ndarray) -> None:
    """After `propagate`, the gradient of a twin's weights."""
    outer(gradient.first[twin], deltas[0], x)
    outer(gradient.second[twin], deltas[1], work[twin, H1])
    outer(gradient.head[twin], outputs(work, twin), work[twin, H2])
