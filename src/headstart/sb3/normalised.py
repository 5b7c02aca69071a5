"""Tells that a model learned under a `VecNormalize` that did not come with it, and without which it cannot act.

Stable-Baselines3 does not record this. But it keeps the last observation that the model heard, and an "original" one:
on-policy, only under a `VecNormalize`; off-policy, the same one unnormalised, or else the one before it.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from headstart.core.errors import HeadstartError
from headstart.sb3 import pickles, values
from headstart.sb3.agents import Agent

LAST_OBSERVATIONS = ("_last_obs", "_last_original_obs")
MAX_BYTES = 1 << 22  # of a pickled `VecNormalize`


def check_not_normalised(agent: Agent, data: dict[str, Any], path: Path | None = None) -> None:
    """Raise if a model's last observations, or the pickles beside its file, show that it needs a `VecNormalize`."""
    heard, raw = (_parts(data.get(name)) for name in LAST_OBSERVATIONS)
    boxes = {key: space for key, space, _ in agent.spaces.parts() if isinstance(space, Box)}
    if agent.algorithm.on_policy and (heard or raw):
        needed = bool(raw)
    else:
        needed = any(
            _fits(boxes[key], raw[key]) > _fits(boxes[key], heard[key])
            for key in boxes.keys() & heard.keys() & raw.keys()
        )
        for key, mean, spread in _statistics_beside(path) if path else ():
            if key in boxes and mean.shape == boxes[key].shape:
                needed |= key not in raw or _nearer(heard[key], (raw[key] - mean) / spread, raw[key])
    if needed:
        raise HeadstartError(
            f"{path or 'the model'} learned under a VecNormalize, whose statistics are in a pickle such as "
            "vecnormalize.pkl; load both in Python and pass the model, as in "
            f"{agent.algorithm.name}.load(path, env=VecNormalize.load('vecnormalize.pkl', env))"
        )


def _parts(observations: Any) -> dict[str | None, np.ndarray]:
    plain = values.copied(observations)
    parts = plain if isinstance(plain, dict) else {None: plain}
    return {key: part for key, part in parts.items() if isinstance(part, np.ndarray)}


def _fits(space: Box, observations: np.ndarray) -> bool:
    return observations.dtype == space.dtype and bool(
        ((space.low <= observations) & (observations <= space.high)).all()
    )


def _nearer(point: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    return bool(4 * np.abs(point - one).sum() < np.abs(point - other).sum())


def _statistics_beside(path: Path) -> Iterator[tuple[str | None, np.ndarray, np.ndarray]]:
    """The mean and spread of each part of an observation, in each `VecNormalize` here or where the RL Zoo keeps it."""
    for file in (*path.parent.glob("*.pkl"), *path.parent.glob("*/vecnormalize.pkl")):
        with contextlib.suppress(Exception):  # it is some other pickle
            if file.stat().st_size <= MAX_BYTES and (state := pickles.read(file.read_bytes()).state)["norm_obs"]:
                running = state["obs_rms"] if isinstance(state["obs_rms"], dict) else {None: state["obs_rms"]}
                for key, record in running.items():
                    mean, variance = (_parts(record.state[name])[None] for name in ("mean", "var"))
                    yield key, mean, np.sqrt(variance + state["epsilon"])
