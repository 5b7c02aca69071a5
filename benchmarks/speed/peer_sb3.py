"""Stable-Baselines3's DQN with the RL Baselines3 Zoo's settings for MountainCar-v0."""

import torch
from level import NAME
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

STEPS, ROUND = 120_000, 2000
ZOO = {
    "learning_rate": 4e-3,
    "batch_size": 128,
    "buffer_size": 10_000,
    "learning_starts": 1000,
    "gamma": 0.98,
    "target_update_interval": 600,
    "train_freq": 16,
    "gradient_steps": 8,
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.07,
    "policy_kwargs": {"net_arch": [256, 256]},
}


def rounds(seed):
    """The greedy policy after every 2,000 steps of one run of the Zoo's length."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = DQN("MlpPolicy", NAME, seed=seed, device="cpu", **ZOO)
    model.set_logger(Logger(None, []))
    schedule = model.exploration_schedule  # it must span the whole run, not each round
    model.exploration_schedule = lambda _: schedule(1 - model.num_timesteps / STEPS)
    while model.num_timesteps < STEPS:
        model.learn(ROUND, reset_num_timesteps=False)
        yield [lambda: lambda observation: int(model.predict(observation, deterministic=True)[0])]
