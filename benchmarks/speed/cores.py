"""Two workers against one, by the wall clock, with the workers' start included. It needs two idle cores."""

import tempfile
import time
from pathlib import Path

from measure import HEADSTART, process, ratio_row, timed

import headstart as hs


def near(workers):
    return timed(hs.train, "MountainCar3D", learner="near", units=8, workers=workers, clock=time.perf_counter)[0]


def study(workers):
    """The whole command, up to its written report."""
    with tempfile.TemporaryDirectory() as folder:
        options = "--seeds", 30, "--workers", workers, "-o", Path(folder) / "study"
        return process(HEADSTART, "compare", "MountainCar2D", "MountainCar3D", *options)[0]


if __name__ == "__main__":
    hs.compare("MountainCar2D", "MountainCar3D", seeds=2, steps=10_000, workers=1)  # fills the disk cache
    hs.train("MountainCar3D", learner=hs.Near(generations=2, episodes=40), units=8, workers=1)
    for work, seconds in ("one NEAR run", near), ("a study of 30 seeds", study):
        one, two = seconds(1), seconds(2)
        ratio_row(f"Two cores, {work}", f"{two:.3g} s", f"one core {one:.3g} s", one / two)
