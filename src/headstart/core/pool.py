"""Worker processes, which tidy up after themselves and never outlive their parent."""

import _thread
import contextlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle

# The environment variables of a worker process, which has one core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
GRACE = 5.0  # seconds that a worker gets to close what it has open

kept = contextlib.ExitStack()  # in a worker: what stays open between calls, and is closed when it ends


class WorkerDied(Exception):
    """Its process ended before it answered."""


class Worker:
    """A process that makes one call at a time. Functions and values travel by cloudpickle.

    It starts by unpickling `cargo`, and so importing what that needs. Its first result, None, says that it has.
    """

    def __init__(self, *cargo: object) -> None:
        from loky.backend import get_context  # unlike multiprocessing's, its processes do not run __main__ again

        context, packed = get_context("loky"), cloudpickle.dumps((_unload, cargo))
        self._calls, calls = context.Pipe()
        lifeline, self._lifeline = context.Pipe(duplex=False)
        self._process = context.Process(target=_serve, args=(calls, lifeline, packed), env=ONE_THREAD)
        with calls, lifeline:
            self._process.start()
        self._called, self._owed = False, True

    def send(self, function: Callable[..., Any], *arguments: object) -> None:
        """Start a call, once the one before it has ended."""
        if self._owed:
            self.result()
        packed, self._called, self._owed = cloudpickle.dumps((function, arguments)), True, True
        with contextlib.suppress(OSError):  # it has died, as `result` will say
            self._calls.send_bytes(packed)

    def ready(self, timeout: float | None = 0) -> bool:
        """Would `result` return at once? Waits for up to `timeout` seconds."""
        return bool(wait([self._calls], timeout))

    def result(self) -> Any:
        """Wait for the last call, and return or raise what it did."""
        try:
            value, error = pickle.loads(self._calls.recv_bytes())
        except (EOFError, OSError) as cause:
            raise WorkerDied from cause
        self._owed = False
        if error:
            raise error
        return value

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        self.send(function, *arguments)
        return self.result()

    def close(self, grace: float = GRACE) -> None:
        """Interrupt its call, let it close what it has open, and wait for it to end. Any thread may do this."""
        with contextlib.suppress(OSError), self._lifeline:
            self._lifeline.send_bytes(b"")  # closing is not enough if this process has forked
        self._process.join(grace if self._called else 0)
        if self._process.is_alive():
            with contextlib.suppress(OSError):
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()


class _Dismissed(BaseException):
    """Unwinds a worker's call."""


def _unload(*cargo: object) -> None:
    pass


def _serve(calls: Connection, lifeline: Connection, call: bytes) -> None:
    """A worker's life. The lifeline is a pipe that closes when the parent closes it or dies, on any system."""

    def dismiss(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise _Dismissed

    def watch() -> None:
        wait([lifeline])
        _thread.interrupt_main(signal.SIGTERM)
        time.sleep(GRACE)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    with contextlib.suppress(_Dismissed, EOFError, OSError):
        try:
            signal.signal(signal.SIGTERM, dismiss)
            threading.Thread(target=watch, daemon=True).start()
            while True:
                calls.send_bytes(_answer(call))
                if lifeline in wait([calls, lifeline]):
                    break
                call = calls.recv_bytes()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
    kept.close()


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return cloudpickle.dumps((function(*arguments), None))
    except Exception as error:
        with contextlib.suppress(Exception):
            pickle.loads(packed := cloudpickle.dumps((None, error)))
            return packed
        return cloudpickle.dumps((None, RuntimeError(repr(error))))  # the error itself would not survive the trip
