"""A policy from elsewhere, behind one way of asking it what to do."""

import contextlib
import inspect
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Run, Savable
from headstart.tasks.diagnostics import diagnosing
from headstart.tasks.environment import Environment
from headstart.tasks.interface import Interface


class Teacher:
    """An `observation -> action` function, an object with Stable-Baselines3's `predict`, or a headstart policy."""

    def __init__(self, teacher: Any, interface: Interface) -> None:
        teacher = teacher.policy if isinstance(teacher, Run) else teacher
        self._call = getattr(teacher, "act" if isinstance(teacher, Savable) else "predict", teacher)
        if not callable(self._call) or inspect.isclass(teacher):
            raise HeadstartError(
                "the teacher must be a function from an observation to an action, or a loaded model with `predict`, "
                f"not {teacher!r:.80}"
            )
        own = teacher.interface if isinstance(teacher, Savable) and hasattr(teacher, "interface") else interface
        if len(own.inputs) != len(interface.inputs):
            raise HeadstartError(
                f"the teacher has {len(own.inputs)} inputs and the task {len(interface.inputs)}; "
                "imitate it in its own task, and transfer the student"
            )
        self._owner, self._interface = getattr(self._call, "__self__", teacher), interface
        self._keywords: list[str] = []
        with contextlib.suppress(ValueError):  # a function written in C may have no signature
            self._keywords = list(inspect.signature(self._call).parameters)[1:]
        self._state: Any = None

    def ask(self, env: Environment) -> np.ndarray:
        """Its raw action for the latest observation."""
        first, observation = env.clock == 0, env.observation
        with diagnosing("asking the teacher"):
            if first:
                self._state = None
                getattr(self._owner, "reset", lambda: None)()
            offered = {"deterministic": True, "state": self._state, "episode_start": np.array([first])}
            offered |= dict.fromkeys(("mask", "action_mask", "action_masks"))
            if env.mask is not None:  # as the environment gave it, or flat, as sb3-contrib takes it
                flat = env.allowed[: sum(self._interface.groups)] > 0
                offered |= {"mask": env.mask, "action_mask": env.mask, "action_masks": flat}
            answer = self._call(observation, **{name: offered[name] for name in self._keywords if name in offered})
            if isinstance(answer, tuple) and len(answer) == 2 and (answer[1] is None or "state" in self._keywords):
                answer, self._state = answer
            return self._raw(answer)

    def _raw(self, action: Any) -> np.ndarray:
        interface = self._interface
        with contextlib.suppress(ValueError, TypeError, LookupError):
            return interface.raw(action)
        low, high, kind = interface.action_low, interface.action_high, "finite" if interface.continuous else "whole"
        wanted = f"{len(low)} {kind} number(s) from {low.min():g} to {high.max():g}"
        raise HeadstartError(
            f"the teacher gave {action!r:.80}, where the task takes "
            f"{f'an action such as {interface.read(np.zeros(len(low)))!r:.80}' if interface.slots else wanted}; "
            "have it return just the action"
        )
