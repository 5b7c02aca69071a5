"""Chooses among candidates, and between the best of them and scratch, by playing them on counted steps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.rollout.batch import UNLIMITED, RolloutBatch, episode_keys
from headstart.rollout.random_play import HORIZON
from headstart.tasks.transitions import Transitions

STEPS = 3500  # no round of the choice begins that is likely to end beyond these
ROUNDS = 32
ROUGH = 0.15  # the doubt in a gap after one or two episodes, as a share of the lead over random play
SLIGHT = 0.05  # a gap that is surely below this share of that lead does not matter
SURE = 2  # standard errors

CHOSEN = {
    "in order": "The source's inputs and actions were kept in their order.",
    "by name": "The source's inputs and actions were matched by name.",
    "learned": "The source's inputs and actions were matched by how they behave.",
    "composed": "The source was copied once for each group of inputs that behaves like it.",
    "your mapping": "The source's inputs and actions were matched by your mapping.",
}
UNRELATED = "No source looks like this task, so learning began from scratch."
USELESS = "No source played better than random actions, so learning began from scratch."
UNLINKED = "The source's units have no links among them, so its reservoir carries nothing. Try the method auto."


def select(
    candidates: Sequence[WarmStart], fallback: WarmStart | None, setting: Setting, budget: Budget
) -> tuple[WarmStart | None, list[str]]:
    """The best candidate, or `fallback` if that one does not beat random play; and sentences for the user."""
    if not candidates:
        return fallback, [UNRELATED] if fallback else []
    if not (first := candidates[0]).whole:
        return first, [] if first.network.w.any() else [UNLINKED]
    selection = _Selection(candidates, setting, budget)
    chosen = selection.leader()
    edge = selection.edge(chosen) if fallback else math.inf
    best = replace(candidates[chosen], returns=tuple(selection.whole[chosen]))
    notes = [CHOSEN[best.name]] if fallback else []
    if fallback and edge <= 0:
        return fallback, [USELESS]
    # A fresh learner would take after what an unrelated source did, such as lying on its back.
    return replace(best, played=() if best.foreign else tuple(selection.played)), notes


class _Selection:
    """Candidates play the same episodes, a round at a time."""

    def __init__(self, candidates: Sequence[WarmStart], setting: Setting, budget: Budget) -> None:
        self._candidates, self._setting, self._budget = candidates, setting, budget
        self._keys, self._end = episode_keys(stream(setting.seed, "selection"), 2 * ROUNDS), budget.spent + STEPS
        self._chance = _Chance(setting.transitions)
        self._episodes: list[list[Transitions]] = [[] for _ in candidates]
        self.whole: list[list[float]] = [[] for _ in candidates]  # the returns of the episodes that were not cut
        self.played: list[Transitions] = []

    def leader(self) -> int:
        """The likeliest candidate that is not behind the best by more than chance allows.

        Episodes are cut, at first where the warm-up's are and then at twice the length in each round.
        """
        alive, horizon = list(range(len(self._candidates))), HORIZON
        for _ in range(ROUNDS):
            if len(alive) == 1:
                break
            done = [each for each in alive if self._budget.spent < self._end and self._play(each, horizon)]
            if len(done) < 2:
                break
            if max(sum(len(steps.clock) for steps in self._episodes[each]) for each in done) < HORIZON:
                continue  # short episodes are cheap, and a few of them say little
            alive, horizon = self._survivors(done), min(2 * horizon, UNLIMITED)
            self._budget.offer(self._candidates[alive[0]].network)
            longest = [len(self._episodes[each][-1].clock) for each in alive]
            costs = np.cumsum([horizon if 2 * length == horizon else length for length in longest])
            alive = alive[: max(1, int(np.sum(costs <= self._end - self._budget.spent)))]
        return alive[0]

    def edge(self, candidate: int) -> float:
        """Its mean lead over random play. It plays on while that is in doubt."""
        episodes = self._episodes[candidate]
        while True:
            edges = [self._chance.edge(episode) for episode in episodes]
            if edges:
                error = math.hypot(self._chance.spread, np.std(edges)) / math.sqrt(len(edges))
                cut = not (self.whole[candidate] or np.mean(edges) > 0)  # its rewards may come late
                sure = np.mean(edges) > SURE * error or (len(edges) > 1 and np.mean(edges) <= -SURE * error)
                if not cut and (sure or self._budget.spent >= self._end or len(edges) >= ROUNDS):
                    return float(np.mean(edges))
            if len(episodes) == len(self._keys) or not self._play(candidate, STEPS):
                return float(np.mean(edges)) if edges and self.whole[candidate] else math.inf
            if len(episodes[-1].clock) == STEPS:
                return max(self._chance.edge(episodes[-1]), float(np.mean(edges or [0])))

    def _play(self, candidate: int, horizon: int) -> bool:
        """Its next episode. False if the budget ended first."""
        episodes, budget = self._episodes[candidate], self._budget
        if budget.over:
            return False
        keys = self._keys[len(episodes) : len(episodes) + 1]
        batch = RolloutBatch.of([self._candidates[candidate].network], keys, horizon=horizon)
        result, steps = self._setting.checkpoint.record(batch, budget.left)
        budget.spend(result.steps)
        self.played.append(steps)
        if result.complete:
            episodes.append(steps)
            self.whole[candidate] += [result.returns.item()] * _ended(steps)
        return result.complete

    def _survivors(self, alive: list[int]) -> list[int]:
        """The leader, and then those that may yet beat it by enough to matter, the best first."""
        returns = np.array([[steps.rewards.sum(dtype=float) for steps in self._episodes[each]] for each in alive])
        means, rounds = returns.mean(1), returns.shape[1]
        lead = means.max() - min(means.min(), self._chance.mean)

        def gaps(to: int) -> tuple[np.ndarray, np.ndarray]:
            differences = returns[to] - returns
            doubts = differences.std(1, ddof=1) / math.sqrt(rounds) if rounds > 2 else np.full(len(alive), ROUGH * lead)
            return differences.mean(1), doubts

        behind, doubts = gaps(int(means.argmax()))
        leader = min(np.flatnonzero(behind <= SURE / 2 * doubts * 1.01), key=alive.__getitem__)
        behind, doubts = gaps(int(leader))
        hopeful = (1.5 * SURE * doubts - behind > SLIGHT * lead) | (rounds < 3 and not lead)
        others = [alive[place] for place in np.argsort(-means, kind="stable") if hopeful[place] and place != leader]
        return [alive[leader], *others]


class _Chance:
    """What random play gained in the warm-up, whose episodes are cut at `HORIZON`."""

    def __init__(self, transitions: Transitions) -> None:
        starts = np.flatnonzero(transitions.clock == 0)
        lengths, returns = np.diff(starts, append=len(transitions.clock)), np.add.reduceat(transitions.rewards, starts)
        if len(starts) > 1 and lengths[-1] < HORIZON and not _ended(transitions):  # the warm-up ended within it
            lengths, returns = lengths[:-1], returns[:-1]
        self.mean, self.spread = float(returns.mean()), float(returns.std())
        self._length = float(lengths.mean())
        self._cut = np.median(lengths) == HORIZON or (len(starts) == 1 and not _ended(transitions))

    def edge(self, episode: Transitions) -> float:
        """By how much an episode did better: in as many steps as random play had, or in all, whichever says more."""
        total = float(episode.rewards.sum(dtype=float))
        if not self._cut:
            return total - self.mean
        assert episode.terminated is not None
        # Random play would have gone on at its rate: for as long, or for longer if this episode reached an end.
        steps = max(
            len(episode.clock) + (self._length if episode.terminated[-1] and self.mean < 0 else 0), self._length
        )
        opening = float(episode.rewards[: round(self._length)].sum(dtype=float))
        return max(opening - self.mean, total - self.mean * steps / self._length)


def _ended(steps: Transitions) -> bool:
    assert steps.terminated is not None and steps.truncated is not None
    return bool(steps.terminated[-1] or steps.truncated[-1])
