"""The agent's step as a call from Python: for a workspace of environment copies, or of one lane for `policy.act`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from headstart.core.jit import compiled, inlined
from headstart.reservoir.kernel import agent
from headstart.reservoir.kernel.lanes import WIDTH, bits, rows_of
from headstart.reservoir.kernel.workspace import CLOCK, FAULT, Shape, Workspace, lay_out


def plan_of(shape: Shape, capacity: int) -> np.ndarray:
    """The workspace's dimensions as one array, which crosses into compiled code far faster than a tuple."""
    return np.array([capacity, shape.inputs, shape.masked, shape.groups, *shape.ends], np.int64)


@inlined
def _workspace(rows: Any, plan: np.ndarray) -> Workspace:
    return lay_out(rows, Shape(plan[1], plan[4:], plan[2] > 0, plan[3], 0), plan[0])


def _thinker(width: int) -> Callable[[np.ndarray, np.ndarray], int]:
    def think(cells: np.ndarray, plan: np.ndarray) -> int:
        """Choose every lane's action. Return the lanes that have met an input that is not finite, as bits."""
        workspace = _workspace(rows_of(cells, width), plan)
        agent.think(workspace, plan[0])
        workspace.status[CLOCK] = workspace.status[CLOCK] + 1
        return bits(workspace.status[FAULT] != 0)

    return compiled(think, str(width))


think = _thinker(WIDTH)


@compiled
def conclude(cells: np.ndarray, plan: np.ndarray) -> None:
    """Learn from the terminal steps."""
    agent.conclude(_workspace(rows_of(cells, WIDTH), plan), plan[0])
