"""Standard error while a command works: its progress, and whatever the user's code prints."""

import contextlib
import datetime
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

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
def progress(label: str) -> Iterator["Progress"]:
    """Shows the work done, the time left and the current score: as a bar, or now and then as a line."""
    if not sys.stderr.isatty():
        yield _Log(label)
        return
    from rich import progress as rich
    from rich.console import Console

    columns = label, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeRemainingColumn(compact=True)
    console = Console(stderr=True)
    with rich.Progress(*columns, "left{task.description}", console=console, transient=True) as bar:
        yield _Bar(bar)


class Progress:
    """Call it with (done, total)."""

    score = ""

    def on_score(self, score: float) -> None:
        self.score = f", score {score:.4g}"

    def __call__(self, done: float, total: float) -> None:
        raise NotImplementedError


class _Bar(Progress):
    def __init__(self, bar: Any) -> None:
        self._bar, self._task = bar, bar.add_task("", total=None)

    def __call__(self, done: float, total: float) -> None:
        self._bar.update(self._task, completed=done, total=total, description=self.score)


class _Log(Progress):
    def __init__(self, label: str) -> None:
        self._label = label
        self._since: tuple[float, float] | None = None  # the time and the work done at the last line

    def __call__(self, done: float, total: float) -> None:
        now = time.monotonic()
        then, before = self._since = self._since or (now, done)
        if now - then >= LOG_INTERVAL and before < done <= total:
            left = datetime.timedelta(seconds=round((total - done) * (now - then) / (done - before)))
            print(f"{self._label}: {done / total:.0%}, {left} left{self.score}", file=sys.stderr, flush=True)
            self._since = now, done
