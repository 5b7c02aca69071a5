"""The default learner for environments whose steps are dear: soft actor-critic behind a fixed reservoir."""

from dataclasses import dataclass

from headstart.learners.actor_critic.resuming import restore, state_of
from headstart.learners.actor_critic.training import Training
from headstart.learners.actor_critic.warm_start import ABANDONED, FOREIGN, FineTuning
from headstart.learners.base import DEFAULT_STEPS, Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.reservoir.network import Scaler
from headstart.rollout.environment import opened
from headstart.rollout.random_play import STEPS, observed_scaler
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions

KEEP_EVERY = 500  # steps between the states that a checkpoint is given


@dataclass(frozen=True)
class ActorCritic:
    """Learns from every step many times over, with a replay buffer and two critics."""

    def budget(self, task: Task) -> int:
        return DEFAULT_STEPS

    def warm_up(self, task: Task) -> int:
        return STEPS

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        return observed_scaler(task, transitions)

    def learn(self, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
        if budget.over:
            return Learned()
        training = (FineTuning if start.whole else Training)(setting, start, budget)
        if state := setting.checkpoint.resume():
            restore(training, state)
        kept = budget.spent
        with opened(setting.task) as env:
            while not budget.over and training.episode(env):
                if budget.spent >= kept + KEEP_EVERY and not budget.over:
                    setting.checkpoint.keep(state_of(training))
                    kept = budget.spent
        if not budget.reached:
            training.offer()
        notes = [f"The policy remembers {part}, which helped to predict the task." for part in training.remembers]
        notes += [FOREIGN if start.foreign else ABANDONED] * training.progress.abandoned
        training.traits.note_steps(training.replay)
        if not (training.traits.signals or training.traits.effort):
            notes.insert(0, "Every step gave the same reward, so there was no signal to learn from.")
        details = {"episodes": training.progress.episodes, "memory": training.remembers}
        return Learned(tuple(notes), details, training.agent.replay.practice())
