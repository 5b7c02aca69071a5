"""evosax's CMA-ES on a linear policy for gymnax's mountain car. As a script, it takes the generations and the seed.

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
POPULATION, EPISODES = 32, 2  # the fastest of six settings


def think(xp, weights, observation):
    return (weights * xp.concatenate([xp.ones(1), (observation - CENTRE) / SPREAD])).sum(1).argmax()


def policy(weights):
    return lambda observation: int(think(np, weights, observation))


@functools.cache
def program():
    env, settings = gymnax.make("MountainCar-v0")
    origin = np.zeros((3, 3), np.float32)
    strategy = CMA_ES(POPULATION, origin)
    options = strategy.default_params

    def cost(weights, observation, state):
        def step(carry):
            observation, state, _ = carry
            action = think(jnp, weights, observation)
            observation, state, _, done, _ = env.step_env(jax.random.key(0), state, action, settings)
            return observation, state, done | (state.time >= settings.max_steps_in_episode)

        return jax.lax.while_loop(lambda carry: ~carry[2], step, (observation, state, False))[1].time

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
        starts = jax.vmap(env.reset_env, (0, None))(jax.random.split(playing, EPISODES), settings)
        costs = jax.vmap(mean_cost, (0, None))(points, starts)
        state, _ = strategy.tell(telling, points, costs, state, options)
        return key, state, (strategy.get_mean(state), points[costs.argmin()])

    return start, generation, promising


def rounds(seed):
    """After each generation, the distribution's mean and the generation's best."""
    start, generation, promising = program()
    key, state = start(seed)
    while True:
        key, state, best = jax.block_until_ready(generation(key, state))
        yield (functools.partial(policy, np.asarray(weights)) for weights in best if promising(weights))


if __name__ == "__main__":
    tune_jax()
    generations, seed = map(int, sys.argv[1:])
    for _ in zip(range(generations), rounds(seed), strict=False):
        pass
