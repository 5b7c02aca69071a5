"""evosax's CMA-ES on gymnax's mountain car. As a script: `peer_evosax.py SEED GENERATIONS`, one whole process.

A generation is one compiled call. It uses `step_env`, which skips gymnax's automatic reset, and it ends as soon as
every episode has. Inputs are standardised by hand.
"""

import functools
import sys

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from evosax.algorithms import CMA_ES
from measure import tune_jax

UNITS, POPULATION, EPISODES, GAIN = 8, 100, 5, 1
CENTRE, SPREAD = np.float32([-0.5, 0]), np.float32([0.3, 0.02])


def think(xp, weights, units, observation):
    inputs = xp.concatenate([xp.ones(1), (observation - CENTRE) * (GAIN / SPREAD)])
    units = xp.tanh((weights[3:] * xp.concatenate([inputs, units])).sum(1))
    return units, (weights[:3] * xp.concatenate([inputs, units])).sum(1).argmax()


def policy(weights):
    units = np.zeros(len(weights) - 3)

    def act(observation):
        units[:], action = think(np, weights, units, observation)
        return int(action)

    return act


@functools.cache
def program(size, population, episodes):
    env, settings = gymnax.make("MountainCar-v0")
    origin = np.zeros((3 + size, 3 + size), np.float32)
    strategy = CMA_ES(population, origin)
    options = strategy.default_params

    def cost(weights, key):
        def step(carry):
            units, observation, state, _ = carry
            units, action = think(jnp, weights, units, observation)
            observation, state, _, done, _ = env.step_env(key, state, action, settings)
            return units, observation, state, done | (state.time >= settings.max_steps_in_episode)

        start = jnp.zeros(size), *env.reset_env(key, settings), False
        return jax.lax.while_loop(lambda carry: ~carry[3], step, start)[2].time

    @jax.jit
    def start(seed):
        key = jax.random.key(seed)
        return key, strategy.init(key, origin, options)

    @jax.jit
    def generation(key, state):
        key, asking, playing, telling = jax.random.split(key, 4)
        points, state = strategy.ask(asking, state, options)
        costs = jax.vmap(jax.vmap(cost, (None, 0)), (0, None))(points, jax.random.split(playing, episodes)).mean(1)
        state, _ = strategy.tell(telling, points, costs, state, options)
        return key, state, (strategy.get_mean(state), points[costs.argmin()])

    return start, generation


def rounds(seed, units=UNITS, population=POPULATION, episodes=EPISODES):
    """After each generation, the distribution's mean and the generation's best."""
    start, generation = program(units, population, episodes)
    key, state = start(seed)
    while True:
        key, state, best = generation(key, state)
        yield [functools.partial(policy, np.asarray(weights)) for weights in best]


if __name__ == "__main__":
    tune_jax()
    for _ in zip(range(int(sys.argv[2])), rounds(int(sys.argv[1])), strict=False):
        pass
