"""What `headstart show` says about a task, found by playing it at random for a moment."""

import math
import time
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from headstart.tasks.diagnostics import blaming, check_reset, check_step
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task, closing

STEPS, SECONDS = 2000, 1.0  # of play, whichever ends first


def survey(task: Task, seed: int = 0) -> dict[str, Any]:
    """Its inputs, actions and speed, and whether the same seed and actions give the same episodes."""
    first, deadline = [], time.perf_counter() + SECONDS
    for outcome in islice(_play(task, seed), STEPS):
        first.append(outcome)
        if time.perf_counter() > deadline:
            break
    again = islice(_play(task, seed), len(first))
    interface = task.interface
    return {
        "kind": "task",
        "name": task.name,
        "inputs": list(interface.inputs),
        "input_ranges": _ranges(interface.low, interface.high),
        "actions": list(interface.actions),
        "action_ranges": None if interface.groups else _ranges(interface.action_low, interface.action_high),
        "masked": task.masked,
        "max_steps": task.max_steps,
        "compiled": task.compiled is not None,
        "steps_per_second": round(len(first) / max(sum(seconds for _, seconds in first), 1e-9)),
        "repeats": [seen for seen, _ in first] == [seen for seen, _ in again],
        "notes": list(task.notes),
    }


def _ranges(low: np.ndarray, high: np.ndarray) -> list[list[float | None]]:
    return [[float(f"{x:.6g}") if math.isfinite(x) else None for x in pair] for pair in zip(low, high, strict=True)]


def _play(task: Task, seed: int) -> Iterator[tuple[object, float]]:
    """Each step's outcome, and the seconds that the environment took over it."""
    interface, random = task.interface, np.random.default_rng(seed)
    inputs, mask = np.empty(len(interface.inputs)), np.ones(len(interface.actions))
    with closing(task.make()) as env, blaming(f"playing {task.name}"):
        for episode in count():  # as in training, an environment is seeded once for several episodes
            start = env.reset(seed=None if episode else int(random.integers(2**31)))
            check_reset(task.name, interface, start)
            info, ended = start[1], False
            while not ended:
                if task.masked and "action_mask" in info:
                    interface.write_mask(info["action_mask"], mask)
                action = _random_action(interface, mask, random)
                before = time.perf_counter()
                result = env.step(action)
                seconds = time.perf_counter() - before
                check_step(task.name, interface, result)
                observation, reward, terminated, truncated, info = result
                interface.write(observation, inputs)
                ended = bool(terminated or truncated)
                yield (inputs.tobytes(), reward, ended), seconds


def _random_action(interface: Interface, mask: np.ndarray, random: np.random.Generator) -> Any:
    draws = random.random(len(interface.actions))
    if interface.groups:
        groups = np.split(draws + (mask != 0), np.cumsum(interface.groups)[:-1])
        return interface.read(np.array([group.argmax() for group in groups], dtype=float))
    low, high = np.clip([interface.action_low, interface.action_high], -100, 100)
    return interface.read(low + draws * (high - low))
