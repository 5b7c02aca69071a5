"""One run as a unit of work that any process can carry out."""

import functools
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from headstart.core import streams
from headstart.core.errors import HeadstartError
from headstart.core.problem import Resources
from headstart.core.run import Curve
from headstart.core.storage import Stored
from headstart.core.threads import one_thread
from headstart.study.trial import SCRATCH, Trial
from headstart.tasks.diagnostics import diagnosis

SOURCE = "source"  # in place of a method: the run that learns a seed's source

# Runs that share a process may share a simulator, or PyTorch's random numbers.
_ONE_AT_A_TIME = threading.RLock()


class Parcel:
    """A value that travels by cloudpickle under any executor, packed once and unpacked once in each process."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @functools.cached_property
    def packed(self) -> bytes:
        """The value, with the code of anything that the other side could not import."""
        try:
            return cloudpickle.dumps(self.value)
        except Exception as error:
            raise HeadstartError(f"the task cannot be sent to a worker ({error}); use workers=1") from error

    @functools.cached_property
    def behaviour(self) -> Any:
        """That of the problem that it holds, in this process."""
        return self.value.behaviour()

    def __reduce__(self) -> tuple[Callable[[bytes], "Parcel"], tuple[bytes]]:
        return _unpack, (self.packed,)


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Parcel:
    return Parcel(pickle.loads(packed))


@dataclass(frozen=True)
class Outcome:
    """What comes back from a job: plain arrays and values."""

    trial: Trial
    steps: int
    learned: Stored  # a source's knowledge, or a method's policy


@dataclass(frozen=True, eq=False)
class Job:
    """Run `method` at `seed`."""

    problem: Parcel
    method: str
    seed: int
    source: Parcel | None = None
    checkpoint: Path | None = None

    def __str__(self) -> str:
        return f"the run of {self.method} at seed {self.seed}"


def carry_out(job: Job, resources: Resources = Resources()) -> Outcome:  # noqa: B008
    """Do the run, on one thread."""
    problem, resources = job.problem.value, replace(resources, checkpoint=job.checkpoint)
    references = {}
    try:
        with _ONE_AT_A_TIME, one_thread():
            if job.source is None:
                run = problem.train(streams.key(job.seed, SOURCE) % 2**31, resources)
            else:
                run = problem.transfer(job.source.value, job.method, job.seed, resources)
                if job.method == SCRATCH:
                    references = problem.references(job.source.value, job.seed, Resources())
    except HeadstartError as error:
        raise HeadstartError(f"in {job}: {error}") from error
    except Exception as error:
        raise diagnosis(error, str(job)) from error
    curve = Curve(np.asarray(run.curve.steps), np.asarray(run.curve.score, float), run.curve.axis)
    if not np.isfinite(curve.score).all():
        raise HeadstartError(f"{job} has a score that is not finite; check the environment's rewards")
    learned = run.knowledge if job.source is None else run.policy
    trial = Trial(job.method, job.seed, curve, None, run.notes, run.details, references)
    return Outcome(trial, int(run.steps), learned.stored())


def carry_out_elsewhere(job: Job, behaviour: Any) -> Outcome:
    """Do the run on a machine that may lack the task's data, if the task behaves there as it does at home."""
    with _ONE_AT_A_TIME:
        if behaviour is not None and job.problem.behaviour != behaviour:
            raise HeadstartError(
                f"on the worker for {job}, {job.problem.value.name} does not replay an episode as it does here; "
                "give the workers the same data files and libraries, and start the study on their kind of processor"
            )
    return carry_out(job)
