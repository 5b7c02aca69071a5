"""The replay buffer: a row for each observation, in the order of play."""

import numpy as np

from headstart.learners.actor_critic.kernel import acting
from headstart.learners.actor_critic.kernel.update import REWARD, STATUS, Shape
from headstart.learners.actor_critic.memory import Memory
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Scaler
from headstart.reservoir.practice import ACTED, CUT, TERMINAL, Practice
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

MOST_ROWS, MOST_NUMBERS = 500_000, 40_000_000  # when it is full, the older half is forgotten
REHEARSED, FADED = 0.5, 20_000  # the share of samples that are a source's, and the steps after which it has halved


class Replay:
    """Rows are only ever appended, so a view of whole episodes never changes. `kernel.update` has their layout.

    A source's practice may come before them. One more feature can mark its rows with a 1, so that the networks share
    what the two tasks have in common, and tell apart what they do not.
    """

    def __init__(self, interface: Interface, scaler: Scaler, memory: Memory, rehearsed: Practice | None = None) -> None:
        self.interface, self.scaler, self.memory, self.rehearsed = interface, scaler, memory, rehearsed
        inputs, discrete = len(interface.inputs), sum(interface.groups)
        self.shape = Shape(inputs, 1 + inputs + len(memory.shown) + bool(rehearsed), discrete, interface.continuous)
        self.ends, self.ranges = np.cumsum(interface.groups, dtype=np.int64), action_ranges(interface)
        self._scaler, self._recall = np.array([scaler.centre, scaler.gain]), memory.recaller(self.shape)
        self._earlier = np.zeros((0, self.shape.features + len(interface.actions) + discrete + 2), np.float32)
        if rehearsed:
            self._earlier = self._rows_of(rehearsed)
        self.earlier_steps = np.flatnonzero(self._earlier[:, STATUS] == ACTED)
        self.load(self._earlier[:0])

    @property
    def rows(self) -> np.ndarray:
        """This task's own."""
        return self._rows[: self._size]

    @property
    def steps(self) -> np.ndarray:
        """The rows at which an action was taken."""
        return self._steps[: self._count]

    @property
    def table(self) -> np.ndarray:
        """The source's rows, and then this task's."""
        return self._table[: len(self._earlier) + self._size]

    @property
    def share(self) -> float:
        """Of a sample, that is the source's."""
        return REHEARSED * FADED / (FADED + self._count) if len(self.earlier_steps) else 0

    def load(self, rows: np.ndarray, capacity: int = 0) -> None:
        """Hold just these rows of its own. Further capacity takes memory only as it is written."""
        first, steps, capacity = len(self._earlier), np.flatnonzero(rows[:, STATUS] == ACTED), max(capacity, len(rows))
        self._table = np.zeros((first + capacity, rows.shape[1]), np.float32)
        self._rows, self._steps = self._table[first:], np.zeros(capacity, np.intp)
        self._size, self._count = len(rows), len(steps)
        self._table[:first], self.rows[:], self.steps[:] = self._earlier, rows, steps

    def mark(self) -> None:
        """Mark the source's rows from now on."""
        self._earlier[:, self.shape.features - 1] = self._table[: len(self._earlier), self.shape.features - 1] = 1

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

    def practice(self) -> Practice:
        """What a policy keeps of its own rows."""
        return self._played(self.rows).compact()

    def alike(self, memory: Memory, rehearsed: Practice | None = None, most: int = MOST_ROWS) -> "Replay":
        """The same rows of its own, or the first `most`, as that memory would have heard them."""
        other = Replay(self.interface, self.scaler, memory, rehearsed)
        other.load(other._rows_of(self._played(self.rows[:most])))
        return other

    def sample(self, rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
        """Steps in the table. Its own have chances in proportion to their places, so the latest are the likeliest."""
        picks = len(self._earlier) + self._steps[(self._count * np.sqrt(rng.random(size))).astype(np.intp)]
        if count := round(size[1] * self.share):
            picks[:, :count] = rng.choice(self.earlier_steps, (size[0], count))
        return picks

    def _played(self, rows: np.ndarray) -> Practice:
        inputs, features, discrete, continuous = self.shape
        levels, allowed = np.split(rows[:, features:REWARD], [discrete + continuous], axis=1)
        return Practice(rows[:, 1 : 1 + inputs], levels, allowed, rows[:, REWARD], rows[:, STATUS])

    def _rows_of(self, played: Practice) -> np.ndarray:
        count, units = len(played.status), self.shape.features - 1 - self.shape.inputs
        parts = [np.ones(count, np.float32), played.inputs, np.zeros((count, units), np.float32), *played[1:]]
        rows = np.column_stack(parts).astype(np.float32, copy=False)
        rows[-1:, STATUS][rows[-1:, STATUS] == ACTED] = CUT
        self._recall(rows, 0, count)
        return rows

    def _make_room(self) -> None:
        capacity = min(MOST_ROWS, MOST_NUMBERS // self._rows.shape[1])
        self.load(self.rows if self._size < capacity else self.rows[-(capacity // 2) :], capacity)
