"""From pairings of columns to mappings: one copy of the source for each group of target inputs that looks like it."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.reservoir.experience import Experience
from headstart.reservoir.mapping import Copy, Link, Mapping
from headstart.reservoir.matching.pairing import Pairer, Pairing
from headstart.reservoir.matching.sample import Sample
from headstart.reservoir.matching.units import conversions, rebuilt
from headstart.tasks.interface import Interface

MAPPINGS, COPIES = 4, 8
MIN_STEPS, MAX_COLUMNS = 20, 640
ALIKE = 0.3  # the least likeness of a pairing
RIVAL = 0.8  # the least merit of another reading, as a share of the best one's
REPEAT = 0.5  # and of a further copy


def match(
    source: Interface, source_experience: Experience, target: Interface, target_experience: Experience
) -> list[Mapping]:
    """A few distinct mappings, the likeliest first. There are none if the tasks look unrelated, or are too large."""
    if (
        bool(source.groups) != bool(target.groups)
        or min(len(source_experience.clock), len(target_experience.clock)) < MIN_STEPS
        or max(len(side.inputs) + len(side.actions) for side in (source, target)) > MAX_COLUMNS
    ):
        return []
    ours, theirs = Sample.of(source, source_experience), Sample.of(target, target_experience)
    matcher = _Matcher(
        ours, theirs, source.inputs + source.actions, target.inputs + target.actions, Pairer(ours, theirs)
    )
    return matcher.mappings()


@dataclass(frozen=True)
class _Matcher:
    source: Sample
    target: Sample
    our_names: tuple[str, ...]
    their_names: tuple[str, ...]
    pairer: Pairer

    def mappings(self) -> list[Mapping]:
        groups = self._groups()
        found = []
        for rank in range(max(map(len, groups), default=0)):
            pairings = [readings[min(rank, len(readings) - 1)] for readings in groups]
            found.append(Mapping(tuple(self._copy([pairing]) for pairing in pairings)))
            if rank == 0 and self._compete(pairings):
                found.insert(0, Mapping((self._copy(pairings),)))
            if len(found) == MAPPINGS:
                break
        return list(dict.fromkeys(found))

    def _groups(self) -> list[list[Pairing]]:
        """For each group of target inputs that looks like the source, its readings, the best first."""
        groups: list[list[Pairing]] = []
        taken = np.zeros(0, int)
        while len(groups) < COPIES:
            best, *others = self.pairer.search(taken)
            inputs = best.theirs[best.theirs < self.target.inputs]
            if not 0 < len(inputs) < len(best.theirs) or self.pairer.likeness(best) < ALIKE:
                break
            if groups and best.merit < REPEAT * groups[0][0].merit:
                break
            taken = np.append(taken, inputs)
            if any(self._actions(best) == self._actions(readings[0]) for readings in groups):
                continue  # the same things, sensed twice
            rivals = [p for p in others if p.merit >= RIVAL * best.merit and set(p.theirs) >= set(inputs)]
            readings: dict[object, Pairing] = {}
            for pairing in [best, *rivals]:
                if len(readings) < MAPPINGS and len(pairing.ours) == len(best.ours):
                    key = pairing.signs.tobytes(), pairing.theirs[: len(inputs)].tobytes()
                    readings.setdefault((key, frozenset(self._actions(pairing).items())), pairing)
            groups.append(list(readings.values()))
        return groups

    def _actions(self, pairing: Pairing) -> dict[int, int]:
        """The source's column for each of the target's action columns that has one."""
        paired = zip(pairing.theirs.tolist(), pairing.ours.tolist(), strict=True)
        stand_ins = self.pairer.stand_ins(pairing) if self.target.discrete else {}
        return stand_ins | {theirs: ours for theirs, ours in paired if ours >= self.source.inputs}

    def _compete(self, pairings: list[Pairing]) -> bool:
        """Do the groups have the same inputs and share no action? They are then parts of one whole, as queues are."""
        columns = np.concatenate([pairing.theirs for pairing in pairings])
        return self.target.discrete and len(pairings) > 1 and len(set(columns)) >= 0.9 * len(columns)

    def _copy(self, pairings: list[Pairing]) -> Copy:
        """The copy that sees the sum of those pairings' inputs."""
        actions: dict[int, int] = {}
        mix = np.zeros((len(self.their_names), len(self.our_names)))  # each source column as a sum of the target's
        for pairing in pairings:
            actions = self._actions(pairing) | actions
        for pairing in reversed(pairings):
            mix[pairing.theirs, pairing.ours] = pairing.signs
            actions |= {int(k): int(j) for k, j in zip(pairing.theirs, pairing.ours, strict=True) if int(k) in actions}
        if self.target.discrete:
            mix[self.target.inputs :] = 0
            mix[list(actions), list(actions.values())] = 1
        paired = np.flatnonzero(mix.any(0))
        inputs = paired[paired < self.source.inputs]
        ours = _mixed(self.source, np.eye(len(self.our_names))[:, paired], len(inputs))
        scales, offsets = conversions(ours, _mixed(self.target, mix[:, paired], len(inputs)))

        feeds = [
            self._links(mix[:, j] * scale, j, offset) for j, scale, offset in zip(paired, scales, offsets, strict=True)
        ]
        links = [link for feed in feeds[: len(inputs)] for link in feed]
        for column, constant, terms in rebuilt(self.source, inputs):
            parts = [
                Link(
                    link.target,
                    self.our_names[column],
                    float(weight * link.scale),
                    0.0 if change else float(weight * link.offset),
                    change,
                )
                for place, change, weight in terms
                for link in feeds[place]
            ]
            links += [replace(parts[0], offset=parts[0].offset + constant), *parts[1:]]
        if self.target.discrete:
            return Copy(
                tuple(links), tuple(Link(self.their_names[k], self.our_names[actions[k]]) for k in sorted(actions))
            )
        inverses = [
            replace(link, scale=1 / link.scale, offset=-link.offset / link.scale + 0.0)
            for (link,) in feeds[len(inputs) :]
        ]
        return Copy(tuple(links), tuple(inverses))

    def _links(self, scales: np.ndarray, column: int, offset: float) -> list[Link]:
        """Links that add up to that source column."""
        used = np.flatnonzero(scales)
        return [
            Link(self.their_names[k], self.our_names[column], float(scales[k]), float(offset / len(used))) for k in used
        ]


def _mixed(sample: Sample, mix: np.ndarray, inputs: int) -> Sample:
    """The sample whose columns are those sums of this one's. Only a column on its own keeps its range."""
    first = np.abs(mix).argmax(0)
    sign = np.where(np.count_nonzero(mix, axis=0) == 1, mix.sum(0), np.nan)
    low, high = np.sort([sign * sample.low[first], sign * sample.high[first]], axis=0)
    return replace(sample, values=sample.values @ mix, low=low, high=high, inputs=inputs)
