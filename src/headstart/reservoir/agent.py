"""One network playing one episode at a time, step by step from Python."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import float32, float64, int64

from headstart.reservoir.kernel import single
from headstart.reservoir.kernel.lanes import TILE
from headstart.reservoir.kernel.workspace import CLOCK, HEARS_ACTIONS, KEY, SQUASHED, UNITS
from headstart.reservoir.network import Network
from headstart.reservoir.workspaces import GREEDY, Sarsa, aligned_zeros, blank_workspace, shape_of
from headstart.tasks.interface import Interface


@functools.cache
def _step() -> Callable[..., bool]:
    """`single.step` for its one signature. Looking that up would be a third of each call."""
    dispatcher: Any = single.step
    matrix, vector = float32[:, ::1], float64[::1]
    return dispatcher.compile((matrix, int64[::1], matrix, vector, vector, float32[::1], float64))


class Agent:
    """Call `reset` at the start of each episode, then `step`.

    Attributes:
        step: `step(inputs, allowed, reward)` chooses an action, and learns from the last step's `reward`. `inputs` is
            (K,) float64 and `allowed` is (L,) float32, both contiguous. It returns False if an input is not finite.
        conclude: `conclude(reward)` learns from a terminal step.
        action: (parts,), the raw action of the last step.
        values: (L,), the readout at the last step.
        units: (N,), the reservoir's state.
        w_out: the readout's weights, as learning has left them.
    """

    def __init__(self, interface: Interface, network: Network, sarsa: Sarsa = GREEDY) -> None:
        shape, units = shape_of(interface, masked=True), network.units
        cells, workspace = blank_workspace(interface, shape, units, 1, sarsa)
        workspace.gain[:, 0] = network.scaler.gain
        workspace.traits[[UNITS, SQUASHED, HEARS_ACTIONS], 0] = units, network.squashed, network.hears_actions
        self.w_out = workspace.weights[: network.w_out.size].reshape(network.w_out.shape)
        self.w_out[:] = network.w_out
        tiles = aligned_zeros(-(-units // TILE) * workspace.stride, TILE)
        plan = single.prepare(shape, network.weights[network.outputs :].copy(), tiles)

        self.step = functools.partial(_step(), cells, plan, tiles, network.scaler.centre)
        self.conclude = functools.partial(single.conclude, cells, plan)
        self.action, self.values = workspace.action[:, 0], workspace.values[:, 0]
        self.units = workspace.features[1 + network.inputs :, 0]
        self._status = workspace.status[:, 0].view(np.uint32).data

    def reset(self, key: int = 0) -> None:
        """Clear the reservoir. The episode's exploration and noise depend on its 32-bit `key` alone."""
        self._status[KEY], self._status[CLOCK] = int(key), 0
        self.units.fill(0)
