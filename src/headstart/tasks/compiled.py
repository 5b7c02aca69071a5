"""Tasks written as scalar Python, which run both inside the kernel and as Gymnasium environments."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from headstart.core.errors import HeadstartError, whole
from headstart.tasks.interface import Interface
from headstart.tasks.spaces import interface_of

State = Any  # indexable floats: a list in Python, one lane of float32 in the kernel
Random = Any  # offers random(), uniform(a, b), integers(n), integers(a, b) and normal(mean, sd)
Bounds = Mapping[str, tuple[float, float]]

MAX_STATE = 65_536


@dataclass(frozen=True, eq=False)
class CompiledTask:
    """A task whose functions use only numbers, `math` and other such functions, so that they compile.

    Attributes:
        inputs: the range of each input, by name.
        actions: the names of discrete actions, or the range of each continuous one by name.
        reset: `reset(state, random)` fills a zeroed state.
        step: `step(state, action, random)` changes the state and returns `(reward, terminated)`. The action is an
            index into the names, or indexable floats.
        state_size: how many floats the state holds; by default one for each input.
        observe: `observe(state, inputs, random)` fills the inputs; by default they are the start of the state.
        allowed: `allowed(state, action)` says whether a discrete action may be chosen.
        scale: the `(low, high)` that the NEAR learner maps to [-1, 1], where that differs from the inputs' ranges.
        draw: `draw(state)` returns an RGB image.
    """

    name: str
    inputs: Bounds
    actions: Sequence[str] | Bounds
    reset: Callable[[State, Random], None]
    step: Callable[[State, Any, Random], tuple[float, bool]]
    max_steps: int
    state_size: int = 0
    observe: Callable[[State, State, Random], None] | None = None
    allowed: Callable[[State, int], bool] | None = None
    scale: tuple[float, float] | None = None
    draw: Callable[[State], np.ndarray] | None = None

    def __post_init__(self) -> None:
        self.interface  # noqa: B018 (checks the names and ranges)
        least = 1 if self.observe else len(self.inputs)
        size = whole("state_size", self.state_size or len(self.inputs), least, MAX_STATE)
        object.__setattr__(self, "state_size", size)
        object.__setattr__(self, "max_steps", whole("max_steps", self.max_steps, most=10**7))
        if self.allowed and self.continuous:
            raise HeadstartError(f"{self.name} has continuous actions, so it cannot have `allowed`")

    @property
    def continuous(self) -> bool:
        """Are the actions numbers in ranges, rather than a choice?"""
        return isinstance(self.actions, Mapping)

    @functools.cached_property
    def interface(self) -> Interface:
        """Its named inputs and actions."""
        return interface_of(*self.spaces(), list(self.inputs), list(self.actions))

    def spaces(self) -> tuple[spaces.Space, spaces.Space]:
        """Fresh observation and action spaces."""
        if isinstance(self.actions, Mapping):
            return _box("inputs", self.inputs), _box("actions", self.actions)
        if not isinstance(self.actions, list | tuple) or not self.actions:
            raise HeadstartError(f"actions must be a list of names or a dict of ranges, not {self.actions!r}")
        return _box("inputs", self.inputs), spaces.Discrete(len(self.actions))

    def env(self, render_mode: str | None = None) -> "CompiledEnv":
        """The task as a Gymnasium environment."""
        return CompiledEnv(self, render_mode)


def _box(what: str, bounds: Bounds) -> spaces.Box:
    try:
        low, high = np.array(list(bounds.values()), dtype=np.float32).T
        return spaces.Box(low, high)
    except (AttributeError, TypeError, ValueError, AssertionError) as error:
        raise HeadstartError(f"{what} must be a dict of name: (low, high), not {bounds!r:.120}") from error


class CompiledEnv(gymnasium.Env):
    """A compiled task's functions, run as plain Python."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(self, task: CompiledTask, render_mode: str | None = None) -> None:
        self.task = task
        self.metadata = self.metadata | {"render_modes": ["rgb_array"] if task.draw else []}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise HeadstartError(f"{task.name} cannot render as {render_mode!r}; a task with `draw` gives 'rgb_array'")
        self.render_mode = render_mode
        self.observation_space, self.action_space = task.spaces()
        self.input_names, self.action_names = task.interface.inputs, task.interface.actions
        self.max_episode_steps = task.max_steps
        self.state = [0.0] * task.state_size
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Start an episode."""
        super().reset(seed=seed)
        self.state = [0.0] * self.task.state_size
        self._steps = 0
        self.task.reset(self.state, self.np_random)
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        """Take one action."""
        interface = self.task.interface
        if not interface.groups:
            action = np.clip(action, interface.action_low, interface.action_high).tolist()
        elif not 0 <= (action := int(action)) < len(interface.actions):
            raise HeadstartError(f"{self.task.name} has the actions 0 to {len(interface.actions) - 1}, not {action}")
        reward, terminated = self.task.step(self.state, action, self.np_random)
        self._steps += 1
        return self._observation(), float(reward), bool(terminated), self._steps >= self.task.max_steps, self._info()

    def render(self) -> Any:
        """The present state as an RGB image."""
        return self.task.draw(self.state) if self.render_mode and self.task.draw else None

    def _observation(self) -> np.ndarray:
        if self.task.observe is None:
            return np.array(self.state[: len(self.input_names)], dtype=np.float32)
        inputs = [0.0] * len(self.input_names)
        self.task.observe(self.state, inputs, self.np_random)
        return np.array(inputs, dtype=np.float32)

    def _info(self) -> dict[str, np.ndarray]:
        if (allowed := self.task.allowed) is None:
            return {}
        return {"action_mask": np.array([allowed(self.state, a) for a in range(len(self.action_names))], np.int8)}
