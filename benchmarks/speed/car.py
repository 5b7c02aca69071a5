"""The time to solve MountainCar-v0, as medians over seeds from 0. Everything was tuned on seeds from 100.

A peer is stopped as soon as it passes, and is not charged for being tested. headstart is given the least budget, on
its curves' grid, at which it passes, and is charged for the whole of `train`, with its own tests.
"""

import itertools
import math
import statistics
import sys
import tempfile
from pathlib import Path

import gymnasium
import peer_evosax
import peer_neat
import peer_sb3
from level import NAME, passes, time_to_level
from measure import HEADSTART, one_core, process, ratio_row, timed, tune_jax

import headstart as hs
from headstart.reservoir.training import grid

SEEDS, SLOW_SEEDS, PROCESSES = 21, 7, 5
LEAST_STEPS, MOST_STEPS = 10_000, 2_000_000
EVOSAX_CAP, NEAT_CAP, SB3_CAP = 1, 15, 30  # CPU seconds


def ours(task, seed):
    """The CPU seconds and the budget of the shortest run that passes."""
    for steps in itertools.takewhile(lambda steps: steps <= MOST_STEPS, grid()):
        if steps >= LEAST_STEPS:
            seconds, run = timed(hs.train, task, steps=steps, seed=seed, workers=1)
            if passes(lambda policy=run.policy: policy.reset() or policy.act):
                return seconds, steps
    return math.inf, MOST_STEPS


def median_to_level(rounds, seeds, cap):
    """A peer's median. Once most seeds have met the cap, the others cannot change it."""
    times = []
    for seed in range(seeds):
        if times.count(math.inf) <= seeds // 2:
            times.append(time_to_level(rounds(seed), cap)[0])
    return statistics.median(times)


def report(work, our_time, peer, their_time, cap, target):
    capped, their_time = their_time > cap, min(their_time, cap)
    theirs = f"{peer} {'over ' if capped else ''}{their_time:.3g} s"
    ratio_row(f"{NAME} to -110, {work}", f"{our_time:.3g} s", theirs, their_time / our_time, target, capped)


def whole_processes(our_runs, their_runs):
    """The median wall-clock time of each side's median run, as a process of its own with warm disk caches."""
    our_seed, their_seed = (sorted(range(SEEDS), key=runs.__getitem__)[SEEDS // 2] for runs in (our_runs, their_runs))
    with tempfile.TemporaryDirectory() as folder:
        caching = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        output, steps = Path(folder) / "car.npz", our_runs[our_seed][1]
        for command in (
            (HEADSTART, "train", NAME, "--seed", our_seed, "--steps", steps, "-o", output),
            (sys.executable, peer_evosax.__file__, their_seed, their_runs[their_seed][1]),
        ):
            yield statistics.median([process(*command, **caching)[0] for _ in range(1 + PROCESSES)][1:])


def compiled():
    hs.train(NAME, steps=LEAST_STEPS, workers=1)
    next(peer_evosax.rounds(0))
    our_runs = [ours(NAME, seed) for seed in range(SEEDS)]
    their_runs = [time_to_level(peer_evosax.rounds(seed), EVOSAX_CAP) for seed in range(SEEDS)]
    our_time, their_time = (statistics.median(seconds for seconds, _ in runs) for runs in (our_runs, their_runs))
    report("warm", our_time, "evosax", their_time, EVOSAX_CAP, 3)
    our_time, their_time = whole_processes(our_runs, their_runs)
    report("whole process", our_time, "evosax", their_time, math.inf, 3)


def in_gymnasium():
    def make():
        return gymnasium.make(NAME, disable_env_checker=True)

    hs.train(make, steps=1000, workers=1)
    our_time = statistics.median(ours(make, seed)[0] for seed in range(SLOW_SEEDS))
    for peer, rounds, seeds, cap in (
        ("neat-python", peer_neat.rounds, SLOW_SEEDS, NEAT_CAP),
        ("Stable-Baselines3 DQN", peer_sb3.rounds, 3, SB3_CAP),
    ):
        report("in Gymnasium", our_time, peer, median_to_level(rounds, seeds, cap), cap, 10)


if __name__ == "__main__":
    one_core()
    tune_jax()
    compiled()
    in_gymnasium()
