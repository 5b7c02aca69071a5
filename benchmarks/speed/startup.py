"""Start-up times by the wall clock, and peak memory."""

import statistics
import tempfile
from pathlib import Path

from measure import HEADSTART, limit_row, process


def typical(*command, **variables):
    return statistics.median(process(*command, **variables)[0] for _ in range(5))


if __name__ == "__main__":
    limit_row("`headstart --help`", typical(HEADSTART, "--help"), "s", 0.3)
    with tempfile.TemporaryDirectory() as folder:
        train = HEADSTART, "train", "MountainCar3D", "-o", Path(folder) / "car.npz"
        seconds, compiling = process(*train, "--steps", 10_000, NUMBA_CACHE_DIR=folder)
        limit_row("A first short run, which compiles", seconds, "s", 30)
        limit_row("A later short run", typical(*train, "--steps", 10_000, NUMBA_CACHE_DIR=folder), "s", 2)
        near = process(*train, "--learner", "near", NUMBA_CACHE_DIR=folder)[1]
        compare = HEADSTART, "compare", "MountainCar2D", "MountainCar3D", "--workers", 1, "-o", Path(folder) / "study"
        study = process(*compare, NUMBA_CACHE_DIR=folder)[1]
    limit_row("Peak memory in compiling, a NEAR run or a study", max(compiling, near, study), "MB", 500)
