"""Pairs the source's columns with the target's, by a beam search for the most agreement between their signatures."""

from typing import NamedTuple

import numpy as np

from headstart.mappings.search.sample import Sample
from headstart.mappings.search.signature import VIEWS, agreement, signature

WIDTH, WORK = 200, 1_000_000  # the beam narrows so that width * source columns * target columns stays within the work
NEIGHBOURS = 12  # a column is compared in its relations with this many of those placed before it
EFFECTS = slice(3, 4 + len(VIEWS))  # the statistics of an (action, input) pair that say what the action does
MASKED = 0.25  # random actions that correlate this much with an input are masked, which blurs their effects
FORCED = 1000  # a merit that outweighs all else
SAME_EFFECT = 0.6  # the distance between alike actions' effects, at most, as a share of the largest effect


class Pairing(NamedTuple):
    """Source column `ours[i]` is `signs[i]` times target column `theirs[i]`, up to units. Inputs come first."""

    ours: np.ndarray
    theirs: np.ndarray
    signs: np.ndarray
    merit: float


class Pairer:
    """A *choice* is a target column, or that plus their number for its negative, or twice their number for none."""

    def __init__(self, source: Sample, target: Sample) -> None:
        self._source, self._target, self._columns = source, target, len(target.mean)
        self._ours, self._theirs = signature(source), signature(target, (1, -1))
        self._strength = (self._ours.pairs**2).sum(2)
        possible = np.equal.outer(source.kinds, target.kinds) & np.outer(source.varies, target.varies)
        possible = np.hstack([possible, possible & ~target.discrete])
        merits = agreement(self._ours.own, self._theirs.own) + _familiarity(source, target)
        self._merits = np.where(possible, merits, -np.inf)

    def search(self, taken: np.ndarray, in_order: bool = False) -> list[Pairing]:
        """The best pairings that leave those target columns alone, in falling merit. Inputs may be held `in_order`."""
        columns, none, order = self._columns, 2 * self._columns, self._order()
        own = self._merits.copy()
        if in_order:
            kept = np.eye(self._source.inputs, none) * (np.arange(none) < self._target.inputs)
            own[: self._source.inputs] += np.where(kept, FORCED, -np.inf)
        width = int(np.clip(WORK // (len(order) * columns), 1, WIDTH))
        beam, merits = np.zeros((1, 0), int), np.zeros(1)
        for placed, column in enumerate(order):
            gains = np.tile(own[column], (len(beam), 1))
            for place in np.argsort(-self._strength[column, order[:placed]], kind="stable")[:NEIGHBOURS]:
                choices, rows = np.unique(beam[:, place], return_inverse=True)
                table = agreement(self._ours.pairs[order[place], column], self._theirs.pairs[choices % none])
                gains += (table * (choices < none)[:, None])[rows]
            used = np.zeros((len(beam), columns + 1), bool)
            used[:, taken] = True
            np.put_along_axis(used, np.where(beam < none, beam % columns, columns), True, axis=1)
            gains[np.tile(used[:, :columns], 2)] = -np.inf
            totals = (merits[:, None] + np.pad(gains, ((0, 0), (0, 1)))).ravel()
            best = np.argsort(-totals, kind="stable")[: min(width, np.isfinite(totals).sum())]
            beam, merits = np.column_stack([beam[best // (none + 1)], best % (none + 1)]), totals[best]
        found = []
        for choices, merit in zip(beam[:, np.argsort(order)], merits, strict=True):
            ours = np.flatnonzero(choices < none)
            found.append(Pairing(ours, choices[ours] % columns, np.where(choices[ours] < columns, 1, -1), merit))
        return found

    def likeness(self, pairing: Pairing) -> float:
        """1 if the paired inputs relate to each other and to the actions alike in both tasks, and below 0 if not."""
        ours, theirs = self._relations(pairing, pairing.ours, self._choices(pairing))
        strongest = np.argsort(-(ours**2 + theirs**2).sum(2), axis=1)[:, :NEIGHBOURS, None]  # the rest is mostly chance
        ours, theirs = (np.take_along_axis(part, strongest, axis=1) for part in (ours, theirs))
        shared = (ours * theirs).sum() - ((ours - theirs) ** 2).sum() / 2
        return float(shared / max((ours**2).sum(), (theirs**2).sum(), 1e-9))

    def completed(self, pairing: Pairing) -> Pairing:
        """With each discrete action left over paired to the source's that does the same to the paired inputs, if any.

        So the actions of another axis stand for doing nothing.
        """
        ours = np.flatnonzero(self._source.discrete)
        spare = np.setdiff1d(np.flatnonzero(self._target.discrete), pairing.theirs)
        parts = self._target.parts
        spare = spare[np.isin(parts[spare], parts[pairing.theirs])]  # one in another group is no alternative to these
        masked = np.abs(self._theirs.pairs[spare, : self._target.inputs, 0]).max(initial=0) > MASKED
        if not len(spare) or masked:
            return pairing
        known, effects = (part[..., EFFECTS].reshape(len(part), -1) for part in self._relations(pairing, ours, spare))
        distances = np.stack([np.linalg.norm(effects - effect, axis=1) for effect in known], axis=1)
        near = distances.min(1) < SAME_EFFECT * np.linalg.norm(known, axis=1).max()
        added = np.stack([ours[distances.argmin(1)], spare, np.ones_like(spare)])[:, near]
        table = np.hstack([np.stack(pairing[:3]), added])
        ours, theirs, signs = table[:, np.lexsort(table[1::-1])]
        return Pairing(ours, theirs, signs, pairing.merit)

    def _relations(self, pairing: Pairing, ours: np.ndarray, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The statistics between those columns and the paired inputs, in each task."""
        inputs = pairing.ours < self._source.inputs
        paired = self._choices(pairing)[inputs]
        return self._ours.pairs[np.ix_(ours, pairing.ours[inputs])], self._theirs.pairs[np.ix_(choices, paired)]

    def _choices(self, pairing: Pairing) -> np.ndarray:
        return pairing.theirs + self._columns * (pairing.signs < 0)

    def _order(self) -> np.ndarray:
        """The source's columns, each next one the most related to those before it."""
        order, pull = [], 1e-3 * self._strength.sum(1)
        for _ in range(len(pull)):
            order.append(int(pull.argmax()))
            pull += self._strength[order[-1]]
            pull[order[-1]] = -np.inf
        return np.array(order)


def _familiarity(source: Sample, target: Sample) -> np.ndarray:
    """The merit of each choice that the dynamics do not show: most tasks keep their units, signs and order."""

    def near(ours: np.ndarray, theirs: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
        return np.nan_to_num(np.exp(-0.5 * ((ours[:, None] - theirs) / tolerance) ** 2))

    mean, spread = np.append(target.mean, -target.mean), np.tile(target.spread, 2)
    low, high = np.append(target.low, -target.high), np.append(target.high, -target.low)
    span = (source.high - source.low)[:, None]
    units = near(np.log(source.spread), np.log(spread), 0.5) * near(source.mean, mean, source.spread[:, None])
    units[:, : len(target.mean)] *= 2
    bounds = near(source.low, low, 1e-4 * span) + near(source.high, high, 1e-4 * span)
    merits = np.where(source.is_input[:, None], 0.5 * units + 1.5 * bounds - 0.5, 1.0)
    places = [np.arange(len(s.mean)) - s.inputs * ~s.is_input for s in (source, target)]
    merits[:, : len(target.mean)] += 0.02 + 0.01 * np.equal.outer(*places)
    return merits
