"""A task as the Gymnasium environments that a model learns from."""

import contextlib
from typing import Any

import gymnasium
import numpy as np

from headstart.core.errors import HeadstartError
from headstart.rollout.environment import Recorder, opened
from headstart.sb3 import spaces, values
from headstart.sb3.spaces import Spaces
from headstart.tasks.environment import Environment, RandomActor
from headstart.tasks.task import Task, close

PROBE_STEPS = 16


class TaskEnv(gymnasium.Env):
    """Without an instance to play on, it opens its own when it is first used, so an idle model holds no simulator."""

    def __init__(self, task: Task, own: Spaces, env: Environment | None = None) -> None:
        self.observation_space, self.action_space = own.observations, own.actions
        self._task, self._env, self._owner = task, env, env is None and not task.borrowed

    @property
    def env(self) -> Environment:
        if self._env is None:
            self._env = _instance(self._task)
        return self._env

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.env.reset(seed)
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.env.step(np.ravel(action))
        if not terminated:
            self.env.check_inputs()
        return self._observation(), reward, terminated, truncated, self._info()

    def action_masks(self) -> np.ndarray:
        """What MaskablePPO asks for, from whichever kind of mask the task gives."""
        return self.env.allowed > 0

    def render(self) -> Any:
        return self.env.instance.render()

    def close(self) -> None:
        if self._owner and self._env is not None:
            close(self._env.instance)
            self._env = None

    def __getattr__(self, name: str) -> Any:
        """The environment's own attributes, such as the `compute_reward` that hindsight replay calls."""
        if name.startswith("_"):
            raise AttributeError(name)
        return self.env.instance.get_wrapper_attr(name)

    def _inputs(self) -> np.ndarray:
        return self.env.inputs.copy()

    def _observation(self) -> Any:
        return gymnasium.spaces.unflatten(self.observation_space, self._inputs())

    def _info(self) -> dict[str, Any]:
        return dict(self.env.info) if isinstance(self.env.info, dict) else {}


def spaces_of(task: Task) -> Spaces:
    """The task's spaces, if a model can take them."""
    observations, actions = task.spaces
    spaces.check(task.name, observations, actions)
    return Spaces(values.copied(observations), values.copied(actions), task.interface)


def can_share_process(task: Task) -> bool:
    """Can instances play side by side? Not if they drive one simulator, or if that cannot be shown."""
    if task.borrowed:
        return False
    with contextlib.suppress(HeadstartError), opened(task) as env:
        alone = _probe(Recorder(env))
        other = _instance(task)
        try:
            return np.array_equal(alone, _probe(Recorder(env), other))
        finally:
            close(other.instance)
    return False


def _probe(env: Recorder, other: Environment | None = None) -> np.ndarray:
    """The inputs of a few random steps, while the other instance plays another episode."""
    players = [(one, RandomActor(env.interface)) for one in (env, other) if one is not None]
    for key, (one, actor) in enumerate(players):
        one.reset(key)
        actor.reset(key)
    for _ in range(PROBE_STEPS):
        for one, actor in players:
            if not (one.terminated or one.truncated):
                actor.step(one.inputs, one.allowed, 0)
                one.step(actor.action)
    return np.asarray(env.transitions().next_inputs)


def _instance(task: Task) -> Environment:
    return Environment(task.name, task.interface, task.max_steps, task.make())
