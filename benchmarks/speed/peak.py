"""One network over many episodes, as a share of the multiply-adds that the core can do at its peak.

Only the network's weights count as work. The task's own step and the units' tanh count as time alone.
"""

import statistics
from dataclasses import replace

import numba
import numpy as np
from measure import one_core, row, timed

import headstart as hs
from headstart.reservoir.kernel.lanes import fma, rows_of

TASK, EPISODES = "MountainCar3D", {32: 50_000, 128: 10_000}  # by units


def peak(width):
    """Multiply-adds a second in 3 x `width` independent chains that never leave the registers."""

    @numba.njit
    def spin(cells, turns):
        rows = rows_of(cells, width)
        a, b, c = rows[0], rows[1], rows[2]
        for _ in range(turns):
            a, b, c = fma(a, 0.999, 0.001), fma(b, 0.999, 0.001), fma(c, 0.999, 0.001)
        rows[0] = a + b + c

    cells, turns = np.zeros((3, width), np.float32), 20_000_000
    return cells.size * turns / min(timed(spin, cells, turns)[0] for _ in range(4))


def rate(units, episodes):
    """Multiply-adds a second in `evaluate`, for a trained network in which every weight is in use."""
    policy = hs.train(TASK, steps=1_000_000, units=0, workers=1).policy
    network = policy.network.padded(units)
    network.weights[network.weights == 0] = np.random.default_rng(0).normal(0, 1e-3, (network.weights == 0).sum())
    policy, rates = replace(policy, network=network), []
    for seed in range(4):  # the first loads the kernel
        seconds, returns = timed(hs.evaluate, policy, TASK, episodes=episodes, seed=seed, workers=1)
        rates.append(-returns.sum() * network.weights[:, 1:].size / seconds)  # each step but the last gives -1
    return statistics.median(rates[1:])


if __name__ == "__main__":
    one_core()
    most = max(peak(width) for width in (16, 32, 64))
    for units, episodes in EPISODES.items():
        ours = rate(units, episodes)
        cells = f"{ours / 1e9:.0f}G multiply-adds/s", f"the core's peak {most / 1e9:.0f}G", f"{ours / most:.0%}"
        row(f"One network of {units} units over {episodes:,} episodes", *cells)
