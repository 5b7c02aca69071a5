"""Runs a study."""

import contextlib
import importlib.metadata
import platform
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import loky

from headstart.core import storage
from headstart.core.errors import HeadstartError, whole
from headstart.core.problem import Problem, Source
from headstart.core.run import Savable
from headstart.study import metrics
from headstart.study import workers as places
from headstart.study.folder import Folder
from headstart.study.jobs import Parcel
from headstart.study.result import Study
from headstart.study.schedule import Schedule
from headstart.study.trial import MAX_SEEDS, SCRATCH, seeds_of

SEEDS = 10  # unless the target asks for more
EXECUTOR_CAPACITY = 256  # jobs kept submitted to an executor, which does not say how many workers it has


def compare(
    source: Source | Problem,
    target: Problem,
    *,
    methods: Sequence[str] | str | None = None,
    seeds: int | None = None,
    seed: int = 0,
    metric: str | None = None,
    threshold: float | None = None,
    folder: storage.PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    progress: Callable[[float, float], None] | None = None,
    command: str | None = None,
) -> Study:
    """Run each method and scratch at each seed, and judge them.

    A `source` that is a problem is learned anew for each seed. With a `folder`, every finished run is kept, and the
    same call takes up where an interrupted one stopped. `progress` is called with (runs done, runs to do).
    """
    methods = methods or "auto"
    listed = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else methods
    names = list(dict.fromkeys([SCRATCH, *listed]))
    if len(names) == 1:
        raise HeadstartError("there is nothing to compare with scratch; name another method, such as auto")
    for name in names:
        target.check(source, name)
    seeds = (getattr(target, "seeds", None) or SEEDS) if seeds is None else seeds
    seeds, seed = whole("seeds", seeds, most=MAX_SEEDS), whole("seed", seed, least=0)
    count = None if workers is None else whole("workers", workers, most=4096)
    if executor is not None and cluster is not None:
        raise HeadstartError("give an executor or a cluster, not both")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise HeadstartError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    about = _about(source, target, command)
    metric, threshold = metrics.checked("auc" if metric is None else metric), metrics.checked_threshold(threshold)
    about["settings"] |= {"seed": seed, "metric": metric, "threshold": threshold}
    parcels = {"target": Parcel(target), "source": Parcel(source)}
    problems = {role: one for role, one in parcels.items() if not isinstance(one.value, Savable | tuple)}
    report = progress or (lambda done, total: None)

    with contextlib.ExitStack() as stack:
        place = None
        if cluster is not None:
            place = stack.enter_context(places.cluster(cluster, list(problems.values())))
        elif executor is not None:
            capacity = 2 * count if count else EXECUTOR_CAPACITY
            place = stack.enter_context(places.borrowed(executor, list(problems.values()), lambda: capacity))
        home = None if folder is None else Folder(folder)
        if home:
            stack.enter_context(home.locked())
            home.begin(about, {role: {"behaviour": one.behaviour} for role, one in problems.items()}, seeds, names)
        schedule = Schedule(parcels["source"], parcels["target"], names, seeds_of(seed, seeds), home)
        with (
            contextlib.nullcontext(place)
            if place
            else _local(schedule, list(problems.values()), count, report) as place
        ):
            schedule.run(place, report)
        if home:
            return home.finish(schedule.trials.values())
        study = Study.of(schedule.trials.values(), about, names, seeds)
        return replace(study, best=schedule.best, source=schedule.first_source)


def _about(source: Source | Problem, target: Problem, command: str | None) -> dict[str, Any]:
    identity: dict[str, Any]
    if isinstance(source, tuple):
        name, identity = f"{len(source)} saved sources", {"file": [one.stored().digest() for one in source]}
    elif isinstance(source, Savable):
        stored = source.stored()
        learned_on = (stored.header.get("lineage") or [{}])[-1].get("task") or stored.header.get("name")
        name, identity = learned_on or f"A saved {stored.kind.replace('-', ' ')}", {"file": stored.digest()}
    else:
        name, identity = source.name, source.settings()
    versions = {name: importlib.metadata.version(name) for name in ("headstart", "numpy", "numba", "gymnasium")}
    return {
        "source": name,
        "target": target.name,
        "command": command,
        "settings": target.settings() | {"source": identity},
        "versions": versions | {"python": platform.python_version(), "machine": platform.machine()},
    }


def _local(
    schedule: Schedule, problems: list[Parcel], count: int | None, report: Callable[[float, float], None]
) -> contextlib.AbstractContextManager[places.Workers]:
    """This machine's cores, or the calling thread alone where other processes would not play the same episodes."""
    count = min(count or loky.cpu_count(), schedule.total)
    if count > 1 and all(problem.value.travels() for problem in problems):
        return places.processes(count, problems)
    return contextlib.nullcontext(
        places.here(lambda done, total: report(schedule.done + done / max(total, 1), schedule.total))
    )
