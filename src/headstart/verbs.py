"""What users do with headstart. Each verb is the same for every family, and is also a command.

A `task` is a built-in name, a Gymnasium id, `module:Id`, `path.py:Name`, a map file, a `Maze`, a `CompiledTask`, an
environment, or a class or function that returns one. `**options` belong to the task's family:

- environments: `env`, `learner`, `steps`, `until`, `minutes`, `units`, `test_episodes`, `mapping`, `input`, `action`;
- maps: `start`, `goal`, `scenario`, `row`, `cell_size`, `learner`, `episodes`, `epsilon`, `atoms`, `add_to`.

`workers` defaults to every core and changes no result. `progress` is called with (done, total), and `on_score` with
the current policy's score on counted steps.
"""

import importlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from headstart import registry, saving, sb3
from headstart.core import outputs, storage
from headstart.core.errors import HeadstartError, one_of, whole
from headstart.core.outputs import PathLike
from headstart.core.problem import Resources
from headstart.core.run import Run, Savable
from headstart.tasks.task import Task
from headstart.tasks.user_code import excusing_drift

if TYPE_CHECKING:
    from headstart.report import Report

Progress = Callable[[float, float], None] | None
OnScore = Callable[[float], None] | None


@excusing_drift()
def train(
    task: Any,
    *,
    seed: int = 0,
    workers: int | None = None,
    output: PathLike | None = None,
    progress: Progress = None,
    on_score: OnScore = None,
    **options: Any,
) -> Run:
    """Learn a task from nothing. A list of maps gives a dictionary.

    With `output`, the run's knowledge is saved there, and the same call resumes an interrupted run.
    """
    seed, resources = _seed(seed), _resources(workers, progress, on_score)
    for name in "mapping", "input", "action":
        if options.get(name) is not None:
            raise HeadstartError(f"the option {name} is for transfer, since train has no source; leave it out")
    kind = "patch-dictionary" if registry.is_maps(task) else "reservoir-policy"
    output = _output(output, kind, options.get("add_to"))
    problem = registry.problem(task, **options)
    return saving.kept(lambda resources: problem.train(seed, resources), resources, output)


@excusing_drift()
def transfer(
    source: Any,
    task: Any,
    *,
    method: str = "auto",
    seed: int = 0,
    workers: int | None = None,
    output: PathLike | None = None,
    progress: Progress = None,
    on_score: OnScore = None,
    **options: Any,
) -> Run:
    """Learn a task with the help of a source: something learned, its file, or a list or folder of them.

    Of several, `run.details["source"]` is the index of the one that was chosen. `output` is as for `train`.
    """
    seed, resources, given = _seed(seed), _resources(workers, progress, on_score), registry.listed(source)
    output = _anchored(output)
    source, problem = registry.pair(given, task, options, learned=not registry.is_maps(given))
    if not (agent := hasattr(problem, "handed_over")):
        _output(output, "grid-policy" if registry.is_maps(task) else "reservoir-policy", *given)
    elif output is not None:
        sb3.check_output(output, given)
    problem.check(source, method)
    run = saving.kept(lambda resources: problem.transfer(source, method, seed, resources), resources, output)
    run = problem.handed_over(run, seed) if agent else run  # type: ignore[attr-defined]
    if len(given) > 1 and (index := run.details.get("source")) is not None:
        return replace(run, notes=(f"Of {len(given)} sources, {_label(given, index)} was chosen.", *run.notes))
    return run


def plan(
    source: Any, task: Any, *, method: str = "auto", seed: int = 0, save_mapping: PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """What `transfer` would copy where, as JSON values. The key "text" has it for people.

    `save_mapping` is a file for the mapping, to edit and pass back as `mapping`.
    """
    from headstart.mappings.mapping import Mapping

    given = registry.listed(source)
    save_mapping = _output(save_mapping, "mapping", options.get("mapping"))
    source, problem = registry.pair(given, task, options, learned=not registry.is_maps(given))
    problem.check(source, method)
    planned = problem.plan(source, method, _seed(seed))
    if len(given) > 1:
        planned["text"] = "\n".join([*(_label(given, index) for index in range(len(given))), "", planned["text"]])
    if save_mapping is not None:
        if not planned.get("mapping"):
            raise HeadstartError("this transfer uses no mapping, so there is none to save")
        Mapping.from_json(planned["mapping"]).save(save_mapping)
    return planned


@excusing_drift()
def evaluate(
    policy: Any,
    task: Any,
    *,
    episodes: int = 100,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> np.ndarray:
    """The return of each of so many fresh episodes, without learning."""
    episodes, resources = whole("episodes", episodes, most=10**7), _resources(workers, progress)
    policy = policy.policy if isinstance(policy, Run) else registry.saved(policy, "policy")
    if not hasattr(policy, "act"):
        raise HeadstartError("a dictionary cannot act; transfer it to a map first, and evaluate the result")
    return registry.problem(registry.find(task, **options), policy).evaluate(policy, episodes, _seed(seed), resources)


@excusing_drift()
def compare(
    source: Any,
    task: Any,
    *,
    methods: Sequence[str] | str | None = None,
    seeds: int | None = None,
    seed: int = 0,
    metric: str | None = None,
    threshold: float | None = None,
    output: PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    command: str | None = None,
    **options: Any,
) -> "Report":
    """Find out whether transfer helps: run each method and scratch at each seed, and judge them.

    The source is something learned, or a task that each seed learns first. That task shares the target's learner,
    steps and units; an option with `source_` before its name, such as `source_env`, goes to it alone. `output` is a
    folder for the report and for every finished run, so that the same call resumes. There are 10 seeds by default, or
    40 where each draws its own trip for a planner on a map.
    """
    from headstart import study
    from headstart.report import Report

    _check_callable(progress=progress)
    for name in "until", "minutes":
        if options.get(name) is not None:
            raise HeadstartError(f"{name} would give the arms different budgets; give compare steps and a threshold")
    if options.get("steps") is not None:
        whole("steps", options["steps"])
    output = _anchored(output)
    source, target = registry.pair(registry.listed(source), task, options, learned=False)
    target = target.in_study()
    judging: dict[str, Any] = {"seeds": seeds, "seed": seed, "metric": metric, "threshold": threshold}
    running: dict[str, Any] = {"workers": workers, "executor": executor, "cluster": cluster, "progress": progress}
    found = study.compare(source, target, methods=methods, folder=output, command=command, **judging, **running)
    return _published(Report(found))


def read_study(
    path: Any,
    *,
    score: str | None = None,
    baseline: str | None = None,
    metric: str | None = None,
    threshold: float | None = None,
    output: PathLike | None = None,
) -> "Report":
    """Judge a study's folder, a table of curves, or other tools' logs: a dict of each method's file, folder or glob.

    `score` is the logs' column or tag, and `baseline` the method without transfer, where they are not plain. The page
    goes to `output`, or into a study's folder.
    """
    from headstart import study
    from headstart.report import Report

    _output(output, "page")
    found = study.read(path, score=score, baseline=baseline, metric=metric, threshold=threshold)
    return _published(Report(found), output)


def imitate(
    teacher: Any,
    task: Any,
    *,
    steps: int = 50_000,
    units: int | None = None,
    env: dict[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    output: PathLike | None = None,
    progress: Progress = None,
) -> Run:
    """Learn to act like a teacher: an `observation -> action` function, an object with `predict`, or a saved file.

    The run's policy is a source like any other.
    """
    from headstart.training.imitation import imitation

    output = _output(output, "reservoir-policy", teacher)
    if sb3.is_model(teacher):
        teacher = sb3.teacher(teacher)
    elif registry.is_saved(teacher):
        teacher = teacher.policy if isinstance(teacher, Run) else registry.saved(teacher, "teacher")
    found = registry.find(task, env=env)
    if not isinstance(found, Task):
        raise HeadstartError("imitate needs an environment, not a map; give it maze.env()")
    with saving.locked(output):
        run = imitation(teacher, found, steps, units, _seed(seed), _resources(workers, progress))
        if output is not None:
            run.knowledge.save(output)
    return run


def show(thing: Any, *, output: PathLike | None = None, seed: int = 0, **options: Any) -> dict[str, Any]:
    """Describe a policy, a dictionary, a map or an environment, as JSON values. `output` gets a picture of it."""
    found = registry.saved(thing, "file") if registry.is_saved(thing) else registry.find(thing, **options)
    if isinstance(found, Task):
        if output is not None:
            raise HeadstartError(f"only policies, dictionaries and maps have pictures; show {found.name} without -o")
        from headstart.rollout.description import describe

        return describe(found, _seed(seed))
    if isinstance(found, Savable) and options:
        raise HeadstartError(f"the option {next(iter(options))} is for a task, not a saved file; leave it out")
    if isinstance(found, list) and len(found) > 1:
        raise HeadstartError("show takes one map at a time")
    if output is not None and sb3.is_agent(found):
        raise HeadstartError("a Stable-Baselines3 agent has no picture; show it without -o")
    subject = found[0] if isinstance(found, list) else found
    if output is not None:
        from headstart.report import pictures

        pictures.draw(subject, output, getattr(subject, "files", ()))
    return subject.describe()


def export(policy: Any, output: PathLike) -> None:
    """Write a reservoir policy as an ONNX model, which runs without headstart, or a map policy's route as CSV."""
    policy = registry.saved(policy, "policy")
    kind = policy.stored().kind
    if kind == "grid-policy":
        outputs.check(output, "route")
        storage.write(output, policy.route_csv())
    elif kind == "reservoir-policy":
        from headstart.reservoir.export import to_onnx

        outputs.check(output, "ONNX model")
        storage.write(output, to_onnx(policy))
    elif kind == sb3.KIND:
        raise HeadstartError("a Stable-Baselines3 agent does not export; `imitate` it, and export the result")
    else:
        raise HeadstartError(f"only reservoir policies and map policies export, and this is a {kind}")


def reproduce(
    paper: str,
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    output: PathLike | None = None,
    progress: Progress = None,
) -> Any:
    """Run the experiments of the "reservoir" or the "sparse" paper. The result has `text()` and `summary()`."""
    protocol = importlib.import_module(f"headstart.papers.{one_of('paper', paper, ('reservoir', 'sparse'))}")
    count = _resources(workers, progress).workers
    return protocol.reproduce(quick=quick, seed=_seed(seed), workers=count, folder=output, progress=progress)


def _seed(seed: int) -> int:
    return whole("seed", seed, least=0)


def _resources(workers: int | None, progress: Progress, on_score: OnScore = None) -> Resources:
    from loky import cpu_count  # it heeds a container's limit

    _check_callable(progress=progress, on_score=on_score)
    quiet = Resources(workers=cpu_count() if workers is None else whole("workers", workers, most=4096))
    return replace(quiet, progress=progress or quiet.progress, on_score=on_score or quiet.on_score)


def _check_callable(**functions: object) -> None:
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise HeadstartError(f"{name} must be a function, or None, not {function!r:.80}")


def _output(path: PathLike | None, kind: str, *inputs: object) -> Path | None:
    anchored = _anchored(path)
    if path is not None:
        outputs.check(path, kind, inputs)
    return anchored


def _anchored(path: PathLike | None) -> Path | None:
    """An environment may change the working folder."""
    if not isinstance(path, str | os.PathLike | None):
        raise HeadstartError(f"an output must be a path, not {path!r:.80}")
    return None if path is None else Path(path).absolute()


def _label(sources: list[Any], index: int) -> str:
    file = f" ({sources[index]})" if isinstance(sources[index], str | Path) else ""
    return f"source {index}{file}"


def _published(report: "Report", page: PathLike | None = None) -> "Report":
    if page is not None or report.study.folder is not None:
        report.save(page)
    return report
