"""The checkpoint of a run, from which it resumes to exactly the numbers of an unbroken one.

What a run asks of its evaluator depends only on its seed and on earlier results. So the checkpoint files each result
under a digest of its batch, and a run resumes by starting again and reading them. A learner that steps the environment
itself keeps its own state here too.
"""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.core.settings import difference
from headstart.learners.budget import Budget
from headstart.learners.state import Arrays, network_arrays, network_from, prefixed, under
from headstart.reservoir.policy import KIND as POLICY_KIND
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, RolloutResult
from headstart.rollout.python import record
from headstart.rollout.random_play import warm_up
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

KIND = "reservoir-checkpoint"
INTERVAL = 2.0  # seconds between saves, or more if saving would take over a twentieth of the time
REPLAYED = 300  # steps, on resuming


class Checkpoint:
    """An `Evaluator` with a memory at `path`, and the `Checkpoint` that a learner is given. Without a path, neither."""

    def __init__(
        self, task: Task, evaluator: Evaluator, path: Path | None, settings: dict[str, Any], budget: Budget
    ) -> None:
        self._task, self._evaluator, self._path, self._settings, self._budget = task, evaluator, path, settings, budget
        self._results: dict[int, np.ndarray] = {}
        self._recorded: Arrays = {}  # the transitions of the warm-up, and of batches that were recorded
        self._state: Callable[[], Arrays] = dict  # the learner's and the budget's, as they were last kept
        self._policy: Callable[[], storage.Stored | None] = lambda: None
        self._began = 0  # the step at which the learner did
        if path and path.exists():
            self._read(path)
        self._due = time.monotonic() + INTERVAL

    @contextlib.contextmanager
    def saving(self, policy: Callable[[], storage.Stored | None]) -> Iterator[None]:
        """Save as the block goes on and when it ends, with the best `policy` so far.

        The file is left for whoever keeps the result to delete.
        """
        self._policy = policy
        try:
            yield
        except KeyboardInterrupt:
            self._save()
            raise
        except HeadstartError as error:
            if not (self._path and self._path.exists()):  # it was too short to be worth keeping
                raise
            self._save()
            raise HeadstartError(f"{error}; the best policy so far is in {self._path}") from error
        self._save()

    def play(self, batch: RolloutBatch, allowance: int = UNLIMITED) -> RolloutResult:
        if self._path is None:
            return self._evaluator.play(batch, allowance)
        return self._recalled(batch, allowance) or self._filed(batch, self._evaluator.play(batch, allowance))

    def record(self, batch: RolloutBatch, allowance: int) -> tuple[RolloutResult, Transitions]:
        if self._path is None:
            return record(self._task, batch, allowance)
        name = f"{_digest(batch)}_"
        if (steps := under(name, self._recorded)) and (result := self._recalled(batch, allowance)):
            return result, Transitions(**steps)
        result, transitions = record(self._task, batch, allowance)
        self._recorded |= prefixed(name, vars(transitions)) if result.complete else {}
        return self._filed(batch, result), transitions

    def warm_up(self, seed: int, steps: int) -> Transitions:
        """The run's random play.

        Code is not all that can be edited, so on resuming its start is played again. An environment that does not
        even repeat itself cannot be judged so.
        """
        name = f"warm_up_{steps}_"
        if not (stored := under(name, self._recorded)):
            transitions = warm_up(self._task, seed, steps)
            self._recorded |= prefixed(name, vars(transitions))
            return transitions
        transitions, count = Transitions(**stored), min(steps, REPLAYED)

        def seen(played: Transitions) -> bytes:
            return played.inputs[:count].tobytes() + played.rewards[:count].tobytes()

        now = seen(warm_up(self._task, seed, count))
        if now != seen(transitions) and now == seen(warm_up(self._task, seed, count)):
            raise HeadstartError(
                f"{self._path} is an unfinished run in which {self._task.name} behaved otherwise: a stored episode no "
                "longer replays; undo the change to resume it, or delete it"
            )
        return transitions

    def resume(self) -> Arrays | None:
        budget, state = self._budget, self._state()
        self._began = budget.spent
        with storage.reading(self._path or ""):
            if not state or state["steps"][0] != self._began:  # with more steps, the warm-up may have grown
                return None
            _, budget.spent, budget.next_check = state["steps"].tolist()
            *passed, budget.best = (network_from(f"{i}_", state) for i in range(len(state["points"]) + 1))
            budget.policies = dict(zip(state["points"].tolist(), passed, strict=True))
        budget.critic = under("critic_", state)
        return under("learner_", state)

    def keep(self, state: Arrays) -> None:
        if self._path is None:
            return
        budget = self._budget
        steps, critic = [self._began, budget.spent, budget.next_check], budget.critic
        points, networks = list(budget.policies), [*budget.policies.values(), budget.best]

        def arrays() -> Arrays:
            found = {"steps": np.array(steps), "points": np.array(points, np.int64)}
            for i, network in enumerate(networks):
                found |= network_arrays(f"{i}_", network)
            return found | prefixed("critic_", critic) | prefixed("learner_", state)

        self._state = arrays
        if time.monotonic() > self._due:
            self._save()

    def _recalled(self, batch: RolloutBatch, allowance: int) -> RolloutResult | None:
        numbers = self._results.get(_digest(batch))
        with storage.reading(self._path or ""):
            return _unpack(numbers, batch) if numbers is not None and numbers[0] <= allowance else None

    def _filed(self, batch: RolloutBatch, result: RolloutResult) -> RolloutResult:
        if result.complete:
            self._results[_digest(batch)] = _pack(result, batch)
        if time.monotonic() > self._due:
            self._save()
        return result

    def _save(self) -> None:
        if self._path is None:
            return
        began, results, policy = time.monotonic(), self._results.values(), self._policy()
        arrays = {
            "trials": np.array(list(self._results), np.uint64),
            "sizes": np.array([len(result) for result in results], np.int64),
            "numbers": np.concatenate([[], *results]),
        }
        arrays |= prefixed("recorded_", self._recorded) | prefixed("state_", self._state())
        arrays |= prefixed("policy_", policy.arrays if policy else {})
        if sum(array.nbytes for array in arrays.values()) < storage.MAX_BYTES:  # or else an earlier point must do
            header = {"settings": self._settings, "policy": policy and policy.header}
            storage.save(self._path, storage.Stored(KIND, header, arrays))
        self._due = time.monotonic() + max(INTERVAL, 20 * (time.monotonic() - began))

    def _read(self, path: Path) -> None:
        stored = storage.load(path)
        with storage.reading(path):
            saved, asked = dict(stored.header["settings"]), self._settings
            if saved.get("steps", 0) < asked.get("steps", 0):  # a run may gain steps
                saved["steps"] = asked["steps"]
            if change := difference(saved, asked):
                raise HeadstartError(
                    f"{path} is an unfinished run with {change}; repeat its command to resume it, or delete it"
                )
            results = np.split(stored.arrays["numbers"], np.cumsum(stored.arrays["sizes"]))[:-1]
            self._results = dict(zip(stored.arrays["trials"].tolist(), results, strict=True))
        self._recorded, self._state = under("recorded_", stored.arrays), lambda: under("state_", stored.arrays)


def best_policy(checkpoint: storage.Stored) -> storage.Stored:
    """The policy that the run would have handed over when it was saved."""
    if not checkpoint.header.get("policy"):
        raise HeadstartError("this checkpoint holds no policy yet; repeat its command to resume the run")
    return storage.Stored(POLICY_KIND, checkpoint.header["policy"], under("policy_", checkpoint.arrays))


def _digest(batch: RolloutBatch) -> int:
    """A batch that format 1 could hold has the digest that it had there."""
    digest = hashlib.sha256(repr((batch.sarsa, -np.inf, batch.horizon, 0)).encode())
    for array in batch.weights, batch.keys, batch.scaler.centre.astype(np.float32), batch.scaler.gain:
        digest.update(array.tobytes())
    for name in "squashed", "hears_actions":
        digest.update(b"".join(f"{name}{i}".encode() for i in np.flatnonzero(getattr(batch, name))))
    return int.from_bytes(digest.digest()[:8])


def _pack(result: RolloutResult, batch: RolloutBatch) -> np.ndarray:
    learned = result.weights if batch.sarsa.rate else np.zeros(0)
    return np.concatenate([result.steps, result.returns, result.lengths, learned], None, dtype=float)


def _unpack(numbers: np.ndarray, batch: RolloutBatch) -> RolloutResult:
    steps, returns, lengths, learned = np.split(numbers, np.cumsum([1, batch.keys.size, batch.keys.size]))
    return replace(
        RolloutResult.blank(batch),
        steps=int(steps[0]),
        returns=returns.reshape(batch.keys.shape),
        lengths=lengths.reshape(batch.keys.shape).astype(np.int64),
        weights=learned.reshape(batch.weights.shape).astype(np.float32) if len(learned) else batch.weights,
    )
