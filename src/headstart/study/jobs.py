"""One run as a unit of work that any process can carry out."""

import functools
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

from headstart.core import streams
from headstart.core.errors import HeadstartError
from headstart.core.problem import Resources
from headstart.core.run import Curve
from headstart.core.storage import Stored
from headstart.study.trial import Trial
from headstart.tasks.diagnostics import blame

SOURCE = "source"  # in place of a method: the run that learns a seed's source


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
    try:
        with _thread_pools().limit(limits=1):
            if job.source is None:
                run = problem.train(streams.key(job.seed, SOURCE) % 2**31, resources)
            else:
                run = problem.transfer(job.source.value, job.method, job.seed, resources)
    except HeadstartError as error:
        raise HeadstartError(f"in {job}: {error}") from error
    except Exception as error:
        raise blame(error, str(job)) from error
    curve = Curve(np.asarray(run.curve.steps), np.asarray(run.curve.score, float), run.curve.axis)
    if not np.isfinite(curve.score).all():
        raise HeadstartError(f"{job} has a score that is not finite; check the environment's rewards")
    learned = run.knowledge if job.source is None else run.policy
    return Outcome(Trial(job.method, job.seed, curve, None, run.notes, run.details), int(run.steps), learned.stored())


_thread_pools = functools.cache(ThreadpoolController)
