"""What the learning and transfer benchmarks share: the steps that a run needs to reach a level."""

import argparse
import math

import gymnasium
import numpy as np

import headstart as hs


def arguments(description: str, seeds: int = 10) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="*", help="run only the rows whose name holds one of these")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were tuned on seeds from 100 up")
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.seeds)
    options.wanted = lambda name: not options.only or any(part in name for part in options.only)
    return options


def reach(run: hs.Run, level: float) -> float:
    """The first point of the run's curve at or above the level; infinite if there is none."""
    passed = run.curve.steps[run.curve.score >= level]
    return float(passed[0]) if len(passed) else math.inf


def held_out(name: str) -> int:
    """Episodes for each point of a curve. Scheduling's returns vary by 620, and its levels differ by 70."""
    return 2000 if "Scheduling" in name else 200


def median(values: list[float]) -> float:
    return float(np.median(values))


def random_play(env: gymnasium.Env, episodes: int = 100) -> float:
    """The mean return of random actions."""
    env.action_space.seed(0)
    total = 0.0
    for episode in range(episodes):
        info, over = env.reset(seed=episode)[1], False
        while not over:
            mask = {"mask": info["action_mask"]} if "action_mask" in info else {}
            _, reward, terminated, truncated, info = env.step(env.action_space.sample(**mask))
            total, over = total + float(reward), terminated or truncated
    return total / episodes
