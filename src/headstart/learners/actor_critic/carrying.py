"""What comes with a source's actor along the mapping: its critic, and the latest steps that it learned from."""

from collections import Counter

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic.training import WIDTH
from headstart.learners.base import Setting, WarmStart
from headstart.mappings.mapping import Copy
from headstart.reservoir.network import FREE
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.practice import ACTED, CUT, Practice
from headstart.reservoir.readouts import ActionLinks
from headstart.reservoir.wiring import wiring

NEW_LOG_SPREAD = -1.0  # of the exploration in a continuous action that the source lacks
BEYOND = 1.2  # a step whose level would be further out of range is not rehearsed
RESCALED = 3  # rewards that differ by more than this factor in random play are taken to be in other units


def carried_critic(start: WarmStart, setting: Setting) -> dict[str, np.ndarray]:
    """The source's critic, for the start's network: along the mapping, it values each step as it did.

    It is empty if the source has none, or if there are several copies or actions of another kind.
    """
    if not (start.source and start.source.critic and start.mapping and (copy := _only_copy(start))):
        return {}
    source, target, critic = start.source, setting.task.interface, start.source.critic
    if critic["hidden"].shape[1] != WIDTH:
        return {}
    actions = ActionLinks(source.interface, target, copy)
    wired, (heard,) = wiring(source.network, source.interface, target, start.mapping, start.network.scaler)
    fixed = wired.roles != FREE, start.network.roles != FREE  # pruning takes free units, which no critic hears
    if actions.cross or fixed[0].sum() != fixed[1].sum():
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
    return critic | {
        "bias": first[..., 0] + critic["levels"] @ levels[old:, 0],
        "inputs": first[..., 1 : 1 + wired.inputs],
        "units": units,
        "levels": critic["levels"] @ knobs,
        "advantages": advantages,
        "spread": np.where(knobs.any(0), critic["spread"] @ shares, NEW_LOG_SPREAD),
        "scale": critic["scale"] * _reward_factor(source, setting),
    }


def carried_practice(start: WarmStart, setting: Setting) -> Practice | None:
    """The source's steps in the target's terms, if it has any and there is one copy.

    An input that the source lacks gets values from the warm-up, at random, so it tells nothing. A step whose action
    the target lacks is cut out.
    """
    if not (start.source and start.source.practice and (copy := _only_copy(start))):
        return None
    source, old = start.source, start.source.practice
    target, count = setting.task.interface, len(old.status)
    inputs = stream(setting.seed, "practice").choice(setting.transitions.inputs, count).astype(float)
    seen, terms = old.inputs / source.scaler.gain + source.scaler.centre, Counter(link.source for link in copy.inputs)
    for link in reversed(copy.inputs):  # a target input's first link decides
        if link.scale and terms[link.source] == 1 and not link.change:
            own = seen[:, source.interface.inputs.index(link.source)]
            inputs[:, target.inputs.index(link.target)] = (own - link.offset) / link.scale
    actions, discrete = ActionLinks(source.interface, target, copy), sum(target.groups)
    levels, rewards = actions.taken(old.levels.astype(float)), old.rewards * _reward_factor(source, setting)
    possible = (levels[:, :discrete].sum(1) == len(target.groups)) & (abs(levels) < BEYOND).all(1)
    status = np.where(possible | (old.status != ACTED), old.status, CUT)
    scaled = start.network.scaler.scaled(inputs)
    return Practice(scaled, levels.clip(-1, 1), actions.allowed(old.allowed), rewards, status)


def _only_copy(start: WarmStart) -> Copy | None:
    """The mapping's copy, if it has just one and that links an action."""
    copies = start.mapping.copies if start.mapping else ()
    return copies[0] if len(copies) == 1 and copies[0].actions else None


def _reward_factor(source: ReservoirPolicy, setting: Setting) -> float:
    """What turns the source's rewards into the target's units."""
    sizes = [float(np.std(side.rewards)) for side in (setting.transitions, source.transitions)]
    factor = sizes[0] / sizes[1] if all(sizes) else 1
    return 1 if 1 / RESCALED < factor < RESCALED else factor
