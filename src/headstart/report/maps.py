"""Pictures of maps, of dictionaries, and of what an agent did with them."""

import contextlib
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize, to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from headstart.core.errors import HeadstartError
from headstart.grid.cells import SIDE, CellLike
from headstart.grid.dictionary import Dictionary
from headstart.grid.dictionary.patches import TURNED_CELLS
from headstart.grid.match import Match
from headstart.grid.maze import Maze
from headstart.grid.methods import Mix
from headstart.grid.places.place import TURNS
from headstart.grid.policy import GridPolicy
from headstart.report.plots import GREY, PALETTE, label

_COSTS = matplotlib.colormaps["YlOrBr"].with_extremes(bad="#24292f")  # walls are dark
_VISITS = matplotlib.colormaps["viridis_r"].with_extremes(bad="#24292f", under="white")
_OPTIMAL, _LEARNED = PALETTE[5], PALETTE[6]
_PALE = 0.35
_ATOMS = 5  # shown for one cell
_GALLERY = (4, 8)
_THINNEST = 4  # a map whose sides differ more is stretched


def figure(thing: object, cell: CellLike | None = None) -> Figure:
    """A map with its optimal route, a sample of a dictionary's patches, or a policy's route, source and visits.

    `cell` is the one whose atoms are shown for a policy; by default the middle of its route, if it learned with codes.
    """
    if isinstance(thing, Maze):
        picture = Figure(figsize=(6, 5.4), layout="constrained")
        routes(picture.add_subplot(), thing)
        return picture
    if isinstance(thing, Dictionary):
        return _gallery(thing)
    if not isinstance(thing, GridPolicy):
        raise HeadstartError(f"only maps, dictionaries and policies have pictures, not {thing!r:.80}")
    match, route = thing.match(), thing.route()
    coded = cell is not None or thing.learner == "q" or thing.method == "sparse"
    cell = thing.maze.cell("cell", route[(len(route) - 1) // 2] if cell is None else cell)
    patch, mix = thing.explain(cell) if coded else (np.empty(0), None)
    picture = Figure(figsize=(14 if match else 10, 7.4 if mix else 4.8), layout="constrained")
    parts: Any = picture.subfigures(2, height_ratios=(4.8, 2.6)) if mix else [picture]
    left, *middle, right = parts[0].subplots(1, 3 if match else 2)
    routes(left, thing.maze, thing)
    visits(right, thing.maze, thing.visits, "Visits while learning")
    if match:
        recognised(middle[0], thing.maze, match)
    if mix and thing.dictionary:
        left.plot(cell[1], cell[0], "s", markersize=11, markerfacecolor="none", markeredgecolor="black")
        atoms(parts[1], thing.dictionary, patch, mix, cell)
    return picture


def recognised(axes: Axes, maze: Maze, match: Match) -> None:
    """The source as it lay over the target, with the cells that differ: pale where the agent did not see them."""
    title = f"Recognised {label(match.source.name, 30)},\n{TURNS[match.place.turn]}"
    _grid(axes, match.laid, _COSTS, _scale(match.laid), "cost", title)
    colours, handles = np.zeros((*maze.shape, 4), np.float32), []
    for name, colour, cells in (
        ("now dearer or a wall", PALETTE[3], match.differs & (maze.costs > match.laid)),
        ("now cheaper or open", PALETTE[5], match.differs & (maze.costs < match.laid)),
        ("not in the source", GREY, np.isnan(match.laid)),
    ):
        colours[cells] = to_rgba(colour)
        handles += [Patch(color=colour, label=name)] if cells.any() else []
    if (unseen := match.differs & ~match.compared).any():
        colours[unseen, 3] = _PALE
        handles.append(Patch(color=PALETTE[3], alpha=_PALE, label="pale: not seen"))
    axes.imshow(colours, aspect=axes.get_aspect(), interpolation=axes.images[0].get_interpolation())
    _legend(axes, handles)


def routes(axes: Axes, maze: Maze, policy: GridPolicy | None = None) -> None:
    """The map's costs, with the optimal route if it has ends, and the policy's."""
    _grid(axes, maze.costs, _COSTS, _scale(maze.costs), "cost", label(maze.name, 40))
    with contextlib.suppress(HeadstartError):
        maze = maze.as_target()
    if not (maze.start and maze.goal):
        return
    best = maze.optimal_route()
    axes.plot(*best.T[::-1], color=_OPTIMAL, linewidth=4, label=f"optimal: {maze.cost_of(best):,.6g}")
    if policy:
        route = policy.route()
        outcome = f"{maze.cost_of(route):,.6g}" if tuple(route[-1]) == maze.goal else "never arrives"
        axes.plot(*route.T[::-1], color=_LEARNED, linewidth=1.5, label=f"learned: {outcome}")
    for (row, column), marker, name in ((maze.start, "o", "start"), (maze.goal, "*", "goal")):
        axes.plot(
            column, row, marker, color=PALETTE[2], markeredgecolor="white", markersize=12, label=name, clip_on=False
        )
    _legend(axes, axes.get_legend_handles_labels()[0])


def visits(axes: Axes, maze: Maze, counts: np.ndarray, title: str) -> None:
    """A heat map of the moves made from each cell. Cells never visited are white."""
    shown = np.where(np.isinf(maze.costs), np.nan, np.maximum(counts, 0.1)).astype(np.float32)
    _grid(axes, shown, _VISITS, LogNorm(1, max(10, counts.max())), "moves", title)


def atoms(part: Figure | SubFigure, dictionary: Dictionary, patch: np.ndarray, mix: Mix, cell: Sequence[int]) -> None:
    """A cell's patch, then the heaviest atoms of its code, each turned to lie over it, with its share of the weight."""
    order = np.argsort(-mix.weights)[:_ATOMS]
    squares = dictionary.patches[mix.atoms[order, None], TURNED_CELLS[mix.turns[order]]]
    scale, (first, *rest) = _scale(np.append(squares, patch)), part.subplots(1, 1 + _ATOMS)
    part.suptitle(f"One cell's source patches: the heaviest {len(order)} of {len(mix.atoms)}", fontsize="medium")
    _patch(first, patch, scale, "the target", f"({cell[0]}, {cell[1]})")
    for axes, square, place in zip(rest, squares, order, strict=False):
        _patch(
            axes, square, scale, f"{mix.weights[place] / mix.weights.sum():.0%}", _origin(dictionary, mix.atoms[place])
        )
    for axes in rest[len(order) :]:
        axes.set_axis_off()


def _gallery(dictionary: Dictionary) -> Figure:
    picture = Figure(figsize=(10, 6.4), layout="constrained")
    places = picture.subplots(*_GALLERY).ravel()
    shown = np.unique(np.linspace(0, len(dictionary) - 1, len(places)).astype(int))
    picture.suptitle(f"{len(shown)} of {len(dictionary):,} patches. Darker cells cost more, and black ones are walls.")
    scale = _scale(dictionary.patches)
    for axes, atom in zip(places, shown, strict=False):
        _patch(axes, dictionary.patches[atom], scale, "", _origin(dictionary, atom))
    for axes in places[len(shown) :]:
        axes.set_axis_off()
    return picture


def _legend(axes: Axes, handles: Sequence[Artist]) -> None:
    below = axes.transAxes + ScaledTranslation(0, -0.45, axes.figure.dpi_scale_trans)  # inches: clear of the label
    axes.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2, frameon=False
    )


def _origin(dictionary: Dictionary, atom: int) -> str:
    source, row, column = dictionary.origins[atom]
    return f"{label(dictionary.sources[source].name, 16)}\n({row}, {column})"


def _scale(costs: np.ndarray) -> Normalize:
    """The dearest cell stays well short of a wall's darkness."""
    free = costs[np.isfinite(costs)]
    return Normalize(
        free.min(initial=free.max(initial=0)), free.max(initial=0) + (0.25 * (free.size and np.ptp(free)) or 1)
    )


def _grid(axes: Axes, cells: np.ndarray, colours: object, scale: Normalize, unit: str, title: str) -> None:
    image = _image(axes, cells, colours, scale)
    shape = cells.shape[0] / cells.shape[1]
    axes.set(title=title, xlabel="column", ylabel="row", aspect=np.clip(shape, 1 / _THINNEST, _THINNEST) / shape)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if (free := cells[np.isfinite(cells)]).size and np.ptp(free):
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label=unit, format="{x:,.7g}")
        bar.ax.yaxis.set_minor_formatter(NullFormatter())


def _patch(axes: Axes, costs: np.ndarray, scale: Normalize, above: str, below: str) -> None:
    _image(axes, costs.reshape(SIDE, SIDE), _COSTS, scale)
    axes.set(xticks=[], yticks=[])
    axes.set_title(above, fontsize="medium")
    axes.set_xlabel(below, fontsize="small", color=GREY)


def _image(axes: Axes, cells: np.ndarray, colours: object, scale: Normalize) -> AxesImage:
    smooth = max(cells.shape) > 400  # more cells than pixels
    return axes.imshow(cells.astype(np.float32), colours, scale, interpolation="antialiased" if smooth else "nearest")  # type: ignore[arg-type]
