"""Target steps that `auto` and scratch need, on changed tasks, on many sources and on sources that cannot help.

A saving is the ratio of the median steps to a level, which is scratch's median final score unless the row names one.
On a Gymnasium body, `auto` gets 63% of scratch's steps, or 125% if its source cannot help.
"""

import argparse
import functools
import itertools
import math
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import bodies
import numpy as np
import pairs
from bodies import CHEETAH, HOPPER, LANDER, THROTTLED, WALKER, WINDY, Body
from reach import median, random_play

import headstart as hs
from headstart.core.text import short
from headstart.study.statistics import paired_interval
from headstart.tasks.compiled import CompiledTask

ALLOWANCE = 1000  # the least steps that a run counts as taking, which are the warm-up's


class Curve(NamedTuple):
    steps: np.ndarray
    score: np.ndarray

    def reach(self, level: float) -> float:
        passed = self.steps[self.score >= level]
        return max(float(passed[0]), ALLOWANCE) if len(passed) else math.inf


class Runs:
    """Sources and scratch's curves are kept in a folder, since several rows use the same."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.seeds, self._sources, self._folder = options.seeds, options.sources or len(options.seeds), folder
        self.shift, self._verbose = options.shift, options.verbose

    def source(self, body: Body, seed: int) -> Any:
        seed = self.seeds.start + (seed - self.seeds.start) % self._sources
        if not (path := self._path(body, seed, "source")).exists():
            own = seed + 10**6 + zlib.crc32(path.name.encode()) % 1000  # so no source is an early stage of another
            hs.train(body.make, seed=own, steps=body.steps, test_episodes=1, workers=1).policy.save(path)
        return hs.load(path)

    def scratch(self, body: Body) -> list[Curve]:
        for seed in self.seeds:
            if not (path := self._path(body, seed, "scratch")).exists():
                curve = hs.train(body.make, seed=seed, **_options(body)).curve
                np.savez(path, steps=curve.steps, score=curve.score)
        return [Curve(**np.load(self._path(body, seed, "scratch"))) for seed in self.seeds]

    def auto(self, source: Any, body: Body, seed: int) -> hs.Run:
        run = hs.transfer(source, body.make, seed=seed + self.shift, **_options(body))
        if self._verbose:
            print(body.name, seed, run.curve.score.round().tolist(), run.notes, file=sys.stderr, flush=True)
        return run

    def autos(self, source: Body, body: Body) -> list[Curve]:
        return [_curve(self.auto(self.source(source, seed), body, seed)) for seed in self.seeds]

    def _path(self, body: Body, seed: int, kind: str) -> Path:
        return self._folder / (re.sub(r"\W+", "-", f"{body.name} {body.steps} {seed} {kind}") + ".npz")


def _options(body: Body) -> dict[str, int]:
    episodes = 20 if "Lander" in body.name else 2
    if isinstance(body.make, CompiledTask):
        episodes = 500 if re.search("Scheduling|Keepaway", body.name) else 100
    return {"steps": body.steps, "test_episodes": episodes, "workers": 1}


def _share(body: Body, share: float = 0.63) -> Body:
    return body._replace(steps=round(share * body.steps))


def _curve(run: hs.Run) -> Curve:
    return Curve(run.curve.steps, run.curve.score)


def _saving(scratch: list[Curve], auto: list[Curve], level: float | None = None) -> list[Any]:
    """The level, each arm's median steps to it, and their ratio."""
    level = median([curve.score[-1] for curve in scratch]) if level is None else level
    before, after = (median([curve.reach(level) for curve in arm]) for arm in (scratch, auto))
    over, before = ">" * math.isinf(before), min(before, scratch[0].steps[-1])
    found = [short(after), f"{over}{before / after:.1f}"] if math.isfinite(after) else ["never", ""]
    return [f"{level:.0f}", over + short(before), *found]


def _score(policy: Any, body: Body, seed: int) -> float:
    episodes = 200 if "Lander" in body.name else 5
    return float(hs.evaluate(policy, body.make, episodes=episodes, seed=seed, workers=1).mean())


def _built_in(task: CompiledTask, steps: int) -> Body:
    return Body(task.name, task, steps)  # type: ignore[arg-type]


def physics(runs: Runs, source: Body, target: Body) -> list[Any]:
    """Level | Scratch | auto | Times fewer | Unchanged | auto's final | Difference (95%) | Worst run"""
    done = {seed: runs.auto(runs.source(source, seed), _share(target), seed) for seed in runs.seeds}
    final = np.array([_score(run.policy, target, seed) for seed, run in done.items()])
    unchanged = np.array([_score(runs.source(source, seed), target, seed) for seed in runs.seeds])
    worst = ((final - unchanged) / np.abs(unchanged - random_play(target.make(), 10))).min()
    low, high = paired_interval(final, unchanged, 0.05)
    saving = _saving(runs.scratch(target), [*map(_curve, done.values())])
    return [*saving, f"{unchanged.mean():.0f}", f"{final.mean():.0f}", f"{low:.0f} to {high:.0f}", f"{worst:+.0%}"]


def rewired(runs: Runs, body: Body) -> list[Any]:
    """Share of the source's gain at 10k steps | Seeds at 90% | Each seed"""
    chance, shares = random_play(body.make(), 10), []
    for seed in runs.seeds:
        source, target = runs.source(body, seed), bodies.rewired(body, seed + runs.shift)
        run = hs.transfer(source, target.make, seed=seed + runs.shift, steps=10_000, test_episodes=1, workers=1)
        shares.append((_score(run.policy, target, seed) - chance) / (_score(source, body, seed) - chance))
    return [f"{median(shares):.0%}", sum(share >= 0.9 for share in shares), " ".join(f"{x:.0%}" for x in shares)]


def kinds(runs: Runs, source: Body, target: Body) -> list[Any]:
    """Level | Scratch | auto | Times fewer"""
    return _saving(runs.scratch(target), runs.autos(source, _share(target)))


def savings(runs: Runs, source: Body, target: Body, level: float | None = None) -> list[Any]:
    """Level | Scratch | auto | Times fewer"""
    return _saving(runs.scratch(target), runs.autos(source, target), level)


def harmful(runs: Runs, source: Body, target: Body) -> list[Any]:
    """Level | Scratch | auto | Times fewer"""
    return _saving(runs.scratch(target), runs.autos(source, _share(target, 1.25)))


def many(runs: Runs, useful: Body, target: Body) -> list[Any]:
    """Level | The useful one alone | Among 20 | Seeds that chose it"""
    others = [HOPPER, WALKER, CHEETAH, bodies.negated(LANDER), bodies.negated(THROTTLED)]
    others += [bodies.stock(name, 1200) for name in ("CartPole-v1", "Acrobot-v1", "Pendulum-v1", "Swimmer-v5")]
    others += [body._replace(steps=steps) for body in (LANDER, THROTTLED) for steps in (400, 600, 800, 1000, 1200)]
    level, target = median([curve.score[-1] for curve in runs.scratch(target)]), _share(target)
    among, chosen = [], 0
    for seed in runs.seeds:
        sources = [runs.source(body, runs.seeds.start) for body in others]
        sources.insert(place := 7 * seed % 20, runs.source(useful, seed))
        run = runs.auto(sources, target, seed)
        among.append(_curve(run))
        chosen += run.details["source"] == place
    return [*_saving(runs.autos(useful, target), among, level)[:3], chosen]


def untrained(runs: Runs, source: Body, target: Body, level: float) -> list[Any]:
    """Level | Scratch | auto | Times fewer"""
    curves = []
    for seed in runs.seeds:
        policy = runs.source(source._replace(steps=4000), seed)
        policy.network.weights[:] = np.random.default_rng(seed).normal(size=policy.network.weights.shape)
        curves.append(_curve(runs.auto(policy, target, seed)))
    return _saving(runs.scratch(target), curves, level)


def rows(seed: int) -> Iterator[tuple[str, str, functools.partial]]:
    """Each row's table, its name, and what measures it."""

    def row(table: str, measure: Any, *arguments: Any) -> tuple[str, str, functools.partial]:
        name = " -> ".join(part.name for part in arguments if isinstance(part, Body))
        return table, "untrained " * (measure is untrained) + name, lambda runs: (measure, measure(runs, *arguments))

    def built_in(pair: pairs.Pair) -> tuple[Body, Body, float]:
        steps = 100_000 if pair.level in (475, -100) else 3_000_000
        return _built_in(pair.source, 1_000_000), _built_in(pair.target, steps), pair.level

    changed = bodies.heavier(HOPPER), bodies.heavier(WALKER), bodies.lamed(CHEETAH), WINDY
    for source, target in zip((HOPPER, WALKER, CHEETAH, LANDER), changed, strict=True):
        yield row("physics", physics, source, target)
    for body in HOPPER, WALKER, LANDER:
        yield row("rewired", rewired, body)
    yield row("kinds", kinds, LANDER, THROTTLED)
    yield row("kinds", kinds, THROTTLED, LANDER)
    yield row("many", many, THROTTLED, LANDER)
    for pair in pairs.related(seed):
        yield row("pairs", savings, *built_in(pair))
    for pair in pairs.unrelated():
        yield row("unrelated", savings if pair.trained else untrained, *built_in(pair))
    yield row("harmful", harmful, HOPPER, bodies.heavier(WALKER))
    yield row("harmful", harmful, WALKER, bodies.lamed(CHEETAH))
    yield row("harmful", harmful, bodies.negated(THROTTLED), THROTTLED)
    games = [_built_in(pairs.TASKS[f"Keepaway{size}"], 1_000_000) for size in ("3v2", "4v3", "5v4")]
    for source, target in itertools.pairwise(games):
        yield row("keepaway", savings, source, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run only the rows whose 'table: name' holds one of these")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were tuned on seeds from 100 up")
    parser.add_argument("--sources", type=int, help="let the seeds share so many sources; by default each has its own")
    parser.add_argument("--cache", type=Path, help="keep sources and scratch's curves in this folder")
    parser.add_argument("--shift", type=int, default=0, help="add this to the seeds of auto, to reuse a cache afresh")
    parser.add_argument("--verbose", action="store_true", help="print each curve of auto")
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as temporary:
        runs, last = Runs(options, options.cache or Path(temporary)), None
        for table, name, run in rows(options.first_seed):
            if not options.only or any(part in f"{table}: {name}" for part in options.only):
                measure, cells = run(runs)
                if table != last:
                    print(f"\n| {table} | {measure.__doc__} |\n" + "|---" * (len(cells) + 1) + "|")
                print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
                last = table
