"""What an instance does and holds, as digests that are the same in every process."""

import dis
import hashlib
import inspect
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np

from headstart.tasks.environment import Environment, RandomActor, layers_of
from headstart.tasks.user_code import in_library

LEAP = 1009  # a prime, so that it shows in a counter that wraps round
YEAR = 365 * 86_400
MAX_DEPTH = 4  # of the containers and objects in which an attribute's numbers are looked for


class Witness(RandomActor):
    """Plays at random, and keeps a digest of all that it is shown. It calls `pause` after each reset."""

    def __init__(self, env: Environment, pause: Callable[[], object] = lambda: None) -> None:
        super().__init__(env.interface)
        self._env, self._pause, self._digest = env, pause, hashlib.sha256()

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        if not self._env.clock:
            self._pause()
        self._digest.update(inputs.tobytes() + allowed.tobytes() + reward.hex().encode())
        return super().step(inputs, allowed, reward)

    def watch(self, key: int, horizon: int) -> str:
        """Play the episode of that key, and return the digest of the episodes so far."""
        total, _ = self._env.play(self, key, horizon)
        self._digest.update(self._env.inputs.tobytes() + repr((total, self._env.clock)).encode())
        return self._digest.hexdigest()[:16]


def attributes(instance: gymnasium.Env, settings_only: bool = False) -> dict[str, str]:
    """A digest of the numbers in each attribute of the instance and its wrappers.

    Its settings are the attributes that playing never assigns. A library's wrapper has none: it may hold clocks and
    logs, and what it does shows in the episodes.
    """
    found = {}
    for depth, layer in enumerate(reversed(layers_of(instance))):
        if settings_only and depth and in_library(type(layer)):
            continue
        skipped = _assigned(type(layer)) if settings_only else set()
        for name, value in vars(layer).items():
            if name not in skipped and (parts := list(_numbers(value, MAX_DEPTH))):
                found[f"{depth}.{name}"] = hashlib.sha256(b",".join(parts)).hexdigest()[:16]
    return found


def scramble(instance: gymnasium.Env) -> None:
    """Change every number that playing may assign.

    If episodes then differ, `reset` leaves one of them alone, as it would a level that rises after a rare success.
    """
    for layer in layers_of(instance):
        for name in _assigned(type(layer)):
            if isinstance(value := vars(layer).get(name, getattr(type(layer), name, None)), int | float | np.floating):
                vars(layer)[name] = not value if isinstance(value, bool) else value + LEAP


def _numbers(value: Any, depth: int) -> Iterator[bytes]:
    if hasattr(type(value), "to_numpy"):  # a table from pandas
        value = (value.select_dtypes("number") if hasattr(value, "select_dtypes") else value).to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        yield from [hashlib.sha256(value.tobytes()).digest()] if value.dtype.kind in "biuf" else []
    elif isinstance(value, int | float):
        is_clock = isinstance(value, float) and time.time() - YEAR < value <= time.time()
        yield from [] if is_clock or value == os.getpid() else [repr(value).encode()]
    elif depth and not isinstance(value, gymnasium.Env):
        if hasattr(value, "__dict__") and not in_library(type(value)) and not isinstance(value, dict | list | tuple):
            value = vars(value)
        if isinstance(value, dict | list | tuple | deque):
            for part in value.values() if isinstance(value, dict) else value:
                yield from _numbers(part, depth - 1)


def _assigned(kind: type) -> set[str]:
    """The attributes that `reset` and `step` assign, or the methods that they name."""
    waiting, reached, assigned = ["reset", "step"], set(), set()
    while waiting:
        reached.add(name := waiting.pop())
        for method in filter(inspect.isfunction, (vars(base).get(name) for base in kind.__mro__)):
            code = inspect.unwrap(method).__code__
            waiting += set(code.co_names) - reached
            assigned |= {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR"}
    return assigned
