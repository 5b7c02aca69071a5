"""The time to solve MountainCar-v0, as medians over seeds from 0. Everything was tuned on seeds from 100.

A peer is stopped as soon as it passes, and is not charged for being tested. headstart is given the least budget, on
its curves' grid, at which it passes, and is charged for the whole of `train`, with its own tests.
"""

import itertools
import math
import statistics
import sys
import tempfile

import gymnasium
import peer_evosax
import peer_neat
import peer_sb3
from level import NAME, passes, time_to_level
from measure import HEADSTART, one_core, process, ratio_row, timed, tune_jax

import headstart as hs
from headstart.reservoir.training import grid

SEEDS, SLOW_SEEDS, PROCESSES = 21, 7, 3
LEAST_STEPS, MOST_STEPS = 10_000, 2_000_000
EVOSAX_CAP, NEAT_CAP, SB3_CAP = 0.5, 20, 30  # CPU seconds

# Each peer with memory, as headstart's policies have, and at the fastest settings found for this one task.
EVOSAX = {"evosax, 8-unit RNN": (8, 100, 5), "evosax, tuned linear": (0, 32, 2)}  # units, population, episodes
NEAT = {"neat-python, recurrent": (100, 5, True), "neat-python, tuned feed-forward": (25, 2, False)}


def ours(task, seed):
    """The CPU seconds and the budget of the shortest run that passes."""
    for steps in itertools.takewhile(lambda steps: steps <= MOST_STEPS, grid()):
        if steps >= LEAST_STEPS:
            seconds, run = timed(hs.train, task, steps=steps, seed=seed, workers=1)
            if passes(lambda policy=run.policy: policy.reset() or policy.act):
                return seconds, steps
    return math.inf, MOST_STEPS


def median_to_level(rounds, settings, seeds, cap):
    """A peer's median. Once most seeds have met the cap, the others cannot change it."""
    times = []
    for seed in range(seeds):
        if times.count(math.inf) <= seeds // 2:
            times.append(time_to_level(rounds(seed, *settings), cap)[0])
    return statistics.median(times)


def report(work, our_time, peer, their_time, cap, target):
    capped, their_time = their_time > cap, min(their_time, cap)
    theirs = f"{peer}: {'over ' if capped else ''}{their_time:.3g} s"
    ratio_row(f"{NAME} to -110, {work}", f"{our_time:.3g} s", theirs, their_time / our_time, target, capped)


def median_run(runs):
    """The seconds, the length and the seed of the median run."""
    return sorted((*run, seed) for seed, run in enumerate(runs))[len(runs) // 2]


def as_process(folder, *command):
    """The median wall-clock time of a command whose disk caches are warm."""
    caching = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    return statistics.median([process(*command, **caching)[0] for _ in range(1 + PROCESSES)][1:])


def compiled(folder):
    hs.train(NAME, steps=LEAST_STEPS, workers=1)
    our_time, steps, seed = median_run([ours(NAME, seed) for seed in range(SEEDS)])
    our_process = as_process(
        folder, HEADSTART, "train", NAME, "--seed", seed, "--steps", steps, "-o", f"{folder}/car.npz"
    )
    for peer, settings in EVOSAX.items():
        next(peer_evosax.rounds(0, *settings))
        runs = [time_to_level(peer_evosax.rounds(seed, *settings), EVOSAX_CAP) for seed in range(SEEDS)]
        their_time, generations, seed = median_run(runs)
        report("warm", our_time, peer, their_time, EVOSAX_CAP, 3)
        their_process = as_process(folder, sys.executable, peer_evosax.__file__, generations, seed, *settings)
        report("whole process", our_process, peer, their_process, math.inf, 3)


def in_gymnasium():
    def make():
        return gymnasium.make(NAME, disable_env_checker=True)

    hs.train(make, steps=1000, workers=1)
    our_time = statistics.median(ours(make, seed)[0] for seed in range(SLOW_SEEDS))
    for peer, settings in NEAT.items():
        their_time = median_to_level(peer_neat.rounds, settings, SLOW_SEEDS, NEAT_CAP)
        report("in Gymnasium", our_time, peer, their_time, NEAT_CAP, 10)
    their_time = median_to_level(peer_sb3.rounds, (), 3, SB3_CAP)
    report("in Gymnasium", our_time, "Stable-Baselines3 DQN", their_time, SB3_CAP, 10)


if __name__ == "__main__":
    one_core()
    tune_jax()
    with tempfile.TemporaryDirectory() as folder:
        compiled(folder)
    in_gymnasium()
