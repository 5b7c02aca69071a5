"""Playing a policy as it is."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.reservoir.agent import GREEDY, Sarsa
from headstart.reservoir.network import Network
from headstart.rollout import python
from headstart.rollout.batch import UNLIMITED, Evaluator, RolloutBatch, episode_keys
from headstart.rollout.environment import opened
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task
from headstart.training.testing import Play


def player(evaluator: Evaluator, sarsa: Sarsa = GREEDY) -> Play:
    """Plays networks on that evaluator."""

    def play(network: Network, keys: np.ndarray, allowance: int) -> tuple[np.ndarray, int]:
        result = evaluator.play(RolloutBatch.of([network], keys, sarsa=sarsa), allowance)
        return result.returns[0], result.steps

    return play


def fresh_player(task: Task, sarsa: Sarsa = GREEDY) -> Play:
    """For a task that drifts: each network's episodes are the first ones of a new instance."""
    played: Counter[Network] = Counter()

    def play(network: Network, keys: np.ndarray, allowance: int) -> tuple[np.ndarray, int]:
        with opened(task) as env:
            for _ in range(played[network]):
                env.reset(0)
            played[network] += len(keys)
            result = python.play(env, RolloutBatch.of([network], keys, sarsa=sarsa), allowance)
        return result.returns[0], result.steps

    return play


def returns(
    play: Play, policy: Any, task: Task, episodes: int, seed: int, progress: Callable[[float, float], None]
) -> np.ndarray:
    """That of each of so many fresh episodes."""
    keys, found = episode_keys(stream(seed, "evaluate"), episodes), []
    # Enough for a second or so.
    size = max(16, (200_000_000 if task.compiled else 200_000) // (task.stated_steps or task.max_steps))
    for done in range(0, episodes, size):
        progress(done, episodes)
        found.append(play(policy, keys[done : done + size], UNLIMITED)[0])
    return np.concatenate(found)


def misfit(own: Interface, other: Interface) -> str | None:
    """Why a policy with its `own` interface cannot act in the `other` as it stands; None if it can."""
    if (len(own.inputs), len(own.actions)) != (len(other.inputs), len(other.actions)):
        return (
            f"it has {len(own.inputs)} inputs and {len(own.actions)} actions, "
            f"and the task {len(other.inputs)} and {len(other.actions)}"
        )
    if own.named_inputs and other.named_inputs and own.inputs != other.inputs:
        return f"its inputs are {', '.join(own.inputs):.80}, and the task's {', '.join(other.inputs):.80}"
    if own.named_actions and other.named_actions and own.actions != other.actions:
        return f"its actions are {', '.join(own.actions):.80}, and the task's {', '.join(other.actions):.80}"
    ranges = [own.action_low, own.action_high], [other.action_low, other.action_high]
    return None if own.groups == other.groups and np.allclose(*ranges) else "their action spaces differ"
