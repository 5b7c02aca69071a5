"""Start-up times by the wall clock, and peak memory."""

import statistics
import tempfile
from pathlib import Path

from measure import HEADSTART, process, row


def typical(*command, **variables):
    return statistics.median(process(*command, **variables)[0] for _ in range(3))


def alone(work, value, unit):
    row(work, f"{value:.3g} {unit}", "", "")


if __name__ == "__main__":
    alone("`headstart --help`", typical(HEADSTART, "--help"), "s")
    with tempfile.TemporaryDirectory() as folder:
        train = HEADSTART, "train", "MountainCar3D", "-o", Path(folder) / "car.npz"
        seconds, compiling = process(*train, "--steps", 10_000, NUMBA_CACHE_DIR=folder)
        alone("A first short run, which compiles", seconds, "s")
        alone("A later short run", typical(*train, "--steps", 10_000, NUMBA_CACHE_DIR=folder), "s")
        near = process(*train, "--learner", "near", "--steps", "100M", NUMBA_CACHE_DIR=folder)[1]
        compare = HEADSTART, "compare", "MountainCar2D", "MountainCar3D", "--seeds", 6, "--workers", 1
        study = process(*compare, "-o", Path(folder) / "study", NUMBA_CACHE_DIR=folder)[1]
    alone("Peak memory in compiling, a NEAR run or a study", max(compiling, near, study), "MB")
