"""From any way of naming a task to a checked `Task`."""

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
from gymnasium.envs.registration import EnvSpec, load_env_creator

from headstart.core.errors import HeadstartError, whole
from headstart.tasks import user_code
from headstart.tasks.builtin import catalogue
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import CLASSIC_CONTROL
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import diagnosing
from headstart.tasks.inspection import Surroundings, inspected
from headstart.tasks.limits import LIMIT
from headstart.tasks.task import Task
from headstart.tasks.variants import is_stock, name_of, spelled, titled


def resolve(task: Any, env: Mapping[str, Any] | None = None) -> Task:
    """Find and check a task. It is played only if it states no time limit, to see whether it ends.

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
    return _from_object(name_of(task), task, keywords)


def _from_text(text: str, keywords: dict[str, Any]) -> Task:
    place, colon, name = text.rpartition(":")  # the last colon: a Windows path has one of its own
    if text.lower().endswith(".py"):
        raise HeadstartError(f"say which environment in {text} you mean, as in {text}:ClassName")
    if place.lower().endswith(".py"):
        return _from_file(Path(place).expanduser(), name, keywords)
    if colon:
        with diagnosing(f"importing {place}"), user_code.importing_from(Path.cwd()):
            module = importlib.import_module(place)
        if name not in gymnasium.registry and hasattr(module, name):
            return _from_object(name, getattr(module, name), keywords)
    plain = re.sub(r"^headstart/(.*)-v0$", r"\1", name)
    if plain in BUILT_IN and place in ("", "headstart") and (plain == name or _is_built_in(_spec(name), plain)):
        return _from_object(plain, BUILT_IN[plain], keywords)
    spec = _spec(name)
    task = _from_object(spec.id, spec, keywords)
    twin = CLASSIC_CONTROL.get(str(spec.entry_point))
    changed = keywords or spec.kwargs or spec.additional_wrappers
    if twin and not changed and (twin.name, twin.max_steps) == (spec.id, spec.max_episode_steps) and is_stock(spec):
        note = f"A compiled twin stood in for {spec.id}; any keyword, wrapper or factory gets Gymnasium's own."
        return replace(task, compiled=twin, stand_in=True, notes=(note,))
    return task


def _is_built_in(spec: EnvSpec, name: str) -> bool:
    """Is the id still as headstart registered it?"""
    ours = f"{catalogue.__name__}:make", BUILT_IN[name].max_steps, {"name": name}, ()
    return (spec.entry_point, spec.max_episode_steps, spec.kwargs, spec.additional_wrappers) == ours


def _from_file(path: Path, name: str, keywords: dict[str, Any]) -> Task:
    if not path.is_file():
        raise HeadstartError(f"there is no file {path}")
    with diagnosing(f"running {path}"), warnings.catch_warnings():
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
    passed = {key: value for key, value in keywords.items() if key != LIMIT or _takes(thing, LIMIT)}
    if passed and not (callable(thing) or isinstance(thing, EnvSpec)):
        raise HeadstartError(f"{name} takes no keyword but {LIMIT}, so leave out {', '.join(passed)}")
    if isinstance(thing, CompiledTask):
        task = _compiled(thing, limit, digest)
    else:
        factory, before = _factory(name, thing, passed, limit), Surroundings(known=_is_gymnasiums(thing))
        with diagnosing(f"making {name}"):
            made = factory()
        if isinstance(made, CompiledTask):
            task = _compiled(made, limit, digest)
        else:
            task = inspected(name, factory, made, before, limit, digest)
            spec = gymnasium.registry.get(getattr(made.unwrapped.spec, "id", ""))
            if spec and not isinstance(thing, EnvSpec):
                task = replace(task, factory=functools.partial(_registering, _loaded(name, spec), factory))
    changes = spelled(getattr(thing, "keywords", {}) | keywords if type(thing) is functools.partial else keywords)
    return replace(task, title=titled(task.name, changes)) if task.title == task.name else task


def _compiled(task: CompiledTask, limit: int | None, digest: str) -> Task:
    task = replace(task, max_steps=limit) if limit else task
    masked = task.allowed is not None
    return Task(task.name, task.interface, task.max_steps, masked, task.env, digest, task, spaces=task.spaces())


def _is_gymnasiums(thing: Any) -> bool:
    plain = isinstance(thing, EnvSpec) and not thing.additional_wrappers
    return plain and getattr(thing.entry_point, "__module__", "").startswith("gymnasium.envs.")


def _takes(thing: Any, keyword: str) -> bool:
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and keyword in inspect.signature(thing).parameters


def _loaded(name: str, thing: Any) -> Any:
    """With a registered entry point imported, so that a worker needs neither the registry nor the user's module."""
    if isinstance(thing, EnvSpec) and isinstance(thing.entry_point, str):
        with diagnosing(f"importing {name}"):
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
