"""The maze paper's Figs. 5 to 15, drawn from our runs."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from headstart.grid.dictionary import Dictionary, patches
from headstart.papers.sparse_protocol import Target
from headstart.report import maps
from headstart.report.plots import GREY, PALETTE

EDGE, INNER = (28, 8), (6, 10)  # the cells of Figs. 14 and 15, which the paper gives as (column, row)


def figures(dictionary: Dictionary, targets: list[Target]) -> Iterator[tuple[str, Figure]]:
    """Each figure in the paper's order, after its caption."""
    last = targets[-1]
    seen = patches.around(last.maze.costs)
    yield "each atom's activation as their total grows, for one cell.", _paths(last, seen[INNER], len(dictionary))
    yield "the activations at totals of 1, 10 and 50.", _activations(last, seen[INNER])
    for target in targets:
        yield f"{target.maze.name}, the median run at each episode.", _episodes(target)
    steps = last.steps["sparse"][0]
    for which, episode in (("longest", int(steps.argmax())), ("shortest", int(steps.argmin()))):
        yield f"visits in the {which} episode of one run on {last.maze.name}.", _visits(last, episode)
    for where, cell in (("next to the edge, which no atom has", EDGE), ("inside the maze", INNER)):
        figure = _blank(9, 2.4)
        maps.atoms(figure, dictionary, seen[cell], last.coder.mix(seen[cell], 0, 0), cell)
        yield f"the atoms for a cell {where}.", figure


def _blank(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def _paths(target: Target, patch: np.ndarray, atoms: int) -> Figure:
    totals = np.linspace(0, 100, 201)
    weights = np.zeros((len(totals), atoms))
    for row, total in zip(weights, totals, strict=True):
        mix = target.coder.mix(patch, 0, 0, total)
        row[mix.atoms] = mix.weights
    figure = _blank(5.2, 3.6)
    axes = figure.add_subplot(xlabel="bound on the total of the activations", ylabel="activation")
    axes.plot(totals, weights[:, weights.any(axis=0)], linewidth=1)
    return figure


def _activations(target: Target, patch: np.ndarray) -> Figure:
    figure = _blank(5.2, 3.6)
    for axes, total in zip(figure.subplots(3, sharex=True), (1.0, 10.0, 50.0), strict=True):
        mix = target.coder.mix(patch, 0, 0, total)
        axes.vlines(np.searchsorted(target.coder.atoms, mix.atoms), 0, mix.weights, color=PALETTE[0])
        axes.set(ylabel=f"total {total:g}", xlim=(0, len(target.coder.atoms)), ylim=0)
    axes.set_xlabel("atom")
    return figure


def _episodes(target: Target) -> Figure:
    figure = _blank(5.2, 4.4)
    for axes, measure in zip(figure.subplots(2, sharex=True), ("steps", "costs"), strict=True):
        for (method, runs), colour in zip(
            getattr(target, measure).items(), (PALETTE[1], GREY, *PALETTE[2:]), strict=False
        ):
            axes.plot(np.arange(1, runs.shape[1] + 1), np.median(runs, axis=0), color=colour, label=method)
        axes.set(ylabel=measure, yscale="log")
    axes.set_xlabel("episode")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _visits(target: Target, episode: int) -> Figure:
    walk = target.walk("sparse", 0, episode + 1)
    counts = walk.visits - (target.walk("sparse", 0, episode).visits if episode else 0)
    figure = _blank(5.2, 4.4)
    maps.visits(figure.add_subplot(), target.maze, walk.grid(counts), f"Episode {episode + 1}: {counts.sum():,} moves")
    return figure
