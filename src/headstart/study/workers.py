"""Where a study's jobs run: here, in processes on this machine, on a Dask cluster, or on the user's executor."""

import contextlib
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass

from headstart.core.errors import HeadstartError
from headstart.core.pool import GRACE, Worker, WorkerDied
from headstart.core.problem import Resources
from headstart.study.jobs import Job, Outcome, Parcel, carry_out, carry_out_elsewhere

PATIENCE = 0.1  # seconds: a study that ends sooner starts no process
ATTEMPTS = 3  # at a job whose worker dies
SWITCH_INTERVAL = 2e-4  # seconds; at Python's 5 ms, workers wait on a thread that this process's own run holds up


@dataclass(frozen=True)
class Workers:
    """Something that takes jobs."""

    submit: Callable[[Job], Future[Outcome]]
    capacity: Callable[[], int]  # how many jobs to keep submitted
    local: bool  # whether they see this machine's files


def here(progress: Callable[[float, float], None]) -> Workers:
    """Each job runs as it is submitted, on the calling thread."""

    def submit(job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(carry_out(job, Resources(progress=progress)))
        return future

    return Workers(submit, lambda: 1, local=True)


@contextlib.contextmanager
def borrowed(executor: Executor, problems: list[Parcel], capacity: Callable[[], int]) -> Iterator[Workers]:
    """Jobs go to an executor that stays its owner's to shut down."""
    if isinstance(executor, ThreadPoolExecutor):
        yield Workers(lambda job: executor.submit(carry_out, job), capacity, local=False)
        return
    for problem in (parcel.value for parcel in problems):
        if not problem.travels():
            raise HeadstartError(
                f"{problem.name} would not give the same episodes on an executor or a cluster: it is an instance, "
                "shares a simulator, or does not repeat under a seed; run the study here, or give a function that "
                "makes an independent environment"
            )
    behaviours = {parcel: parcel.behaviour for parcel in problems}
    yield Workers(lambda job: executor.submit(carry_out_elsewhere, job, behaviours[job.problem]), capacity, local=False)


@contextlib.contextmanager
def cluster(address: str, problems: list[Parcel]) -> Iterator[Workers]:
    """Jobs go to the Dask scheduler at that address, which itself repeats the job of a worker that dies."""
    try:
        import distributed
    except ImportError:
        raise HeadstartError("a cluster needs Dask: pip install distributed") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HeadstartError(f"no Dask scheduler answers at {address} ({error}); start `dask scheduler`") from error
    executor = client.get_executor(pure=False)
    with client, borrowed(executor, problems, lambda: 2 * sum(client.nthreads().values()) + 2) as workers:
        try:
            yield workers
        except distributed.KilledWorker as error:
            raise HeadstartError(f"a run killed every worker that tried it; see the workers' logs ({error})") from error


@contextlib.contextmanager
def processes(count: int, problems: list[Parcel]) -> Iterator[Workers]:
    """Jobs go to this process and `count - 1` others."""
    pool = _Pool(count, problems)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        yield Workers(pool.submit, lambda: 2 * count, local=True)
    finally:
        pool.close()
        sys.setswitchinterval(interval)


class _Stopped(KeyboardInterrupt):
    """Ends this process's own run when its study is over. As after Ctrl-C, the run saves its checkpoint."""


class _Pool:
    """Threads that take jobs from one queue. The first runs them itself, and each of the others has a process for it.

    So work starts at once, and a process gets its first job only when it has finished importing.
    """

    def __init__(self, count: int, problems: list[Parcel]) -> None:
        self._problems = problems
        self._queue: queue.SimpleQueue[tuple[Job, Future[Outcome]] | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._starting = threading.Lock()
        self._processes: list[Worker] = []
        self._threads = [threading.Thread(target=self._serve, args=(self._run_here,), daemon=True)]
        self._threads += [threading.Thread(target=self._serve_by_process, daemon=True) for _ in range(count - 1)]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._queue.put((job, future))
        return future

    def close(self) -> None:
        with self._starting:
            self._closed.set()
        for _ in self._threads:
            self._queue.put(None)
        with ThreadPoolExecutor(len(self._threads)) as closers:
            closers.map(Worker.close, self._processes)
        self._threads[0].join(timeout=GRACE)

    def _serve(self, run: Callable[[Job], Outcome]) -> None:
        while (item := self._queue.get()) and not self._closed.is_set():
            job, future = item
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(run(job))
            except BaseException as error:
                future.set_exception(error)

    def _run_here(self, job: Job) -> Outcome:
        def stop_if_closed(done: float, total: float) -> None:
            if self._closed.is_set():
                raise _Stopped

        return carry_out(job, Resources(progress=stop_if_closed))

    def _serve_by_process(self) -> None:
        process: Worker

        def run(job: Job) -> Outcome:
            nonlocal process
            for _ in range(ATTEMPTS):
                try:
                    return process.call(carry_out, job)
                except WorkerDied:
                    process = self._start()
            raise HeadstartError(f"{job} killed {ATTEMPTS} workers in turn; look for a crash, or too little memory")

        if self._closed.wait(PATIENCE):
            return
        try:
            process = self._start()
            process.result()
        except (_Stopped, Exception):  # no process starts: the other threads do the work
            return
        self._serve(run)

    def _start(self) -> Worker:
        with self._starting:
            if self._closed.is_set():
                raise _Stopped
            self._processes.append(process := Worker(carry_out, self._problems))
        return process
