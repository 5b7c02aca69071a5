"""The example's compiled task against its Python twin, and the cost of one `policy.act`. CPU time, one worker."""

import runpy
import time
import timeit
from pathlib import Path

import headstart as hs

LANDER = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "compiled_task.py"))["LANDER"]


def seconds_to_train(task, **options):
    began = time.process_time()
    hs.train(task, workers=1, test_episodes=1, **options)
    return time.process_time() - began


def main():
    policy = hs.train(LANDER, steps=10_000, units=8).policy  # this also compiles the kernel
    hs.train(LANDER.env, steps=1000)
    observation = LANDER.env().reset(seed=0)[0]
    calls = timeit.repeat(lambda: policy.act(observation), timer=time.process_time, number=100_000, repeat=3)
    print(f"policy.act at 8 units: {10 * min(calls):.2f} microseconds")
    for learner in "cma", "near":
        # Compiled, the time depends on how far the reservoir grows. In Python it is all the environment's.
        times = sorted(seconds_to_train(LANDER, learner=learner, steps=10**7, seed=seed) for seed in range(9))
        fast, slow = times[len(times) // 2], seconds_to_train(LANDER.env, learner=learner, steps=10**7)
        print(f"{learner}, 10M steps: compiled {fast:.2f} s, Python {slow:.1f} s, {slow / fast:.0f}x", end="")
        print(f" (the median of 9 seeds, which give {slow / times[-1]:.0f}x to {slow / times[0]:.0f}x)", flush=True)


if __name__ == "__main__":
    main()
