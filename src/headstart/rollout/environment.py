"""The one instance of a task that is open in this process."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from headstart.tasks.environment import Environment
from headstart.tasks.task import Task, close
from headstart.tasks.transitions import Transitions

_turn = threading.RLock()  # instances may share one simulator, so only one thread at a time has any open
_open: dict[Task, Environment] = {}


@contextlib.contextmanager
def opened(task: Task) -> Iterator[Environment]:
    """An instance until the block ends. Blocks within it share that instance, and other threads wait their turn."""
    if task.compiled:  # nothing is shared, so any number can be open
        with _instance(task) as env:
            yield env
        return
    with _turn, contextlib.ExitStack() as stack:
        if task not in _open:
            _open[task] = stack.enter_context(_instance(task))
            stack.callback(_open.pop, task)
        yield _open[task]


@contextlib.contextmanager
def _instance(task: Task) -> Iterator[Environment]:
    env = Environment(task.name, task.interface, task.max_steps, task.make())
    try:
        yield env
    finally:
        if not task.borrowed:
            close(env.instance)
        env.release()


class Recorder(Environment):
    """Plays on another's instance, and keeps the steps."""

    def __init__(self, env: Environment) -> None:
        super().__init__(env.name, env.interface, env.max_steps, env.instance)
        self._rows: list[tuple] = []

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._seen = self.inputs.copy(), self.allowed.copy()

    def step(self, raw: Any) -> tuple[float, bool, bool]:
        (inputs, allowed), action = self._seen, np.array(raw, float)
        reward, terminated, truncated = super().step(raw)
        self._seen = self.inputs.copy(), self.allowed.copy()
        self._rows.append((inputs, action, reward, self.clock - 1, allowed, *self._seen, terminated, truncated))
        return reward, terminated, truncated

    def transitions(self) -> Transitions:
        """The steps so far."""
        inputs, allowed = self.inputs, self.allowed
        model = inputs, self.interface.action_low, 0.0, 0, allowed, inputs, allowed, False, False  # shapes an empty one
        return Transitions(*(np.array(column)[1:] for column in zip(model, *self._rows, strict=True)))
