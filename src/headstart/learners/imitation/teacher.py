"""A policy from elsewhere, behind one way of asking it what to do."""

import contextlib
import inspect
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Run, Savable
from headstart.tasks.diagnostics import blaming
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
        self._owner, self._interface = getattr(self._call, "__self__", teacher), interface
        self._keywords: list[str] = []
        with contextlib.suppress(ValueError):  # a function written in C may have no signature
            self._keywords = list(inspect.signature(self._call).parameters)[1:]
        self._state: Any = None

    def ask(self, observation: Any, mask: Any, first: bool) -> np.ndarray:
        """Its action, as an index for each group or as the continuous values. `first` starts an episode."""
        with blaming("asking the teacher"):
            if first:
                self._state = None
                getattr(self._owner, "reset", lambda: None)()
            offered = {"deterministic": True, "state": self._state, "episode_start": np.array([first])}
            offered |= {"mask": mask, "action_masks": mask}
            answer = self._call(observation, **{name: offered[name] for name in self._keywords if name in offered})
            if isinstance(answer, tuple) and len(answer) == 2 and (answer[1] is None or "state" in self._keywords):
                answer, self._state = answer
            return self._raw(answer)

    def _raw(self, action: Any) -> np.ndarray:
        low, high = self._interface.action_low, self._interface.action_high
        values = np.asarray(action, float).ravel()
        if values.shape == low.shape and np.isfinite(values).all():
            if not self._interface.groups:
                return values.clip(low, high)
            if (values == values.round().clip(low, high)).all():
                return values - low
        kind = "whole" if self._interface.groups else "finite"
        raise HeadstartError(
            f"the teacher gave {action!r:.80}, where the task takes {len(low)} {kind} number(s) "
            f"from {low.min():g} to {high.max():g}; have it return just the action"
        )
