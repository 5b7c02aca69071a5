"""Transfer between maps: the figures of docs/maps.md.

    python benchmarks/maps.py [FOLDER] [--only PART ...]

FOLDER holds MovingAI maps, each beside a scenario whose name begins with the map's. Nothing was tuned on the mazes,
rows or seeds used here.
"""

import argparse
import dataclasses
import resource
import time
from pathlib import Path
from unittest import mock

import numpy as np

import headstart as hs
from headstart.grid import methods
from headstart.grid.dictionary import Dictionary

MIXES = {"half white": (4, 1, 1, 1, 1), "even": (1, 1, 1, 1, 1), "white and black": (12, 1, 1, 1, 5)}
TARGETS, SEEDS = 20, range(100, 110)
FACTORS = (1, 1.25, 1.5, 1.75, 2, 2.25, 2.5)


def colour_mazes(mix, count, first):
    return [hs.Maze.random(30, first + number, mix=mix) for number in range(count)]


def colour_dictionaries(mix):
    """One for each seed, from four mazes of its own."""
    return [hs.train(colour_mazes(mix, 4, 100 * seed), seed=seed).knowledge for seed in SEEDS]


def scenarios(folder):
    """Each map in the folder, with a maze for each row of its scenario."""
    for path in sorted(folder.glob("*.map")) if folder else ():
        for scenario in sorted(folder.glob(f"{path.stem}[-.]*scen"))[:1]:
            rows = len(scenario.read_text().strip().splitlines()) - 1
            yield path, [hs.Maze.read(path, scenario=scenario, row=row) for row in range(rows)]


def runs(dictionaries, targets, method, learner, episodes=10):
    """Each target with each seed. Every run has its own random moves, and they are the same for every method."""
    return [
        hs.transfer(
            dictionary, maze, method=method, learner=learner, episodes=episodes, seed=1000 * seed + number
        ).curve
        for seed, dictionary in zip(SEEDS, dictionaries, strict=True)
        for number, maze in enumerate(targets)
    ]


def costs(*arguments, **options):
    return np.array([-curve.score.sum() for curve in runs(*arguments, **options)])


def with_error(values):
    """The mean and its standard error, with the target as the unit."""
    means = values.reshape(len(SEEDS), -1).mean(axis=0)
    return f"{means.mean():,.1f} ± {means.std(ddof=1) / np.sqrt(len(means)):.1f}"


def shuffled(dictionary):
    order = np.random.default_rng(0).permutation(len(dictionary))
    carried = {name: getattr(dictionary, name)[order] for name in ("values", "advantages", "support")}
    return dataclasses.replace(dictionary, **carried)


def regret(folder):
    """Regret over the first ten episodes on colour mazes: the cost above that of `optimal`."""
    for name, mix in MIXES.items():
        targets, known = colour_mazes(mix, TARGETS, 7000), colour_dictionaries(mix)
        best = costs(known, targets, "optimal", "q")
        print(f"{name}: optimal costs {best.mean():,.0f}")
        for learner in ("q", "planning"):
            found = {m: costs(known, targets, m, learner) for m in ("scratch", "sparse", "blind", "nearest", "auto")}
            found["auto, shuffled"] = costs(map(shuffled, known), targets, "auto", learner)
            if learner == "q":
                bare = (dataclasses.replace(one, advantages=0 * one.advantages) for one in known)
                found["auto's prior alone"] = costs(bare, targets, "auto", learner)
                swept = []
                for factor in FACTORS:
                    with mock.patch.object(methods.Blind, "steepness", factor):
                        swept.append(costs(known, targets, "blind", learner))
                found["blind, best factor"] = min(swept, key=np.mean)
            for method, cost in found.items():
                ratio = (cost - best).mean() / (found["auto"] - best).mean()
                print(f"  {learner:9}{method:20}{with_error(cost - best):>20}  {ratio:8.2f}x auto's")


def planning(folder):
    """The cost of 100 episodes under planning, above `optimal`'s; then against scratch, with every dictionary."""
    known = {name: colour_dictionaries(mix) for name, mix in MIXES.items()}
    targets = {name: colour_mazes(mix, TARGETS, 7000) for name, mix in MIXES.items()}
    for path, mazes in scenarios(folder):
        targets[path.stem] = mazes[:TARGETS]
        known[path.stem] = [hs.train(hs.Maze.read(path), seed=seed).knowledge for seed in SEEDS]
    for name, mazes in targets.items():
        best, scratch = (costs(known[name], mazes, m, "planning", episodes=100) for m in ("optimal", "scratch"))
        others = [[known[other][at] for other in known if other not in (name, *MIXES)] for at in range(len(SEEDS))]
        related = known[name] if name in MIXES else map(Dictionary.join, others)
        curves = runs(related, mazes, "auto", "planning", episodes=100)
        first, plain = (
            np.median([c.steps[0] for c in cs]) for cs in (curves, runs(known[name], mazes, "scratch", "q", 1))
        )
        total = -np.mean([curve.score.sum() for curve in curves])
        print(
            f"{name}: auto {total / best.mean() - 1:+.2%}, scratch {scratch.mean() / best.mean() - 1:+.2%}; "
            f"median first episode {first:,.0f} moves, {plain / first:.0f}x under plain Q-learning's {plain:,.0f}"
        )
        for source in known:
            change = 100 * (costs(known[source], mazes, "auto", "planning", episodes=100) - scratch) / scratch.mean()
            print(f"  from {source:20}{change.mean():+.3f}% on scratch (± {change.std() / np.sqrt(len(change)):.3f})")


def walls(folder):
    """Q-learning among walls: the cost of 100 episodes, over `optimal`'s, with the same map's dictionary."""
    for path, mazes in scenarios(folder):
        known = [hs.train(hs.Maze.read(path), seed=seed).knowledge for seed in SEEDS]
        found = {
            m: costs(known, mazes[:TARGETS], m, "q", episodes=100) for m in ("optimal", "scratch", "blind", "auto")
        }
        print(path.stem, *(f"{method} {cost.sum() / found['optimal'].sum():.1f}x" for method, cost in found.items()))


def bounded(folder):
    """100 sources in 2,048 atoms against all of their atoms: regret over ten episodes under Q-learning."""
    for name, mix in MIXES.items():
        targets = colour_mazes(mix, 3 * TARGETS, 7000)  # differences of 5% need more
        sources = colour_mazes(mix, 100, 20_000)
        full, small = (hs.train(sources, atoms=atoms).knowledge for atoms in (10**6, 2048))
        grown = None
        for first in range(0, 100, 10):
            grown = hs.train(sources[first : first + 10], atoms=2048, add_to=grown).knowledge
        best = costs([full] * len(SEEDS), targets, "optimal", "q")
        found = [costs([one] * len(SEEDS), targets, "auto", "q") - best for one in (full, small, grown)]
        print(f"{name}: {len(full):,} atoms {with_error(found[0])}", end="")
        for label, regrets in zip(("2,048 at once", "2,048 ten maps at a time"), found[1:], strict=True):
            print(f"; {label} {with_error(regrets)} ({regrets.mean() / found[0].mean() - 1:+.1%})", end="")
        print()


def optima(folder):
    """The exact 4-move optima of each scenario."""
    for path, mazes in scenarios(folder):
        found = [maze.optimal_cost() for maze in mazes]
        print(f"{path.stem}: {mazes[0].free:,} free, {len(found)} rows, first {found[0]:g}, sum {sum(found):,g}")


def rooms(side):
    """Rooms of 7 x 7, with a door in each wall but one in ten."""
    random, cells = np.random.default_rng(0), np.zeros((side, side))
    cells[7::8] = cells[:, 7::8] = np.inf
    for view in (cells, cells.T):
        walls, along = np.nonzero(random.random((side // 8 - 1, side // 8)) < 0.9)
        view[8 * walls + 7, 8 * along + random.integers(7, size=len(walls))] = 0
    return hs.Maze(cells, (0, 0), (side - 2, side - 2))


def speed(folder):
    """CPU seconds once compiled. The memory is the peak of this process so far, so run this part alone."""

    def timed(function, *arguments, **options):
        began = time.process_time()
        return function(*arguments, **options), time.process_time() - began

    sources = colour_mazes(MIXES["half white"], 4, 0)
    dictionary = hs.train(sources).knowledge
    for learner in ("planning", "q"):
        hs.transfer(dictionary, sources[0], learner=learner)
    run, seconds = timed(hs.train, sources, learner="q", episodes=1_000_000)
    print(f"Q-learning, 4 x 1,000,000 episodes: {seconds:.1f} s, {run.steps / seconds / 1e6:.0f}M steps a second")
    del run
    for side in (32, 128, 512, 2048):
        for kind, maze in (("colours", hs.Maze.random(side, 7000)), ("rooms", rooms(side))):
            times = {
                "optimum": timed(maze.optimal_cost)[1],
                "train": timed(hs.train, maze)[1],
                **{learner: timed(hs.transfer, dictionary, maze, learner=learner)[1] for learner in ("planning", "q")},
            }
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(f"{side:5} {kind:8}", *(f"{name} {seconds:.3f} s," for name, seconds in times.items()), f"{peak} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, optima, regret, planning, walls, bounded)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{parts[name].__doc__}")
        parts[name](arguments.folder)
