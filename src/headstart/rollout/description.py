"""What `headstart show` says about a task, found by playing it at random for a moment."""

import math
import time
from typing import Any

import numpy as np

from headstart.rollout.environment import opened
from headstart.tasks.behaviour import Witness
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task

STEPS, SECONDS = 2000, 1.0  # of play, whichever ends first


def describe(task: Task, seed: int = 0) -> dict[str, Any]:
    """Its inputs, actions and speed, and whether the same seed and actions give the same episodes."""
    with opened(task) as instance:
        env = _Timed(instance)
        witness = Witness(env)
        lengths: list[int] = []
        while env.steps < STEPS and env.seconds < SECONDS:
            first = witness.watch(seed + len(lengths), STEPS - env.steps)
            lengths.append(env.clock)
    with opened(task) as instance:
        witness = Witness(instance)
        again = [witness.watch(key, length) for key, length in enumerate(lengths, seed)][-1]
    interface, parts = task.interface, slice(len(task.interface.groups), None)
    ranges = [None] * sum(interface.groups) + _ranges(interface.action_low[parts], interface.action_high[parts])
    return {
        "kind": "task",
        "name": task.title,
        "inputs": list(interface.inputs),
        "input_ranges": _ranges(interface.low, interface.high),
        "actions": list(interface.actions),
        "action_ranges": ranges if interface.continuous else None,
        "masked": task.masked or env.masked,
        "max_steps": task.max_steps,
        "compiled": task.compiled is not None,
        "steps_per_second": round(env.steps / max(env.seconds, 1e-9)),
        "repeats": first == again,
        "notes": list(task.notes),
    }


class _Timed(Environment):
    """Times its steps, and truncates when the time is up."""

    def __init__(self, env: Environment) -> None:
        super().__init__(env.name, env.interface, env.max_steps, env.instance)
        self.steps, self.seconds, self.masked = 0, 0.0, False

    def step(self, raw: Any) -> tuple[float, bool, bool]:
        began = time.perf_counter()
        reward, terminated, truncated = super().step(raw)
        self.steps, self.seconds = self.steps + 1, self.seconds + time.perf_counter() - began
        self.masked |= self.mask is not None
        return reward, terminated, truncated or self.seconds > SECONDS


def _ranges(low: np.ndarray, high: np.ndarray) -> list[Any]:
    return [[float(f"{x:.6g}") if math.isfinite(x) else None for x in pair] for pair in zip(low, high, strict=True)]
