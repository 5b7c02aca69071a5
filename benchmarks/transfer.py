"""Target steps to a level, for `auto` against scratch, on related pairs and on unrelated or misleading ones."""

import math

import numpy as np
import pairs
from reach import arguments, held_out, median, random_play, reach
from scipy import stats

import headstart as hs
from headstart.core.text import short

ALLOWANCE = 1000  # steps added to each median, so that a policy that passes at once gives a finite ratio


def runs(pair: pairs.Pair, steps: int, seeds: range) -> tuple[list[hs.Run], list[hs.Run]]:
    """Each seed trains a source of its own."""
    options = {"steps": steps, "test_episodes": held_out(pair.target.name)}
    scratch, auto = [], []
    for seed in seeds:
        source = hs.train(pair.source, seed=seed + 10**6, steps=source_steps(pair), test_episodes=1).policy
        if not pair.trained:
            weights = source.network.weights
            weights[:] = np.random.default_rng(seed).normal(size=weights.shape)
        scratch.append(hs.train(pair.target, seed=seed, **options))
        auto.append(hs.transfer(source, pair.target, seed=seed, **options))
    return scratch, auto


def source_steps(pair: pairs.Pair) -> int:
    return 5 * budget(pair) if pair.trained else 4000


def budget(pair: pairs.Pair) -> int:
    return 200_000 if pair.level in (475, -100) else 3_000_000


if __name__ == "__main__":
    options = arguments(__doc__)
    print("| Related pair | Level | Scratch | auto | Times fewer |\n|---|---|---|---|---|")
    ratios = []
    for pair in filter(lambda pair: options.wanted(pair.name), pairs.related(options.first_seed)):
        both = runs(pair, budget(pair), options.seeds)
        scratch, auto = (median([reach(run, pair.level) for run in arm]) for arm in both)
        ratios.append((scratch + ALLOWANCE) / (auto + ALLOWANCE))
        print(f"| {pair.name} | {pair.level} | {short(scratch)} | {short(auto)} | {ratios[-1]:.1f} |", flush=True)
    print(f"\nGeometric mean: {math.prod(ratios) ** (1 / max(len(ratios), 1)):.1f}\n")

    print("| Unrelated pair | Scratch | auto | Final score, auto - scratch (95%) | 5% of scratch's gain |")
    print("|---|---|---|---|---|")
    seeds = range(options.seeds.start, options.seeds.start + 2 * len(options.seeds))
    for pair in filter(lambda pair: options.wanted(pair.name), pairs.unrelated()):
        both = runs(pair, budget(pair), seeds)
        scratch, auto = (median([reach(run, pair.level) for run in arm]) for arm in both)
        finals = [[run.score for run in arm] for arm in both]
        differences = np.subtract(finals[1], finals[0])  # the two runs at a seed share their held-out episodes
        error = stats.t.ppf(0.975, len(seeds) - 1) * differences.std(ddof=1) / math.sqrt(len(seeds))
        low, high = differences.mean() - error, differences.mean() + error
        gain = np.mean(finals[0]) - random_play(pair.target.env())
        print(
            f"| {pair.name} | {short(scratch)} | {short(auto)} | {low:.1f} to {high:.1f} | {gain / 20:.1f} |",
            flush=True,
        )
