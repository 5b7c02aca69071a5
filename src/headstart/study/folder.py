"""A study's folder: what was asked, each finished run, and each look at the results.

study.json       the settings, seeds and methods, the looks, and digests of the results that it wrote
runs.jsonl       one line for each finished run, appended as it ends
METHOD.npz       the method's best policy so far
sources/         what each seed's source learned, or the given source
.headstart/      checkpoints of the runs that are under way

The folder may also hold the user's own files. None of them is replaced or deleted.
"""

import contextlib
import csv
import hashlib
import io
import json
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.core import outputs, settings, storage
from headstart.core.errors import HeadstartError
from headstart.core.run import Curve
from headstart.study.logs.formats import MAP_EPISODE
from headstart.study.result import Study
from headstart.study.trial import Trial, seeds_of

MANIFEST, CURVES, SUMMARY, PAGE = "study.json", "curves.csv", "summary.json", "report.html"
GIVEN = "given"  # in place of a seed: the one source that serves them all


class Folder:
    """The files of one study. Every write leaves them fit to resume from."""

    def __init__(self, path: storage.PathLike) -> None:
        self.path = Path(path)
        self.runs = self.path / "runs.jsonl"
        self._checkpoints = self.path.absolute() / ".headstart"
        self._opened = time.time()

    def policy(self, method: str) -> Path:
        """Where the method's best policy is."""
        return self.path / f"{method}.npz"

    def source(self, seed: int | str) -> Path:
        """Where that seed's source is."""
        return self.path / "sources" / f"{seed}.npz"

    def checkpoint(self, method: str, seed: int) -> Path:
        """Where that run keeps its state while it is under way."""
        return self._checkpoints / f"{method}-{seed}.npz"

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other processes out."""
        outputs.check_writable(self.path / MANIFEST)
        busy = f"another study is running in {self.path}; wait, or choose another folder"
        return outputs.locked(self.path / ".study.lock", busy)

    def manifest(self) -> dict[str, Any]:
        """What study.json holds. Format 1 had no key for its format."""
        with storage.reading(self.path / MANIFEST):
            saved = {"format": 1, "behaviour": {}, "written": []} | json.loads((self.path / MANIFEST).read_bytes())
            if saved["format"] > storage.FORMAT:
                raise HeadstartError(f"the study in {self.path} was saved by a newer headstart; upgrade to open it")
            return {key: saved[key] for key in ("format", "about", "behaviour", "seeds", "methods", "looks", "written")}

    def begin(self, about: dict[str, Any], behaviour: dict[str, Any], seeds: int, methods: list[str]) -> None:
        """Start a study here, or take up the one that is here if this one only adds seeds or methods to it."""
        asked = {"format": storage.FORMAT, "about": about, "behaviour": behaviour, "seeds": seeds, "methods": methods}
        saved = self.manifest() if (self.path / MANIFEST).exists() else None
        change = saved and _change(saved, asked)
        if change and any(self.trials()):
            raise HeadstartError(
                f"{self.path} holds a study with {change}; it can only gain seeds or methods, "
                "so repeat its settings or choose another folder"
            )
        ours = set() if saved is None else {self.runs, self.source(GIVEN)} if change else set(self._files(saved))
        taken = [path for path in self._files(asked) if path not in ours and path.exists()]
        self._refuse([*taken, *(self.path / name for name in (CURVES, SUMMARY) if self.is_edited(name))])
        outputs.check(self.path / PAGE, "page")
        outputs.check_writable(self.source(GIVEN))
        if change:  # no run had finished
            self.tidy()
        self._write((saved or {"looks": [], "written": []}) | asked)

    def save(self, path: Path, stored: storage.Stored) -> None:
        """Write a policy or a source."""
        outputs.check(path, stored.kind)
        storage.save(path, stored)

    def add(self, trial: Trial) -> None:
        """Record a finished run. Its line starts with the line break, which closes a line that a crash left torn."""
        try:
            with self.runs.open("ab") as file:
                file.write(b"\n" + json.dumps(trial.to_json()).encode())
        except OSError as error:
            raise HeadstartError(f"cannot write {self.runs}: {error.strerror}") from error

    def trials(self) -> Iterator[Trial]:
        """The finished runs. A torn line is a run that did not finish."""
        if self.runs.exists():
            with storage.reading(self.runs), self.runs.open("rb") as file:
                for line in file:
                    with contextlib.suppress(ValueError):
                        yield Trial.from_json(json.loads(line))

    def finish(self, trials: Iterable[Trial]) -> Study:
        """Record a look at the results, unless these same results were judged before, and write them."""
        manifest = self.manifest()
        look = {"seeds": manifest["seeds"], "methods": sorted(manifest["methods"])}
        manifest["looks"] += [look] * (look not in manifest["looks"])
        study = self._study(manifest, trials)
        curves = _curves(study.trials, study.curves, marked=study.paired)
        results = {CURVES: curves, SUMMARY: json.dumps(study.summary(), indent=2).encode()}
        self._refuse([self.path / name for name in results if self.is_edited(name)])
        manifest["written"] = sorted({*manifest["written"], *map(_digest, results.values())})
        self._write(manifest)
        for name, content in results.items():
            storage.write(self.path / name, content)
        self.tidy()
        return study

    def study(self) -> Study:
        """The study at its last look."""
        return self._study(self.manifest(), self.trials())

    def is_edited(self, name: str) -> bool:
        """Is there a file of that name which is not as this study wrote it?"""
        if not (path := self.path / name).exists():
            return False
        if not (self.path / MANIFEST).exists() or not path.is_file():
            return True
        manifest = self.manifest()
        if manifest["format"] == 1 and manifest["looks"]:  # it kept no digests, and wrote each curve whole
            trials = self.study().trials
            curves = {method: [trial.curve for trial in runs] for method, runs in trials.items()}
            manifest["written"] = [_digest(_curves(trials, curves, marked=False))]
        with storage.reading(path):
            return _digest(path.read_bytes()) not in manifest["written"]

    def tidy(self) -> None:
        """Remove what only unfinished runs need, and what a crash left half written."""
        for checkpoint in self._checkpoints.glob("*-[0-9]*.npz"):
            checkpoint.unlink()
        for partial in [*self.path.glob(".*.partial"), *self._checkpoints.glob(".*.partial")]:
            with contextlib.suppress(OSError):  # a newer one may be another command's, which is still writing it
                if re.fullmatch(r"\.[0-9a-f]{32}", partial.stem) and partial.stat().st_mtime < self._opened:
                    partial.unlink()
        with contextlib.suppress(OSError):
            self._checkpoints.rmdir()

    def _study(self, manifest: dict[str, Any], trials: Iterable[Trial]) -> Study:
        if not manifest["looks"]:
            raise HeadstartError(f"the study in {self.path} is unfinished; run its command again to resume it")
        with storage.reading(self.path):
            last = manifest["looks"][-1]
            methods = [method for method in manifest["methods"] if method in last["methods"]]
            study = Study.of(trials, manifest["about"], methods, last["seeds"])
            return replace(
                study,
                look=max(sum(look["seeds"] > 1 for look in manifest["looks"]), 1),
                best={method: stored for method in methods if (stored := _kept(self.policy(method)))},
                source=_kept(self._sources(manifest)[0]),
                folder=self.path,
                paired=study.paired and manifest["format"] > 1,
            )

    def _sources(self, manifest: dict[str, Any]) -> list[Path]:
        fixed = manifest["about"]["settings"]
        given = "file" in fixed["source"]
        return [self.source(seed) for seed in ([GIVEN] if given else seeds_of(fixed["seed"], manifest["seeds"]))]

    def _files(self, manifest: dict[str, Any]) -> list[Path]:
        """What the runs of that study write."""
        return [self.runs, *map(self.policy, manifest["methods"]), *self._sources(manifest)]

    def _refuse(self, taken: list[Path]) -> None:
        if taken:
            raise HeadstartError(
                f"{taken[0]} is not as this study wrote it, and would be overwritten; move it, or choose another folder"
            )

    def _write(self, manifest: dict[str, Any]) -> None:
        storage.write(self.path / MANIFEST, json.dumps(manifest, indent=2).encode())


def _change(saved: dict[str, Any], asked: dict[str, Any]) -> str | None:
    """The first way in which the saved study is not a part of the one asked for."""
    if saved["format"] != asked["format"]:
        return "the runs of an earlier headstart, which learned and tested otherwise (`report` still reads them)"
    if asked["seeds"] < saved["seeds"]:
        return f"seeds={saved['seeds']}, not {asked['seeds']}"
    if not set(saved["methods"]) <= set(asked["methods"]):
        return f"methods {', '.join(saved['methods'])}, not {', '.join(asked['methods'])}"
    old, new = (
        one["about"]["settings"] | {"headstart": one["about"]["versions"]["headstart"]} for one in (saved, asked)
    )
    return settings.difference(old, new) or settings.difference(saved["behaviour"], asked["behaviour"])


def _kept(path: Path) -> storage.Stored | None:
    """A policy or source, which only the page's pictures need: the user may have deleted or replaced it."""
    with contextlib.suppress(HeadstartError):
        return storage.load(path)
    return None


def _curves(trials: dict[str, list[Trial]], curves: dict[str, list[Curve]], marked: bool) -> bytes:
    """One row for each point, at full precision. If `marked`, a last column tells that the points are episodes."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "seed", "steps", "score", *[MAP_EPISODE] * marked])
    for method, runs in trials.items():
        for trial, curve in zip(runs, curves[method], strict=True):
            columns = [curve.steps.astype(int), curve.score, *[curve.position] * marked]
            points = zip(*(column.tolist() for column in columns), strict=True)
            writer.writerows((method, trial.seed, *point) for point in points)
    return text.getvalue().encode()


def _digest(content: bytes) -> str:
    """Git may change the line ends of a text file."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
