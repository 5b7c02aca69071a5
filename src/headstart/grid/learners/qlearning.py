"""Tabular Q-learning, in which a method may set a cell's values on the first visit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headstart.grid.learners.walk import CELL, EPISODE, Walk, choose, draw
from headstart.grid.moves import compiled, step

_BATCH = 20_000_000  # moves between returns to Python, which reports progress and notices Ctrl-C


@dataclass(frozen=True)
class Rewards:
    """What Q-learning maximises: minus the cost of each cell entered, and these."""

    toll: float = 1.0  # charged for each move
    prize: float = 0.0  # for arriving
    discount: float = 1.0


OURS = Rewards()
PAPERS = Rewards(toll=0.0, prize=100.0, discount=0.9)
RATE = 0.1  # the paper's


def learn(
    walk: Walk,
    first_values: Callable[[int], np.ndarray] | np.ndarray | None,
    rewards: Rewards = OURS,
    progress: Callable[[int], None] = lambda episodes: None,
) -> np.ndarray:
    """Run the walk to its end, and return four action values for each cell.

    `first_values(cell)` is called once, when the agent first comes to that cell. A table gives them all at once,
    and None gives zeros.
    """
    values = first_values if isinstance(first_values, np.ndarray) else np.zeros((len(walk.costs), 4))
    known = np.full(len(walk.costs), not callable(first_values))
    known[walk.goal] = True
    arguments, reported = (tuple(walk), values, known, rewards.toll, rewards.prize, rewards.discount), 0
    while not walk.done:
        cell = _advance(*arguments)
        if callable(first_values) and cell >= 0:
            values[cell], known[cell] = first_values(cell), True
        if walk.at[EPISODE] > reported:
            progress(reported := int(walk.at[EPISODE]))
    return values


@compiled
def _advance(walk: tuple, values: np.ndarray, known: np.ndarray, toll: float, prize: float, discount: float) -> int:
    """Equation 2 of the paper, move after move. Stops short of a cell without values, and returns it."""
    costs, width, goal, start, epsilon, cap, key, at, visits, steps, spent = walk
    cell, episode = at[CELL], at[EPISODE]
    if not known[cell]:
        return cell
    made, cost, wanted = steps[episode], spent[episode], -1
    for _ in range(_BATCH):
        action = choose(
            values[cell, 0], values[cell, 1], values[cell, 2], values[cell, 3], epsilon, draw(key, episode, made)
        )
        ahead = step(costs, width, cell, action)
        if not known[ahead]:
            wanted = ahead
            break
        future = max(max(values[ahead, 0], values[ahead, 1]), max(values[ahead, 2], values[ahead, 3]))
        target = (prize if ahead == goal else discount * future) - toll - costs[ahead]
        values[cell, action] += RATE * (target - values[cell, action])
        visits[cell] += 1
        cell, made, cost = ahead, made + 1, cost + costs[ahead]
        if cell == goal or made == cap:
            steps[episode], spent[episode] = made, cost
            episode += 1
            if episode == len(steps):
                at[EPISODE] = episode
                return -1
            cell, made, cost = start, 0, 0.0
    at[CELL], at[EPISODE], steps[episode], spent[episode] = cell, episode, made, cost
    return wanted
