"""Whole NEAR runs at a fixed size against JAX's inner loop, and the share of the core's peak that they reach.

Only the steps that the run learns from are counted. Breeding, idle lanes and the curve's tests count as time alone.
"""

import jax_reservoir
import numba
import numpy as np
from measure import one_core, ratio_row, row, timed, tune_jax

import headstart as hs
from headstart.reservoir.kernel.lanes import fma, rows_of

CASES = (*(("MountainCar3D", *case) for case in ((2, 8), (8, 6), (16, 4), (32, 3))), ("JobScheduling4", 8, 3))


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


def multiply_adds(network):
    """In one step: the weights times the features, and SARSA's update of one row of the readout."""
    return network.weights[:, 1:].size + network.w_out.shape[1]


def main():
    most, shares = max(peak(width) for width in (32, 64)), []
    for task, units, target in CASES:
        hs.train(task, learner="near", steps=10_000, workers=1)  # loads the kernel
        seconds, run = timed(hs.train, task, learner="near", units=units, workers=1)
        ours, theirs = run.steps / seconds, jax_reservoir.steps_a_second(task, units)
        work = f"NEAR on {task}, {units} units"
        ratio_row(work, f"{ours / 1e6:.1f}M steps/s", f"JAX {theirs / 1e6:.1f}M", ours / theirs, target)
        shares.append((work, ours * multiply_adds(run.policy.network)))
    for work, rate in shares:
        row(f"Multiply-adds in {work}", f"{rate / 1e9:.1f}G/s", f"peak {most / 1e9:.0f}G", f"{rate / most:.0%}", "")


if __name__ == "__main__":
    one_core()
    tune_jax()
    main()
