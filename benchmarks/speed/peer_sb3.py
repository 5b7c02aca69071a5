"""Soft actor-critic in Stable-Baselines3 and in SBX, its JAX twin, with the RL Baselines3 Zoo's settings."""

import importlib

import torch
from measure import tune_jax
from stable_baselines3.common.logger import Logger

ZOO = {
    "Pendulum-v1": {"learning_rate": 1e-3},
    "LunarLanderContinuous-v3": {
        "learning_rate": 7.3e-4,
        "tau": 0.01,
        "learning_starts": 10_000,
        "policy_kwargs": {"net_arch": [400, 300]},
    },
}


def learner(library, name, seed):
    """A function that learns for so many more steps, and one that acts."""
    tune_jax()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = importlib.import_module(library).SAC("MlpPolicy", name, seed=seed, device="cpu", **ZOO[name])
    model.set_logger(Logger(None, []))
    return (
        lambda steps: model.learn(steps, reset_num_timesteps=False),
        lambda observation: model.predict(observation, deterministic=True)[0],
    )
