"""The fastest JAX program found for NEAR's inner loop: 100 echo state networks that learn by SARSA, in float32.

The population is the last axis, random numbers are drawn before the scan and the matrix products are unrolled, which
is about twice as fast as the usual `vmap`. It does no breeding, and no network ever waits for another.
"""

import statistics
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from measure import timed

from headstart.tasks.builtin.scheduling import BAND, BANDS, JOBS, UTILITY

POPULATION, STEPS = 100, 2000
RATE, DISCOUNT, EPSILON = 1e-5, 1.0, 0.01


class Agent(NamedTuple):
    w_out: Any
    units: Any
    features: Any
    action: Any


def zeros(*shape, dtype=jnp.float32):
    return jnp.zeros((*shape, POPULATION), dtype)


def matvec(matrix, vector):
    return sum(matrix[j] * vector[j] for j in range(vector.shape[0]))


def think(reservoir, agent, inputs, reward, done, choose):
    """Choose the next action from its values, and learn from the last."""
    units = jnp.tanh(matvec(reservoir[0], inputs) + matvec(reservoir[1], jnp.where(done, 0.0, agent.units)))
    features = jnp.concatenate([inputs, units, jnp.ones_like(inputs[:1])])
    values = matvec(agent.w_out, features)
    action = choose(values)
    taken, chosen = (jax.nn.one_hot(a, len(values), axis=0) for a in (agent.action, action))
    target = reward + DISCOUNT * jnp.where(done, 0.0, (values * chosen).sum(0))
    error = target - (matvec(agent.w_out, agent.features) * taken).sum(0)
    return Agent(agent.w_out + agent.features[:, None] * (RATE * error * taken)[None], units, features, action)


@jax.jit
def drive(reservoir, agent, key):
    """3D mountain car, with automatic reset."""

    def step(carry, draw):
        agent, position, velocity, clock = carry
        action = agent.action
        push = jnp.stack([(action == 2) * 1.0 - (action == 1), (action == 4) * 1.0 - (action == 3)])
        velocity = jnp.clip(velocity + 0.001 * push - 0.0025 * jnp.cos(3 * position), -0.07, 0.07)
        position = jnp.clip(position + velocity, -1.2, 0.6)
        velocity = jnp.where((position <= -1.2) & (velocity < 0), 0.0, velocity)
        done = ((position[0] >= 0.5) & (position[1] >= 0.5)) | (clock + 1 >= 2500)
        position = jnp.where(done, -1.2 + 1.7 * draw[1:3], position)
        velocity = jnp.where(done, -0.07 + 0.14 * draw[3:5], velocity)

        def choose(values):
            at_random = jnp.minimum((draw[0] * (5 / EPSILON)).astype(jnp.int32), 4)
            return jnp.where(draw[0] < EPSILON, at_random, jnp.argmax(values, 0))

        agent = think(reservoir, agent, jnp.concatenate([(position + 0.3) / 0.9, velocity / 0.07]), -1, done, choose)
        return (agent, position, velocity, jnp.where(done, 0, clock + 1)), None

    carry = agent, zeros(2) - 0.5, zeros(2), zeros(dtype=jnp.int32)
    return jax.lax.scan(step, carry, jax.random.uniform(key, (STEPS, 5, POPULATION)))[0][0], None


@jax.jit
def schedule(reservoir, agent, key):
    """Job scheduling with 4 types, and each episode's return. Episodes are equally long, so they share a clock."""
    ages, types, buckets = np.arange(2 * JOBS), jnp.arange(4)[:, None], jnp.arange(4 * BANDS)[:, None]
    utility = jnp.array([np.interp(ages, BAND * np.arange(BANDS + 1), points) for points in UTILITY.values()])
    times = jnp.arange(1, JOBS + 1)[:, None]

    def step(carry, given):
        (agent, counts, initial, queue, reward), (now, draw) = carry, given

        def choose(values):
            place = draw[0] / EPSILON * (counts > 0).sum(0)
            at_random = (jnp.tri(len(counts)) @ (counts > 0) <= place).sum(0)
            return jnp.where(draw[0] < EPSILON, at_random, jnp.argmax(jnp.where(counts > 0, values, -jnp.inf), 0))

        agent = think(reservoir, agent, counts * (4 / JOBS), reward, now == 0, choose)
        kind, band = agent.action // BANDS, agent.action % BANDS
        first = (band == now // BAND) & ((initial * (types == kind)).sum(0) > 0)
        oldest = jnp.where((queue == kind) & (times > now - (band + 1) * BAND), times, JOBS).min(0)
        arrival, new = jnp.where(first, 0, oldest), jnp.where(now < JOBS, (4 * draw[1]).astype(jnp.int32), -1)
        reward = utility[kind, now - arrival]
        initial = initial - first * (types == kind)
        queue = jnp.where(times == arrival, -1, jnp.where(times == now + 1, new, queue))
        counts = counts - (buckets == agent.action) + (buckets == new * BANDS)
        for older in range(1, BANDS):
            born = now + 1 - older * BAND
            late = (born > 0) & (born <= JOBS) & (queue[jnp.clip(born - 1, 0, JOBS - 1)] == types)
            moved = jnp.repeat(jnp.where(born == 0, initial, late), BANDS, axis=0)
            counts = counts + moved * ((buckets % BANDS == older) * 1.0 - (buckets % BANDS == older - 1))
        return (agent, counts, initial, queue, reward), reward

    def episode(agent, draws):
        initial = ((4 * draws[:JOBS, 2, None]).astype(jnp.int32) == types).sum(0) * 1.0
        counts = jnp.repeat(initial, BANDS, axis=0) * (buckets % BANDS == 0)
        carry = agent, counts, initial, zeros(JOBS, dtype=jnp.int32) - 1, zeros()
        carry, rewards = jax.lax.scan(step, carry, (jnp.arange(2 * JOBS), draws))
        return carry[0], rewards.sum(0)

    return jax.lax.scan(episode, agent, jax.random.uniform(key, (STEPS // (2 * JOBS), 2 * JOBS, 3, POPULATION)))


PROGRAMS = {"MountainCar3D": (drive, 4, 5), "JobScheduling4": (schedule, 16, 16)}  # with their inputs and actions


def population(units, inputs, actions):
    random, size = np.random.default_rng(0), inputs + units + 1
    w = random.normal(size=(POPULATION, units, units))
    w *= 0.9 / np.abs(np.linalg.eigvals(w)).max(1)[:, None, None]
    reservoir = jnp.asarray(random.uniform(-1, 1, (inputs, units, POPULATION))), jnp.asarray(w.T.copy())
    return reservoir, Agent(zeros(size, actions), zeros(units), zeros(size), zeros(dtype=jnp.int32))


def steps_a_second(task, units):
    """The median of seven calls, after two that compile and warm up."""
    play, inputs, actions = PROGRAMS[task]
    (reservoir, agent), times = population(units, inputs, actions), []
    for repeat in range(9):
        seconds, (agent, _) = timed(
            lambda *given: jax.block_until_ready(play(*given)), reservoir, agent, jax.random.key(repeat)
        )
        times.append(seconds)
    assert jnp.isfinite(agent.w_out).all()
    return POPULATION * STEPS / statistics.median(times[2:])
