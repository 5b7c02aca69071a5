"""MountainCar-v0's compiled twin against evosax and gymnax: warm, and as whole processes."""

import math
import statistics
import sys
import tempfile

import peer_evosax
from car import LEAST_STEPS, ours, report
from level import NAME, time_to_level
from measure import HEADSTART, one_core, process, tune_jax

import headstart as hs

SEEDS, PROCESSES = 21, 3
CAP = 0.5  # CPU seconds

# Units, population and episodes: with memory, as headstart's policies have, and the fastest found for this one task.
EVOSAX = {"evosax, 8-unit RNN": (8, 100, 5), "evosax, tuned linear": (0, 32, 2)}


def median_run(runs):
    """The seconds, the length and the seed of the median run."""
    return sorted((*run, seed) for seed, run in enumerate(runs))[len(runs) // 2]


def as_process(folder, *command):
    """The median wall-clock time of a command whose disk caches are warm."""
    caching = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    return statistics.median([process(*command, **caching)[0] for _ in range(1 + PROCESSES)][1:])


def main(folder):
    hs.train(NAME, steps=LEAST_STEPS, workers=1)
    our_time, steps, seed = median_run([ours(NAME, seed) for seed in range(SEEDS)])
    our_process = as_process(
        folder, HEADSTART, "train", NAME, "--seed", seed, "--steps", steps, "-o", f"{folder}/car.npz"
    )
    for peer, settings in EVOSAX.items():
        next(peer_evosax.rounds(0, *settings))
        runs = [time_to_level(peer_evosax.rounds(seed, *settings), CAP) for seed in range(SEEDS)]
        their_time, generations, seed = median_run(runs)
        report("warm", our_time, peer, their_time, CAP, 3)
        their_process = as_process(folder, sys.executable, peer_evosax.__file__, generations, seed, *settings)
        report("whole process", our_process, peer, their_process, math.inf, 3)


if __name__ == "__main__":
    one_core()
    tune_jax()
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
