"""The actor-critic's loop when it starts from a source's actor, and the critic that comes with that."""

from dataclasses import replace

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic.guard import START, Guarded
from headstart.learners.actor_critic.kernel.update import Rules
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.ranking import Candidate
from headstart.learners.actor_critic.rules import EARLY
from headstart.learners.actor_critic.training import WIDTH, Training
from headstart.learners.base import Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.reservoir.actions import action_levels
from headstart.reservoir.network import FREE, Network
from headstart.reservoir.readouts import ActionLinks
from headstart.reservoir.wiring import wiring
from headstart.tasks.environment import Environment

NEW_LOG_SPREAD = -1.0  # of the exploration in a continuous action that the source lacks
RESCALED = 3  # rewards that differ by more than this factor in random play are taken to be in other units
WAIT, FRESH_WAIT = 1000, 2000  # the steps of the source's own play on which a carried and a new critic learn alone
TRIES, PATIENCE = 30, 2000  # a start is abandoned once so many policies, and so many steps, have not improved on it
RATE, ENTROPY = 3e-4, -0.5  # the most, when learning goes on from a practised source
GAP = 3  # between the logits of the best two choices, typically, when exploring a policy that never explored

ABANDONED = "Learning did not improve on the source, so it began afresh with the steps collected so far."


class FineTuning(Training):
    """A critic that does not know the target yet would wreck a good actor, so it learns first (arXiv 2412.07762).

    A practised source also learns slowly and explores little, until it is beaten or half its tries are over. Its own
    steps are gone, and at a fresh learner's pace the few new ones would overwrite what it knows.
    """

    ranking: Guarded

    def __init__(self, setting: Setting, start: WarmStart, budget: Budget) -> None:
        critic, warm_up = carried_critic(start, setting), setting.transitions
        self._actor_from = max(len(warm_up.clock) + (WAIT if critic else FRESH_WAIT), budget.spent + 64)
        lineage = start.source.lineage if start.source else ()
        self._practised = self._gentle = sum(entry.get("steps", 0) for entry in lineage) >= EARLY
        super().__init__(setting, start, budget)
        chance = float(warm_up.rewards.sum(dtype=float)) / int(np.count_nonzero(warm_up.clock == 0))
        self.ranking = Guarded(Candidate(START, start.network, critic), start.returns, chance)
        self.agent.adopt(start.network if critic else _decisive(start.network, setting), critic)

    def episode(self, env: Environment) -> bool:
        ranking, learned = self.ranking, self.budget.spent - self._actor_from
        ranking.alone, tries = learned < 0, len(ranking.returns)
        unbeaten = ranking.best() is ranking.start and not self.progress.abandoned
        self._gentle = self._practised and unbeaten and tries < TRIES / 2
        if unbeaten and tries >= TRIES and learned >= PATIENCE:
            self.progress.abandoned = True
            self.restart()
        return super().episode(env)

    def _episode_seed(self, greedy: bool) -> int:
        rng = stream(self.setting.seed, "paired", self.ranking.episode) if greedy else self.rng
        return int(rng.integers(2**31))

    def _remember(self, memory: Memory) -> None:
        old = self._latest()
        super()._remember(memory)
        self.agent.adopt(old.network, old.critic)

    def _rules(self) -> Rules:
        rules = super()._rules()
        if self._gentle:
            rules = rules._replace(
                critic_rate=min(rules.critic_rate, RATE) if self.ranking.start.critic else rules.critic_rate,
                actor_rate=min(rules.actor_rate, RATE),
                discrete_entropy=rules.discrete_entropy / 2,
                continuous_entropy=min(rules.continuous_entropy, ENTROPY * self.interface.continuous),
            )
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


def carried_critic(start: WarmStart, setting: Setting) -> dict[str, np.ndarray]:
    """The source's critic, for the start's network: along the mapping, it values each step as it did.

    It is empty if the source has none, or if there are several copies or actions of another kind.
    """
    if not (start.source and start.source.critic and start.mapping and len(start.mapping.copies) == 1):
        return {}
    source, target, critic = start.source, setting.task.interface, start.source.critic
    if critic["hidden"].shape[1] != WIDTH:
        return {}
    actions = ActionLinks(source.interface, target, start.mapping.copies[0])
    wired, (heard,) = wiring(source.network, source.interface, target, start.mapping, start.network.scaler)
    fixed = wired.roles != FREE, start.network.roles != FREE  # pruning takes free units, which no critic hears
    if actions.cross or not start.mapping.copies[0].actions or fixed[0].sum() != fixed[1].sum():
        return {}

    first = np.concatenate([critic["bias"][..., None], critic["inputs"], critic["units"]], axis=-1) @ heard
    units = np.zeros((*first.shape[:2], start.network.units))
    units[..., fixed[1]] = first[..., 1 + wired.inputs :][..., fixed[0]]
    levels, old, new = actions.levels(), sum(source.interface.groups), sum(target.groups)
    choices, knobs = levels[:old, 1 : 1 + new], levels[old:, 1 + new :]
    linked, advantages = choices.any(0), choices.T @ critic["advantages"]
    if linked.any():
        advantages[:, ~linked] = advantages[:, linked].mean(1, keepdims=True)
    shares = (knobs != 0) / (knobs != 0).sum(0).clip(1)
    sizes = [float(np.std(side.rewards)) for side in (setting.transitions, source.transitions)]
    factor = sizes[0] / sizes[1] if all(sizes) else 1
    return critic | {
        "bias": first[..., 0] + critic["levels"] @ levels[old:, 0],
        "inputs": first[..., 1 : 1 + wired.inputs],
        "units": units,
        "levels": critic["levels"] @ knobs,
        "advantages": advantages,
        "spread": np.where(knobs.any(0), critic["spread"] @ shares, NEW_LOG_SPREAD),
        "scale": critic["scale"] * (1 if 1 / RESCALED < factor < RESCALED else factor),
    }
