"""What the comparisons share: clocks, child processes, and the rows of the table."""

import os
import subprocess
import sys
import time
from pathlib import Path

HEADSTART = str(Path(sys.executable).with_name("headstart"))
HEADING = "| Work | headstart | Against | Result |\n|---|---|---|---|"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def ratio_row(work, ours, theirs, ratio, *, bound=False):
    """`bound` says that the peer was stopped at its cap."""
    row(work, ours, theirs, f"{'at least ' if bound else ''}{ratio:.{2 if ratio < 3 else 1}f}x")


def one_core():
    """Keep this process and its children on one core, where the system can."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def timed(function, *arguments, clock=time.process_time, **keywords):
    """The seconds that a call takes, and its result."""
    began = clock()
    result = function(*arguments, **keywords)
    return clock() - began, result


def process(*command, **variables):
    """The wall-clock seconds of a whole process, and the peak megabytes of it or of its largest child."""
    began = time.perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), env=os.environ | variables, text=True, **pipes) as child:
        complaints = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{child.args} failed:\n{complaints}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def tune_jax():
    """The fastest flags found for small loops on one core. Call it before JAX first computes."""
    os.environ["XLA_FLAGS"] = (
        "--xla_cpu_multi_thread_eigen=false "
        "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
    )
