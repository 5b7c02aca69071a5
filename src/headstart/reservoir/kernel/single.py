"""The agent's step for one episode, as a call from Python. The workspace has one lane.

With no other episodes to fill a vector, the units do: their weights are cut into tiles of consecutive rows, and each
tile skips its columns of zeros. Every sum keeps its order, so the results are those of any lane of the fused kernel.
"""

from typing import Any

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.reservoir.kernel import agent
from headstart.reservoir.kernel.lanes import TILE, bits, fma, rows_of
from headstart.reservoir.kernel.workspace import CLOCK, FAULT, REWARD, TERMINATED, Shape, Workspace, lay_out

HEAD = 4  # numbers in a plan before the ends of the action's parts


def prepare(shape: Shape, weights: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Fill `tiles` from the units' weights, and return the plan: an array crosses into compiled code fastest.

    The plan holds the workspace's dimensions, and then for each tile the columns that it uses, ending with 0.
    """
    head = [len(weights), shape.inputs, shape.groups, len(shape.ends), *shape.ends]
    plan = np.zeros(len(head) + len(tiles), np.int64)
    plan[: len(head)] = head
    _tile(weights, tiles, plan[len(head) :])
    return plan


@compiled
def _tile(weights: np.ndarray, tiles: np.ndarray, columns: np.ndarray) -> None:
    """Each tile's columns in use, transposed and packed, with the bias first."""
    place = 0
    for first in range(0, len(weights), TILE):
        for column in range(weights.shape[1]):
            used = column == 0
            for row in range(first, min(first + TILE, len(weights))):
                tiles[place, row - first] = weights[row, column]
                used |= weights[row, column] != 0
            if used and column:
                columns[place - 1] = column
            place += used


@inlined
def _workspace(cells: np.ndarray, plan: np.ndarray) -> Workspace:
    shape = Shape(plan[1], plan[HEAD : HEAD + plan[3]], True, plan[2], 0)
    return lay_out(rows_of(cells, 1), shape, plan[0])


@inlined
def _excite(workspace: Workspace, units: int, tiles: Any, columns: np.ndarray) -> None:
    """Equation 1, up to the tanh."""
    place = 0
    for first in range(0, units, TILE):
        total = tiles[place]
        while columns[place]:
            total = fma(tiles[place + 1], workspace.features[columns[place], 0], total)
            place += 1
        place += 1
        rows_of(workspace.sums[first:], TILE)[0] = total


@compiled
def step(
    cells: np.ndarray,
    plan: np.ndarray,
    tiles: np.ndarray,
    centre: np.ndarray,
    inputs: np.ndarray,
    allowed: np.ndarray,
    reward: float,
) -> bool:
    """Choose the action. Return False if an input is not finite."""
    workspace, units = _workspace(cells, plan), plan[0]
    status = workspace.status
    status[REWARD], status[FAULT] = reward, 0
    for k in range(len(centre)):
        workspace.inputs[k, 0] = inputs[k] - centre[k]  # in float64, which keeps a small signal on a large value
    for row in range(workspace.shape.ends[-1]):
        workspace.allowed[row, 0] = allowed[row]
    agent.sense(workspace)
    if bits(status[FAULT] != 0):
        return False
    _excite(workspace, units, rows_of(tiles, TILE), plan[HEAD + plan[3] :])
    agent.disturb(workspace, units)
    for first in range(0, units, TILE):
        sums = rows_of(workspace.sums[first:], TILE)
        sums[0] = agent.tanh(sums[0])
    for i in range(units):
        workspace.features[1 + len(centre) + i] = workspace.sums[i]
    outputs, stride = workspace.shape.ends[-1], workspace.stride
    agent.multiply(workspace, workspace.weights, (stride, 1), outputs, stride, workspace.values)
    agent.decide(workspace, units)
    status[CLOCK] = status[CLOCK] + 1
    return True


@compiled
def conclude(cells: np.ndarray, plan: np.ndarray, reward: float) -> None:
    """Learn from a terminal step."""
    workspace = _workspace(cells, plan)
    workspace.status[REWARD], workspace.status[TERMINATED] = reward, 1
    agent.conclude(workspace, plan[0])
