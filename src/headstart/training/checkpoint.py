"""The checkpoint of a long run: the outcome of every batch so far, filed under a digest of the batch.

A learner's trials depend only on its seed and on earlier outcomes. So a run resumes by starting again and reading
its outcomes from here, and ends with exactly the numbers of an unbroken run.
"""

import contextlib
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, RolloutResult

KIND = "reservoir-checkpoint"
INTERVAL = 2.0  # seconds between saves, or more if saving would take over a twentieth of the time


@contextlib.contextmanager
def journalled(evaluator: Evaluator, path: Path | None, settings: dict[str, Any]) -> Iterator[Evaluator]:
    """The evaluator with a memory at `path`, which is saved as it goes, and removed when the block ends well."""
    if path is None:
        yield evaluator
        return
    journal = _Journal(evaluator, path, settings)
    try:
        yield journal
    except KeyboardInterrupt:
        journal.save()
        raise
    path.unlink(missing_ok=True)


class _Journal:
    def __init__(self, evaluator: Evaluator, path: Path, settings: dict[str, Any]) -> None:
        self._evaluator, self._path, self._settings = evaluator, path, settings
        self._entries = self._read() if path.exists() else {}
        self._due = time.monotonic() + INTERVAL

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        name = _digest(batch)
        if name in self._entries:
            with storage.reading(self._path):
                outcome = _unpack(self._entries[name], batch)
            if outcome.steps <= allowance:
                return outcome
        outcome = self._evaluator.play(batch, allowance)
        if outcome.complete or batch.record:
            self._entries[name] = _pack(outcome, batch)
        if time.monotonic() > self._due:
            self.save()
        return outcome

    def save(self) -> None:
        began, entries = time.monotonic(), self._entries.values()
        arrays = {
            "trials": np.array(list(self._entries), np.uint64),
            "sizes": np.array([len(entry) for entry in entries], np.int64),
            "numbers": np.concatenate([[], *entries]),
        }
        if arrays["numbers"].nbytes < storage.MAX_BYTES // 2:  # beyond that, the run resumes from an earlier point
            storage.save(self._path, storage.Stored(KIND, {"settings": self._settings}, arrays))
        self._due = time.monotonic() + max(INTERVAL, 20 * (time.monotonic() - began))

    def _read(self) -> dict[int, np.ndarray]:
        stored = storage.load(self._path)
        with storage.reading(self._path):
            for name, value in self._settings.items():
                before = stored.header["settings"].get(name)
                if before != value and not (name == "steps" and before < value):  # a run may gain steps
                    raise HeadstartError(
                        f"{self._path} is an unfinished run with {_difference(name, before, value)}; "
                        "repeat its command to resume it, or delete it"
                    )
            entries = np.split(stored.arrays["numbers"], np.cumsum(stored.arrays["sizes"]))[:-1]
            return dict(zip(stored.arrays["trials"].tolist(), entries, strict=True))


def _difference(name: str, before: Any, now: Any) -> str:
    if name == "task" and before["name"] == now["name"]:
        return f"another task (the code or keywords of {now['name']} have changed)"
    if name in ("task", "learner") and before["name"] != now["name"]:
        before, now = before["name"], now["name"]
    return f"{'more' if name == 'steps' else 'another'} {name} ({before!s:.80}, now {now!s:.80})"


def _digest(batch: RolloutBatch) -> int:
    digest = hashlib.sha256(repr((batch.sarsa, batch.floor, batch.horizon, batch.record)).encode())
    for array in batch.weights, batch.keys, batch.scaler.centre, batch.scaler.gain:
        digest.update(array.tobytes())
    return int.from_bytes(digest.digest()[:8])


def _pack(outcome: RolloutResult, batch: RolloutBatch) -> np.ndarray:
    learned = outcome.weights if batch.sarsa.rate else np.zeros(0)
    with np.errstate(invalid="ignore"):  # a trace holds keys, whose bits may spell NaN
        return np.concatenate(
            [outcome.steps, outcome.returns, outcome.lengths, learned, outcome.trace], None, dtype=float
        )


def _unpack(numbers: np.ndarray, batch: RolloutBatch) -> RolloutResult:
    sizes = [1, batch.keys.size, batch.keys.size, batch.weights.size if batch.sarsa.rate else 0]
    steps, returns, lengths, learned, trace = np.split(numbers, np.cumsum(sizes))
    return RolloutResult(
        int(steps[0]),
        returns.reshape(batch.keys.shape),
        lengths.reshape(batch.keys.shape).astype(np.int64),
        learned.reshape(batch.weights.shape).astype(np.float32) if len(learned) else batch.weights,
        trace.reshape(int(steps[0]), -1).astype(np.float32),
    )
