"""A study's folder: what was asked, each finished run, and each look at the results.

study.json       the settings, seeds and methods, and the looks
runs.jsonl       one line for each finished run, appended as it ends
METHOD.npz       the method's best policy so far
sources/         what each seed's source learned, or the given source
checkpoints/     runs that are under way
"""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.study.trial import Trial

MANIFEST = "study.json"
RESULTS = ("curves.csv", "summary.json", "report.html")


class Folder:
    """The files of one study. Every write leaves them fit to resume from."""

    def __init__(self, path: storage.PathLike) -> None:
        self.path = Path(path)
        self.journal = self.path / "runs.jsonl"

    def policy(self, method: str) -> Path:
        """Where the method's best policy is."""
        return self.path / f"{method}.npz"

    def source(self, seed: int | str) -> Path:
        """Where that seed's source is."""
        return self.path / "sources" / f"{seed}.npz"

    def checkpoint(self, method: str, seed: int) -> Path:
        """Where that run keeps its state while it is under way."""
        return self.path.absolute() / "checkpoints" / f"{method}-{seed}.npz"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The lock goes with this process, however that ends."""
        storage.check_writable(self.path / MANIFEST)
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise HeadstartError(f"another study is running in {self.path}; wait, or choose another folder") from None
        except OSError as error:
            raise HeadstartError(f"cannot write in {self.path}: {error.strerror}") from error
        try:
            yield
        finally:
            lock.release()

    def manifest(self) -> dict[str, Any]:
        """What study.json holds."""
        with storage.reading(self.path / MANIFEST):
            saved = json.loads((self.path / MANIFEST).read_bytes())
            return {key: saved[key] for key in ("about", "seeds", "methods", "looks")}

    def begin(self, about: dict[str, Any], seeds: int, methods: list[str]) -> None:
        """Start a study here, or take up the one that is here if this one only adds seeds or methods to it."""
        looks = []
        if not (self.path / MANIFEST).exists():
            ours = [*(self.path / name for name in RESULTS), *map(self.policy, methods), self.journal]
            ours += [self.path / "sources", self.path / "checkpoints"]
            if taken := next((path for path in ours if path.exists()), None):
                raise HeadstartError(f"{taken} is not from a study and would be overwritten; choose another folder")
        else:
            saved = self.manifest()
            looks = saved["looks"]
            if change := _change(saved, about, seeds, methods):
                if self.journal.exists() or any(self.path.glob("sources/[0-9]*.npz")):
                    raise HeadstartError(
                        f"{self.path} holds a study with {change}; it can only gain seeds or methods, "
                        "so repeat its settings or choose another folder"
                    )
                self.tidy()  # no run had finished
        self._write({"about": about, "seeds": seeds, "methods": methods, "looks": looks})

    def add(self, trial: Trial) -> None:
        """Record a finished run. Its line starts with the line break, which closes a line that a crash left torn."""
        try:
            with self.journal.open("ab") as file:
                file.write(b"\n" + json.dumps(trial.to_json()).encode())
        except OSError as error:
            raise HeadstartError(f"cannot write {self.journal}: {error.strerror}") from error

    def trials(self) -> Iterator[Trial]:
        """The finished runs. A torn line is a run that did not finish."""
        if self.journal.exists():
            with storage.reading(self.journal), self.journal.open("rb") as file:
                for line in file:
                    with contextlib.suppress(ValueError):
                        yield Trial.from_json(json.loads(line))

    def record_look(self) -> None:
        """Note that the results are about to be judged, unless these same results were judged before."""
        manifest = self.manifest()
        look = {"seeds": manifest["seeds"], "methods": sorted(manifest["methods"])}
        if look not in manifest["looks"]:
            self._write(manifest | {"looks": [*manifest["looks"], look]})

    def tidy(self) -> None:
        """Remove what only unfinished runs need."""
        shutil.rmtree(self.path / "checkpoints", ignore_errors=True)
        for partial in self.path.glob(".*.partial"):
            partial.unlink()

    def _write(self, manifest: dict[str, Any]) -> None:
        storage.write(self.path / MANIFEST, json.dumps(manifest, indent=2).encode())


def _change(saved: dict[str, Any], about: dict[str, Any], seeds: int, methods: list[str]) -> str | None:
    """The first way in which the saved study is not a part of the one asked for."""
    if seeds < saved["seeds"]:
        return f"seeds={saved['seeds']}, not {seeds}"
    if not set(saved["methods"]) <= set(methods):
        return f"methods {', '.join(saved['methods'])}, not {', '.join(methods)}"
    old, new = (one["settings"] | {"headstart": one["versions"]["headstart"]} for one in (saved["about"], about))
    return _difference(old, json.loads(json.dumps(new)))


def _difference(old: Any, new: Any, name: str = "") -> str | None:
    if isinstance(old, dict) and isinstance(new, dict):
        differences = (_difference(old.get(key), new.get(key), f"{name} {key}".lstrip()) for key in old | new)
        return next(filter(None, differences), None)
    was, now = ("the default" if value is None else f"{value!s:.60}" for value in (old, new))
    return None if old == new else f"{name}={was}, not {now}"
