"""What a study costs beyond its runs: time, memory, the gain from a second core, and the reading of long logs.

python benchmarks/study_overhead.py [overhead] [cores] [logs]. The gain from a second core needs two idle ones.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

import headstart as hs
from headstart import registry, study


class Stopwatch(ThreadPoolExecutor):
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


def cars(steps, **options):
    """A saved source and a compiled target, whose code is already loaded."""
    source = hs.train("MountainCar2D", learner="cma", steps=200_000).policy
    timed(source, registry.problem("MountainCar3D", learner="cma", steps=50_000), seeds=1, workers=1)
    return source, registry.problem("MountainCar3D", learner="cma", steps=steps, **options)


def overhead():
    pair = cars(50_000, test_episodes=8)
    for seeds in (50, 500):
        watch = Stopwatch()
        whole = timed(*pair, seeds=seeds, executor=watch, workers=1)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{2 * seeds:,} runs of {500 * watch.inside / seeds:.0f} ms: "
            f"{1 - watch.inside / whole:.1%} of the time outside them, peak memory {memory:.0f} MB"
        )


def cores():
    windy = registry.problem("LunarLander-v3", env={"enable_wind": True}, steps=20_000)
    cases = {
        "1,000 short compiled runs": (cars(50_000, test_episodes=8), 500),
        "40 long compiled runs": (cars(5_000_000), 20),
        "30 runs on LunarLander": ((registry.problem("LunarLander-v3", steps=20_000), windy), 10),
    }
    for name, (pair, seeds) in cases.items():
        timed(*pair, seeds=1, workers=1)
        one, two = (timed(*pair, seeds=seeds, workers=workers) for workers in (1, 2))
        print(f"{name}: {one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f}x")


def logs(runs=5, episodes=100_000):
    """The same million episodes as a table of curves, as monitors, and as event files."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    lengths = np.random.default_rng(0).integers(10, 200, episodes)
    points = list(zip(lengths.cumsum().tolist(), np.sin(lengths).round(6).tolist(), strict=True))
    monitor = "".join(f"{score},{length},{at}\n" for (at, score), length in zip(points, lengths, strict=True))
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        with (root / "events").open("wb") as file:
            writer = RecordWriter(file)
            for at, score in points:
                value = {"tag": "rollout/ep_rew_mean", "simple_value": score}
                writer.write(Event(step=at, summary={"value": [value]}).SerializeToString())
        contents = {"monitor.csv": f"r,l,t\n{monitor}".encode(), "events.out.tfevents": (root / "events").read_bytes()}
        with (root / "curves.csv").open("w") as file:
            file.write("method,seed,steps,score\n")
            for method, seed in ((method, seed) for method in ("scratch", "tuned") for seed in range(runs)):
                file.writelines(f"{method},{seed},{at},{score}\n" for at, score in points)
                for kind, content in contents.items():
                    (folder := root / kind / method / str(seed)).mkdir(parents=True)
                    (folder / kind).write_bytes(content)
        for kind in "curves.csv", *contents:
            start = time.process_time()
            study.read(root / kind).summary()
            print(f"{2 * runs * episodes:,} rows of {kind}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, cores, logs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()
