"""The actor-critic's loop when it starts from a source's actor."""

from dataclasses import replace

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic import difference
from headstart.learners.actor_critic.carrying import carried_critic, carried_practice
from headstart.learners.actor_critic.guard import START, Guarded
from headstart.learners.actor_critic.kernel.update import Rules
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.ranking import Candidate
from headstart.learners.actor_critic.rules import EARLY, rules_for
from headstart.learners.actor_critic.training import Training
from headstart.learners.base import Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.reservoir.actions import action_levels
from headstart.reservoir.network import Network
from headstart.tasks.environment import Environment

WAIT, FRESH_WAIT = 1000, 2000  # the steps of the source's own play on which a carried and a new critic learn alone
TRIES, PATIENCE = 30, 2000  # the policies, and the steps, after which a start that leads nowhere is abandoned
OLDEST = 100_000  # steps: the most of a source's that count towards slowing down
LEAST_FOLLOW = 1e-3  # an old actor gets many more updates for each step than it did, so its average must be longer
GAP = 3  # between the logits of the best two choices, typically, when exploring a policy that never explored

ABANDONED = "Learning did not improve on the source, so it began afresh with the steps collected so far."
FOREIGN = "The source's task moves unlike this one, so learning began afresh, with the source as the policy to beat."


class FineTuning(Training):
    """A critic that does not know the target yet would wreck a good actor, so it learns first (arXiv 2412.07762).

    Learning then goes on at the pace at which the source's stopped, and rehearses the source's steps. At a fresh
    learner's pace, and on their own, the few new steps would overwrite what it knows of states that they do not reach.
    """

    ranking: Guarded

    def __init__(self, setting: Setting, start: WarmStart, budget: Budget) -> None:
        critic, warm_up = carried_critic(start, setting), setting.transitions
        wait = 0 if start.foreign else WAIT if critic else FRESH_WAIT
        self._actor_from = max(len(warm_up.clock) + wait, budget.spent + 64)
        lineage = start.source.lineage if start.source else ()
        self._age = min(sum(entry.get("steps", 0) for entry in lineage), OLDEST)
        super().__init__(setting, start, budget, None if start.foreign else carried_practice(start, setting))
        chance = float(warm_up.rewards.sum(dtype=float)) / int(np.count_nonzero(warm_up.clock == 0))
        self.ranking = Guarded(Candidate(START, start.network, critic), start.returns, chance)
        self.progress.abandoned = start.foreign
        if not start.foreign:
            self.agent.adopt(start.network if critic else _decisive(start.network, setting), critic)

    def episode(self, env: Environment) -> bool:
        ranking, learned = self.ranking, self.budget.spent - self._actor_from
        ranking.alone, tried = learned < 0, len(ranking.returns) >= TRIES and learned >= PATIENCE
        if tried and not self.progress.abandoned and ranking.stalled():
            self.progress.abandoned = True
            self.replay = self.replay.alike(self.replay.memory, rehearsed=None)
            self.restart()
        if self.replay.share and not self.progress.differs:
            self._compare()
        return super().episode(env)

    def _compare(self) -> None:
        progress, steps = self.progress, self.budget.spent
        if steps >= 1.5 * progress.compared and len(self.agent.replay.steps) >= difference.LEAST_STEPS:
            progress.compared, progress.differs = steps, difference.differs(self.agent.replay)
        if progress.differs:
            self.replay.mark()
            progress.credited = 0  # a copy with late pay moved has no marks yet

    def _episode_seed(self, greedy: bool) -> int:
        rng = stream(self.setting.seed, "paired", self.ranking.episode) if greedy else self.rng
        return int(rng.integers(2**31))

    def _remember(self, memory: Memory) -> None:
        old = self._latest()
        super()._remember(memory)
        self.agent.adopt(old.network, old.critic)

    def _rules(self) -> Rules:
        if self.progress.abandoned:
            return super()._rules()
        steps = self.steps + self._age
        rules = rules_for(self.setting.task, self.traits, steps)
        rules = rules._replace(actor_follow=max(rules.actor_follow / (1 + steps / EARLY), LEAST_FOLLOW))
        if not self.ranking.start.critic:  # a new one has everything to learn
            rules = rules._replace(critic_rate=super()._rules().critic_rate)
        return rules._replace(actor_every=0) if self.budget.spent < self._actor_from else rules


def _decisive(network: Network, setting: Setting) -> Network:
    """The same choices, with values that serve as logits. Their size meant nothing to a greedy policy."""
    interface, steps, weights = setting.task.interface, setting.transitions, network.weights.copy()
    features = network.features(steps.inputs, steps.clock, action_levels(interface, steps.actions))
    for size, end in zip(interface.groups, np.cumsum(interface.groups), strict=True):
        gaps = np.diff(np.sort(features @ weights[end - size : end].T)[:, -2:])
        if gaps.any():
            weights[end - size : end] *= GAP / np.median(gaps[gaps > 0])
    return replace(network, weights=weights)
