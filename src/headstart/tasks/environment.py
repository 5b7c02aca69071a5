"""The one place that resets and steps a Gymnasium environment."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Discrete

from headstart.core.errors import HeadstartError
from headstart.tasks.diagnostics import check_inputs, check_reset, check_step, diagnosis
from headstart.tasks.interface import MASK_KEY, Interface, has_range

TRANSPARENT = wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker  # as `gymnasium.make` adds

_ARRAY, _NUMBERS = np.ndarray, (float, int, np.floating, np.integer)


class Actor(Protocol):
    """Whatever chooses the actions of an episode."""

    action: np.ndarray  # one buffer, which holds the latest raw action, within its bounds

    def reset(self, key: int, /) -> None:
        """Start an episode."""

    @property
    def step(self) -> Callable[[np.ndarray, np.ndarray, float], bool]:
        """Takes the inputs, the allowed actions and the last reward. Returns False if an input is not finite."""


class Environment:
    """An instance of a task, in a policy's terms. Play whole episodes on it, one after another.

    Attributes:
        inputs: (K,) float64, the latest observation. This buffer and the next are overwritten at every step.
        allowed: (L,) float32, 1 for each action that may be chosen next.
        observation: the latest, as the environment gave it.
        mask: the latest, as the environment gave it, or None.
        info: the latest, as the environment gave it.
        clock: the steps so far in this episode.
        terminated: did the latest step reach a terminal state?
        truncated: did it reach a time limit?
    """

    def __init__(self, name: str, interface: Interface, max_steps: int, instance: gymnasium.Env) -> None:
        self.name, self.interface, self.max_steps, self.instance = name, interface, max_steps, instance
        self.inputs, self.allowed = np.zeros(len(interface.inputs)), np.ones(len(interface.actions), np.float32)
        self.observation: Any = None
        self.mask: Any = None
        self.info: Any = {}
        self.clock, self.terminated, self.truncated = 0, False, False
        self._seed: int | None = None
        self._step, self._write = _bare(instance, max_steps).step, interface.write
        self._read: Callable[[Any], Any] = interface.read
        self._first = int(interface.action_low[0]) if interface.action_shape is None else None
        self._flat_shape = interface.flat_shape
        self._other_mask = _mask_source(instance, interface) if interface.groups else None

    def reset(self, seed: int | None) -> None:
        """Start an episode. Without a seed, the environment's random numbers go on from the last one."""
        self.clock, self._seed, self.terminated, self.truncated = 0, seed if seed is None else int(seed), False, False
        self._read = self.interface.read
        try:
            self.begin(self.instance.reset(seed=self._seed))
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error

    def begin(self, result: Any) -> None:
        """Take in what the instance's `reset` returned."""
        check_reset(self.name, result)
        self.observation, self.info = result
        self._write(self.observation, self.inputs)
        self._look_for_mask()

    def step(self, raw: Any) -> tuple[float, bool, bool]:
        """Take a raw action, and return the reward and whether the episode has terminated or been truncated."""
        self.clock += 1
        result: Any = None
        try:
            # The commonest spaces are handled in line, since two more calls would slow a cheap environment by 5%.
            result = self._step(self._read(raw) if self._first is None else int(raw[0]) + self._first)
            observation, reward, terminated, truncated, self.info = result
            self.observation = observation
            if type(reward) is not float:
                reward = float(reward if isinstance(reward, _NUMBERS) else np.asarray(reward).item() + 0)
            if reward - reward:
                raise ValueError("the reward is not finite")
            if terminated or truncated or self.clock >= self.max_steps:
                self._end(bool(terminated), bool(truncated or self.clock >= self.max_steps))
                return reward, self.terminated, self.truncated
            if type(observation) is _ARRAY and observation.shape == self._flat_shape:
                self.inputs[...] = observation
            else:
                self._write(observation, self.inputs)
            if self.info or self._other_mask or self.mask is not None:
                self._look_for_mask()
        except (Exception, SystemExit) as error:
            raise self._failure(error, result) from error
        return reward, False, False

    def play(self, actor: Actor, key: int, horizon: int = sys.maxsize) -> tuple[float, float]:
        """Play the episode of that key, but cut it after `horizon` steps.

        Returns the total, and the last step's reward.
        """
        self.reset(key)
        actor.reset(key)
        choose, step, inputs, allowed = actor.step, self.step, self.inputs, self.allowed
        # A memoryview gives up one number several times as fast as an array.
        action = actor.action.data if self.interface.action_shape is None else actor.action
        if self.interface.plain_bounds and actor.action.dtype == np.float32:
            self._read = np.ndarray.copy  # clipping again would cost a tenth of a cheap step
        total = reward = 0.0
        for _ in range(horizon):
            if not choose(inputs, allowed, reward):
                self.check_inputs()
                raise self._failure(HeadstartError(f"an observation of {self.name} is too large for float32"))
            reward, terminated, truncated = step(action)
            total += reward
            if terminated or truncated:
                break
        return total, reward

    def check_inputs(self) -> None:
        """Raise if an input is not finite. `step` leaves that to whatever reads the inputs, which can tell sooner."""
        try:
            check_inputs(self.name, self.interface, self.inputs)
        except HeadstartError as error:
            raise self._failure(error) from None

    def release(self) -> None:
        """Forget the instance. One that has no `close` lets go of its simulator only when it is freed."""
        del self.instance, self._step, self._other_mask

    def _end(self, terminated: bool, truncated: bool) -> None:
        """No policy acts on the last observation or its mask, so one that is missing or unsound is passed over."""
        self.terminated, self.truncated, inputs = terminated, truncated, self.inputs.copy()
        try:
            self._write(self.observation, inputs)
            if math.isfinite(inputs.sum()):
                self.inputs[...] = inputs
            self._look_for_mask()
        except Exception:
            self.allowed.fill(1)

    def _look_for_mask(self) -> None:
        mask = self.info.get(MASK_KEY) if isinstance(self.info, dict) and self.interface.groups else None
        if mask is None and self._other_mask:
            mask = self._other_mask(self.observation)
        if mask is not None:
            self.interface.write_mask(mask, self.allowed)
        elif self.mask is not None:
            self.allowed.fill(1)
        self.mask = mask

    def _failure(self, error: BaseException, result: Any = None) -> HeadstartError:
        """The error in a user's words, with what it takes to meet it again."""
        if result is not None or (self.clock and "unpack non-iterable" in str(error)):
            try:
                check_step(self.name, result)
            except HeadstartError as cause:
                error = cause
        moment = f"at step {self.clock:,}" if self.clock else "at the reset"
        episode = "an episode" if self._seed is None else f"the episode with seed {self._seed}"
        return HeadstartError(f"{diagnosis(error, f'playing {self.name}')} ({moment} of {episode})")


class RandomActor:
    """An `Actor` that needs no compiling. A `steady` one keeps to its first action for as long as that is allowed."""

    def __init__(self, interface: Interface, steady: bool = False) -> None:
        self._steady, self._ends = steady, np.cumsum([0, *interface.groups]).tolist()
        low, high = interface.action_low[len(interface.groups) :], interface.action_high[len(interface.groups) :]
        bounded = has_range(low, high)
        self._low, self._high = (np.where(bounded, end, np.clip(x, low, high)) for end, x in ((low, -1), (high, 1)))
        self.action = np.zeros(len(interface.action_low))

    def reset(self, key: int) -> None:
        self._random, self._draws = np.random.default_rng([key, 1]), np.zeros(0)

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        choices = self._ends[-1]
        if not (self._steady and len(self._draws)):
            self._draws = self._random.random(len(allowed))
            if len(self._low):
                self.action[len(self._ends) - 1 :] = self._low + self._draws[choices:] * (self._high - self._low)
        merits = self._draws + allowed
        for part in range(len(self._ends) - 1):
            self.action[part] = merits[self._ends[part] : self._ends[part + 1]].argmax()
        return all(map(math.isfinite, inputs.data))


def layers_of(env: gymnasium.Env) -> list[gymnasium.Env]:
    """Its wrappers from the outside in, then the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _bare(env: Any, max_steps: int) -> gymnasium.Env:
    """Without the outer wrappers that could change no step of an episode that is cut at `max_steps` anyway."""
    while type(env) in TRANSPARENT and vars(env).get("_max_episode_steps", max_steps) >= max_steps:
        env = env.env
    return env


def _mask_source(env: gymnasium.Env, interface: Interface) -> Callable[[Any], Any] | None:
    """What gives the mask from the observation, if it is PettingZoo's and RLlib's key, or sb3-contrib's method."""
    if any(field.path[:1] == (MASK_KEY,) for field in interface.fields):
        return lambda observation: observation[MASK_KEY]
    inner = np.arange(interface.groups[0])  # what each action is to the layer at hand, if there is one choice
    for layer in layers_of(env):
        if getattr(layer, "action_masks", None) is not None:
            same = np.array_equal(inner, np.arange(len(inner))) and layer.action_space == env.action_space
            return functools.partial(_own_mask, layer, None if same else inner)
        if isinstance(layer, gymnasium.Wrapper) and (table := _inner_actions(layer)) is not None:
            inner = table[inner]
        elif isinstance(layer, gymnasium.Wrapper) and layer.action_space != layer.env.action_space:
            break  # a mask from beneath it is for other actions
    return None


def _own_mask(layer: Any, order: np.ndarray | None, observation: Any) -> Any:
    mask = layer.action_masks() if callable(layer.action_masks) else layer.action_masks
    return mask if order is None else np.asarray(mask)[order]


def _inner_actions(layer: gymnasium.Wrapper) -> np.ndarray | None:
    """What a wrapper over a mask makes of each discrete action, if it merely renames or leaves out some."""
    outer, inner = layer.action_space, layer.env.action_space
    if not (isinstance(layer, gymnasium.ActionWrapper) and layer.has_wrapper_attr("action_masks")):
        return None
    if not (isinstance(outer, Discrete) and isinstance(inner, Discrete)):
        return None
    table = np.array([layer.action(outer.start + index) for index in range(outer.n)], int) - inner.start
    return table if len(set(table)) == len(table) else None
