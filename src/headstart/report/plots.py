"""The plots of a study. They use no pyplot, so a user's backend and open figures are left alone."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy import special

from headstart.core.run import Curve
from headstart.core.text import short
from headstart.study import METRICS, Study

GREY = "#57606a"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")  # apart under colour blindness
POINTS = 400  # of a curve, at most
THRESHOLDS = 9
REFERENCES = {"unchanged": ("source unchanged", "--"), "random": ("random play", "-.")}  # label and line style


def of_study(study: Study) -> Iterator[tuple[str, Figure]]:
    """Each plot, after its caption."""
    yield "Mean score with its 95% band at each point. The dotted line is the threshold.", learning_curves(study)
    positions = study.curves[study.baseline][0].position
    if np.any((positions > 0) & (positions < positions[-1] / 20)):
        yield "The same on a logarithmic axis, which shows the start.", learning_curves(study, logarithmic=True)
    if not study.paired:  # there each seed has its own trip, and so its own scores
        caption = "Mean steps to reach each score. A hollow mark is a lower bound, since some runs never got there."
        yield caption, steps_to_thresholds(study)
    yield f"The {METRICS[study.metric]} of every run. The bar is the mean.", every_run(study)


def learning_curves(study: Study, logarithmic: bool = False) -> Figure:
    """Each method's mean curve, in a band of t intervals that stops at its best and worst run."""
    figure, axes = _canvas(study.axis, "score")
    grid = np.unique(np.concatenate([curve.position for curves in study.curves.values() for curve in curves]))
    grid = grid[grid > 0] if logarithmic else grid
    if len(grid) > POINTS:
        grid = (np.geomspace if logarithmic else np.linspace)(grid[0], grid[-1], POINTS)
    means = []
    for method, colour in _colours(study.curves).items():
        scores = np.array([_along(grid, curve) for curve in study.curves[method]])
        mean, runs = scores.mean(0), len(scores)
        means.append(mean)
        axes.plot(grid, mean, color=colour, label=method, marker="o" if len(grid) == 1 else None)
        if runs > 1:
            reach = special.stdtrit(runs - 1, 0.975) * scores.std(0, ddof=1) / np.sqrt(runs)
            band = np.clip([mean - reach, mean + reach], scores.min(0), scores.max(0))
            axes.fill_between(grid, *band, color=colour, alpha=0.18, linewidth=0)
    for name, (text, style) in REFERENCES.items():
        if (values := study.reference(name)) is not None:
            axes.axhline(values.mean(), color="black", linestyle=style, linewidth=1, label=text)
            means.append(np.full(len(grid), values.mean()))
    axes.axhline(study.threshold, color=GREY, linestyle=":", linewidth=1)
    if logarithmic:
        axes.set_xscale("log")
    _scale_scores(axes, "y", np.array(means))
    return _finished(figure, axes)


def _along(grid: np.ndarray, curve: Curve) -> np.ndarray:
    """The curve's scores on the grid. Where several points lie nearest to one of the grid's, their mean."""
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, curve.position)
    counts, sums = np.bincount(nearest, minlength=len(grid)), np.bincount(nearest, curve.score, len(grid))
    crowded = (counts > 1) & (len(curve.score) > POINTS)
    return np.where(crowded, sums / np.maximum(counts, 1), np.interp(grid, curve.position, curve.score))


def steps_to_thresholds(study: Study) -> Figure:
    """From the lowest of the methods' first scores to the highest of their final ones."""
    low = min(study.values(method, "jumpstart").mean() for method in study.trials)
    high = max(study.values(method, "final").mean() for method in study.trials)
    thresholds = (np.geomspace if _spans_decades(np.array([low, high])) else np.linspace)(low, high, THRESHOLDS + 1)[1:]
    times = {method: np.array([study.steps_to(method, score) for score in thresholds]) for method in study.trials}
    return races(thresholds, times, study.budget, "steps")


def races(thresholds: np.ndarray, times: dict[str, np.ndarray], budget: float, unit: str) -> Figure:
    """The mean time to each threshold. `times[method]` is (thresholds, runs), and infinite for a run that failed."""
    figure, axes = _canvas("score to reach", unit)
    for method, colour in _colours(times).items():
        mean, reached = np.minimum(times[method], budget).mean(1), np.isfinite(times[method]).all(1)
        axes.plot(thresholds, mean, color=colour, label=method)
        axes.scatter(thresholds, mean, 24, np.where(reached, colour, "white").tolist(), edgecolors=colour, zorder=3)
    _scale_scores(axes, "x", thresholds)
    return _finished(figure, axes)


def every_run(study: Study) -> Figure:
    """One dot for each run, on the judged metric."""
    figure, axes = _canvas(METRICS[study.metric], "")
    for row, (method, colour) in enumerate(_colours(study.trials).items()):
        values = study.values(method, study.metric)
        axes.scatter(values, row + np.linspace(-0.2, 0.2, len(values)), 22, colour, alpha=0.7, linewidths=0)
        axes.vlines(values.mean(), row - 0.32, row + 0.32, color=colour, linewidth=2)
    axes.set_yticks(range(len(study.trials)), map(label, study.trials))
    axes.set_ylim(len(study.trials) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.grid(False, axis="y")
    return figure


def label(text: str, longest: int = 28) -> str:
    """A user's name for something, cut to fit and never read as mathematics."""
    printable = "".join(filter(str.isprintable, text))
    return (printable if len(printable) <= longest else printable[: longest - 3] + "...").replace("$", r"\$")


def _canvas(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eaeef2")
    axes.locator_params(axis="x", nbins=6)
    return figure, axes


def _finished(figure: Figure, axes: Axes) -> Figure:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_formatter(NullFormatter())
    lines = [line for line in axes.lines if line.get_linestyle() != ":"]
    names = [label(str(line.get_label())) for line in lines]
    columns = 2 if len(names) == 4 or max(map(len, names)) > 16 else 3
    figure.legend(lines, names, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def _tick(value: float, _: int) -> str:
    return short(value) if abs(value) >= 1e4 and float(f"{value:.3g}") == value else f"{round(value, 10) + 0.0:,.7g}"


def _colours(methods: Iterable[str]) -> dict[str, str]:
    """The first is the baseline."""
    return dict(zip(methods, itertools.chain([GREY], itertools.cycle(PALETTE)), strict=False))


def _spans_decades(scores: np.ndarray) -> bool:
    return bool(scores.max() < 0 and scores.min() < 5 * scores.max())


def _scale_scores(axes: Axes, which: str, scores: np.ndarray) -> None:
    """Costs that fall by decades go on a logarithmic scale, or their end would be one flat line."""
    if _spans_decades(scores):
        getattr(axes, f"set_{which}scale")("symlog", linthresh=-scores.max() / 100)
        ratio = scores.min() / scores.max()
        decades = LogLocator(subs=(1, 2, 5) if ratio < 30 else (1, 3) if ratio < 1000 else (1,))
        ticks = [-tick for tick in decades.tick_values(-scores.max(), -scores.min())]
        axes.set(**{f"{which}ticks": ticks})
        axes.set(**{f"{which}lim": (1.3 * scores.min(), scores.max() / 1.3)})
