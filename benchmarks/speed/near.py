"""NEAR runs of 25 generations at a fixed size, against JAX's inner loop.

Only the steps that the run learns from are counted. Breeding, idle lanes and the curve's tests count as time alone.
"""

import jax_reservoir
from measure import one_core, ratio_row, timed, tune_jax

import headstart as hs

CASES = (*(("MountainCar3D", units) for units in (2, 8, 16, 32)), ("JobScheduling4", 8))

if __name__ == "__main__":
    one_core()
    tune_jax()
    for task, units in CASES:
        hs.train(task, learner=hs.Near(generations=2, episodes=40), units=units, workers=1)  # loads the kernels
        seconds, run = timed(hs.train, task, learner=hs.Near(generations=25), units=units, workers=1)
        ours, theirs = run.steps / seconds, jax_reservoir.steps_a_second(task, units)
        work = f"NEAR on {task}, {units} units"
        ratio_row(work, f"{ours / 1e6:.1f}M steps/s", f"JAX {theirs / 1e6:.1f}M", ours / theirs)
