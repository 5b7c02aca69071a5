"""A picture of a reservoir policy: inputs on the left, the reservoir in a ring, actions on the right."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from headstart.report.plots import GREY, PALETTE, label
from headstart.reservoir.network import FREE, Network

POSITIVE, NEGATIVE = PALETTE[:2]
PALE = "#d5dbe1"
MOST_LINKS = 120  # of each matrix: the strongest
MOST_NAMES = 40  # in a column
RING = 0.42  # its radius; the columns stand at -1 and 1


def figure(network: Network, inputs: Sequence[str], actions: Sequence[str]) -> Figure:
    """The units that hold the last action stand among the inputs, and other fixed units are pale."""
    heard = network.outputs * network.hears_actions
    names = ["bias", *inputs, *(f"last {action}" for action in actions[:heard])]
    w_in, w = np.hsplit(network.weights[network.outputs + heard :], [len(names)])
    w_out, shades = network.w_out, [GREY if role == FREE else PALE for role in network.roles[heard:]]
    height = float(np.clip(0.045 * max(len(names), len(actions)), 0.62, 1.6))
    left, right = _column(-1, len(names), height), _column(1, len(actions), height)
    angles = np.pi / 2 + 0.4 - 2 * np.pi * np.arange(len(w)) / max(len(w), 1)
    ring = RING * (len(w) > 1) * np.column_stack([np.cos(angles), np.sin(angles)])

    picture = Figure(figsize=(6.2, 4.3 * height + 0.7), layout="constrained")
    axes = picture.add_subplot(aspect="equal", xlim=(-1.06, 1.06), ylim=(-height - 0.08, height + 0.08))
    axes.set_axis_off()
    axes.add_patch(Circle((0, 0), RING + 0.14, color="#f0f3f6", zorder=0))
    _links(axes, w_in, left, ring)
    _links(axes, w_out, np.vstack([left, ring]), right)
    _links(axes, w, ring, ring, recurrent=True)
    for places, colour in ((left, "white"), (ring, shades), (right, "white")):
        axes.scatter(
            places[:, 0], places[:, 1], s=min(90, 1500 / max(len(places), 1)), c=colour, edgecolors=GREY, zorder=3
        )
    _name(axes, names, left)
    _name(axes, actions, right)
    units = f"{len(w)} {'unit' if len(w) == 1 else 'units'}"
    cut = (
        f"; the {MOST_LINKS} strongest of each layer"
        if max(map(np.count_nonzero, (w_in, w, w_out))) > MOST_LINKS
        else ""
    )
    picture.supxlabel(f"{units}; blue weights are positive, orange negative{cut}", fontsize=9, color=GREY)
    return picture


def _column(x: float, count: int, height: float) -> np.ndarray:
    reach = min(height, 0.15 * (count - 1))
    return np.column_stack([np.full(count, x), np.linspace(reach, -reach, count)])


def _name(axes: Axes, names: Sequence[str], places: np.ndarray) -> None:
    stride = -(-len(names) // MOST_NAMES)
    for name, (x, y) in zip(names[::stride], places[::stride], strict=True):
        side = "left" if x > 0 else "right"
        axes.annotate(label(name, 20), (x, y), (9 * x, 0), textcoords="offset points", ha=side, va="center", fontsize=9)


def _links(axes: Axes, weights: np.ndarray, starts: np.ndarray, ends: np.ndarray, recurrent: bool = False) -> None:
    """`weights[i, j]` runs from `starts[j]` to `ends[i]`, and is the bolder the larger it is."""
    sizes = np.abs(weights)
    strongest = np.argsort(sizes, axis=None)[-MOST_LINKS:]
    for i, j in zip(*np.unravel_index(strongest[sizes.flat[strongest] > 0], weights.shape), strict=True):
        strength = float(sizes[i, j] / sizes.max())
        colour = POSITIVE if weights[i, j] > 0 else NEGATIVE
        style = {"color": colour, "linewidth": 0.3 + 1.7 * strength, "alpha": 0.15 + 0.65 * strength, "zorder": 2}
        if not recurrent:
            axes.plot(*np.array([starts[j], ends[i]]).T, **style)  # type: ignore[arg-type]
        elif i == j:
            outwards = ends[i] / RING if len(ends) > 1 else np.array([0, 1])
            axes.add_patch(Circle(ends[i] + 0.06 * outwards, 0.06, fill=False, **style))
        else:
            curved = {"connectionstyle": "arc3,rad=0.2", "arrowstyle": "-|>", "mutation_scale": 9, "shrinkB": 5}
            axes.add_patch(FancyArrowPatch(starts[j], ends[i], **curved, **style))  # type: ignore[arg-type]
