"""Gymnasium's own MountainCar-v0, against neat-python and Stable-Baselines3."""

import math
import statistics

import gymnasium
import peer_neat
import peer_sb3
from car import ours, report
from level import NAME, time_to_level
from measure import one_core

import headstart as hs

SEEDS = 7
NEAT_CAP, SB3_CAP = 20, 30  # CPU seconds

# Population, episodes and recurrence: with memory, as headstart's policies have, and the fastest found for this task.
NEAT = {"neat-python, recurrent": (100, 5, True), "neat-python, tuned feed-forward": (25, 2, False)}


def median_to_level(rounds, settings, seeds, cap):
    """A peer's median. Once most seeds have met the cap, the others cannot change it."""
    times = []
    for seed in range(seeds):
        if times.count(math.inf) <= seeds // 2:
            times.append(time_to_level(rounds(seed, *settings), cap)[0])
    return statistics.median(times)


def main():
    def make():
        return gymnasium.make(NAME, disable_env_checker=True)

    hs.train(make, steps=1000, workers=1)
    our_time = statistics.median(ours(make, seed)[0] for seed in range(SEEDS))
    for peer, settings in NEAT.items():
        their_time = median_to_level(peer_neat.rounds, settings, SEEDS, NEAT_CAP)
        report("in Gymnasium", our_time, peer, their_time, NEAT_CAP, 10)
    their_time = median_to_level(peer_sb3.rounds, (), 3, SB3_CAP)
    report("in Gymnasium", our_time, "Stable-Baselines3 DQN", their_time, SB3_CAP, 10)


if __name__ == "__main__":
    one_core()
    main()
