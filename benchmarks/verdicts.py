"""How often simulated studies give a verdict: falsely, and when there is a gain. docs/verdicts.md quotes it."""

import numpy as np
from scipy import stats

from headstart.study import statistics
from headstart.study.wording import aligned

STUDIES = 20_000
SEEDS = (5, 10, 20)
random = np.random.default_rng(2009)

# Each has mean 0, but for the constant, the censored and the two-valued one.
SHAPES = {
    "normal": lambda size: random.normal(size=size),
    "tight": lambda size: random.normal(0, 0.1, size),
    "exponential": lambda size: 1 - random.exponential(size=size),
    "lognormal": lambda size: (np.exp(0.5) - random.lognormal(size=size)) / np.sqrt(np.e**2 - np.e),
    "one in five fails": lambda size: (0.2 - (random.random(size) < 0.2)) / 0.4 + random.normal(0, 0.1, size),
    "constant": lambda size: np.full(size, -0.1),
    "censored": lambda size: np.minimum(random.exponential(size=size), 0.7),
    "two-valued": lambda size: random.integers(2, size=size).astype(float),
}


def draw(shape, seeds):
    return SHAPES[shape]((STUDIES, seeds))


def verdicts(method, scratch, methods=1, look=1):
    return statistics.direction(*statistics.interval(method, scratch, statistics.level(methods, look)))


def percent(events):
    return f"{100 * np.mean(events):.1f}%"


def one_distribution(shape, seeds):
    scratch = draw(shape, seeds)
    return " / ".join(
        percent(np.any([verdicts(draw(shape, seeds), scratch, methods) for _ in range(methods)], axis=0))
        for methods in (1, 4)
    )


def beside_welch(shape, other, gain, seeds):
    method, scratch = draw(shape, seeds) + gain, draw(other, seeds)
    ours, welch = verdicts(method, scratch), stats.ttest_ind(method, scratch, axis=1, equal_var=False)
    theirs = np.sign(welch.statistic) * (welch.pvalue < 0.05)
    return " / ".join(percent(found > 0 if gain else found != 0) for found in (ours, theirs))


def looking_again(shape, corrected):
    method, scratch = draw(shape, 40), draw(shape, 40)
    looks = enumerate((5, 10, 20, 40), 1)
    found = [verdicts(method[:, :n], scratch[:, :n], look=look if corrected else 1) for look, n in looks]
    return percent(np.any(found, axis=0))


def in_pairs(shape, seeds):
    """One study at a time, so fewer of them."""
    pairs = zip(draw(shape, seeds)[: STUDIES // 10], draw(shape, seeds), strict=False)
    return percent([statistics.direction(*statistics.paired_interval(*arms, statistics.ALPHA)) != 0 for arms in pairs])


def show(title, rows, columns=tuple(f"{seeds} seeds" for seeds in SEEDS)):
    print(f"\n{title}\n{aligned([['', *columns], *rows])}")


if __name__ == "__main__":
    show(
        "Any verdict when all runs come from one distribution: 1 method / 4 methods",
        [[shape, *(one_distribution(shape, seeds) for seeds in SEEDS)] for shape in SHAPES if shape != "tight"],
    )
    shapes = ("normal", "exponential", "lognormal", "one in five fails")
    show(
        "Any verdict for a tight method against a scratch of equal mean: headstart / Welch",
        [[shape, *(beside_welch("tight", shape, 0, seeds) for seeds in SEEDS)] for shape in shapes],
    )
    gains = [("normal", "normal", 1), ("normal", "normal", 2), *(("tight", shape, 1) for shape in shapes)]
    show(
        "`helped` for a gain of so many of scratch's standard deviations: headstart / Welch",
        [["{} over {}, {}".format(*case), *(beside_welch(*case, seeds) for seeds in SEEDS)] for case in gains],
    )
    show(
        "Any verdict at 5, 10, 20 or 40 seeds, all runs from one distribution",
        [[shape, looking_again(shape, True), looking_again(shape, False)] for shape in (*shapes, "censored")],
        ("corrected", "uncorrected"),
    )
    show(
        "Any verdict seed by seed, all runs from one distribution",
        [[shape, *(in_pairs(shape, seeds) for seeds in SEEDS)] for shape in (*shapes, "censored")],
    )
