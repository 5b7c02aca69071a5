"""What the user's words stand for: tasks, sources and saved files. Each kind is imported only when it is needed."""

import inspect
import os
import pkgutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import gymnasium

from headstart import sb3
from headstart.core import storage
from headstart.core.errors import HeadstartError, one_of
from headstart.core.problem import Problem
from headstart.core.run import Run, Savable
from headstart.grid.maze import Maze
from headstart.grid.readers import is_map
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.resolve import resolve
from headstart.tasks.task import Task

MAX_SOURCES = 1000

_SAVED = {
    "reservoir-policy": "headstart.reservoir.policy:ReservoirPolicy",
    "patch-dictionary": "headstart.grid.dictionary:Dictionary",
    "grid-policy": "headstart.grid.policy:GridPolicy",
    sb3.KIND: "headstart.sb3.agents:Agent",
}
_PROBLEMS = {
    "environments": "headstart.training.problem:ReservoirProblem",
    "maps": "headstart.grid.problem:GridProblem",
    "Stable-Baselines3 agents": "headstart.sb3.problem:Sb3Problem",
}
_FINDING = {  # the options that say which task is meant, rather than how to learn it
    "environments": ("env",),
    "maps": ("start", "goal", "scenario", "row", "cell_size"),
}
_SHARED = "learner", "steps", "units", "test_episodes"  # by an environment with its source


def load(path: storage.PathLike) -> Any:
    """Read a saved policy or dictionary. This runs no code from the file, and needs none of the environment's."""
    if sb3.is_model(path):
        return sb3.agent(path)
    stored = storage.load(path)
    with storage.reading(path):
        return from_stored(stored)


def from_stored(stored: storage.Stored) -> Any:
    """The policy or dictionary that a file's contents stand for."""
    if stored.kind == "reservoir-checkpoint":
        from headstart.training.checkpoint import best_policy

        stored = best_policy(stored)
    if stored.kind == sb3.KIND:
        sb3.require()
    return pkgutil.resolve_name(_SAVED[one_of("kind of saved file", stored.kind, _SAVED)]).from_stored(stored)


def is_saved(thing: object) -> bool:
    """Is this something learned, or the name of a file that holds it, rather than a task?"""
    if isinstance(thing, Savable | Run) or sb3.is_model(thing):
        return True
    if not isinstance(thing, str | os.PathLike):
        return False
    suffix = Path(thing).suffix.lower()
    return suffix == ".npz" or (suffix != ".py" and not is_map(thing) and os.path.isfile(thing))  # noqa: PTH113


def saved(thing: object, what: str) -> Savable:
    """A policy or dictionary, from itself, its run or its file. `what` is its role, for the error."""
    thing = thing.knowledge if isinstance(thing, Run) else thing
    if sb3.is_model(thing):
        return sb3.agent(thing)
    if isinstance(thing, Savable):
        return thing
    if isinstance(thing, str | os.PathLike) and is_saved(thing):
        return load(thing)
    raise HeadstartError(
        f"the {what} must be something that headstart or Stable-Baselines3 learned, or its file, not {thing!r:.80}; "
        "`train` learns from a task, and `imitate` from a policy trained elsewhere"
    )


def listed(source: object) -> list[Any]:
    """The sources that this names: itself, those of a list, or the saved files in a folder."""
    if isinstance(source, list | tuple):
        found = [one for part in source for one in listed(part)]
    elif isinstance(source, str | os.PathLike) and os.path.isdir(source) and not _is_task_name(source):  # noqa: PTH112
        found = sorted(path for path in Path(source).glob("[!.]*") if path.suffix.lower() in (".npz", ".zip"))
        found = [path for path in found if not Path(f"{path}.checkpoint").exists()]  # its run is unfinished
    else:
        return [source]
    if not 0 < len(found) <= MAX_SOURCES:
        raise HeadstartError(f"{source!s:.80} holds {len(found):,} sources; give 1 to {MAX_SOURCES:,} (.npz or .zip)")
    return found


def is_maps(task: Any) -> bool:
    """Is this one or more maps, as files or objects?"""
    return bool(tasks := _several(task)) and all(isinstance(one, Maze) or is_map(one) for one in tasks)


def find(task: Any, **options: Any) -> Task | list[Maze]:
    """The environment or the maps that `task` names. Options that are None count as not given."""
    family, options = _family(task), _given(options)
    _check_options(family, options, _FINDING[family])
    if family == "maps":
        return [_maze(one, options) for one in _several(task)]
    return resolve(_several(task)[0], **options)


def problem(task: Any, source: object = None, /, **options: Any) -> Problem:
    """The task, with a learner and a budget. A Stable-Baselines3 agent as the source brings its own learner."""
    family, options = _family(task), _given(options)
    finding = {name: options.pop(name) for name in _FINDING[family] if name in options}
    if family == "environments" and any(map(sb3.is_agent, _several(source))):
        family = "Stable-Baselines3 agents"
    _check_options(family, options, _options(family))
    return pkgutil.resolve_name(_PROBLEMS[family])(find(task, **finding), **options)


def pair(given: list[Any], task: Any, options: dict[str, Any], learned: bool) -> tuple[Any, Problem]:
    """The source and the target. Unless it must be `learned` already, the source may be a task to learn first.

    That task shares some of the target's options, and alone gets those with `source_` before their names.
    """
    own = {name.removeprefix("source_"): value for name, value in _given(options).items() if name.startswith("source_")}
    shared = {name: value for name, value in options.items() if not name.startswith("source_")}
    if not (learned or any(map(is_saved, given))):
        if "task" in own:
            raise HeadstartError("source_task names a Stable-Baselines3 agent's old environment; leave it out")
        target = problem(task, **shared)
        return problem(given, **_source_options(given, target, shared) | own), target
    if "task" in own:
        shared["source_task"] = resolve(own.pop("task"), own.pop("env", None))
    if own:
        raise HeadstartError(f"the source is already learned, so leave out source_{next(iter(own))}")
    first, *others = (saved(one, "source") for one in given)
    source = (first, *others) if others else first
    return source, problem(task, source, **shared)


def _is_task_name(word: object) -> bool:
    return word in gymnasium.registry or word in BUILT_IN


def _source_options(source: Any, target: Problem, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a target's options that a source learned beside it shares."""
    if _family(source) == "environments":
        # Steps that suit the actor-critic are far too few for cma, which a compiled source would otherwise get.
        usual = "actor-critic" if getattr(target, "learner", None) == "actor-critic" else None
        return {"learner": usual} | _given({name: options.get(name) for name in _SHARED})
    scaled = all(str(one).lower().endswith((".yaml", ".yml")) for one in _several(source))
    return {"learner": options.get("learner"), "cell_size": options.get("cell_size") if scaled else None}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _several(task: Any) -> list[Any]:
    return list(task) if isinstance(task, list | tuple) else [task]


def _family(task: Any) -> str:
    tasks = _several(task)
    for one in tasks:
        if isinstance(one, Savable | Run) or sb3.is_model(one) or str(one).lower().endswith(".npz"):
            raise HeadstartError(f"{one!s:.80} is something learned, where a task belongs; the task comes last")
    if is_maps(tasks):
        return "maps"
    if len(tasks) != 1:
        raise HeadstartError("give one environment, or one or more maps (as files, or as Maze objects)")
    return "environments"


def _options(family: str) -> list[str]:
    learning = list(inspect.signature(pkgutil.resolve_name(_PROBLEMS[family])).parameters)[1:]
    return [*learning, *_FINDING.get(family, _FINDING["environments"])]


def _check_options(family: str, options: Collection[str], known: Collection[str]) -> None:
    for name in (name for name in options if name not in known):
        if name == "source_task":
            raise HeadstartError("source_task is for Stable-Baselines3 agents; headstart's own files need none")
        for other in (other for other in _FINDING if other != family and name in _options(other)):
            raise HeadstartError(f"the option {name} is for {other}, not {family}; leave it out")
        one_of("option", name, known)


def _maze(thing: Any, options: dict[str, Any]) -> Maze:
    if not isinstance(thing, Maze):
        return Maze.read(thing, **options)
    if for_files := sorted(options.keys() - {"start", "goal"}):
        raise HeadstartError(f"the option {for_files[0]} is for reading a map's file; give it to Maze.read")
    return thing.between(options.get("start"), options.get("goal"))
