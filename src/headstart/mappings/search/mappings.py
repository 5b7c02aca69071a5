"""From pairings of columns to mappings: one copy of the source for each group of target inputs that looks like it."""

import itertools
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.mappings.mapping import Copy, Mapping
from headstart.mappings.search.copies import copy_of
from headstart.mappings.search.pairing import Pairer, Pairing
from headstart.mappings.search.sample import Sample
from headstart.rollout.transitions import Transitions
from headstart.tasks.interface import Interface

MAPPINGS, COPIES, READINGS = 4, 8, 8
MIN_STEPS, MAX_COLUMNS = 20, 640
ALIKE, ALIKE_AGAIN = 0.5, 0.15  # the least likeness of the first copy, and of a further one
RIVAL, REPEAT = 0.7, 0.5  # the least merit of another reading and of a further copy, as shares of the best one's
MISFIT = 0.03  # the merit that a unit of the model's misfit costs
TOGETHER = 0.4  # the least mean correlation between the inputs of groups that compete
PRIORITY = 0.01  # settles a tie between actions that stand for the same one


class Reading(NamedTuple):
    """One way to see the source in a group of target inputs."""

    merit: float
    pairing: Pairing
    copy: Copy


def match(
    source: Interface, source_transitions: Transitions, target: Interface, target_transitions: Transitions
) -> list[Mapping]:
    """A few distinct mappings, the likeliest first. There are none if the tasks look unrelated, or are too large."""
    if (
        bool(source.groups) != bool(target.groups)
        or min(len(source_transitions.clock), len(target_transitions.clock)) < MIN_STEPS
        or max(len(side.inputs) + len(side.actions) for side in (source, target)) > MAX_COLUMNS
    ):
        return []
    ours, theirs = Sample.of(source, source_transitions), Sample.of(target, target_transitions)
    groups = _groups(ours, theirs)
    if not groups:
        return []
    choices = itertools.product(*(readings[: MAPPINGS if len(groups) < 3 else 2] for readings in groups))
    ranked = sorted(choices, key=lambda choice: -sum(reading.merit for reading in choice))
    whole = [tuple(reading.copy for reading in choice) for choice in ranked[:MAPPINGS]]
    found = [tuple(map(_without_idling, copies)) if len(copies) > 1 else copies for copies in whole]
    idle = set(target.actions).difference(*map(_controls, ranked[0]))
    if len(groups) > 1:  # which way of idling composes best depends on the source's weights
        found[1:1] = whole[0], tuple(_without_idling(copy, idle) for copy in whole[0])
    if len(target.groups) == 1 and _compete(theirs, pairings := [reading.pairing for reading in ranked[0]]):
        pooled = copy_of(ours, theirs, pairings)[0]
        found[:0] = [(_prioritised(pooled, theirs, pairings, *signs),) for signs in ((1, 1), (1, -1), (-1, 1))]
    slight = 2 * len(whole[0][0].inputs) < min(ours.inputs, theirs.inputs)  # probably a coincidence
    return [Mapping(copies) for copies in dict.fromkeys(found)][: 1 if slight else MAPPINGS]


def _groups(source: Sample, target: Sample) -> list[list[Reading]]:
    """For each group of target inputs that looks like the source, its readings, the best first."""
    pairer, taken = Pairer(source, target), np.zeros(0, int)
    groups: list[list[Reading]] = []
    for _ in range(COPIES):
        best, *others = pairer.search(taken)
        inputs = best.theirs[best.theirs < target.inputs]
        if not 0 < len(inputs) < len(best.theirs) or pairer.likeness(best) < (ALIKE_AGAIN if groups else ALIKE):
            break
        if groups and best.merit < REPEAT * groups[0][0].pairing.merit:
            break
        taken = np.append(taken, inputs)
        rivals = [p for p in others if p.merit >= RIVAL * best.merit and set(p.theirs) >= set(inputs)]
        readings = _readings(source, target, pairer, [best, *(p for p in rivals if len(p.ours) == len(best.ours))])
        if all(_controls(readings[0]) != _controls(known[0]) for known in groups):  # else one thing, sensed twice
            groups.append(readings)
    return groups


def _readings(source: Sample, target: Sample, pairer: Pairer, pairings: list[Pairing]) -> list[Reading]:
    """The first few that differ, ranked anew with the fit of the source's model."""
    readings: dict[bytes, Reading] = {}
    for pairing in map(pairer.completed, pairings):
        if (key := np.stack(pairing[:3]).tobytes()) not in readings:
            copy, misfit = copy_of(source, target, [pairing])
            readings[key] = Reading(pairing.merit - MISFIT * misfit, pairing, copy)
        if len(readings) == READINGS:
            break
    return sorted(readings.values(), key=lambda reading: -reading.merit)


def _without_idling(copy: Copy, spared: Container[str] = ()) -> Copy:
    """Without the links to the action that stands for several, if a choice remains.

    A policy that never idles has an arbitrary value for idling, which would decide which copy gets its way.
    """
    counts = Counter(link.source for link in copy.actions)
    kept = tuple(link for link in copy.actions if counts[link.source] == 1 or link.target in spared)
    return replace(copy, actions=kept) if len(kept) > 1 else copy


def _controls(reading: Reading) -> set[str]:
    return {link.target for link in _without_idling(reading.copy).actions}


def _compete(target: Sample, pairings: list[Pairing]) -> bool:
    """Do several groups rise and fall together, with hardly an action in common? Queues for one server do."""
    columns = [column for pairing in pairings for column in pairing.theirs]
    if len(pairings) < 2 or len(set(columns)) < 0.9 * len(columns):
        return False
    first, second = (dict(zip(p.ours, (target.scores[:, p.theirs] * p.signs).T, strict=True)) for p in pairings[:2])
    inputs = pairings[0].ours[pairings[0].theirs < target.inputs]
    return sum((first[j] * second.get(j, 0)).mean() for j in inputs) > TOGETHER * len(inputs)


def _prioritised(copy: Copy, target: Sample, pairings: list[Pairing], sign: int, tie: int) -> Copy:
    """Among actions that stand for the same one, that with the largest rewards or costs goes first; or last.

    Between equals, those of their whole groups decide.
    """
    taken = target.values * ~target.is_input
    sizes = sign * np.abs(target.rewards) @ taken / np.maximum(taken.sum(0), 1)
    actions = [(k, pairing.theirs) for pairing in pairings for k in pairing.theirs if k >= target.inputs]
    stakes = {target.names[k]: (sizes[k], tie * sizes[group].sum()) for k, group in actions}
    behind = [
        sum(other.source == link.source and stakes[other.target] < stakes[link.target] for other in copy.actions)
        for link in copy.actions
    ]
    links = (replace(link, offset=PRIORITY * int(count)) for link, count in zip(copy.actions, behind, strict=True))
    return replace(copy, actions=tuple(links))
