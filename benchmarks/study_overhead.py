"""What a study costs beyond its runs: time, memory, and the gain from a second core. Needs two idle cores."""

import resource
import tempfile
import time
from concurrent.futures import Executor, Future

import headstart as hs
from headstart import registry, study


class Stopwatch(Executor):
    """Runs each job as it is submitted, and adds up the time inside the runs."""

    inside = 0.0

    def submit(self, function, /, *arguments):
        start, future = time.perf_counter(), Future()
        future.set_result(function(*arguments))
        self.inside += time.perf_counter() - start
        return future


def timed(source, target, **options):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        study.compare(source, target, folder=folder, **options)
        return time.perf_counter() - start


def main():
    source = hs.train("MountainCar2D", steps=200_000).policy
    short = registry.problem("MountainCar3D", steps=50_000, test_episodes=8)
    timed(source, short, seeds=2, workers=1)  # loads the compiled code

    for seeds in (50, 500):
        watch = Stopwatch()
        whole = timed(source, short, seeds=seeds, executor=watch, workers=1)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{2 * seeds:,} runs of {500 * watch.inside / seeds:.0f} ms: "
            f"{1 - watch.inside / whole:.1%} of the time outside them, peak memory {memory:.0f} MB"
        )

    long = registry.problem("MountainCar3D", steps=5_000_000)
    for name, target, seeds in (("4 short", short, 2), ("1,000 short", short, 500), ("40 long", long, 20)):
        one, two = (timed(source, target, seeds=seeds, workers=workers) for workers in (1, 2))
        print(f"{name} runs: {one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f}x")


if __name__ == "__main__":
    main()
