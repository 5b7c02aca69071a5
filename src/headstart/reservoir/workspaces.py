"""Setting up the kernel's workspace for a task and a batch."""

import itertools
from typing import NamedTuple

import numpy as np

from headstart.reservoir.actions import action_ranges
from headstart.reservoir.kernel import workspace as rows
from headstart.reservoir.kernel.workspace import Shape, Workspace, lay_out
from headstart.tasks.interface import Interface

CACHE_LINE = 16  # in floats


class Sarsa(NamedTuple):
    """How the agent explores and learns within its episodes. By default it does neither."""

    rate: float = 0.0
    discount: float = 1.0
    epsilon: float = 0.0
    noise: float = 0.0  # the width of the uniform noise inside each unit


GREEDY = Sarsa()


def shape_of(interface: Interface, masked: bool, state: int = 0) -> Shape:
    """The interface, as the kernel needs it."""
    sizes = [*interface.groups, *[1] * (len(interface.actions) - sum(interface.groups))]
    return Shape(len(interface.inputs), tuple(itertools.accumulate(sizes)), masked, len(interface.groups), state)


def aligned_zeros(count: int, width: int) -> np.ndarray:
    """(count, width) float32, starting on a cache line."""
    memory = np.zeros(count * width + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[start : start + count * width].reshape(count, width)


def blank_workspace(
    interface: Interface, shape: Shape, capacity: int, width: int, sarsa: Sarsa
) -> tuple[np.ndarray, Workspace]:
    """The cells and their sections, for networks of up to `capacity` units."""
    cells = aligned_zeros(lay_out((), shape, capacity).size, width)
    workspace = lay_out(cells, shape, capacity)
    status = workspace.status
    status[rows.RATE], status[rows.DISCOUNT], status[rows.EPSILON], status[rows.NOISE] = sarsa
    workspace.features[0] = workspace.allowed[:] = 1
    if len(workspace.ranges):
        workspace.ranges[:] = action_ranges(interface).reshape(-1, 1)
    return cells, workspace
