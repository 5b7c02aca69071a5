"""What to call a task, and how it differs from the stock environment of that name."""

import contextlib
import functools
import inspect
import runpy
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from headstart.tasks.behaviour import Witness, attributes
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.environment import TRANSPARENT, Environment, layers_of
from headstart.tasks.spaces import interface_of
from headstart.tasks.task import Task

UNNAMED = "the environment"
COMPARED_STEPS = 30


def name_of(thing: Any) -> str:
    if isinstance(thing, CompiledTask | Task):
        return thing.name
    if isinstance(thing, gymnasium.Env):
        return thing.unwrapped.spec.id if thing.unwrapped.spec else type(thing.unwrapped).__name__
    if isinstance(thing, EnvSpec):
        return thing.id
    name = getattr(getattr(thing, "func", thing), "__name__", repr(thing)[:40])
    return UNNAMED if name == "<lambda>" else name


def titled(name: str, changes: list[str]) -> str:
    """Such as `LunarLander-v3 (gravity=-5)`."""
    return f"{name} ({', '.join(changes)})" if changes else name


def spelled(keywords: Mapping[str, Any]) -> list[str]:
    """Each as `key=value`, or as its key alone if the value is long."""
    pairs = {key: f"{value:g}" if isinstance(value, float) else str(value) for key, value in keywords.items()}
    return [f"{key}={text}" if len(text) <= 24 and text.isprintable() else key for key, text in pairs.items()]


def changes_in(env: gymnasium.Env) -> list[str]:
    """Its keywords and wrappers, and "edited" if it is seen to differ from what they would make."""
    spec, changes = env.unwrapped.spec, []
    if spec:
        usual = spelled(getattr(gymnasium.registry.get(spec.id), "kwargs", {}))
        keywords = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        changes = [change for change in spelled(keywords) if change not in usual]
        if type(env.unwrapped).__module__.startswith("gymnasium."):  # a second of these disturbs nothing
            with contextlib.suppress(Exception), type(env.unwrapped)(**keywords) as stock:
                changes += ["edited"] * (_conduct(stock) != _conduct(env.unwrapped))
    return changes + [type(layer).__name__ for layer in layers_of(env)[:-1] if not isinstance(layer, TRANSPARENT)]


def is_stock(spec: EnvSpec) -> bool:
    """Is its class still as its file defines it? A constant of the class is a common way to change the physics."""
    kind: Any = load_env_creator(str(spec.entry_point))
    return _members(kind) == _written(kind)


@functools.cache
def _written(kind: type) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # that the module is imported already
        return _members(runpy.run_module(kind.__module__)[kind.__name__])


def _members(kind: type) -> dict[str, Any]:
    members = {name: value for name, value in vars(kind).items() if name == "__init__" or not name.startswith("__")}
    members.pop("metadata", None)
    return {name: value.__code__ if inspect.isfunction(value) else repr(value) for name, value in members.items()}


def _conduct(instance: gymnasium.Env) -> tuple[str, dict[str, str]]:
    env = Environment("", interface_of(instance.observation_space, instance.action_space), sys.maxsize, instance)
    return Witness(env).watch(0, COMPARED_STEPS), attributes(instance, settings_only=True)
