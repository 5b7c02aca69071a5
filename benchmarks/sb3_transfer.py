"""What do surgery and fine-tuning save a Stable-Baselines3 user, against scratch and against `load` and `learn`?

Run `python benchmarks/sb3_transfer.py surgery|tuning|imitation [ROW ...] [--seeds N]`. The source agents are trained
once and kept in `--folder`, as are the finished runs. Every arm is scored on the same held-out episodes.
"""

import argparse
import functools
import json
import time
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import headstart as hs
from headstart import registry, sb3
from headstart.learners.budget import grid
from headstart.rollout.environment import opened
from headstart.sb3.contest import player
from headstart.training import testing

TEST_EPISODES, SHARE_EPISODES, NOISE_SENSORS = 10, 20, 3


class Source(NamedTuple):
    task: str
    algorithm: type
    environments: int
    steps: int
    settings: dict


LANDER = Source(
    "LunarLander-v3",
    PPO,
    16,
    400_000,
    {"n_steps": 256, "batch_size": 256, "n_epochs": 8, "learning_rate": 1e-3}
    | {"gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01},
)
SMALL = {"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}}
PENDULUM = Source("Pendulum-v1", SAC, 1, 7000, {"learning_rate": 1e-3, "batch_size": 128, "policy_kwargs": SMALL})


class Rewired(gym.Wrapper):
    """With sensors of pure noise; every sensor moved, shifted and scaled by 0.1 to 10; and the actions moved too."""

    def __init__(self, task, seed):
        super().__init__(gym.make(task))
        random, count = np.random.default_rng(seed), self.observation_space.shape[0] + NOISE_SENSORS
        self._order = random.permutation(count)
        self._scale = random.choice([-1, 1], count) * 10 ** random.uniform(-1, 1, count)
        self._shift = 0.5 * self._scale * random.normal(size=count)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (count,))
        self._actions = random.permutation(getattr(self.action_space, "n", None) or self.action_space.shape[0])
        self._signs = random.choice([-1, 1], len(self._actions))

    def reset(self, *, seed=None, options=None):
        observation, info = self.env.reset(seed=seed)
        self._noise = np.random.default_rng(self.np_random.bit_generator.jumped())
        return self._seen(observation), info

    def step(self, action):
        meant = self._signs * action[self._actions] if np.ndim(action) else int(self._actions[action])
        observation, *rest = self.env.step(meant)
        return self._seen(observation), *rest

    def _seen(self, observation):
        padded = np.append(observation, self._noise.normal(size=NOISE_SENSORS))
        return np.float32(self._scale * padded[self._order] + self._shift)


def heavy_pendulum(seed):
    env = gym.make("Pendulum-v1")
    env.unwrapped.m = 2.2
    return env


ROWS = {  # the source, the target at a seed, and the budgets of fine-tuning and of scratch
    "pendulum-heavy": (PENDULUM, heavy_pendulum, 6000, 7500),
    "pendulum-rewired": (PENDULUM, functools.partial(Rewired, PENDULUM.task), 3000, 7000),
    "lander-rewired": (LANDER, functools.partial(Rewired, LANDER.task), 20_000, 120_000),
}


def trained(source, folder):
    path = folder / f"{source.algorithm.__name__.lower()}.zip"
    if not path.exists():
        env = make_vec_env(source.task, source.environments, seed=0, env_kwargs={"render_mode": None})
        source.algorithm("MlpPolicy", env, seed=0, **source.settings).learn(source.steps).save(path)
    return path


class Snapshots(BaseCallback):
    """The model at each point at which headstart tests its own."""

    def __init__(self):
        super().__init__()
        self.agents, self._points, self._next = {}, grid(), 0

    def _on_step(self):
        while self.num_timesteps > self._next:
            updated = not self.agents or self.model._n_updates != self._updates
            self.agents[self._next] = sb3.agent(self.model) if updated else self.agents[max(self.agents)]
            self._next, self._updates = next(self._points), self.model._n_updates
        return True


def by_hand(source, path, target, steps, seed):
    model, snapshots = source.algorithm.load(path, make_vec_env(target, source.environments), seed=seed), Snapshots()
    model.learn(steps, snapshots)
    agents, task = snapshots.agents | {model.num_timesteps: sb3.agent(model)}, registry.find(target)
    with opened(task) as env:
        return testing.held_out(player(env), agents, task, seed, TEST_EPISODES).curve


def curve(row, arm, seed, folder):
    """The steps and scores of one run, and its CPU seconds."""
    source, make, steps, scratch_steps = ROWS[row]
    kept, path, target = folder / f"{row}-{arm}-{seed}.json", trained(source, folder), functools.partial(make, seed)
    if not kept.exists():
        began, options = time.process_time(), {"seed": seed, "test_episodes": TEST_EPISODES}
        if arm == "by hand":
            found = by_hand(source, path, target, steps, seed)
        elif arm == "scratch":
            found = hs.transfer(path, target, method="scratch", steps=scratch_steps, **options).curve
        else:
            found = hs.transfer(path, target, source_task=source.task, steps=steps, **options).curve
        kept.write_text(json.dumps([found.steps.tolist(), found.score.tolist(), time.process_time() - began]))
    return json.loads(kept.read_text())


def fine_tuning(row, seeds, folder):
    """The threshold is scratch's median final score."""
    arms = ["scratch", "headstart", *["by hand"] * ("rewired" not in row)]
    runs = {arm: [curve(row, arm, seed, folder) for seed in seeds] for arm in arms}
    threshold = np.median([scores[-1] for _, scores, _ in runs[arms[0]]])
    for arm, found in runs.items():
        reached = [next((n for n, score in zip(*run[:2], strict=True) if score >= threshold), np.inf) for run in found]
        mean = np.median([np.trapezoid(scores, steps) / steps[-1] for steps, scores, _ in found])
        first, least, last = (
            np.median([pick(run[1]) for run in found]) for pick in (lambda s: s[0], min, lambda s: s[-1])
        )
        print(
            f"{row:17} {arm:10} steps to {threshold:.0f}: {np.median(reached):7,.0f} {reached}; first {first:.0f}, "
            f"least {least:.0f}, mean {mean:.0f}, last {last:.0f}; {np.median([run[2] for run in found]):.0f} s",
            flush=True,
        )


def kept_share(source, folder, run, target, seed):
    """How much of the source's gain over random play the run's policy has in the target."""
    task = registry.find(source.task)
    own = hs.evaluate(trained(source, folder), source.task, episodes=SHARE_EPISODES, seed=seed).mean()
    kept = hs.evaluate(run, target, episodes=SHARE_EPISODES, seed=seed, workers=1).mean()
    with opened(task) as env:
        chance = testing.mean_return(player(env), None, task, seed, 0, SHARE_EPISODES)
    return f"{kept:.0f} against the source's {own:.0f}, {(kept - chance) / (own - chance):.1%} of its gain"


def surgery(row, seeds, folder):
    source, make, _, _ = ROWS[row]
    for seed in seeds:
        target = functools.partial(make, seed)
        run = hs.transfer(trained(source, folder), target, source_task=source.task, steps=0, seed=seed, test_episodes=1)
        steps = f"{run.steps:,} + {run.details['source_task_steps']:,} steps"
        print(f"{row:17} seed {seed}: {kept_share(source, folder, run, target, seed)}; {steps}", flush=True)


def imitation(row, seeds, folder):
    source = ROWS[row][0]
    for seed in seeds:
        run = hs.imitate(trained(source, folder), source.task, seed=seed, workers=1)
        student = f"{run.policy.network.units} units after {run.steps:,} steps"
        print(
            f"{source.task:17} seed {seed}: {kept_share(source, folder, run, source.task, seed)}; {student}", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["surgery", "tuning", "imitation"])
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--folder", type=Path, default=Path("runs/sb3"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # for speed, in every arm
    measure = {"surgery": surgery, "tuning": fine_tuning, "imitation": imitation}[options.part]
    for row in options.rows:
        if options.part == "tuning" or "rewired" in row:
            measure(row, seeds, options.folder)


if __name__ == "__main__":
    main()
