"""From any way of naming a task to a checked `Task`."""

import copy
import difflib
import functools
import importlib
import inspect
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec, load_env_creator

from headstart.core.errors import HeadstartError, whole
from headstart.tasks import user_code
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import TWINS
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import OLD_GYM, blaming, check_reset
from headstart.tasks.interface import Interface
from headstart.tasks.spaces import interface_of, listed, text_fields
from headstart.tasks.task import Task, close, closing

DEFAULT_CAP = 1000  # steps in an episode, where the environment states no limit
LIMIT = "max_episode_steps"

_OWN_LIMITS = (LIMIT, "max_episode_length", "max_steps")  # where environments that end themselves keep theirs
_TRANSPARENT = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)


def resolve(task: Any, env: Mapping[str, Any] | None = None) -> Task:
    """Find and check a task, without taking a step in it.

    `task` is a built-in name, a Gymnasium id, `module:Id`, `path.py:Name`, a `CompiledTask`, an environment, or a
    class or function that makes one. `env` holds keywords for making it; `max_episode_steps` suits every task.
    """
    if env is not None and not (isinstance(env, Mapping) and all(isinstance(key, str) for key in env)):
        raise HeadstartError(f"env must be a dict of keywords for the environment, not {env!r}")
    keywords = dict(env or {})
    if isinstance(task, Task) and not keywords:
        return task
    if isinstance(task, str | Path):
        return _from_text(str(task).strip(), keywords)
    return _from_object(_name_of(task), task, keywords)


def _from_text(text: str, keywords: dict[str, Any]) -> Task:
    place, colon, name = text.rpartition(":")  # the last colon: a Windows path has one of its own
    if text.lower().endswith(".py"):
        raise HeadstartError(f"say which environment in {text} you mean, as in {text}:ClassName")
    if place.lower().endswith(".py"):
        return _from_file(Path(place).expanduser(), name, keywords)
    if colon:
        with blaming(f"importing {place}"), user_code.importing_from(Path.cwd()):
            module = importlib.import_module(place)
        if name not in gymnasium.registry and hasattr(module, name):
            return _from_object(name, getattr(module, name), keywords)
    plain = re.sub(r"^headstart/(.*)-v0$", r"\1", name)
    if plain in BUILT_IN and place in ("", "headstart"):
        return _from_object(plain, BUILT_IN[plain], keywords)
    spec = _spec(name)
    task = _from_object(spec.id, spec, keywords)
    twin = TWINS.get(str(spec.entry_point))
    if twin and not keywords and not spec.kwargs and (twin.name, twin.max_steps) == (spec.id, spec.max_episode_steps):
        note = f"A compiled twin stood in for {spec.id}; any keyword, wrapper or factory gets Gymnasium's own."
        return replace(task, compiled=twin, stand_in=True, notes=(note,))
    return task


def _from_file(path: Path, name: str, keywords: dict[str, Any]) -> Task:
    if not path.is_file():
        raise HeadstartError(f"there is no file {path}")
    with blaming(f"running {path}"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Overriding environment")
        names, files = user_code.run_file(path)
    for spec in gymnasium.registry.values():  # the file cannot be imported by name, as `f"{__name__}:Robot"` assumes
        module, _, attribute = str(spec.entry_point).partition(":")
        if module in (names["__name__"], path.stem) and attribute in names:
            spec.entry_point = names[attribute]
    if name not in names and name not in gymnasium.registry:
        offered = [key for key, value in names.items() if _is_defined_task(value, names["__name__"])]
        raise HeadstartError(f"{path} has no {name!r}; it defines {', '.join(offered[:12]) or 'no environment'}")
    found = names[name] if name in names else gymnasium.spec(name)
    return _from_object(name, found, keywords, code=[file.read_bytes() for file in files])


def _is_defined_task(value: Any, module: str) -> bool:
    return isinstance(value, CompiledTask) or (callable(value) and getattr(value, "__module__", None) == module)


def _spec(name: str) -> EnvSpec:
    """The registered id, or its latest version if the name has none."""
    versions = [spec for spec in gymnasium.registry.values() if name in (spec.id, spec.id.rpartition("-v")[0])]
    if versions:
        return max(versions, key=lambda spec: spec.version or 0)
    known = {key.lower(): key for key in [*gymnasium.registry, *BUILT_IN] if not key.startswith("headstart/")}
    close = [known[key] for key in difflib.get_close_matches(name.lower(), known, n=2, cutoff=0.7)]
    guess = f"did you mean {' or '.join(close)}? " if close else ""
    raise HeadstartError(
        f"unknown task {name!r}; {guess}give a name from `headstart tasks`, a Gymnasium id, module:Id, "
        "path.py:Name or a map file"
    )


def _from_object(name: str, thing: Any, keywords: dict[str, Any], code: object = None) -> Task:
    thing = _loaded(name, thing)
    digest = user_code.identity([code or thing, sorted(keywords.items())])
    limit = whole(LIMIT, keywords[LIMIT], most=10**7) if LIMIT in keywords else None
    keywords = {key: value for key, value in keywords.items() if key != LIMIT or _takes(thing, LIMIT)}
    if keywords and not (callable(thing) or isinstance(thing, EnvSpec)):
        raise HeadstartError(f"{name} takes no keyword but {LIMIT}, so leave out {', '.join(keywords)}")
    factory = _factory(name, thing, keywords, limit)
    with blaming(f"making {name}"):
        made = factory()
    if isinstance(made, CompiledTask):
        made = replace(made, max_steps=limit) if limit else made
        return Task(made.name, made.interface, made.max_steps, made.allowed is not None, made.env, digest, made)
    if not isinstance(made, gymnasium.Env):
        old = f" but a gym.Env, {OLD_GYM}" if any(c.__module__ == "gym.core" for c in type(made).__mro__) else ""
        raise HeadstartError(f"{name} gives a {type(made).__name__}, which is not a gymnasium.Env{old}")
    with blaming(f"making {name}"):
        second = factory()
        if second.unwrapped is made.unwrapped:  # as from `lambda: env`: episodes side by side would share one state
            with blaming(f"copying {name} (give its class, or a function that makes a new one)"):
                factory = functools.partial(copy.deepcopy, copy.deepcopy(made))
            second = factory()
        else:
            close(made)
    spec = gymnasium.registry.get(getattr(made.unwrapped.spec, "id", ""))
    if spec and not isinstance(thing, EnvSpec):
        factory = functools.partial(_registering, _loaded(name, spec), factory)
    with blaming(f"starting {name}"), closing(second):
        return _inspected(name, second, factory, limit, digest)


def _takes(thing: Any, keyword: str) -> bool:
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and keyword in inspect.signature(thing).parameters


def _loaded(name: str, thing: Any) -> Any:
    """With a registered entry point imported, so that a worker needs neither the registry nor the user's module."""
    if isinstance(thing, EnvSpec) and isinstance(thing.entry_point, str):
        with blaming(f"importing {name}"):
            creator: Any = load_env_creator(thing.entry_point)
        return replace(thing, entry_point=creator)
    return thing


def _registering(spec: EnvSpec, factory: Callable[[], Any]) -> Any:
    """The user's function calls `gymnasium.make`, and a worker's registry may lack that id."""
    gymnasium.registry.setdefault(spec.id, spec)
    return factory()


def _factory(name: str, thing: Any, keywords: dict[str, Any], limit: int | None) -> Callable[[], Any]:
    if isinstance(thing, EnvSpec):
        return functools.partial(gymnasium.make, thing, limit, disable_env_checker=True, **keywords)
    if callable(thing):
        return functools.partial(thing, **keywords)
    if hasattr(thing, "step"):
        return lambda: thing
    raise HeadstartError(
        f"{name} is not a task; give a name, a Gymnasium id, path.py:Name, or a function that returns an environment"
    )


def _inspected(name: str, env: gymnasium.Env, factory: Callable[[], Any], limit: int | None, digest: str) -> Task:
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    # Names are taken only from the outside: a wrapper may have reordered what lies beneath it.
    outer = next(layer for layer in layers if not isinstance(layer, _TRANSPARENT))
    interface, notes = _named_interface(env, outer)
    notes += [f"The policy does not see {key!r}, which is text." for key in text_fields(env.observation_space)]

    stated = [layer._max_episode_steps for layer in layers if isinstance(layer, wrappers.TimeLimit)]
    own = [value for key in _OWN_LIMITS if type(value := getattr(env.unwrapped, key, None)) is int and value > 0]
    max_steps = min([*stated, *filter(None, [limit])], default=max([DEFAULT_CAP, *own]))
    if not (stated or limit or own):
        notes.append(f"{name} states no time limit, so episodes are capped at {max_steps:,} steps ({LIMIT}).")
    if max_steps not in stated:
        factory = functools.partial(_limited, factory, max_steps)

    info = _first_info(name, env, interface)
    masked = bool(interface.groups) and "action_mask" in info
    return Task(name, interface, max_steps, masked, factory, digest, notes=tuple(notes))


def _named_interface(env: gymnasium.Env, outer: gymnasium.Env) -> tuple[Interface, list[str]]:
    """Names that do not fit are passed over with a note: the attribute may be there for another purpose."""
    plain, names, notes = interface_of(env.observation_space, env.action_space), {}, []
    for attribute, count in ("input_names", len(plain.inputs)), ("action_names", len(plain.actions)):
        if (offered := getattr(outer, attribute, None)) is not None:
            if (found := listed(offered)) and len(found) == len(set(found)) == count:
                names[attribute] = found
            else:
                notes.append(f"The environment's {attribute} is not used: it must list {count} different names.")
    return interface_of(env.observation_space, env.action_space, **names), notes


def _first_info(name: str, env: gymnasium.Env, interface: Interface) -> dict[str, Any]:
    try:
        result = env.reset(seed=0)
    except TypeError as error:
        if re.search(r"unexpected keyword argument '(seed|options)'", str(error)):
            raise HeadstartError(f"reset() of {name} lacks the keywords `seed` and `options`, {OLD_GYM}") from error
        raise
    check_reset(name, interface, result)
    return result[1]


class _TimeLimit(wrappers.TimeLimit):
    _elapsed_steps: Any

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Without `options`, which many hand-written environments do not take."""
        self._elapsed_steps = 0
        return self.env.reset(seed=seed)


def _limited(factory: Callable[[], gymnasium.Env], steps: int) -> gymnasium.Env:
    return _TimeLimit(factory(), steps)


def _name_of(thing: Any) -> str:
    if isinstance(thing, CompiledTask | Task):
        return thing.name
    if isinstance(thing, gymnasium.Env):
        return thing.spec.id if thing.spec else type(thing.unwrapped).__name__
    if isinstance(thing, EnvSpec):
        return thing.id
    name = getattr(getattr(thing, "func", thing), "__name__", repr(thing)[:40])
    return "the environment" if name == "<lambda>" else name
