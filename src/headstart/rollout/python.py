"""Plays batches on any Gymnasium environment: one episode after another, on one instance."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, product
from operator import itemgetter

from headstart.reservoir.agent import Agent
from headstart.rollout.batch import UNLIMITED, RolloutBatch, RolloutResult
from headstart.rollout.environment import Recorder, opened
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

Episode = tuple[int, int]  # a network, and one of its keys, by their places in the batch


def episodes_of(batch: RolloutBatch) -> list[Episode]:
    """In the order in which one instance plays them."""
    return list(product(range(len(batch.keys)), range(batch.keys.shape[1])))


def play(
    env: Environment, batch: RolloutBatch, allowance: int = UNLIMITED, episodes: Iterable[Episode] | None = None
) -> RolloutResult:
    """Play the batch, or only those episodes of it, until the allowance of steps is spent."""
    result, steps = RolloutResult.blank(batch), 0
    for network, own in groupby(episodes_of(batch) if episodes is None else episodes, itemgetter(0)):
        agent = Agent(env.interface, batch.network(network), batch.sarsa)
        for episode in own:
            if steps >= allowance:
                break
            total, reward = env.play(agent, batch.keys.item(episode), min(batch.horizon, allowance - steps))
            steps += env.clock
            if env.terminated or env.truncated or env.clock == batch.horizon:
                result.returns[episode], result.lengths[episode] = total, env.clock
            if env.terminated and batch.sarsa.rate:
                agent.conclude(reward)
        if batch.sarsa.rate:
            outputs, features = agent.w_out.shape
            result.weights[network, :outputs, :features] = agent.w_out
    return replace(result, steps=steps)


def record(task: Task, batch: RolloutBatch, allowance: int = UNLIMITED) -> tuple[RolloutResult, Transitions]:
    """Play the batch in this process, and keep its steps: each network's episodes in turn."""
    with opened(task) as env:
        recorder = Recorder(env)
        return play(recorder, batch, allowance), recorder.transitions()
