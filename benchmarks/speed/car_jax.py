"""MountainCar-v0's compiled twin against evosax and gymnax: warm, and as whole processes."""

import sys
import tempfile

import peer_evosax
from car import ours, report, theirs
from level import NAME
from measure import HEADSTART, one_core, process, tune_jax

SEEDS, CAP, PEER = 21, 0.5, "evosax, tuned linear"  # the cap is in CPU seconds


def as_process(folder, *command):
    """The wall-clock time of a command's second run, when its disk caches are warm."""
    caching = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    process(*command, **caching)
    return process(*command, **caching)[0]


if __name__ == "__main__":
    one_core()
    tune_jax()
    our_time, steps, our_seed = ours(SEEDS)
    next(peer_evosax.rounds(0))  # compiles
    their_time, generations, seed = theirs(peer_evosax.rounds, SEEDS, CAP)
    report("compiled, warm", our_time, PEER, their_time, CAP)
    with tempfile.TemporaryDirectory() as folder:
        train = HEADSTART, "train", NAME, "--seed", our_seed, "--steps", steps, "-o", f"{folder}/car.npz"
        evolve = sys.executable, peer_evosax.__file__, generations, seed
        report("compiled, whole process", as_process(folder, *train), PEER, as_process(folder, *evolve))
