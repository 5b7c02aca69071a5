"""A study that was already run: from its folder, or from the curves and logs of other tools."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.core.errors import HeadstartError
from headstart.core.storage import PathLike
from headstart.study import metrics
from headstart.study.folder import CURVES, MANIFEST, Folder
from headstart.study.logs import alignment, finding
from headstart.study.logs.finding import Found
from headstart.study.logs.formats import MAP_EPISODE, SCORE, Columns, Monitor, Series, visible
from headstart.study.result import Study
from headstart.study.trial import SCRATCH, Trial

MAX_METHODS = 50

Paths = PathLike | Sequence[PathLike]


def read(
    paths: Paths | Mapping[str, Paths],
    *,
    score: str | None = None,
    baseline: str | None = None,
    metric: str | None = None,
    threshold: float | None = None,
) -> Study:
    """Judge a study's folder, a table of curves, a folder of methods' logs, or each method's files, folders or globs.

    Methods come as a dict, or as a list of "NAME=PATH". `score` is the column or tag to read, and `baseline` the
    method without transfer.
    """
    threshold = metrics.checked_threshold(threshold)
    metric = None if metric is None else metrics.checked(metric)
    for name, value in ("score", score), ("baseline", baseline):
        if not isinstance(value, str | None):
            raise HeadstartError(f"{name} must be a name, not {value!r:.80}")
    given = _arguments(paths)
    if isinstance(given, Path) and (given / MANIFEST).is_file():
        return _from_folder(Folder(given), score, baseline, metric, threshold)
    return replace(_from_logs(given, score, baseline), metric=metric or "auc", given_threshold=threshold)


def _arguments(paths: Any) -> Path | dict[str, list[PathLike]]:
    """One path, or each method's. A shell expands a glob into further arguments, which belong to the name before."""
    if isinstance(paths, Mapping) and paths:
        return {visible(str(method)): _paths(given) for method, given in paths.items()}
    given = _paths(paths)
    named = [isinstance(path, str) and "=" in path and not Path(path).exists() for path in given]
    if len(given) == 1 and not named[0]:
        return Path(given[0]).expanduser()
    if not named[0]:
        raise HeadstartError(f"say which method {given[0]} belongs to, as in scratch=logs/fresh tuned=logs/tuned")
    methods: dict[str, list[PathLike]] = {}
    for path, has_name in zip(given, named, strict=True):
        if has_name:
            method, _, path = str(path).partition("=")
        methods.setdefault(visible(method), []).extend(_paths(path))
    return methods


def _paths(given: Any) -> list[PathLike]:
    paths = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise HeadstartError(f"give a file, a folder or a glob, not {given!r:.80}")
    return paths


def _from_folder(
    home: Folder, score: str | None, baseline: str | None, metric: str | None, threshold: float | None
) -> Study:
    if score is not None:
        raise HeadstartError(f"{home.path} is a study of headstart's, which has one score; leave out score")
    fixed = study = home.study()
    if home.is_edited(CURVES):
        caveat = f"{CURVES} was changed after the study wrote it, so its rows are judged, not the study's own runs."
        study = _from_logs(home.path / CURVES, None, baseline)
        study = replace(study, look=fixed.look, caveats=(caveat, *study.caveats))
    study = replace(
        study,
        trials=_baseline_first(study.trials, baseline),
        metric=metric or fixed.metric,
        given_threshold=fixed.given_threshold if threshold is None else threshold,
    )
    other_threshold = threshold not in (None, fixed.threshold)
    if (study.metric, study.baseline) != (fixed.metric, fixed.baseline) or (
        other_threshold and study.metric == "steps_to_threshold"
    ):
        fixed_test = f"{metrics.METRICS[fixed.metric]} against {fixed.baseline}"
        caveat = f"The study fixed its test beforehand ({fixed_test}); this later choice only explores."
        return replace(study, caveats=(caveat, *study.caveats), folder=None)
    return replace(study, folder=None) if other_threshold else study  # the folder's page stays the fixed one


def _from_logs(given: Path | dict[str, list[PathLike]], score: str | None, baseline: str | None) -> Study:
    if isinstance(given, Path) and (given / CURVES).is_file():
        given = given / CURVES
    one_file = isinstance(given, Path) and not given.is_dir()
    methods = _methods(given)
    chosen = finding.choose(methods, score)
    series: dict[str, list[Series]] = {}
    for method, (name, found) in chosen.items():
        runs = finding.runs(found, name)
        series |= _by_method(runs) if one_file else {method: _own(runs, method)}
    series = _baseline_first(series, baseline)

    trials = {method: _trials(method, runs) for method, runs in series.items()}
    logs = [one.log for _, found in chosen.values() for one in found]
    on_maps = all(isinstance(log, Columns) and log.column([MAP_EPISODE]) is not None for log in logs)
    monitored = [isinstance(log, Monitor) for log in logs]
    trials, span, caveats = alignment.aligned(trials, on_maps, from_zero=all(monitored))
    repeated = sum(len(run.steps) for runs in series.values() for run in runs)
    if repeated := repeated - sum(len(trial.curve.steps) for runs in trials.values() for trial in runs):
        caveats.append(f"Scores at one step of one run were averaged ({repeated:,} such row{'s' * (repeated > 1)}).")
    first, *others = trials
    title = given.resolve().name if isinstance(given, Path) else f"{', '.join(others)} against {first}"
    paired = on_maps and len({tuple(trial.seed for trial in runs) for runs in trials.values()}) == 1
    notes = (*_what_was_read(chosen), *caveats)
    return Study(trials, span, about={"target": title}, caveats=notes, paired=paired, noisy=any(monitored))


def _methods(given: Path | dict[str, list[PathLike]]) -> dict[str, list[Found]]:
    """The logs of each method. A folder has a subfolder, or else a file, for each; one file has them all."""
    if isinstance(given, Path) and given.is_dir():
        parts = sorted({given / log.path.relative_to(given).parts[0] for log in finding.under(given)})
        folders = {visible(part.name): part for part in parts if part.is_dir()}
        given = {
            name: [part] for name, part in (folders or {visible(part.stem): part for part in parts}).items()
        } or given
    if isinstance(given, Path):
        return {"": finding.find([given])}
    methods = {method: finding.find(paths) for method, paths in given.items()}
    owners: dict[Path, str] = {}
    for method, found in methods.items():
        for one in found:
            shared = len(found) == 1 and one.run.is_file()  # a table may hold the rows of several methods
            if (owner := owners.setdefault(one.log.path.resolve(), method)) != method and not shared:
                raise HeadstartError(f"{one.log.path} is among the logs of both {owner} and {method}; narrow the paths")
    return methods


def _by_method(runs: list[Series]) -> dict[str, list[Series]]:
    methods: dict[str, list[Series]] = {}
    for run in runs:
        if run.method is None or run.name is None:
            lacking = "seed" if run.method else "method"
            raise HeadstartError(
                f"{run.path} has no column {lacking}; give a table of method, seed, steps and score, "
                "or each method's logs, as in scratch=logs/fresh tuned=logs/tuned"
            )
        methods.setdefault(run.method, []).append(run)
    return methods


def _own(runs: list[Series], method: str) -> list[Series]:
    """The method's runs, where its files also say whose each run is."""
    named = [run for run in runs if run.method and run.method.casefold() == method.casefold()]
    others = {run.method.casefold() for run in runs if run.method} - {method.casefold()}
    if named and others:
        return named
    if len(others) > 1 and all(isinstance(run.name, int) for run in runs):
        raise HeadstartError(f"{runs[0].path} holds the methods {', '.join(sorted(others)):.200}, but not {method}")
    return runs


def _baseline_first(methods: dict[str, list[Any]], baseline: str | None) -> dict[str, list[Any]]:
    listed = ", ".join(list(methods)[:12]) or "none"
    if not 2 <= len(methods) <= MAX_METHODS:
        raise HeadstartError(f"a verdict needs a baseline and 1 to {MAX_METHODS - 1} other methods, but found {listed}")
    first = next((name for name in methods if name.casefold() == (baseline or SCRATCH).casefold()), None)
    if first is None:
        raise HeadstartError(f"there is no baseline named {baseline or SCRATCH}; give --baseline, from {listed}")
    return {first if baseline else SCRATCH: methods[first]} | {name: methods[name] for name in methods if name != first}


def _trials(method: str, runs: list[Series]) -> list[Trial]:
    """A run is known by its seed in a table, and otherwise by its file."""
    one_file, trials = len({run.path for run in runs}) == 1, []
    for run in runs:
        place = visible(str(run.path)) + ("" if run.name is None else f" ({run.name})")
        curve = alignment.curve(run.steps, run.score, f"{method} in {place}")
        trials.append(Trial(method, run.name if one_file and run.name is not None else place, curve))
    return sorted(trials, key=lambda trial: (isinstance(trial.seed, str), trial.seed))


def _what_was_read(chosen: dict[str, tuple[str, list[Found]]]) -> list[str]:
    """A sentence for each kind of log. Plain curves need none."""
    counts: dict[tuple[str, str], list[str]] = {}
    for method, (name, found) in chosen.items():
        log = found[0].log
        if method or name not in SCORE:
            origin = finding.origin(name)
            kind = f"The scores are from {origin}." if origin else "It may be from training or from evaluation."
            files = f"{len(found)} file{'s' * (len(found) > 1)}" + f" for {method}" * bool(method)
            counts.setdefault((f"{log.scores[name]} from {log.tool}", f"{kind} {log.caveat}"), []).append(files)
    return [f"Read {what}: {', '.join(files)}. {kind}".strip() for (what, kind), files in counts.items()]
