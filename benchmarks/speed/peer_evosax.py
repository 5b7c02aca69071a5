"""evosax's CMA-ES on gymnax's mountain car. As a script, it takes the generations and `rounds`' arguments.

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
from gymnax.environments.classic_control.mountain_car import EnvState
from level import FIRST_SEED, LEVEL, TESTS
from measure import tune_jax

CENTRE, SPREAD = np.float32([-0.5, 0]), np.float32([0.3, 0.02])


def think(xp, weights, units, observation):
    inputs = xp.concatenate([xp.ones(1), (observation - CENTRE) / SPREAD])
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

    def cost(weights, observation, state):
        def step(carry):
            units, observation, state, _ = carry
            units, action = think(jnp, weights, units, observation)
            observation, state, _, done, _ = env.step_env(jax.random.key(0), state, action, settings)
            return units, observation, state, done | (state.time >= settings.max_steps_in_episode)

        start = jnp.zeros(size), observation, state, False
        return jax.lax.while_loop(lambda carry: ~carry[3], step, start)[2].time

    def mean_cost(weights, starts):
        return jax.vmap(cost, (None, 0, 0))(weights, *starts).mean()

    @jax.jit
    def promising(weights):
        """The test's episodes in gymnax, which spares hopeless policies the slow test itself."""
        positions = [np.random.default_rng(FIRST_SEED + episode).uniform(-0.6, -0.4) for episode in range(TESTS)]
        states = jax.vmap(lambda position: EnvState(time=0, position=position, velocity=0.0))(jnp.array(positions))
        return mean_cost(weights, (jax.vmap(env.get_obs)(states), states)) <= 1 - LEVEL

    @jax.jit
    def start(seed):
        key = jax.random.key(seed)
        state = strategy.init(key, origin, options)
        return key, jax.tree.map(lambda x: jnp.array(x, x.dtype), state)  # weak types would compile `generation` twice

    @jax.jit
    def generation(key, state):
        key, asking, playing, telling = jax.random.split(key, 4)
        points, state = strategy.ask(asking, state, options)
        starts = jax.vmap(env.reset_env, (0, None))(jax.random.split(playing, episodes), settings)
        costs = jax.vmap(mean_cost, (0, None))(points, starts)
        state, _ = strategy.tell(telling, points, costs, state, options)
        return key, state, (strategy.get_mean(state), points[costs.argmin()])

    return start, generation, promising


def rounds(seed, units, population, episodes):
    """After each generation, the distribution's mean and the generation's best."""
    start, generation, promising = program(units, population, episodes)
    key, state = start(seed)
    while True:
        key, state, best = jax.block_until_ready(generation(key, state))
        yield (functools.partial(policy, np.asarray(weights)) for weights in best if promising(weights))


if __name__ == "__main__":
    tune_jax()
    generations, *arguments = map(int, sys.argv[1:])
    for _ in zip(range(generations), rounds(*arguments), strict=False):
        pass
