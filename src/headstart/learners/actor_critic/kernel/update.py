"""Soft actor-critic's updates (Haarnoja et al., 2018), on samples of a replay buffer."""

from typing import Any, NamedTuple

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.learners.actor_critic.kernel import actor, critic
from headstart.learners.actor_critic.kernel.actor import OUT, Actor
from headstart.learners.actor_critic.kernel.critic import LOUDNESS, TWINS, Critics
from headstart.learners.actor_critic.kernel.intrinsics import nested, total
from headstart.learners.actor_critic.kernel.layers import BATCH, adam, backward, plain, transpose
from headstart.reservoir.kernel.lanes import fma, rows_of, where
from headstart.reservoir.practice import ACTED, TERMINAL

# A row of the buffer has the features, the action's levels, which discrete actions were allowed, and then these two.
REWARD, STATUS = -2, -1
RETURN, BOOTSTRAP, ENTROPY = range(3)  # the rows of `Batch.sums`
CENTRE, SCALE = range(2)  # a value is the centre, plus the scale times what a critic says
DISCRETE, CONTINUOUS = range(2)  # each has a temperature


class Shape(NamedTuple):
    inputs: int  # K
    features: int  # 1 + K + the fixed units, and the mark of a source's rows if there are any
    discrete: int  # D
    continuous: int  # C


class Rules(NamedTuple):
    """The numbers that steer an update."""

    discount: float
    steps: int  # of rewards, before a return bootstraps
    pessimism: float  # 0 trusts the twins' mean, and 1 the lower
    discrete_entropy: float  # what the temperatures aim for
    continuous_entropy: float
    critic_rate: float
    actor_rate: float
    actor_decay: float  # without it the weights grow until the units saturate, and learning stalls
    effort: float  # what the square of a continuous level costs at once; the critics learn the rest of a value
    curiosity: float  # a reward for the square of each normalised input
    gap: float = 0.25  # the share of an action's disadvantage that is added to its target (Bellemare et al., 2016)
    critic_decay: float = 0.02
    temperature_rate: float = 5e-3
    critic_follow: float = 0.03  # how fast the slow copies follow
    actor_follow: float = 0.01
    actor_every: int = 2  # updates; 0 for never


class Batch(NamedTuple):
    """Rows of `BATCH` lanes."""

    samples: np.ndarray  # (2, BATCH, columns): the next two, before they are transposed
    now: np.ndarray  # the normalised features, then what the critics hear of the levels
    later: np.ndarray  # the same where the return bootstraps
    levels: np.ndarray  # (C,)
    chosen: np.ndarray  # (D,): one-hot in each group
    allowed: np.ndarray  # (2, D): now and later
    chances: np.ndarray  # (2, D)
    sums: np.ndarray
    actor: np.ndarray  # activations
    critics: np.ndarray
    deltas: np.ndarray


@nested
def gather(
    batch: Batch, shape: Shape, rules: Rules, rows: np.ndarray, picks: np.ndarray, scaling: np.ndarray, unit: np.ndarray
) -> None:
    """Fill the batch from those rows. `scaling` has the features' centres and gains, and `unit` the values'."""
    features, levels = shape.features, shape.features + shape.discrete
    masks, columns = levels + shape.continuous, len(batch.now)
    chosen, allowed, sums, centre, gain = batch.chosen, batch.allowed, batch.sums, scaling[0], scaling[1]
    for lane in range(BATCH):
        first = last = picks[lane]
        gained, weight = 0.0, 1.0
        while last < first + rules.steps and rows[last, STATUS] == ACTED:
            gained, weight, last = gained + weight * rows[last, REWARD], weight * rules.discount, last + 1
        weight *= rows[last, STATUS] != TERMINAL
        sums[RETURN, lane], sums[BOOTSTRAP, lane] = (gained + (weight - 1) * unit[CENTRE]) / unit[SCALE], weight
        here, there = rows_of(rows[first], 1), rows_of(rows[last], 1)
        now, later = rows_of(batch.samples[0, lane], 1), rows_of(batch.samples[1, lane], 1)
        for k in range(features):
            now[k, 0], later[k, 0] = (here[k, 0] - centre[k]) * gain[k], (there[k, 0] - centre[k]) * gain[k]
        for k in range(shape.continuous):
            batch.levels[k, lane] = here[levels + k, 0]
        for k in range(shape.discrete):
            chosen[k, lane] = here[features + k, 0]
            allowed[0, k, lane], allowed[1, k, lane] = here[masks + k, 0], there[masks + k, 0]
    for i, x in enumerate((batch.now, batch.later)):
        transpose(rows_of(x, 1), rows_of(batch.samples[i], 1), plain(BATCH), columns)
    returns, seen = rows_of(sums[RETURN], BATCH), rows_of(batch.later, BATCH)
    squares = critic.hear(rows_of(batch.now, BATCH)[features:], rows_of(batch.levels, BATCH), shape.continuous)
    returns[0] = fma(squares, rules.effort, returns[0])
    for k in range(1, 1 + shape.inputs if rules.curiosity else 0):
        returns[0] = fma(seen[k] * seen[k], rules.curiosity, returns[0])


@inlined
def _value(outputs: Any, chances: Any, count: int) -> Any:
    """Q, averaged over the discrete actions with those chances."""
    value = outputs[0]
    for row in range(count):
        value = fma(chances[row], outputs[1 + row], value)
    return value


@inlined
def _blame(outputs: Any, delta: Any, chances: Any, count: int) -> None:
    """Replace the outputs with their gradient, given that of `_value`."""
    outputs[0] = delta
    for row in range(count):
        outputs[1 + row] = delta * chances[row]


@nested
def aim(
    batch: Batch,
    shape: Shape,
    ends: np.ndarray,
    rules: Rules,
    policy: Actor,
    slow: Critics,
    noise: Any,
    temperature: float,
) -> None:
    """Complete each return with the slow critics' soft value of the state where it stops."""
    x, sums, chances = rows_of(batch.later, BATCH), rows_of(batch.sums, BATCH), rows_of(batch.chances, BATCH)
    out, levels = rows_of(batch.actor[OUT], BATCH), rows_of(batch.levels, BATCH)
    actor.evaluate(policy, x, shape.inputs, shape.features, batch.actor)
    actor.softmax(chances, out, 1.0, rows_of(batch.allowed[1], BATCH), ends, sums[ENTROPY:])
    sums[ENTROPY] = -rules.continuous_entropy  # so that the bonus is no reason to prolong or end an episode
    actor.squash(levels, out[shape.discrete :], noise, shape.continuous, sums[ENTROPY:])
    squares = critic.hear(x[shape.features :], levels, shape.continuous)
    for twin in range(TWINS):
        critic.evaluate(slow, twin, x, shape.features + shape.continuous, batch.critics)
    one = _value(critic.outputs(batch.critics, 0), chances, shape.discrete)
    other = _value(critic.outputs(batch.critics, 1), chances, shape.discrete)
    value = fma(one - other, where(one < other, 1 + rules.pessimism, 1 - rules.pessimism) * 0.5, other)
    value = fma(squares, -rules.effort, value)
    sums[RETURN] = fma(fma(sums[ENTROPY], temperature, value), sums[BOOTSTRAP], sums[RETURN])


@nested
def criticise(batch: Batch, shape: Shape, ends: np.ndarray, gap: float, critics: Critics, gradient: Critics) -> None:
    """The gradient of half the twins' squared errors, summed. Leaves their mean advantages in `batch.chances[1]`."""
    x, chosen, allowed = rows_of(batch.now, BATCH), rows_of(batch.chosen, BATCH), rows_of(batch.allowed, BATCH)
    target, advantages = rows_of(batch.sums, BATCH)[RETURN], rows_of(batch.chances[1], BATCH)
    for twin in range(TWINS):
        critic.evaluate(critics, twin, x, shape.features + shape.continuous, batch.critics)
    one, other, start = critic.outputs(batch.critics, 0), critic.outputs(batch.critics, 1), 0
    for end in ends:
        best = target * 0 - 1e30
        for row in range(start, end):
            advantages[row] = advantage = (one[1 + row] + other[1 + row]) * 0.5
            best = where((allowed[row] > 0) & (advantage > best), advantage, best)
            target = fma(advantage * gap, chosen[row], target)
        target, start = fma(best, -gap, target), end
    for twin in range(TWINS):
        outputs = critic.outputs(batch.critics, twin)
        _blame(outputs, _value(outputs, chosen, shape.discrete) - target, chosen, shape.discrete)
        critic.propagate(critics, twin, batch.critics, batch.deltas)
        critic.differentiate(gradient, twin, x, batch.critics, batch.deltas)


@nested
def improve(
    batch: Batch,
    shape: Shape,
    ends: np.ndarray,
    effort: float,
    policy: Actor,
    gradient: Actor,
    critics: Critics,
    noise: Any,
    temperatures: np.ndarray,
    twin: int,
) -> tuple[float, float]:
    """After `criticise`, the actor's gradient, and the mean discrete and continuous entropy.

    The logits move towards the softmax of the advantages, and the continuous actions up one twin's soft value.
    """
    x, sums, allowed = rows_of(batch.now, BATCH), rows_of(batch.sums, BATCH), rows_of(batch.allowed, BATCH)
    chances, wanted = rows_of(batch.chances[0], BATCH), rows_of(batch.chances[1], BATCH)
    out, levels, count = rows_of(batch.actor[OUT], BATCH), rows_of(batch.levels, BATCH), shape.continuous
    actor.evaluate(policy, x, shape.inputs, shape.features, batch.actor)
    actor.softmax(chances, out, 1.0, allowed, ends, sums[ENTROPY:])
    sums[ENTROPY] = 0
    actor.softmax(wanted, wanted, 1 / temperatures[DISCRETE], allowed, ends, sums[ENTROPY:])
    for row in range(shape.discrete):
        out[row] = (chances[row] - wanted[row]) * temperatures[DISCRETE]
    discrete_entropy = total(sums[ENTROPY]) / BATCH
    sums[ENTROPY] = 0
    if count:
        actor.squash(levels, out[shape.discrete :], noise, count, sums[ENTROPY:])
        critic.hear(x[shape.features :], levels, count)
        critic.evaluate(critics, twin, x, shape.features + count, batch.critics)
        _blame(critic.outputs(batch.critics, twin), 1, chances, shape.discrete)
        critic.propagate(critics, twin, batch.critics, batch.deltas)
        slopes = rows_of(batch.deltas[1], BATCH)
        backward(slopes, critics.first[twin], batch.deltas[0], shape.features, count)
        for i in range(count):
            slopes[i] = fma(levels[i], -2 * effort, slopes[i] * LOUDNESS)
        actor.squash_backward(out[shape.discrete :], slopes, levels, noise, count, temperatures[CONTINUOUS])
    actor.differentiate(gradient, policy, x, batch.actor)
    return discrete_entropy, total(sums[ENTROPY]) / BATCH


@compiled
def update(
    batch: Batch,
    shape: Shape,
    ends: np.ndarray,
    rules: Rules,
    rows: np.ndarray,
    picks: np.ndarray,
    scaling: np.ndarray,
    unit: np.ndarray,
    normals: np.ndarray,
    actors: tuple[Actor, Actor, Actor],
    critics: tuple[Critics, Critics, Critics],
    actor_state: np.ndarray,
    critic_state: np.ndarray,
    temperatures: np.ndarray,
    counts: np.ndarray,
) -> None:
    """One update for each row of `picks`. `actors` and `critics` are the weights, gradient and slow copy in a state."""
    for i in range(len(picks)):
        counts[0] += 1
        noise = rows_of(normals, BATCH)[counts[0] * 2 * shape.continuous % (len(normals) - 2 * shape.continuous) :]
        gather(batch, shape, rules, rows, picks[i], scaling, unit)
        aim(batch, shape, ends, rules, actors[0], critics[2], noise, temperatures[CONTINUOUS])
        criticise(batch, shape, ends, rules.gap, critics[0], critics[1])
        adam(critic_state, counts[0], rules.critic_rate, rules.critic_decay, rules.critic_follow)
        if rules.actor_every and counts[0] % rules.actor_every == 0:
            counts[1] += 1
            twin, noise = counts[1] % TWINS, noise[shape.continuous :]
            entropies = improve(
                batch, shape, ends, rules.effort, actors[0], actors[1], critics[0], noise, temperatures, twin
            )
            adam(actor_state, counts[1], rules.actor_rate, rules.actor_decay, rules.actor_follow)
            for kind, wanted in enumerate((rules.discrete_entropy, rules.continuous_entropy)):
                change = 1 + rules.temperature_rate * np.sign(wanted - entropies[kind])
                temperatures[kind] = min(max(temperatures[kind] * change, 1e-6), 1.0)
