"""Setting up the kernel's workspace for a task and a batch."""

import itertools

import numpy as np

from headstart.reservoir.kernel import workspace as rows
from headstart.reservoir.kernel.workspace import Shape, Workspace, lay_out
from headstart.reservoir.network import has_range
from headstart.rollout.batch import RolloutBatch
from headstart.tasks.interface import Interface

CACHE_LINE = 16  # in floats
LARGEST = float(np.finfo(np.float32).max)


def shape_of(interface: Interface, masked: bool, state: int = 0) -> Shape:
    """The interface, as the kernel needs it."""
    sizes = interface.groups or [1] * len(interface.actions)
    return Shape(len(interface.inputs), tuple(itertools.accumulate(sizes)), masked, not interface.groups, state)


def traced_rows(shape: Shape) -> int:
    """How many rows a trace keeps: the status, the inputs and the action."""
    return rows.STATUS_ROWS + shape.inputs + len(shape.ends)


def action_ranges(interface: Interface) -> np.ndarray:
    """(L, 4): the centre, half-width, low and high of each continuous action. A readout of 1 is centre + half."""
    low, high = interface.action_low.clip(-LARGEST, LARGEST), interface.action_high.clip(-LARGEST, LARGEST)
    known = has_range(low, high)
    centre = np.where(known, (low + high) / 2, np.clip(0, np.minimum(low + 1, high), np.maximum(high - 1, low)))
    return np.column_stack([centre, np.where(known, (high - low) / 2, 1), low, high])


def new_workspace(interface: Interface, shape: Shape, batch: RolloutBatch, width: int) -> tuple[np.ndarray, Workspace]:
    """The cells and their sections, holding everything that the batch's networks share."""
    size = lay_out((), shape, batch.capacity).size * width
    memory = np.zeros(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    cells = memory[start : start + size].reshape(-1, width)
    workspace = lay_out(cells, shape, batch.capacity)

    status = workspace.status
    status[rows.RATE], status[rows.DISCOUNT], status[rows.EPSILON], status[rows.NOISE] = batch.sarsa
    status[rows.FLOOR], status[rows.HORIZON], status[rows.FENCE] = batch.floor, batch.horizon, np.nan
    workspace.centre[:], workspace.gain[:] = batch.scaler.centre[:, None], batch.scaler.gain[:, None]
    workspace.features[0] = workspace.allowed[:] = 1
    if shape.continuous:
        workspace.ranges[:] = action_ranges(interface).reshape(-1, 1)
    return cells, workspace
