"""Bellman backups over what the agent has seen, with the distance prior standing in for the rest.

The agent acts on the exact values of a believed map: seen cells cost what they cost, and unseen ones what the prior
expects. When a cell comes into sight, backups repair only the values that can bear on the next move, in the order of
D* Lite (Koenig and Likhachev). The believed map is opened in blocks around the agent's trail, and beyond them values
stay at the prior, so the work follows the trail and not the area.

A guide that knows the place gives costs to expect in place of the prior's. The whole map is then open.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from headstart.grid.cells import SIGHT
from headstart.grid.learners.heap import Heap, drop_first, put
from headstart.grid.learners.prior import expected_cost
from headstart.grid.learners.walk import CELL, EPISODE, Walk, choose, draw
from headstart.grid.moves import BORDER, bordered, compiled, helper, step

_WARY = 1.5  # the slope is that of chosen cells, and one just out of sight is believed dearer by this factor
_BLOCK = 16  # cells a side
_CLOSED, _OPEN, _RIM, _SEEN = range(4)
_FOCUS = 0.999  # a cell's worth of distance from the agent: under the cheapest move, so successors are repaired first
_SETTLED = 1e-7  # a smaller Bellman error is rounding
_LEAN = 1e-4  # moves that differ by less are equal
_BATCH = 20_000  # moves between returns to Python, which reports progress and notices Ctrl-C
_ATTENTION, _LONGEST = 64, 256  # the guide is asked when the trail has grown by 1 part in the first, or by the second
_TRACE = 0.02  # of the prior's slope, on top of expected costs
_ROW, _COLUMN, _TRAVELLED = range(3)  # the entries of _Belief.agent


class _Belief(NamedTuple):
    """The believed map with its values. The pages of these arrays that stay closed are never touched."""

    width: int
    goal: int
    slope: float
    state: np.ndarray
    tolls: np.ndarray  # of entering each cell vertically and horizontally; 0 until first needed
    to_go: np.ndarray
    backed: np.ndarray  # what a backup makes of to_go; a cell is queued while they differ
    queue: Heap
    agent: np.ndarray

    @classmethod
    def blank(cls, walk: Walk, slope: float) -> "_Belief":
        size = len(walk.costs)
        values = np.zeros(size, np.int8), np.zeros((size, 2)), np.zeros(size), np.zeros(size)
        agent = np.array([*divmod(walk.at[CELL], walk.width), 0])
        return cls(walk.width, walk.goal, slope, *values, Heap.empty(size), agent)

    @classmethod
    def recalled(cls, walk: Walk, slope: float, expected: np.ndarray) -> "_Belief":
        """Open all over, and with no values yet: the first repair spreads them from the goal to the agent."""
        belief = cls.blank(walk, slope)
        _expect(belief, bordered(expected).ravel())
        return belief


class Guide(Protocol):
    """What a planner asks of a method."""

    def slope(self, trail: np.ndarray) -> float:
        """The prior's slope, from all the cells visited so far."""

    def expected(self, cells: np.ndarray, slope: float) -> np.ndarray | None:
        """Given the cells visited since it was last asked: the costs to expect, with NaN where the prior stands.

        While it expects the same, it returns the same array.
        """


def learn(walk: Walk, guide: Guide, progress: Callable[[int], None] = lambda episodes: None) -> None:
    """Run the walk to its end.

    The slope is judged again each time that the cells visited have doubled. The plan is then made afresh, unless it
    rests on expected costs, and it is whenever those change.
    """
    expected, visited, until = guide.expected(walk.at[:EPISODE], 1.0), np.empty(_LONGEST, np.int64), 0
    while not walk.done:
        trail = np.union1d(np.flatnonzero(walk.visits), walk.at[CELL])
        planned, count = expected, int(np.count_nonzero(walk.visits))
        if count >= until:
            slope, until = max(1.0, guide.slope(trail)), count + max(3, len(trail))
        belief = _Belief.blank(walk, slope) if planned is None else _Belief.recalled(walk, slope, planned)
        end = until if planned is None else len(walk.costs)
        while expected is planned and count < end and not walk.done:
            new = _advance(walk, belief, trail, visited[: min(end - count, 1 + count // _ATTENTION)])
            expected = guide.expected(np.append(visited[:new], walk.at[CELL]), slope)
            count, trail = count + new, trail[:0]
            progress(int(walk.at[EPISODE]))


@compiled
def _advance(walk: Walk, belief: _Belief, trail: np.ndarray, visited: np.ndarray) -> int:
    """Take in what was seen from `trail`, then move until `visited` is full of new cells. Returns how many it has."""
    width, cell, episode, new = walk.width, walk.at[CELL], walk.at[EPISODE], 0
    tolls, to_go, (goal_row, goal_column) = belief.tolls, belief.to_go, divmod(walk.goal, width)
    for turn in range(len(trail) + _BATCH):
        recalled = turn < len(trail)
        if recalled or walk.visits[cell] == 0:
            _look(belief, walk.costs, trail[turn] if recalled else cell)
        if recalled:
            continue
        _repair(belief, cell)
        # Of equal moves, the one along the longer way to go leaves most ways round what is not seen yet.
        lean = _LEAN * np.sign(abs(goal_row - belief.agent[_ROW]) - abs(goal_column - belief.agent[_COLUMN]))
        action = choose(
            lean - tolls[cell - width, 0] - to_go[cell - width],
            lean - tolls[cell + width, 0] - to_go[cell + width],
            -tolls[cell - 1, 1] - to_go[cell - 1],
            -tolls[cell + 1, 1] - to_go[cell + 1],
            walk.epsilon,
            draw(walk.key, episode, walk.steps[episode]),
        )
        if walk.visits[cell] == 0:
            visited[new] = cell
            new += 1
        walk.visits[cell] += 1
        cell = step(walk.costs, width, cell, action)
        walk.steps[episode] += 1
        walk.spent[episode] += walk.costs[cell]
        if cell == walk.goal or walk.steps[episode] == walk.cap:
            episode += 1
            cell = walk.start
        if new == len(visited) or episode == len(walk.steps):
            break
    walk.at[CELL], walk.at[EPISODE] = cell, episode
    return new


@compiled
def _expect(belief: _Belief, expected: np.ndarray) -> None:
    """A trace of the prior makes an expected cell dearer than a seen one, so a route that proved open is kept."""
    width = belief.width
    for cell in range(len(expected)):
        down, right = abs(cell // width - belief.goal // width), abs(cell % width - belief.goal % width)
        known = not np.isnan(expected[cell])
        _set_tolls(belief, cell, down, right, 1 + _TRACE if known else belief.slope, expected[cell] if known else 0.0)
        belief.state[cell] = _RIM if known else _OPEN
        belief.to_go[cell] = belief.backed[cell] = np.inf
    belief.backed[belief.goal] = 0.0
    _enqueue(belief, belief.goal)


@helper
def _set_tolls(belief: _Belief, cell: int, down: int, right: int, slope: float, extra: float) -> None:
    """The tolls that bear out the prior's values, for a cell so far from the goal, and something on top."""
    cost = expected_cost(down, right, slope)
    belief.tolls[cell, 0] = expected_cost(down + 1, right, slope) - cost + extra
    belief.tolls[cell, 1] = expected_cost(down, right + 1, slope) - cost + extra


@helper
def _look(belief: _Belief, costs: np.ndarray, cell: int) -> None:
    """Open the blocks around a cell, and believe the costs in sight of it. Nothing else reads the map."""
    width, height = belief.width, len(costs) // belief.width
    row, column = cell // width // _BLOCK * _BLOCK, cell % width // _BLOCK * _BLOCK
    for top in range(max(0, row - _BLOCK), min(height, row + 2 * _BLOCK), _BLOCK):
        for left in range(max(0, column - _BLOCK), min(width, column + 2 * _BLOCK), _BLOCK):
            if belief.state[top * width + left] == _CLOSED:
                _open(belief, top, left, height)
    for down in range(-SIGHT - 1, SIGHT + 2):
        for right in range(-SIGHT - 1, SIGHT + 2):
            near = cell + down * width + right
            state = _SEEN if max(abs(down), abs(right)) <= SIGHT else _RIM
            if belief.state[near] < state and belief.tolls[near, 0] < np.inf:
                belief.state[near] = state
                cost = costs[near] if state == _SEEN else _WARY * (belief.slope - 1)
                belief.tolls[near, 0] = belief.tolls[near, 1] = 1 + cost
                _back_up_around(belief, near)


@helper
def _open(belief: _Belief, top: int, left: int, height: int) -> None:
    """Give a block and the cells next to it the prior's values, and tolls that bear those values out."""
    width, slope = belief.width, belief.slope
    for row in range(max(0, top - 1), min(height, top + _BLOCK + 1)):
        for column in range(max(0, left - 1), min(width, left + _BLOCK + 1)):
            cell, down, right = row * width + column, abs(row - belief.goal // width), abs(column - belief.goal % width)
            if belief.tolls[cell, 0] == 0:
                outside = min(row, column, height - 1 - row, width - 1 - column) < BORDER
                belief.to_go[cell] = belief.backed[cell] = expected_cost(down, right, slope)
                _set_tolls(belief, cell, down, right, slope, np.inf if outside else 0.0)
    for row in range(top, min(height, top + _BLOCK)):
        for cell in range(row * width + left, row * width + min(width, left + _BLOCK)):
            belief.state[cell] = _OPEN
            _back_up(belief, cell)


@helper
def _repair(belief: _Belief, cell: int) -> None:
    """Carry out queued backups until none is left that could change the value of the agent's cell."""
    agent, queue, to_go, backed = belief.agent, belief.queue, belief.to_go, belief.backed
    agent[_TRAVELLED] += _distance(belief, cell)  # keeps the queued keys lower bounds without touching them
    agent[_ROW], agent[_COLUMN] = divmod(cell, belief.width)
    while queue.cells[0] and (queue.keys[1] < _key(belief, cell) or _unsettled(belief, cell)):
        first, key = queue.cells[1], queue.keys[1]
        drop_first(queue)
        if not _unsettled(belief, first) or belief.tolls[first, 0] == np.inf:
            continue
        if _key(belief, first) <= key + _SETTLED:
            # A value that rose may have propped up its own successors, so it is found again from nothing.
            to_go[first] = backed[first] if backed[first] < to_go[first] else np.inf
            _back_up_around(belief, first)
        _enqueue(belief, first)


@helper
def _back_up(belief: _Belief, cell: int) -> None:
    """Bellman's equation for one cell."""
    tolls, to_go, width = belief.tolls, belief.to_go, belief.width
    if belief.state[cell] != _CLOSED and cell != belief.goal and tolls[cell, 0] < np.inf:
        vertical = min(tolls[cell - width, 0] + to_go[cell - width], tolls[cell + width, 0] + to_go[cell + width])
        backed = min(vertical, min(tolls[cell - 1, 1] + to_go[cell - 1], tolls[cell + 1, 1] + to_go[cell + 1]))
        if backed != belief.backed[cell]:
            belief.backed[cell] = backed
            _enqueue(belief, cell)


@helper
def _back_up_around(belief: _Belief, cell: int) -> None:
    for move in (-belief.width, belief.width, -1, 1):
        _back_up(belief, cell + move)


@helper
def _enqueue(belief: _Belief, cell: int) -> None:
    if _unsettled(belief, cell):
        put(belief.queue, cell, _key(belief, cell))


@helper
def _unsettled(belief: _Belief, cell: int) -> bool:
    return abs(belief.to_go[cell] - belief.backed[cell]) > _SETTLED


@helper
def _key(belief: _Belief, cell: int) -> float:
    return min(belief.to_go[cell], belief.backed[cell]) + _FOCUS * (_distance(belief, cell) + belief.agent[_TRAVELLED])


@helper
def _distance(belief: _Belief, cell: int) -> int:
    row = np.uint32(cell) // np.uint32(belief.width)
    return abs(np.int64(row) - belief.agent[_ROW]) + abs(cell - np.int64(row) * belief.width - belief.agent[_COLUMN])
