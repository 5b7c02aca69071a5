"""Builds real Stable-Baselines3 models from agents, and saves them in its format."""

import contextlib
import copy
import io
import json
import pickle
import random
import threading
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.sb3 import EXTRAS, reading, statistics_file
from headstart.sb3.agents import Agent
from headstart.sb3.spaces import Spaces

_turn = threading.RLock()  # the global generators serve one run at a time


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Stable-Baselines3 draws from the global generators. Seed them, use one thread, and put all back afterwards."""
    with _turn, torch.random.fork_rng(devices=[]):
        python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
            torch.set_num_threads(threads)


def build(agent: Agent, envs: Sequence[gymnasium.Env], seed: int, **overrides: Any) -> Any:
    """The agent's model, on the CPU and attached to those environments. One without weights gets new ones."""
    env: Any = DummyVecEnv([lambda one=one: one for one in envs])  # type: ignore[misc]
    env = agent.normaliser.wrap(env, agent.spaces) if agent.normaliser else env
    policy = "MultiInputPolicy" if isinstance(agent.spaces.observations, gymnasium.spaces.Dict) else "MlpPolicy"
    settings = copy.deepcopy(agent.settings) | overrides
    with seeded(seed), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the settings, which the user has heard already
        try:
            model = agent.algorithm.model_class(policy, env, **settings | {"seed": None, "verbose": 0}, device="cpu")
            _load(model, agent)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:300]
            raise HeadstartError(
                f"{agent.algorithm.name} cannot be built with the model's settings ({cause})"
            ) from error
    model.seed, model.verbose = settings.get("seed"), settings.get("verbose", 0)
    model.num_timesteps = agent.timesteps
    model.action_space.seed(seed)
    env.seed(seed % 2**31)
    return model


def attached(agent: Agent, envs: Sequence[gymnasium.Env], seed: int) -> Any:
    """The model that a user gets."""
    model = build(agent, [Monitor(env) for env in envs], seed)
    reading.built_from[model] = agent
    return model


def untrained(agent: Agent, seed: int) -> Agent:
    """An agent of the same algorithm, settings and spaces that has learned nothing."""
    blank = replace(agent, weights={}, moments={}, normaliser=agent.normaliser and agent.normaliser.fresh(), lineage=())
    return reading.snapshot(_detached(blank, seed), blank)


def alone(agent: Agent) -> Agent:
    """The agent set to learn from one environment, with as many steps between its updates as it had."""
    settings, count = dict(agent.settings), agent.environments
    if agent.algorithm.on_policy:
        settings["n_steps"] *= count
    else:
        frequency, unit = settings["train_freq"]
        settings["train_freq"] = frequency * count, unit
    return replace(agent, settings=settings, environments=1)


def save(agent: Agent, path: Path) -> None:
    """Write what `model.save` does, with the agent's extras in it and any `VecNormalize` beside it."""
    model, content = _detached(agent, 0), io.BytesIO()
    model.save(content)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(EXTRAS, json.dumps(agent.extras()))
    if agent.normaliser:
        storage.write(statistics_file(path), pickle.dumps(model.get_vec_normalize_env()))
    storage.write(path, content.getvalue())


class _Idle(gymnasium.Env):
    """Only spaces, for a model that will not step."""

    def __init__(self, spaces: Spaces) -> None:
        self.observation_space, self.action_space = spaces.observations, spaces.actions


def _detached(agent: Agent, seed: int) -> Any:
    return build(agent, [_Idle(agent.spaces) for _ in range(agent.environments)], seed)


def _load(model: Any, agent: Agent) -> None:
    weights = {name: torch.tensor(array) for name, array in agent.weights.items()}
    if "log_ent_coef" in weights:
        model.log_ent_coef.data = weights.pop("log_ent_coef")
    if weights:
        model.policy.load_state_dict(weights)
    parameters = dict(model.policy.named_parameters())
    for key, array in agent.moments.items():
        statistic, name = key.split("/")
        attribute = next(
            optimiser for optimiser, prefix in agent.algorithm.optimisers.items() if name.startswith(prefix)
        )
        state = getattr(model, attribute.removesuffix(".optimizer")).optimizer.state[parameters[name]]
        state[statistic] = torch.tensor(array)
        if statistic == "exp_avg_sq":
            state["exp_avg"] = torch.zeros_like(parameters[name])
    if model.use_sde:
        model.policy.reset_noise()
