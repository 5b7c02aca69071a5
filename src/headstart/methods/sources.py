"""Ranks several sources on the warm-up alone, which costs no further steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headstart.learners.base import WarmStart
from headstart.methods.context import TransferContext
from headstart.reservoir.actions import action_levels
from headstart.reservoir.network import Network
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

WEIGHTS = 1, 0.5, 0.1  # in a source's merit: of its dynamics, its rewards and its promise
LIKELY = 1  # a source whose merit is further than this behind the best is not played
DISCOUNT, RIDGE = 0.9, 1e-2  # of the values of random play, from which advantages are estimated


class Ranked(NamedTuple):
    """A source, its candidates, and the evidence for the first of them."""

    place: int  # among the sources as they were given
    starts: list[WarmStart]
    dynamics: float  # from 0 to 1: how well its model foretells the target's steps
    rewards: float  # and the target's rewards
    promise: float  # in standard errors: how much better random play went where it did what this source would

    @property
    def merit(self) -> float:
        return float(np.dot(WEIGHTS, (self.dynamics, self.rewards, self.promise))) if self.starts else -np.inf


def ranked(contexts: Sequence[TransferContext], starts: Sequence[list[WarmStart]]) -> list[Ranked]:
    """The likeliest first."""
    interface, transitions = contexts[0].task.interface, contexts[0].transitions
    advantages = _advantages(contexts[0].scaler.scaled(transitions.inputs), transitions)
    found = []
    for place, (context, own) in enumerate(zip(contexts, starts, strict=True)):
        promise = _promise(own[0].network, interface, transitions, advantages) if own else 0
        found.append(Ranked(place, own, context.matches.dynamics, context.matches.rewards, promise))
    return sorted(found, key=lambda source: -source.merit)


def likely(sources: Sequence[Ranked]) -> list[WarmStart]:
    """The first candidate of each source that is worth playing, and then the best source's others."""
    firsts = [source.starts[0] for source in sources if source.merit > sources[0].merit - LIKELY]
    return firsts + sources[0].starts[1:]


def _advantages(inputs: np.ndarray, transitions: Transitions) -> np.ndarray:
    """Each step's temporal difference, under values that are fitted to the inputs and their sizes."""
    returns, goes_on = transitions.rewards.astype(float), np.append(transitions.clock[1:] > 0, False)
    for t in np.flatnonzero(goes_on)[::-1]:
        returns[t] += DISCOUNT * returns[t + 1]
    features = np.column_stack([np.ones(len(inputs)), np.tanh(inputs / 2), np.abs(np.tanh(inputs / 2))])

    def fitted(wanted: np.ndarray) -> np.ndarray:
        gram = features.T @ features + RIDGE * np.eye(features.shape[1])
        return features @ np.linalg.solve(gram, features.T @ wanted)

    values = fitted(returns)
    differences = transitions.rewards + DISCOUNT * np.roll(values, -1) * goes_on - values
    differences = np.tanh(differences / (2 * np.abs(differences).mean() + 1e-30))  # or the endings would hide the rest
    return differences - fitted(differences)


def _promise(network: Network, interface: Interface, transitions: Transitions, advantages: np.ndarray) -> float:
    """The covariance between advantages and agreement with the network, over its standard error."""
    levels = action_levels(interface, transitions.actions)
    values = network.features(transitions.inputs, transitions.clock, levels) @ network.w_out.T
    allowed = np.ones_like(values) if transitions.allowed is None else transitions.allowed
    ends = np.cumsum(interface.groups, dtype=int)
    *groups, knobs = np.split(np.arange(values.shape[1]), ends)
    agreement = (levels[:, knobs] * np.tanh(values[:, knobs])).sum(1)
    for rows in groups:
        greedy = rows[np.where(allowed[:, rows], values[:, rows], -np.inf).argmax(1)]
        agreement += levels[np.arange(len(levels)), greedy] - 1 / allowed[:, rows].sum(1).clip(1)
    products = advantages * agreement
    return float(products.sum() / (np.linalg.norm(products) + 1e-30))
