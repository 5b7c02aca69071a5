"""The replay buffer: a row for each observation, in the order of play."""

import numpy as np

from headstart.learners.actor_critic.kernel import acting
from headstart.learners.actor_critic.kernel.update import ACTED, STATUS, TERMINAL, Shape
from headstart.learners.actor_critic.memory import Memory
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Scaler
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

MOST_ROWS, MOST_NUMBERS = 500_000, 40_000_000  # when it is full, the older half is forgotten


class Replay:
    """Rows are only ever appended, so a view of whole episodes never changes. `kernel.update` has their layout."""

    def __init__(self, interface: Interface, scaler: Scaler, memory: Memory) -> None:
        self.interface, self.scaler, self.memory = interface, scaler, memory
        inputs, discrete = len(interface.inputs), sum(interface.groups)
        self.shape = Shape(inputs, 1 + inputs + len(memory.shown), discrete, interface.continuous)
        self.ends, self.ranges = np.cumsum(interface.groups, dtype=np.int64), action_ranges(interface)
        self._scaler, self._recall = np.array([scaler.centre, scaler.gain]), memory.recaller()
        self.load(np.zeros((0, self.shape.features + len(interface.actions) + discrete + 2), np.float32))

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: self._size]

    @property
    def steps(self) -> np.ndarray:
        """The rows at which an action was taken."""
        return self._steps[: self._count]

    def load(self, rows: np.ndarray) -> None:
        """Hold just these rows."""
        self._rows, self._steps = rows, np.flatnonzero(rows[:, STATUS] == ACTED)
        self._size, self._count = len(rows), len(self._steps)

    def observe(self, inputs: np.ndarray, allowed: np.ndarray) -> bool:
        """Begin an episode, or go on with one. False if an input is not finite."""
        if self._size == len(self._rows):
            self._make_room()
        size = self._size
        self.latest, self._size = self._rows[size], size + 1
        finite = acting.observe(self.latest, inputs, allowed, self._scaler, self.shape.discrete)
        if self.memory.units:
            self._recall(self._rows, size, size + 1)
        return finite

    def step(self, action: np.ndarray, reward: float, inputs: np.ndarray, allowed: np.ndarray, terminal: bool) -> bool:
        """Add a raw action, and observe what it led to."""
        acting.complete(self.latest, self.shape.features, action, reward, self.ends, self.ranges)
        if self._size == len(self._rows):
            self._make_room()
        else:
            self._steps[self._count], self._count = self._size - 1, self._count + 1
        finite = self.observe(inputs, allowed)
        if terminal:
            self.latest[STATUS] = TERMINAL
        return finite

    def extend(self, played: Transitions) -> None:
        """Add episodes that were played elsewhere."""
        assert played.allowed is not None and played.next_allowed is not None
        assert played.next_inputs is not None and played.terminated is not None
        inputs, later = (np.ascontiguousarray(x, float) for x in (played.inputs, played.next_inputs))
        allowed, then = (np.ascontiguousarray(x, np.float32) for x in (played.allowed, played.next_allowed))
        actions = np.ascontiguousarray(played.actions, np.float32)
        for t, reward in enumerate(played.rewards.tolist()):
            if not played.clock[t]:
                self.observe(inputs[t], allowed[t])
            self.step(actions[t], reward, later[t], then[t], played.terminated[t])

    def with_memory(self, memory: Memory, most: int = MOST_ROWS) -> "Replay":
        """The same rows, or the first `most`, as another memory would have heard them."""
        other, old = Replay(self.interface, self.scaler, memory), self.rows[:most]
        units = np.zeros((len(old), len(memory.shown)), np.float32)
        rows = np.hstack([old[:, : 1 + self.shape.inputs], units, old[:, self.shape.features :]])
        rows[-1:, STATUS] *= rows[-1:, STATUS] != ACTED
        other._recall(rows, 0, len(rows))
        other.load(rows)
        return other

    def sample(self, rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
        """Rows of steps, each with a chance in proportion to its place, so that the latest are the likeliest."""
        return self._steps[(self._count * np.sqrt(rng.random(size))).astype(np.intp)]

    def _make_room(self) -> None:
        """Move to a new array, which takes memory only as it is written."""
        capacity = min(MOST_ROWS, MOST_NUMBERS // self._rows.shape[1])
        self.load(self.rows if self._size < capacity else self.rows[-(capacity // 2) :])
        rows, steps = self.rows, self.steps
        self._rows, self._steps = np.zeros((capacity, rows.shape[1]), np.float32), np.zeros(capacity, np.intp)
        self.rows[:], self.steps[:] = rows, steps
