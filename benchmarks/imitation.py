"""How much of a Stable-Baselines3 teacher's gain over random play does `imitate` recover in 50,000 steps?

Needs `pip install stable-baselines3`. Run `python benchmarks/imitation.py [FOLDER]`; the folder keeps the teachers.
Students are scored by Stable-Baselines3's own `evaluate_policy`, on Gymnasium's environments.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import headstart as hs

TEACHERS = [  # (task, algorithm, training steps, seed)
    *(("CartPole-v1", PPO, 40_000, seed) for seed in (0, 1)),
    ("CartPole-v1", DQN, 40_000, 0),
    *(("Acrobot-v1", PPO, 80_000, seed) for seed in (0, 1)),
    ("Acrobot-v1", DQN, 100_000, 0),
]
SETTINGS = {
    PPO: {"n_steps": 128, "batch_size": 256, "learning_rate": 1e-3},
    DQN: {
        "train_freq": 4,
        "gradient_steps": 24,
        "batch_size": 64,
        "learning_rate": 1e-3,
        "target_update_interval": 256,
    },
}
STUDENTS, EPISODES = 3, 200


class RandomPlay:
    def __init__(self, actions):
        self.actions, self.random = actions, np.random.default_rng(0)

    def predict(self, observations, **_):
        return self.random.integers(self.actions, size=len(observations)), None


def teacher_of(task, algorithm, steps, seed, folder):
    path = folder / f"{task}-{algorithm.__name__}-{seed}.zip"
    if not path.exists():
        algorithm("MlpPolicy", make_vec_env(task, 16, seed), seed=seed, **SETTINGS[algorithm]).learn(steps).save(path)
    return algorithm.load(path)


def score(policy, task):
    return evaluate_policy(policy, make_vec_env(task, 20, seed=1000), EPISODES)[0]


def main(folder):
    torch.set_num_threads(1)
    print("task algorithm random teacher student recovered units steps cpu_seconds")
    for task, algorithm, steps, teacher_seed in TEACHERS:
        teacher = teacher_of(task, algorithm, steps, teacher_seed, folder)
        low, high = score(RandomPlay(teacher.action_space.n), task), score(teacher, task)
        for seed in range(STUDENTS):
            began = time.process_time()
            run = hs.imitate(teacher, task, steps=50_000, seed=seed, workers=1)
            seconds, own = time.process_time() - began, score(run.policy, task)
            print(
                f"{task} {algorithm.__name__} {low:.1f} {high:.1f} {own:.1f} {(own - low) / (high - low):.1%} "
                f"{run.policy.network.units} {run.steps} {seconds:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/teachers"))
