"""Transfer between maps: the figures of docs/maps.md.

    python benchmarks/maps.py [MAP ...] [--only PART ...]

Each MAP is a file that is measured beside the generated places. Nothing was tuned on the seeds used here.
"""

import argparse
import functools
import resource
import time
import zlib

import numpy as np
import places
from scipy.stats import gmean

import headstart as hs

STYLES = {
    "small rooms": places.rooms,
    "large rooms": functools.partial(places.rooms, room=16),
    "offices": places.offices,
    "labyrinth": places.labyrinth,
    "caves": places.caves,
    "warehouse": places.warehouse,
    "hall": functools.partial(places.hall, side=120),
    "colours": places.colours,
}
MIXES = {"half white": (4, 1, 1, 1, 1), "even": (1, 1, 1, 1, 1), "white and black": (12, 1, 1, 1, 5)}
TRIPS, OTHERS = 20, 50
UNBOUNDED = 10**6  # atoms; recognition does not use them, and thinning them takes time


def stream(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def sources(files):
    """Each place, with a different one of its style. For a file, that is the style with the most patches in common."""
    alike = {name: hs.Maze(style(stream(name, "look-alike")), name="alike") for name, style in STYLES.items()}
    for maze in map(hs.Maze.read, files):
        yield maze, max(alike.values(), key=functools.partial(places.likeness, maze))
    for name, style in STYLES.items():
        yield hs.Maze(style(stream(name, "place")), name=name), alike[name]


def first_episodes(dictionary, trips, method="auto"):
    """Their mean cost, and in how many a source was said to be recognised."""
    runs = [hs.transfer(dictionary, trip, method=method, episodes=1, seed=seed) for seed, trip in enumerate(trips)]
    return -np.mean([run.curve.score[0] for run in runs]), sum("recognised" in run.details for run in runs)


def recognition(files):
    """The first episode on a changed map: its cost above the optimum, and from different places against scratch's."""
    styles = list(STYLES.values())
    others = [hs.Maze(styles[number % len(styles)](stream("others", number))) for number in range(OTHERS)]
    crowd, rows = hs.train(others, atoms=UNBOUNDED).knowledge, []
    for source, alike in sources(files):
        random = stream(source.name, "changes")
        trips = [places.trip(places.changed(source.costs, random), random) for _ in range(TRIPS)]
        alone = hs.train(source).knowledge
        hidden = hs.train(source, add_to=crowd, atoms=UNBOUNDED).knowledge
        best, (scratch, _) = np.mean([trip.optimal_cost() for trip in trips]), first_episodes(alone, trips, "scratch")
        costs, found = np.transpose(
            [first_episodes(one, trips) for one in (alone, hidden, hs.train(alike).knowledge, crowd)]
        )
        rows.append([*(scratch - best) / np.maximum(costs[:2] - best, 1 / TRIPS), *costs[2:] / scratch])
        print(
            f"{source.name:28} optimum {best:4.0f}, scratch +{scratch - best:5.1f}, auto +{costs[0] - best:5.1f};",
            _ratios(rows[-1]),
            f"; recognised {found.astype(int)}",
            flush=True,
        )
    print("geometric mean:", _ratios(gmean(rows)))


def _ratios(row):
    return (
        f"alone {row[0]:5.1f}x, among {OTHERS} {row[1]:5.1f}x; "
        f"from a look-alike {row[2] - 1:+6.1%}, from the {OTHERS} others {row[3] - 1:+6.1%}"
    )


def verdicts(files):
    """What `compare` says by default of a changed map: from the map as it was, and from a look-alike."""
    for source, alike in sources(files):
        target = hs.Maze(places.changed(source.costs, stream(source.name, "verdict")))
        rows = (hs.compare(hs.train(one), target, workers=1).summary()["methods"]["auto"] for one in (source, alike))
        print(f"{source.name:28}", *(f"{row['verdict']:>14} {row['transfer_ratio']:+6.1%}" for row in rows), flush=True)


def regret(files):
    """Q-learning on colour mazes, from four others: the cost of ten episodes above `optimal`'s, over 40 targets."""
    for name, mix in MIXES.items():
        known = [hs.train([hs.Maze.random(30, 100 * at + n, mix=mix) for n in range(4)]).knowledge for at in (1, 2)]
        targets = [hs.Maze.random(30, 7000 + number, mix=mix) for number in range(40)]
        for method in ("optimal", "zeros", "sparse", "blind", "scratch", "nearest", "auto"):
            transfer = functools.partial(hs.transfer, method=method, learner="q", episodes=10)
            runs = (transfer(known[seed // 20], maze, seed=seed) for seed, maze in enumerate(targets))
            costs = np.array([-run.curve.score.sum() for run in runs])
            if method == "optimal":
                best = costs
            else:
                error = (costs - best).std(ddof=1) / np.sqrt(len(costs))
                print(f"{name:16}{method:8}{(costs - best).mean():10,.0f} ± {error:,.0f}", flush=True)


def speed(files):
    """CPU seconds to train and to transfer to the changed map, once compiled, and this process's peak memory."""
    hs.transfer(hs.train(hs.Maze.random(70)), hs.Maze.random(70))
    for side in (512, 2048):
        for style in (places.rooms, places.caves, places.labyrinth, places.colours):
            random = stream(style.__name__, side)
            source = hs.Maze(style(random, side))
            target = places.trip(places.changed(source.costs, random), random)
            began = time.process_time()
            dictionary = hs.train(source).knowledge
            trained = time.process_time()
            run = hs.transfer(dictionary, target)
            seconds, peak = time.process_time() - trained, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(
                f"{side:5} {style.__name__:10} train {trained - began:4.1f} s, transfer {seconds:4.1f} s,",
                f"{run.steps:,} moves, {peak} MB, recognised: {'recognised' in run.details}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, recognition, verdicts, regret)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", nargs="*", metavar="MAP")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{parts[name].__doc__}")
        parts[name](arguments.maps)
