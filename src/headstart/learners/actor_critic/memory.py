"""The fixed reservoir, whose units of the step before are further inputs to the actor and the critics.

It is built from parts. Most of their units are linear, because their inputs are too small for tanh to bend.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headstart.learners.actor_critic.kernel import acting
from headstart.learners.actor_critic.kernel.layers import padded
from headstart.learners.actor_critic.kernel.update import Shape
from headstart.reservoir.network import ACTION, FREE, MEMORY, Network

GAIN = 0.001  # of a linear unit's inputs
LEAKS = 0.0, 0.5, 0.8, 0.95  # the shares of themselves that traces keep at each step
SHUT = 20.0  # a sum that holds tanh at its limit, whatever an input adds
TALLY_GAIN = 0.02  # large enough that tanh slowly forgets a high count


@dataclass(frozen=True, eq=False)
class Memory:
    """M units, as the rows of a `Network` would have them."""

    weights: np.ndarray  # (M, 1 + K + M)
    roles: np.ndarray  # (M,)
    shown: np.ndarray  # the units that the actor and critics hear; the rest only pass values on

    @classmethod
    def of(cls, network: Network) -> "Memory":
        """Those of a network's units that others hear. It shows the ones that a unit with a readout hears."""
        fixed = fixed_units(network)
        weights = np.hstack([network.w_in[fixed], network.w[np.ix_(fixed, fixed)]])
        listeners = read_units(network) if len(read_units(network)) else np.arange(network.units)
        roles = np.where(network.roles[fixed] == FREE, MEMORY, network.roles[fixed]).astype(np.int8)
        return cls(weights, roles, np.flatnonzero(network.w[np.ix_(listeners, fixed)].any(axis=0)))

    @property
    def units(self) -> int:
        return len(self.roles)

    @property
    def inputs(self) -> int:
        return self.weights.shape[1] - 1 - self.units

    @property
    def actions(self) -> int:
        """How many of its first units hold the last action."""
        return int(np.count_nonzero(self.roles == ACTION))

    def hearing(self, actions: int) -> "Memory":
        """With units for that many levels of the last action, unless it has them."""
        if self.actions:
            return self
        weights = np.pad(np.insert(self.weights, [1 + self.inputs] * actions, 0, axis=1), ((actions, 0), (0, 0)))
        return Memory(weights, np.r_[[ACTION] * actions, self.roles].astype(np.int8), self.shown + actions)

    def with_traces(self) -> "Memory":
        """The last inputs and action, and fading sums of the actions and of the inputs' changes."""
        inputs, actions = np.eye(self.inputs), np.eye(self.actions)
        memory = self._showing_actions()._with(inputs=GAIN * inputs)
        for leak in LEAKS:
            memory = memory._with(inputs=GAIN * inputs, units=-inputs, first=self.units, leak=leak)
        for leak in LEAKS[1:]:
            memory = memory._with(units=GAIN * actions, leak=leak)
        return memory

    def with_sums(self) -> "Memory":
        """The sum of each input since the episode began."""
        return self._with(inputs=GAIN * np.eye(self.inputs), leak=1)

    def with_first(self) -> "Memory":
        """Whether each of the episode's first inputs was above its centre: a unit that holds its sign."""
        return self._with(inputs=np.eye(self.inputs), leak=SHUT)

    def with_delay(self, steps: int) -> "Memory":
        """The inputs of that many steps ago, at the end of a chain."""
        inputs, count = np.eye(self.inputs), steps * self.inputs
        memory = self._with(inputs=GAIN * np.eye(count, self.inputs))
        memory.weights[self.units :, -count:] = np.eye(count, k=-len(inputs))
        return Memory(memory.weights, memory.roles, np.r_[self.shown, memory.shown[-len(inputs) :]])

    def with_outcomes(self, choices: int) -> "Memory":
        """For each discrete action, the inputs that it has just led to, and a tally of those it led to before."""
        inputs = np.tile(np.eye(self.inputs), (choices, 1))
        chosen = np.repeat(np.eye(choices), self.inputs, axis=0)
        gates = self._showing_actions()._with(bias=-SHUT, inputs=inputs, units=SHUT * chosen)  # -1 unless chosen
        return gates._with(bias=TALLY_GAIN, units=TALLY_GAIN * np.eye(len(inputs)), first=self.units, leak=1)

    def recaller(self, shape: Shape) -> Callable[[np.ndarray, int, int], None]:
        """A function that fills in the shown units of a buffer's rows `first` to `end`, going on from its last call."""
        columns, units = np.nonzero(self.weights.T)  # in this order, no sum waits for the link before
        links = np.zeros(len(units), acting.LINK)
        links["unit"], links["column"], links["weight"] = units, columns, self.weights[units, columns]
        state = np.zeros((2, padded(self.weights.shape[1])), np.float32)
        actions = self.actions
        return lambda rows, first, end: acting.recall(rows, first, end, shape, actions, links, self.shown, state)

    def _showing_actions(self) -> "Memory":
        return Memory(self.weights, self.roles, np.r_[self.shown, np.setdiff1d(np.arange(self.actions), self.shown)])

    def _with(
        self,
        bias: float = 0,
        inputs: np.ndarray | None = None,
        units: np.ndarray | None = None,
        first: int = 0,
        leak: float = 0,
    ) -> "Memory":
        """More shown units, with those weights on the inputs, on the units from `first` on, and on themselves."""
        count, seen = next(len(block) for block in (inputs, units) if block is not None), 1 + self.inputs
        weights = np.pad(self.weights, (0, count))
        new = weights[self.units :]
        new[:, 0], new[:, -count:] = bias, leak * np.eye(count)
        if inputs is not None:
            new[:, 1:seen] = inputs
        if units is not None:
            new[:, seen + first : seen + first + units.shape[1]] = units
        roles = np.r_[self.roles, [MEMORY] * count].astype(np.int8)
        return Memory(weights, roles, np.r_[self.shown, self.units : self.units + count])


def fixed_units(network: Network) -> np.ndarray:
    """Those that become the memory."""
    return np.flatnonzero(network.w.any(axis=0) | (network.roles == ACTION))


def read_units(network: Network) -> np.ndarray:
    """Those that the readout hears. The actor learns on copies of them."""
    return np.flatnonzero(network.w_out[:, 1 + network.inputs :].any(axis=0) & (network.roles != ACTION))
