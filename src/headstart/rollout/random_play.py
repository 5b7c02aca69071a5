"""The warm-up: the random play that opens every run."""

import numpy as np

from headstart.core.streams import stream
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.workspaces import Sarsa
from headstart.rollout.batch import UNLIMITED, RolloutBatch, episode_keys
from headstart.rollout.compiled import CompiledEvaluator
from headstart.rollout.python import record
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

STEPS, EPISODES, HORIZON = 1000, 30, 200  # of a warm-up, unless it is told otherwise
LEAST_SPREAD = 0.07  # of an input, as a share of half its declared range
MOST_WIDENING = 10  # of an input's spread, to reach that least; a range that needs more says nothing of the input


def warm_up_steps(budget: int) -> int:
    """The usual length of a warm-up: at most a quarter of the budget."""
    return max(1, min(STEPS, budget // 4))


def warm_up(task: Task, seed: int, steps: int, episodes: int | None = None, horizon: int = HORIZON) -> Transitions:
    """Play at random for so many steps or episodes, whichever end first, and cut each episode at the horizon.

    It shows the inputs' spread, and how a task's inputs and actions hang together.
    """
    episodes = episodes or (EPISODES if task.compiled else steps)  # a body that soon falls needs many
    keys = episode_keys(stream(seed, "survey"), min(episodes, steps))  # the stream's name fixes seeded results
    batch = random_batch(task, keys, horizon)
    return (CompiledEvaluator(task.compiled).record(batch, steps) if task.compiled else record(task, batch, steps))[1]


def random_batch(task: Task, keys: np.ndarray, horizon: int = UNLIMITED) -> RolloutBatch:
    """The episodes of those keys, with each action drawn evenly from those that are allowed."""
    network = Network.blank(len(task.interface.actions), Scaler.declared(task))
    return RolloutBatch.of([network], keys, sarsa=Sarsa(epsilon=1), horizon=horizon)


def observed_scaler(task: Task, transitions: Transitions) -> Scaler:
    """Each input has mean 0 and spread 1 in the transitions.

    Random play explores little, so a spread that is small for the declared range is widened. An input that never
    changed may do so later, and is scaled by its range, or not at all.
    """
    inputs = transitions.inputs.astype(float)
    centre = inputs.mean(0)
    spread = np.where(np.ptp(inputs, axis=0) > 1e-12 * np.abs(centre) + 1e-30, inputs.std(0), 0)
    least = LEAST_SPREAD / Scaler.declared(task, Scaler(0 * centre, np.full(len(centre), np.inf))).gain
    widened = np.where(least > MOST_WIDENING * spread, spread, np.maximum(spread, least))
    return Scaler(centre, 1 / np.where(spread > 0, widened, np.where(least > 0, least, 1)))
