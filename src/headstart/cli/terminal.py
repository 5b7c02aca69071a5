"""Standard error while a command works: its progress, and whatever the user's code prints."""

import contextlib
import datetime
import os
import sys
import time
from collections.abc import Callable, Iterator

LOG_INTERVAL = 10.0  # seconds between lines of progress, where there is no terminal to draw a bar on


@contextlib.contextmanager
def results_only() -> Iterator[None]:
    """Send to standard error what is printed meanwhile, by workers too, so that `--json` stays JSON."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """A function of (done, total) that shows them with the time left."""
    if not sys.stderr.isatty():
        yield _log(label)
        return
    from rich import progress as rich
    from rich.console import Console

    columns = label, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeRemainingColumn(compact=True), "left"
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _log(label: str) -> Callable[[float, float], None]:
    since: tuple[float, float] | None = None  # the time and the work done at the last line

    def log(done: float, total: float) -> None:
        nonlocal since
        now = time.monotonic()
        since = since or (now, done)
        if now - since[0] >= LOG_INTERVAL and since[1] < done <= total:
            left = datetime.timedelta(seconds=round((total - done) * (now - since[0]) / (done - since[1])))
            print(f"{label}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)
            since = now, done

    return log
