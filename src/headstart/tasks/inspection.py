"""From a way of making an environment to a checked `Task`, by a look at one instance."""

import contextlib
import gc
import inspect
import re
import socket
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium import wrappers

from headstart.core.errors import HeadstartError
from headstart.tasks import user_code
from headstart.tasks.diagnostics import OLD_GYM, check_reset, diagnosing
from headstart.tasks.environment import TRANSPARENT, Environment, layers_of
from headstart.tasks.interface import Interface
from headstart.tasks.limits import ENDLESS, Cap, own_limits, safe_cap
from headstart.tasks.spaces import interface_of, listed, text_fields
from headstart.tasks.task import Task, close
from headstart.tasks.variants import UNNAMED, changes_in, name_of, titled


class Surroundings:
    """The environments and connections that there are before an environment is made."""

    def __init__(self, known: bool) -> None:
        """Looking takes some milliseconds, which an environment that is `known` to stand alone is spared."""
        self._known = known
        self._instances: list[gymnasium.Env] = []
        if known:
            return
        if _connections():
            gc.collect()  # an earlier instance may still hold the only connection
        kinds, self._connections = _kinds(), _connections()
        self._instances = [thing for thing in gc.get_objects() if type(thing) in kinds]

    def held(self, env: gymnasium.Env) -> bool:
        """Was it here already?"""
        return any(env.unwrapped is instance for instance in self._instances)

    def left_by(self, env: gymnasium.Env) -> bool:
        """Does it talk to something outside this process?"""
        return not self._known and (bool(_connections() - self._connections) or user_code.reaches(env, socket.socket))


def inspected(
    name: str, factory: Callable[[], Any], made: Any, before: Surroundings, limit: int | None, code: str
) -> Task:
    """The task of a factory that has just `made` an environment. That is closed, unless it is the user's own."""
    _check_kind(name, made)
    borrowed = before.held(made) or _is_cached(factory, made)
    with diagnosing(f"starting {name}"), contextlib.ExitStack() as stack:
        if not borrowed:
            stack.callback(close, made)
        start = _first_reset(name, made)  # some environments build their spaces only now
        interface, notes = _named_interface(made)
        notes += [f"The policy does not see {key!r}, which is text." for key in text_fields(made.observation_space)]
        env = Environment(name, interface, sys.maxsize, made)
        env.begin(start)
        env.check_inputs()
        masked, layers = env.mask is not None, layers_of(made)

        stated = [layer._max_episode_steps for layer in layers if isinstance(layer, wrappers.TimeLimit)]
        stated += [limit] if limit else []
        cap = Cap(min(stated)) if stated else safe_cap(env)
        task = Task(
            name,
            interface,
            cap.steps,
            masked,
            factory,
            user_code.identity(list(map(type, layers))) if borrowed else code,  # playing changes what it holds
            notes=(*notes, *cap.notes),
            probe_steps=cap.probe_steps,
            stated_steps=min(stated, default=max([ENDLESS, *own_limits(env)])),
            spaces=(made.observation_space, made.action_space),
            borrowed=borrowed,
            connected=not borrowed and before.left_by(made),
        )
        nameless = borrowed or name == UNNAMED
        return replace(task, title=titled(name_of(made), changes_in(made))) if nameless else task


def _kinds() -> set[type]:
    kinds: list[type] = [gymnasium.Env]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return set(kinds)


def _connections() -> set[Any]:
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        return {connection.laddr for connection in psutil.Process().net_connections()}
    return set()


def _is_cached(factory: Callable[[], Any], made: gymnasium.Env) -> bool:
    """Does the factory keep its environment, to give it again? Only one that holds on to it is asked for a second."""
    function = getattr(factory, "func", factory)
    if not inspect.isfunction(function):
        return hasattr(function, "cache_info")
    with contextlib.suppress(Exception):
        variables = inspect.getclosurevars(function)
        held = [*variables.globals.values(), *variables.nonlocals.values()]
        held += [part for value in held if type(value) is dict for part in value.values()]
        for cache in [value for value in held if hasattr(value, "cache_info")]:
            held += gc.get_referents(*gc.get_referents(cache), cache)
        if any(value is layer for value in held for layer in layers_of(made)):
            if (second := factory()).unwrapped is made.unwrapped:
                return True
            close(second)
    return False


def _check_kind(name: str, made: Any) -> None:
    if hasattr(made, "num_envs") and not isinstance(made, gymnasium.Env):
        raise HeadstartError(
            f"{name} is a vector environment, and headstart plays single ones; give the id or the function that "
            "makes one of its environments, and use `workers` for more processes"
        )
    if not isinstance(made, gymnasium.Env):
        old = f" but a gym.Env, {OLD_GYM}" if any(c.__module__ == "gym.core" for c in type(made).__mro__) else ""
        raise HeadstartError(f"{name} gives a {type(made).__name__}, which is not a gymnasium.Env{old}")


def _first_reset(name: str, env: gymnasium.Env) -> Any:
    try:
        result = env.reset(seed=0)
    except TypeError as error:
        if re.search(r"unexpected keyword argument '(seed|options)'", str(error)):
            raise HeadstartError(f"reset() of {name} lacks the keywords `seed` and `options`, {OLD_GYM}") from error
        raise
    check_reset(name, result)
    return result


def _named_interface(env: gymnasium.Env) -> tuple[Interface, list[str]]:
    """Names that do not fit are passed over with a note: the attribute may be there for another purpose."""
    # Names are taken only from the outside: a wrapper may have reordered what lies beneath it.
    outer = next(layer for layer in layers_of(env) if not isinstance(layer, TRANSPARENT))
    plain, names, notes = interface_of(env.observation_space, env.action_space), {}, []
    for attribute, count in ("input_names", len(plain.inputs)), ("action_names", len(plain.actions)):
        if (offered := getattr(outer, attribute, None)) is not None:
            if (found := listed(offered)) and len(found) == len(set(found)) == count:
                names[attribute] = found
            else:
                notes.append(f"The environment's {attribute} is not used: it must list {count} different names.")
    return interface_of(env.observation_space, env.action_space, **names), notes
