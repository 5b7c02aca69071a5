"""Replaying seeded episodes, to see whether a task is still the same, and whether it is the same in other processes."""

import contextlib
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from headstart.core import pool
from headstart.core.errors import HeadstartError
from headstart.core.pool import Worker, WorkerDied
from headstart.rollout.environment import opened
from headstart.tasks import user_code
from headstart.tasks.behaviour import Witness, attributes, scramble
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task

EPISODES, HORIZON = 3, 40  # of a replay
STEPS = EPISODES * HORIZON
WHOLE = 2000  # the most steps in the first episode of a fingerprint, which may pay only at its end
PATIENCE = 3.0  # seconds that a worker may take over a replay, beyond several times what it takes here

_instances: list[Environment] = []
_travelling: weakref.WeakKeyDictionary[Task, bool] = weakref.WeakKeyDictionary()


class Trace(NamedTuple):
    """Digests of a few seeded episodes, and of the attributes that the instance is left with."""

    episodes: str
    attributes: dict[str, str]


def fingerprint(task: Task) -> str | None:
    """A digest of a few seeded episodes and of the instance's settings. What does not repeat is left out of it.

    It changes when an instance or the data that it reads is edited. Take it while the task is not open.
    """
    if task.compiled:  # its code says all
        return None
    stable = sorted(_behaviour(task) & _behaviour(task))
    return user_code.fingerprint(stable) if stable else None


def travels(task: Task) -> bool:
    """Do whole runs give the same numbers in other processes, side by side? Ask while no run is under way.

    To find out about a Python environment, it starts a worker, which takes about a second.
    """
    if task not in _travelling:
        _travelling[task] = task.compiled is not None or (may_travel(task) and _is_seen_to_travel(task))
    return _travelling[task]


def drifts(task: Task) -> bool:
    """Do a fresh instance's episodes repeat, while later ones differ, as with recorded days or a curriculum?"""
    if task.compiled or not may_travel(task):
        return False
    with contextlib.suppress(HeadstartError):  # the run will meet that fault, and say where
        with opened(task) as env:
            first = _replay(env).episodes
            scramble(env.instance)
            if _replay(env).episodes == first:
                return False
        with opened(task) as env:
            return _replay(env).episodes == first
    return False


def may_travel(task: Task) -> bool:
    """An instance cannot be copied faithfully, and a second connection to a simulator may hang or upset the first."""
    return not (task.borrowed or task.connected)


def agreeing(env: Environment, task: Task, workers: Sequence[Worker], seconds: float) -> list[Worker]:
    """The workers on which any episode is what it would be on `env`, whatever was played before. They keep it open.

    `env` must be between episodes, and is played only once a worker has shown that playing leaves no mark. `seconds`
    is about what it takes to open the task and replay it.
    """
    for worker in workers:
        with contextlib.suppress(Exception):  # it could not load the task
            worker.send(_repeated_replay, task)
    patience = PATIENCE + 20 * seconds
    deadline = time.monotonic() + patience
    replays = {worker: replay for worker in workers if (replay := _answer(worker, deadline - time.monotonic()))}
    here = replays and _disturbed_replay(env, next(iter(replays)), patience)
    agreed = [worker for worker, replay in replays.items() if replay == here]
    for worker in set(workers).difference(agreed):
        worker.close()
    return agreed


def in_worker() -> Environment:
    """The instance that this worker keeps open."""
    return _instances[0]


def _behaviour(task: Task) -> set[tuple[str, str]]:
    """Named digests of the episodes, and of each attribute that they leave alone; of a used instance, its settings."""
    with opened(task) as env:
        witness, episodes, settings = Witness(env), set(), []
        with contextlib.suppress(HeadstartError):  # the run will meet that fault, and say where
            for key in range(EPISODES):
                episodes = {("episodes", witness.watch(key, HORIZON if key else WHOLE))}
                settings.append(set(attributes(env.instance, settings_only=task.borrowed).items()))
    if task.connected or not settings:  # a connection's port may differ on another day
        return episodes
    return episodes | set.intersection(*settings)


def _is_seen_to_travel(task: Task) -> bool:
    """Each run opens an instance of its own, so it is enough that fresh instances agree."""
    try:
        with contextlib.closing(Worker(task, _first_replay)) as worker:
            began = time.monotonic()
            with opened(task) as env:
                alone = _replay(env).episodes
            patience = PATIENCE + 10 * (time.monotonic() - began)
            with opened(task) as env:
                worker.send(_first_replay, task)
                there = _answer(worker, patience)
                here = there and _disturbed_replay(env, worker, patience)
            return bool(here and there and alone == here.episodes == there.episodes)
    except Exception:  # it cannot be pickled, or loaded, or played
        return False


def _replay(env: Environment, pause: Callable[[], object] = lambda: None) -> Trace:
    witness = Witness(env, pause)
    return Trace([witness.watch(key, HORIZON) for key in range(EPISODES)][-1], attributes(env.instance))


def _disturbed_replay(env: Environment, worker: Worker, patience: float) -> Trace | None:
    """A replay during which the worker plays too, as would show if they shared a simulator."""

    def pause() -> None:
        worker.send(_play_another)
        if not _answer(worker, patience):
            raise WorkerDied

    with contextlib.suppress(HeadstartError, WorkerDied):
        return _replay(env, pause)
    return None


def _answer(worker: Worker, seconds: float) -> Any:
    """Its result, or None if it fails or hangs."""
    if not worker.ready(max(seconds, 0)):
        worker.close(grace=0)
        return None
    with contextlib.suppress(Exception):
        return worker.result()


def _first_replay(task: Task) -> Trace:
    _instances.append(pool.kept.enter_context(opened(task)))
    return _replay(in_worker())


def _repeated_replay(task: Task) -> Trace | None:
    """The replay, unless an episode can leave a mark: on a later one, the instance, or the user's variables."""
    with opened(task) as env:
        first, held = _replay(env), user_code.fingerprint(env.instance)
        if (_replay(env), user_code.fingerprint(env.instance)) != (first, held):
            return None
        scramble(env.instance)
        if _replay(env).episodes != first.episodes:
            return None
    return _first_replay(task)


def _play_another() -> str:
    return Witness(in_worker()).watch(EPISODES, 5)
