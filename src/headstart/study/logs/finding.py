"""Other tools' logs: finding each method's files, choosing one score among them, and telling the runs apart."""

import glob
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from headstart.core.errors import HeadstartError, one_of
from headstart.core.tables import Table
from headstart.study.logs.events import Events
from headstart.study.logs.formats import SCORE, Columns, Evaluations, Log, Monitor, Panel, Series, key, sheet

KINDS = (Evaluations, Columns, Panel, Monitor, Events)  # where a run wrote several, the first that serves is read
_RLLIB = ("env_runners/episode_return_mean", "env_runners/episode_reward_mean", "episode_reward_mean")
EVALUATION = tuple(map(key, ("eval/mean_reward", *(f"evaluation/{name}" for name in _RLLIB))))
TRAINING = tuple(map(key, ("rollout/ep_rew_mean", "r", *_RLLIB, "charts/episodic_return")))
MAX_FILES = 1_000_000  # looked at under one folder


@dataclass(frozen=True)
class Found:
    """A log, and the file or subfolder that stands for its run."""

    log: Log
    run: Path
    loose: bool  # it lies among the files of other runs


def find(patterns: Sequence[str | os.PathLike[str]]) -> list[Found]:
    """The logs in those files, folders and globs."""
    matches: dict[Path, None] = {}
    found = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path.is_file():
            matches[path] = None
            found.append(Found(opened(path), path, loose=True))
        elif paths := [path] if path.is_dir() else sorted(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207
            matches |= dict.fromkeys(paths)
            found += [Found(log, one, loose=True) for one in paths if one.is_file() and (log := _recognised(one))]
        else:
            raise HeadstartError(f"there is no {pattern}; give a file, a folder or a glob")
    if len({one.log.path.parent for one in found}) > 1:
        found = [Found(one.log, one.run, loose=False) for one in found]
    for folder in filter(Path.is_dir, matches):
        logs = list(under(folder))
        if len(matches) > 1:
            found += [Found(log, folder, loose=False) for log in logs]
        elif logs:
            base = Path(os.path.commonpath([log.path.parent for log in logs]))
            found += [Found(log, base / log.path.relative_to(base).parts[0], log.path.parent == folder) for log in logs]
    if not found:
        raise HeadstartError(
            f"{', '.join(map(str, patterns)):.200} holds no log: no monitor.csv, progress.csv, evaluations.npz, "
            "event file, or CSV with a column of steps"
        )
    _check_none_is_empty({one.run for one in found}, list(matches))
    if any(isinstance(one.log, Monitor) and not _monitors_tests(one.log) for one in found):
        found = [one for one in found if not _monitors_tests(one.log)]
    return list({one.log.path.resolve(): one for one in found}.values())


def _check_none_is_empty(runs: set[Path], given: list[Path]) -> None:
    """A run that died before its first score leaves a folder that is named like the others, but for its number."""
    names = {re.sub(r"\d+", "", run.name) for run in runs if run.is_dir()}
    inner = {path for parent in {run.parent for run in runs if run not in given} for path in parent.iterdir()}
    for path in sorted({*given, *inner} - runs):
        if path.is_dir() and re.sub(r"\d+", "", path.name) in names and not any(under(path)):
            raise HeadstartError(f"{path} holds no log, unlike the runs beside it; finish that run, or remove it")


def opened(path: Path) -> Log:
    """The log in a file that the user named."""
    if "tfevents" in path.name:
        return Events(path)
    if log := Evaluations(path) if path.suffix == ".npz" else sheet(path):
        return log
    raise HeadstartError(f"{path} has no column of steps; a table of curves has the header method, seed, steps, score")


def under(folder: Path) -> Iterator[Log]:
    """The logs in a folder and its subfolders, but for hidden ones."""
    seen = 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (seen := seen + len(folders) + len(names)) > MAX_FILES:
            raise HeadstartError(f"{folder} holds over {MAX_FILES:,} files, the limit; give the logs' own folder")
        yield from (log for name in sorted(names) if (log := _recognised(Path(parent, name))))


def _monitors_tests(log: Log) -> bool:
    """Such a monitor counts the steps of the test episodes, not those of training."""
    in_name = re.search(r"(^|[-_.])(eval|evaluation|val|validation|test)[-_.\d]", log.path.name)
    in_folder = re.match(r"(eval|evaluation|test)([-_.](env|logs?|monitor)\b|$)", log.path.parent.name)
    return isinstance(log, Monitor) and bool(in_name or in_folder)


def _recognised(path: Path) -> Log | None:
    """A tool's file counts even if it is empty, or its run would be dropped in silence."""
    if path.name.startswith("."):
        return None
    if re.search(r"tfevents|evaluations.*\.npz$", path.name):
        return opened(path)
    if path.suffix.lower() not in (".csv", ".tsv"):
        return None
    if not (log := sheet(path)) and path.name.endswith(("progress.csv", "monitor.csv")):
        return (Monitor if path.name.endswith("monitor.csv") else Columns)(Table(path), [], [])
    return log


def choose(methods: dict[str, list[Found]], score: str | None) -> dict[str, tuple[str, list[Found]]]:
    """For each method, the key of a score and the logs of one kind to read it from. Methods share both if they can."""
    for kind in KINDS:
        if all(any(isinstance(one.log, kind) for one in found) for found in methods.values()):
            offers = {method: _offers(found, kind, score) for method, found in methods.items()}
            for name in next(iter(offers.values())):
                if all(name in offer for offer in offers.values()):
                    return {method: (name, offer[name]) for method, offer in offers.items()}
    chosen = {}
    for method, found in methods.items():
        options = [option for kind in KINDS for option in _offers(found, kind, score).items()]
        if not options:
            _refuse(found, score)
        chosen[method] = min(options, key=lambda option: option[0] in EVALUATION)
    if {"training", "evaluation"} <= {origin(name) for name, _ in chosen.values()}:
        read = ", ".join(f"{method} has {found[0].log.scores[name]}" for method, (name, found) in chosen.items())
        raise HeadstartError(f"scores from training cannot be compared with scores from evaluation ({read})")
    return chosen


def origin(score: str) -> str | None:
    """Whether the episodes behind a score were for "training" or for "evaluation", if its name says."""
    if re.match("eval|test", score):
        return "evaluation"
    return "training" if score in TRAINING or re.match("train|rollout", score) else None


def _offers(found: list[Found], kind: type[Log], score: str | None) -> dict[str, list[Found]]:
    """The wanted scores that every run has in logs of that kind, the best first, each with those logs."""
    logs = [one for one in found if isinstance(one.log, kind)]
    names = dict.fromkeys(name for one in logs for name in one.log.scores)
    likely = [name for name in names if re.search("rew|return|score", name)]
    wanted = [key(score)] if score else [*SCORE, *EVALUATION, *TRAINING, *(likely if len(likely) == 1 else ())]
    offers = {name: [one for one in logs if name in one.log.scores] for name in wanted if name in names}
    return {name: having for name, having in offers.items() if not _lacking(found, having)}


def _lacking(found: list[Found], having: list[Found]) -> list[Path]:
    """The runs that are like those which have a score, yet lack it."""

    def run(one: Found) -> str:  # TensorBoard downloads a file for each run and tag
        return re.sub(r"[-_,]tag[-_][^/\\]*\.csv$", "", str(one.run))

    runs = set(map(run, having))
    tools = {type(one.log) for one in found if run(one) in runs}
    return [one.run for one in found if run(one) not in runs and type(one.log) in tools and not _is_stub(one)]


def _is_stub(one: Found) -> bool:
    """A writer that is opened and closed, or that records only settings, leaves an event file without scalars."""
    return isinstance(one.log, Events) and one.run == one.log.path and not one.log.scores


def _refuse(found: list[Found], score: str | None) -> NoReturn:
    names = {name: spelled for one in found for name, spelled in one.log.scores.items()}
    for name in [key(score)] if score else [*SCORE, *TRAINING, *EVALUATION]:
        for kind in KINDS:
            if having := [one for one in found if isinstance(one.log, kind) and name in one.log.scores]:
                lacking = _lacking(found, having)[0]
                raise HeadstartError(f"{lacking} has no {names[name]}, unlike other runs; remove it, or name a score")
    choices = sorted(names.values(), key=lambda name: not re.search("rew|return|score", name, re.IGNORECASE))
    if score:
        one_of("score", score, choices)
    listed = ", ".join(choices[:12]) + ", ..." * (len(choices) > 12)
    raise HeadstartError(
        f"{found[0].log.path} has no column or tag that is plainly the score; give --score, from {listed or 'none'}"
    )


def runs(found: list[Found], score: str) -> list[Series]:
    """The runs in logs of one kind. Files of different folders are never one run."""
    folders: dict[tuple[Path | None, Path], list[Found]] = defaultdict(list)
    for one in found:
        folders[one.run if one.run.is_dir() else None, one.log.path.parent].append(one)
    held: dict[Path | None, list[Series]] = defaultdict(list)
    for (run, _), beside in folders.items():
        held[run] += beside[0].log.runs([one.log for one in beside], score, beside[0].loose)
    for run, series in held.items():
        if run and len(held) > 1 and sum(one.name is None for one in series) > 1:
            raise HeadstartError(
                f"{run} holds {len(series)} runs, where one belongs; give a glob that matches each run"
            )
    return list(itertools.chain(*held.values()))
