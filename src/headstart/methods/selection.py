"""Chooses among candidates by playing them on counted steps: successive halving."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.rollout.batch import RolloutBatch, episode_keys


def select(
    candidates: Sequence[WarmStart], fallback: WarmStart | None, setting: Setting, budget: Budget
) -> tuple[WarmStart | None, list[str]]:
    """The best candidate, or `fallback` if none beats random play; and sentences for the user."""
    if not candidates or (len(candidates) == 1 and not fallback):
        return next(iter(candidates), None), []
    random, played = stream(setting.seed, "selection"), []
    returns: list[list[float]] = [[] for _ in candidates]
    alive = list(range(len(candidates)))
    while not budget.over:
        keys = episode_keys(random, 1)
        for index in alive:
            batch = RolloutBatch.of([candidates[index].network], keys)
            result, transitions = setting.checkpoint.record(batch, budget.left)
            budget.spend(result.steps)
            played.append(transitions)
            returns[index] += result.returns[0].tolist() if result.complete else []
        alive.sort(key=lambda index: -np.mean(returns[index] or -np.inf))
        alive = alive[: (len(alive) + 1) // 2]
        budget.offer(candidates[alive[0]].network)
        if len(alive) == 1:
            break
    best = replace(candidates[alive[0]], returns=tuple(returns[alive[0]]))
    if fallback and best.returns and np.mean(best.returns) < setting.transitions.mean_return():
        best = fallback
    return replace(best, played=tuple(played)), [f"auto chose {best.name.partition(' #')[0]!r}."]
