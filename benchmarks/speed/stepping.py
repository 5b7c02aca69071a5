"""The share of a Python environment's bare stepping rate that `cma` keeps."""

import statistics

import gymnasium
import numpy as np
from measure import one_core, row, timed

import headstart as hs

STEPS, REPEATS = {"CartPole-v1": 100_000, "MountainCar-v0": 100_000, "Acrobot-v1": 30_000}, 3


def bare(env, actions):
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def rates(name, seed):
    """Steps a CPU second in training, its tests included, and under random actions drawn beforehand."""

    def make():
        return gymnasium.make(name, disable_env_checker=True)

    env = make()
    seconds, run = timed(hs.train, make, learner="cma", steps=STEPS[name], seed=seed, workers=1)
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=STEPS[name]).tolist()
    return (run.steps + run.test_steps) / seconds, len(actions) / timed(bare, env, actions)[0]


if __name__ == "__main__":
    one_core()
    hs.train(lambda: gymnasium.make("CartPole-v1"), learner="cma", steps=1000, workers=1)  # loads the kernel
    for name in STEPS:
        ours, most = map(statistics.median, zip(*(rates(name, seed) for seed in range(REPEATS)), strict=True))
        cells = f"{ours / 1e3:.0f}k steps/s", f"bare {most / 1e3:.0f}k", f"{ours / most:.0%}"
        row(f"`cma` in Gymnasium's {name}", *cells)
