"""Default training on other people's environments, against random play.

Needs `pip install popgym minigrid`. Run `python benchmarks/gymnasium_tasks.py [PART_OF_A_NAME ...]`.
Each score is a mean over fresh episodes, with its standard error. Random play heeds action masks.
"""

import sys
import time

import numpy as np

import headstart as hs
from headstart.tasks.resolve import resolve

TASKS = (
    "popgym:popgym-PositionOnlyCartPoleEasy-v0",
    "popgym:popgym-RepeatPreviousEasy-v0",
    "popgym:popgym-PositionOnlyPendulumEasy-v0",
    "FrozenLake-v1",
    "Blackjack-v1",
    "MountainCarContinuous-v0",
    "Taxi",
    "CliffWalking-v1",
    "minigrid:MiniGrid-Empty-5x5-v0",
)
SCORING_STEPS = 50_000  # decides how many episodes are scored


def random_returns(name):
    env, returns, steps = resolve(name).make(), [], 0
    env.action_space.seed(0)
    while steps < SCORING_STEPS:
        (_, info), total, over = env.reset(seed=len(returns)), 0.0, False
        while not over:
            _, reward, terminated, truncated, info = env.step(env.action_space.sample(info.get("action_mask")))
            total, over, steps = total + reward, terminated or truncated, steps + 1
        returns.append(total)
    return np.array(returns)


def summary(returns):
    return f"{returns.mean():.3g} ± {returns.std() / np.sqrt(len(returns)):.1g}"


def main(wanted):
    print("task | random | trained | units | steps | cpu_seconds")
    for name in TASKS:
        if any(part in name for part in wanted):
            chance, began = random_returns(name), time.process_time()
            run = hs.train(name, seed=0, workers=1)
            seconds = time.process_time() - began
            trained = hs.evaluate(run, name, episodes=min(len(chance), 10_000), seed=1, workers=1)
            row = name, summary(chance), summary(trained), run.policy.network.units, run.steps, round(seconds)
            print(*row, sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [""])
