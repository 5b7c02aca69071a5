"""The two ways to a study: run one, or read one that was run."""

import contextlib
import importlib.metadata
import json
import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky

from headstart.core import storage
from headstart.core.errors import HeadstartError, between, one_of, whole
from headstart.core.problem import Problem
from headstart.core.run import Savable
from headstart.study import curves_csv
from headstart.study import workers as places
from headstart.study.folder import MANIFEST, Folder
from headstart.study.metrics import METRICS
from headstart.study.result import Study
from headstart.study.schedule import GIVEN, Schedule
from headstart.study.trial import SCRATCH, Trial

MAX_SEEDS = 100_000  # also the stride between studies, so that those with different `seed` share no run
EXECUTOR_CAPACITY = 256  # jobs kept submitted to an executor, which does not say how many workers it has


def compare(
    source: Savable | Problem,
    target: Problem,
    *,
    methods: Sequence[str] | str | None = None,
    seeds: int = 10,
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
    names = list(dict.fromkeys([SCRATCH, *([methods] if isinstance(methods, str) else methods or ["auto"])]))
    if len(names) == 1:
        raise HeadstartError("there is nothing to compare with scratch; name another method, such as auto")
    for name in names:
        target.check(source, name)
    seeds = whole("seeds", seeds, most=MAX_SEEDS)
    first = whole("seed", seed, least=0) * MAX_SEEDS
    count = None if workers is None else whole("workers", workers, most=4096)
    if executor is not None and cluster is not None:
        raise HeadstartError("give an executor or a cluster, not both")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise HeadstartError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    about = _about(source, target, command)
    about["settings"] |= {"seed": int(seed), "metric": _metric(metric), "threshold": _threshold(threshold)}
    report = progress or (lambda done, total: None)

    with contextlib.ExitStack() as stack:
        place = stack.enter_context(places.cluster(cluster)) if cluster is not None else None
        home = None if folder is None else Folder(folder)
        if home:
            stack.enter_context(home.locked())
            home.begin(about, seeds, names)
        schedule = Schedule(source, target, names, range(first, first + seeds), home)
        with contextlib.nullcontext(place) if place else _place(schedule, executor, count, report) as place:
            schedule.run(place, report)
        if home is None:
            study = _study(schedule.trials.values(), about, names, seeds)
            return replace(study, best=schedule.best, source=schedule.first_source)
        home.record_look()
        study = _saved(home, schedule.trials.values())
        storage.write(home.path / "curves.csv", curves_csv.write(study.trials))
        storage.write(home.path / "summary.json", json.dumps(study.summary(), indent=2).encode())
        home.tidy()
        return study


def read(path: storage.PathLike, *, metric: str | None = None, threshold: float | None = None) -> Study:
    """The study in a folder, or the one that a `curves.csv` from any library describes."""
    path, threshold = Path(path), _threshold(threshold)
    home = Folder(path.parent if path.name == "curves.csv" else path)
    if not ((home.path / MANIFEST).exists() and home.journal.exists()):
        return _foreign(path / "curves.csv" if path.is_dir() else path, _metric(metric), threshold)
    fixed = _saved(home, home.trials())
    study = replace(fixed, metric=_metric(metric or fixed.metric))
    if threshold is not None:
        study = replace(study, given_threshold=threshold)
    if study.metric != fixed.metric or (study.metric == "steps_to_threshold" and study.threshold != fixed.threshold):
        caveat = f"The study fixed its metric beforehand ({METRICS[fixed.metric]}); this later choice only explores."
        study = replace(study, caveats=(caveat, *study.caveats))
    # The folder's own report stays the one that was fixed beforehand.
    return study if (study.metric, study.threshold) == (fixed.metric, fixed.threshold) else replace(study, folder=None)


def _metric(metric: str | None) -> str:
    return one_of("metric", "auc" if metric is None else metric, METRICS)


def _threshold(threshold: float | None) -> float | None:
    return None if threshold is None else between("threshold", threshold, -sys.float_info.max, sys.float_info.max)


def _about(source: Savable | Problem, target: Problem, command: str | None) -> dict[str, Any]:
    if isinstance(source, Savable):
        stored = source.stored()
        name, identity = f"A saved {stored.kind.replace('-', ' ')}", {"file": stored.digest()}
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


def _place(
    schedule: Schedule, executor: Executor | None, count: int | None, report: Callable[[float, float], None]
) -> contextlib.AbstractContextManager[places.Workers]:
    if executor is not None:
        return places.borrowed(executor, lambda: 2 * count if count else EXECUTOR_CAPACITY)
    count = min(count or loky.cpu_count(), schedule.total)
    if count > 1:
        return places.processes(count, [schedule.source, schedule.target])
    return contextlib.nullcontext(
        places.here(lambda done, total: report(schedule.done + done / max(total, 1), schedule.total))
    )


def _study(trials: Iterable[Trial], about: dict[str, Any], methods: list[str], seeds: int) -> Study:
    settings = about["settings"]
    first = settings["seed"] * MAX_SEEDS
    finished = {(trial.method, trial.seed): trial for trial in trials}
    table = {method: [finished[method, seed] for seed in range(first, first + seeds)] for method in methods}
    positions = [trial.curve.position for row in table.values() for trial in row]
    span = float(min(position[0] for position in positions)), float(max(position[-1] for position in positions))
    caveat = "The verdict is about this one source file alone; another, learned the same way, may do better or worse."
    caveats = (caveat,) if "file" in settings["source"] else ()
    return Study(table, span, settings["metric"], settings["threshold"], about=about, caveats=caveats)


def _saved(home: Folder, trials: Iterable[Trial]) -> Study:
    """The study at the folder's last look."""
    manifest = home.manifest()
    if not manifest["looks"]:
        raise HeadstartError(f"the study in {home.path} is unfinished; run its command again to resume it")
    with storage.reading(home.path):
        last = manifest["looks"][-1]
        methods = [method for method in manifest["methods"] if method in last["methods"]]
        study = _study(trials, manifest["about"], methods, last["seeds"])
        sources = [path for path in map(home.source, (study.trials[SCRATCH][0].seed, GIVEN)) if path.exists()]
        return replace(
            study,
            look=max(sum(look["seeds"] > 1 for look in manifest["looks"]), 1),
            best={method: storage.load(home.policy(method)) for method in methods if home.policy(method).exists()},
            source=storage.load(sources[0]) if sources else None,
            folder=home.path,
        )


def _foreign(path: Path, metric: str, threshold: float | None) -> Study:
    """Nothing says that these runs had one budget, so they are compared where they all have scores."""
    trials = curves_csv.read(path)
    runs = {f"{trial.method!r:.40} at seed {trial.seed}": trial.curve.steps for row in trials.values() for trial in row}
    latest, shortest = max(runs, key=lambda run: runs[run][0]), min(runs, key=lambda run: runs[run][-1])
    start, end = float(runs[latest][0]), float(runs[shortest][-1])
    earliest, longest = min(steps[0] for steps in runs.values()), max(steps[-1] for steps in runs.values())
    if start >= end and earliest < longest:
        raise HeadstartError(
            f"in {path}, {shortest} ends at {end:,.0f} steps and {latest} starts at {start:,.0f}, "
            "which leaves nothing to compare; correct or remove the stray rows"
        )
    caveats = []
    if earliest < start:
        caveats.append(f"Runs are compared from {start:,.0f} steps, where {latest} starts; others start earlier.")
    if longest > end:
        caveats.append(f"Runs are compared up to {end:,.0f} steps, where {shortest} ends; others go on longer.")
    return Study(trials, (start, end), metric, threshold, about={"target": path.name}, caveats=tuple(caveats))
