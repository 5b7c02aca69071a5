"""The example's compiled task against its Python form, and the cost of one `policy.act`. CPU time, one worker."""

import runpy
import statistics
import time
import timeit
from pathlib import Path

import headstart as hs

LANDER = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "compiled_task.py"))["LANDER"]


def steps_a_second(task, steps):
    """Under `cma`, as the median of five seeds: the rate depends on how far the reservoir grows."""
    rates = []
    for seed in range(5):
        began = time.process_time()
        run = hs.train(task, learner="cma", steps=steps, seed=seed, workers=1, test_episodes=1)
        rates.append(run.steps / (time.process_time() - began))
    return statistics.median(rates)


if __name__ == "__main__":
    policy = hs.train(LANDER, steps=10_000, units=8).policy  # this also compiles the kernel
    observation = LANDER.env().reset(seed=0)[0]
    calls = timeit.repeat(lambda: policy.act(observation), timer=time.process_time, number=100_000, repeat=3)
    print(f"policy.act at 8 units: {10 * min(calls):.2f} microseconds")
    fast, slow = steps_a_second(LANDER, 10_000_000), steps_a_second(LANDER.env, 100_000)
    print(f"cma: {fast:,.0f} steps a second compiled, {slow:,.0f} in Python, {fast / slow:.0f}x")
