"""The actor: a layer of tanh units and direct links, read out as a distribution over actions.

Its outputs are the D discrete actions' logits, the C continuous actions' means, and then their log spreads.
"""

from typing import Any, NamedTuple

import numpy as np

from headstart.core.jit import inlined
from headstart.learners.actor_critic.kernel.intrinsics import exp, log, nested
from headstart.learners.actor_critic.kernel.layers import BATCH, backward, forward, outer
from headstart.reservoir.kernel.agent import clip, tanh
from headstart.reservoir.kernel.lanes import fma, rows_of, where

HIDDEN, OUT, SCRATCH = range(3)  # a pass's activations
LEAST_LOG_SPREAD, MOST_LOG_SPREAD = -5.0, 1.0
GAUSSIAN_ENTROPY = 1.4189385  # at a spread of 1


class Actor(NamedTuple):
    """Its weights, or their gradients."""

    hidden: np.ndarray  # (U, padded features)
    readout: np.ndarray  # (D + 2 C, padded U)
    direct: np.ndarray  # (D + 2 C, padded 1 + K)


@nested
def evaluate(actor: Actor, x: Any, inputs: int, features: int, work: np.ndarray) -> None:
    """Leave the outputs in work[OUT]. `work` is (3, rows, BATCH)."""
    hidden, out, direct = rows_of(work[HIDDEN], BATCH), rows_of(work[OUT], BATCH), rows_of(work[SCRATCH], BATCH)
    forward(hidden, actor.hidden, x, features)
    for i in range(len(actor.hidden)):
        hidden[i] = tanh(hidden[i])
    forward(out, actor.readout, hidden, max(1, len(actor.hidden)))
    forward(direct, actor.direct, x, 1 + inputs)
    for i in range(len(actor.readout)):
        out[i] = out[i] + direct[i]


@nested
def differentiate(gradient: Actor, actor: Actor, x: Any, work: np.ndarray) -> None:
    """The gradient of the weights, from that of the outputs in work[OUT]."""
    hidden, delta = rows_of(work[HIDDEN], BATCH), rows_of(work[SCRATCH], BATCH)
    outer(gradient.readout, work[OUT], hidden)
    outer(gradient.direct, work[OUT], x)
    backward(delta, actor.readout, work[OUT], 0, len(actor.hidden))
    for i in range(len(actor.hidden)):
        delta[i] = delta[i] * (1 - hidden[i] * hidden[i])
    outer(gradient.hidden, delta, x)


@nested
def softmax(chances: Any, logits: Any, gain: float, allowed: Any, ends: np.ndarray, entropy: Any) -> None:
    """Each group's chances in proportion to exp(gain * logit) among the allowed actions. Adds their entropy."""
    start = 0
    for end in ends:
        top = where(allowed[start] > 0, logits[start], -1e30)
        for row in range(start + 1, end):
            top = where((allowed[row] > 0) & (logits[row] > top), logits[row], top)
        mass = weighted = top * 0
        for row in range(start, end):
            logit = where(allowed[row] > 0, (logits[row] - top) * gain, 0)
            chances[row] = exp(logit) * allowed[row]
            mass, weighted = mass + chances[row], fma(chances[row], logit, weighted)
        for row in range(start, end):
            chances[row] = chances[row] / mass
        entropy[0] = entropy[0] + log(mass) - weighted / mass
        start = end


@inlined
def spread_of(output: Any) -> Any:
    return exp(clip(output, LEAST_LOG_SPREAD, MOST_LOG_SPREAD))


@nested
def squash(levels: Any, out: Any, noise: Any, count: int, entropy: Any) -> None:
    """levels = tanh(mean + spread * noise), from `count` means and then as many log spreads. Adds their entropy."""
    for i in range(count):
        spread = spread_of(out[count + i])
        levels[i] = level = tanh(fma(spread, noise[i], out[i]))
        entropy[0] = entropy[0] + log(spread * (1.00001 - level * level)) + GAUSSIAN_ENTROPY


@nested
def squash_backward(out: Any, slopes: Any, levels: Any, noise: Any, count: int, temperature: float) -> None:
    """Replace `out` with the gradient of -(Q + temperature * entropy), where `slopes` is Q's for the levels."""
    for i in range(count):
        level, log_spread = levels[i], out[count + i]
        pull = level * (2 * temperature) - slopes[i] * (1 - level * level)
        widen = pull * spread_of(log_spread) * noise[i] - temperature
        stuck = ((log_spread < LEAST_LOG_SPREAD) & (widen > 0)) | ((log_spread > MOST_LOG_SPREAD) & (widen < 0))
        out[i], out[count + i] = pull, where(stuck, 0, widen)
