"""Trains an agent with Stable-Baselines3's own `learn`, within a budget, and decides which snapshot is handed over."""

import contextlib
import math
import time
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.her import HerReplayBuffer

from headstart.core.streams import key, stream
from headstart.learners.budget import Budget
from headstart.sb3 import models, reading
from headstart.sb3.agents import Agent
from headstart.sb3.contest import Contest, player
from headstart.sb3.envs import TaskEnv
from headstart.sb3.keeper import Keeper
from headstart.sb3.starts import Selection
from headstart.sb3.view import View
from headstart.tasks.environment import Environment
from headstart.tasks.task import Task

FINAL_EPISODES, FINAL_SHARES = 6, (0.1, 0.25)  # kept for the final contest: so many episodes, within these shares
OWN_PLAY, OWN_PLAY_SHARE = 400, 0.2  # before a warm model's first update: the least steps, and the most of the budget
REVIEW_STEPS, REVIEW_SHARE = 100, 0.02  # the least between two snapshots
EPSILON = 0.1  # where DQN's exploration starts again


def tune(start: Agent, selection: Selection, task: Task, env: Environment, budget: Budget, seed: int) -> list[str]:
    """Learn from `start`, and offer the budget each policy that would be handed over. Returns notes for the user.

    One that came from a source is not begun with random actions, and stays unless it is beaten.
    """
    warm = bool(selection.starts)
    view = View(start, selection.starts[0].links if warm else None, selection.spread)
    if warm and budget.check:
        budget.reached = budget.check(start, budget)
    steps = int((1 - FINAL_SHARES[0]) * budget.left) // start.environments  # of each environment
    if steps < 2:
        return []

    keeper, inside = Keeper(start, warm), view.inside(start)
    watcher = _Watcher(inside, view, keeper, budget)
    envs = [_Counted(task, view, None if number else env, watcher) for number in reversed(range(start.environments))]
    overrides: dict[str, Any] = {"verbose": 0, "tensorboard_log": None}
    if start.algorithm.on_policy:
        overrides["n_steps"] = rollout = min(start.settings["n_steps"], steps)
        steps -= steps % rollout
    elif warm:
        watcher.own_play = min(max(OWN_PLAY, start.settings["learning_starts"]), int(OWN_PLAY_SHARE * budget.left))
        overrides |= {"learning_starts": 0, "gradient_steps": 0}
        if first := start.settings.get("exploration_initial_eps"):
            overrides["exploration_initial_eps"] = min(first, max(EPSILON, start.settings["exploration_final_eps"]))

    notes = []
    with models.seeded(key(seed, "learn")), contextlib.ExitStack() as stack:
        for one in envs:
            stack.callback(one.close)
        model = models.build(inside, envs, key(seed, "model"), **overrides)
        model.set_logger(Logger(None, []))
        try:
            model.learn(steps * start.environments, watcher, log_interval=None)
        except ValueError:  # PyTorch's distributions refuse NaN
            if _is_finite(reading.snapshot(model, inside)):
                raise
        if not (budget.reached or watcher.review()):
            notes.append(f"{start.algorithm.name} diverged after {model.num_timesteps:,} steps, so learning stopped.")
    if not budget.reached:
        contest = Contest(keeper.finalists(budget.left / max(watcher.length, 1)))
        contest.run(player(env), budget, budget.left, stream(seed, "final"))
        budget.offer(keeper.winner(contest))
    return notes


class _Watcher(BaseCallback):
    """Follows `learn`: starts a warm model's updates, takes snapshots, and ends it in time."""

    model: Any

    def __init__(self, inside: Agent, view: View, keeper: Keeper, budget: Budget) -> None:
        super().__init__()
        self.keeper, self.budget = keeper, budget
        self.own_play: int | None = None  # the step at which updates begin, if they are held back
        self.length = 0.0  # of an episode, lately
        self._inside, self._view, self._most = inside, view, FINAL_SHARES[1] * budget.left
        self._deadline = time.monotonic() + (1 - FINAL_SHARES[0]) * 60 * (budget.limits.minutes or math.inf)
        self._due, self._updates, self._sound, self._room = 0.0, 0, True, True

    def review(self) -> bool:
        """Show the keeper the model as it is now. False if it has diverged."""
        if self.model._n_updates > self._updates:
            self._updates, latest = self.model._n_updates, reading.snapshot(self.model, self._inside)
            self._sound = _is_finite(latest)
            if self._sound:
                self.budget.offer(self.keeper.review(self._view.outside(latest)))
        return self._sound

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if self.own_play is not None and steps >= self.own_play and self._can_sample():
            self.own_play, self.model.gradient_steps = None, self._inside.settings["gradient_steps"]
        if steps >= self._due:
            self._due = steps + max(REVIEW_STEPS, REVIEW_SHARE * steps)
            self.review()
        rollout = self.model.n_envs * (self.model.n_steps if self._inside.algorithm.on_policy else 1)
        self._room = self.budget.left - rollout >= min(FINAL_EPISODES * self.length, self._most)

    def _on_step(self) -> bool:
        enough = self.budget.left >= self.model.n_envs
        return self._sound and self._room and enough and time.monotonic() < self._deadline

    def _can_sample(self) -> bool:
        buffer = self.model.replay_buffer
        return bool(buffer.ep_length.any() if isinstance(buffer, HerReplayBuffer) else buffer.size())


class _Counted(TaskEnv):
    """In the view's units, with each step spent and each return reported."""

    def __init__(self, task: Task, view: View, env: Environment | None, watcher: _Watcher) -> None:
        super().__init__(task, view.spaces, env)
        self._view, self._watcher, self._shared, self._total = view, watcher, env is not None, 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """The run's own instance steps last, and is between episodes here, so `until` can be checked on it."""
        budget = self._watcher.budget
        if self._shared and (score := self._watcher.keeper.score(hopeful=budget.check is not None)) is not None:
            budget.offer(budget.best, score)
        self._total = 0.0
        return super().reset(seed=seed)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = super().step(self._view.scale * np.ravel(action) + self._view.offset)
        self._watcher.budget.spend(1)
        self._total += result[1]
        if result[2] or result[3]:
            self._watcher.keeper.returns.append(self._total)
            self._watcher.length += (self.env.clock - self._watcher.length) / min(len(self._watcher.keeper.returns), 10)
        return result

    def _inputs(self) -> np.ndarray:
        return self._view.gain * self.env.inputs + self._view.shift


def _is_finite(agent: Agent) -> bool:
    return all(np.isfinite(array).all() for array in agent.weights.values())
