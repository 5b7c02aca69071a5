"""From pairings of columns to mappings: one copy of the source for each group of target inputs that looks like it."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.mappings.mapping import Copy, Link, Mapping, same_inputs, same_spaces
from headstart.mappings.search.copies import Reader, Reading
from headstart.mappings.search.pairing import Pairer, Pairing
from headstart.mappings.search.sample import Sample
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

MAPPINGS, COPIES = 4, 8
READINGS = 6  # so many pairings are tried on the model
MIN_STEPS, MAX_COLUMNS = 20, 640
ALIKE, ALIKE_AGAIN = 0.5, 0.15  # the least likeness of the first copy's signature, and of a further one's
REPEAT = 0.5  # the least merit of a further copy, as a share of the first one's
CLEARLY = 0.5  # the nats a step by which another wiring must foretell more, to refute the one in order
BEHIND = 1.5  # the nats a step by which a reading may trail the best, and still be in doubt
KEPT = 0.6  # the share of the model's gain that inputs in order must keep, if their number changed
TRUST = 8  # the signature's merit that a nat of the model's is worth


class Matches(NamedTuple):
    """A few distinct mappings, the likeliest first."""

    mappings: list[Mapping]
    # How much the source's model foretells under the first, as a share of what it does in its own task: from 0 to 1.
    dynamics: float = 0.0
    rewards: float = 0.0
    compared: bool = True  # false if the steps were too few to tell, the inputs constant, or the tasks too large


def match(
    source: Interface, source_transitions: Transitions, target: Interface, target_transitions: Transitions
) -> list[Mapping]:
    """A few distinct mappings, the likeliest first, from random play in both tasks.

    Equal spaces get the identity alone, unless the steps clearly refute it. Others get no mapping if the tasks look
    unrelated, and links in order if the steps are too few to tell or the tasks too large.
    """
    return search(source, source_transitions, target, target_transitions).mappings


def search(
    source: Interface, source_transitions: Transitions, target: Interface, target_transitions: Transitions
) -> Matches:
    """The same mappings, and how alike the tasks are."""
    in_order, equal = Mapping.identity(source, target), same_spaces(source, target)
    steps = min(len(side.after(2)) for side in (source_transitions, target_transitions))
    if steps < MIN_STEPS or max(len(side.inputs) + len(side.actions) for side in (source, target)) > MAX_COLUMNS:
        return Matches([in_order] if in_order.copies[0].actions else [], compared=False)
    ours, theirs = Sample.of(source, source_transitions), Sample.of(target, target_transitions)
    pairer, reader = Pairer(ours, theirs), Reader(ours, theirs)
    groups = _groups(pairer, reader, theirs)
    rival = max(reading.fit.gain for reading in groups[0]) if groups else 0
    for pairing in _in_order(pairer, ours, theirs, equal) if len(groups) < 2 or equal else ():
        plain = reader.read(pairing)
        vouched = same_inputs(source, target) or (plain.fit.gain >= KEPT * plain.own.gain and _plain(plain) == 1)
        if vouched and plain.copy.actions and plain.fit.gain + CLEARLY > rival:
            return _matches([Mapping((_filled(plain.copy, in_order, equal),)), *[in_order] * equal], plain)
    if not groups:
        return Matches([in_order] * equal, compared=bool(ours.varies[: ours.inputs].any()))

    choices = itertools.product(*(readings[: MAPPINGS if len(groups) < 3 else 2] for readings in groups))
    ranked = sorted(choices, key=lambda choice: -sum(map(_merit, choice)))
    found = [Mapping(_composed(choice)) for choice in ranked[:MAPPINGS]]
    return _matches([*found, *[in_order] * equal], ranked[0][0])


def _matches(mappings: list[Mapping], best: Reading) -> Matches:
    shares = (np.array(best.fit[2:4]) + 0.1) / (np.array(best.own[2:4]) + 0.1)
    return Matches(list(dict.fromkeys(mappings)), *shares.clip(0, 1).tolist())


def _in_order(pairer: Pairer, source: Sample, target: Sample, equal: bool) -> Iterator[Pairing]:
    """Pairings that keep the inputs in order: with the actions too, if the spaces are equal, and then as they fit."""
    inputs = min(source.inputs, target.inputs)
    if (source.varies[:inputs] & target.varies[:inputs]).any():
        if equal:
            live = np.flatnonzero(source.varies & target.varies)
            yield Pairing(live, live, np.ones_like(live), 0)
        yield pairer.completed(pairer.search(np.zeros(0, int), in_order=True)[0])


def _filled(copy: Copy, in_order: Mapping, equal: bool) -> Copy:
    """For a copy whose inputs are in order. What random play left constant is in order too, and is not rebuilt."""

    def filled(links: tuple[Link, ...], others: tuple[Link, ...]) -> tuple[Link, ...]:
        own = {(link.target, link.source): link for link in links if not link.change}
        return tuple(own.get((link.target, link.source), link) for link in others)

    (plain,) = in_order.copies
    sources = {link.source for link in plain.inputs}
    inputs = (*filled(copy.inputs, plain.inputs), *(link for link in copy.inputs if link.source not in sources))
    actions = filled(copy.actions, plain.actions)
    return Copy(inputs, actions if equal and set(copy.actions) <= set(actions) else copy.actions)


def _groups(pairer: Pairer, reader: Reader, target: Sample) -> list[list[Reading]]:
    """For each group of target inputs that looks like the source, its readings, the best first."""
    taken = np.zeros(0, int)
    groups: list[list[Reading]] = []
    for _ in range(COPIES):
        best, *others = pairer.search(taken)
        inputs = best.theirs[best.theirs < target.inputs]
        if not len(inputs) or pairer.likeness(best) < (ALIKE_AGAIN if groups else ALIKE):
            break
        if groups and (best.merit < REPEAT * groups[0][0].pairing.merit or len(inputs) == len(best.theirs)):
            break
        rivals = [p for p in others if set(p.theirs) >= set(inputs) and len(p.ours) == len(best.ours)]
        readings = _readings(pairer, reader, [best, *rivals])
        if not readings:
            break
        taken = np.union1d(taken, readings[0].pairing.theirs[readings[0].pairing.theirs < target.inputs])
        if all(_controls(readings[0]) != _controls(known[0]) for known in groups):  # else one thing, sensed twice
            groups.append(readings)
    return groups


def _readings(pairer: Pairer, reader: Reader, pairings: list[Pairing]) -> list[Reading]:
    """The first few that differ and link an action, ranked anew with the fit of the source's model."""
    distinct: dict[bytes, Pairing] = {}
    for pairing in map(pairer.completed, pairings):
        distinct.setdefault(np.stack(pairing[:3]).tobytes(), pairing)
        if len(distinct) == READINGS:
            break
    readings = sorted(map(reader.read, distinct.values()), key=_merit, reverse=True)
    return [
        reading for reading in readings if reading.copy.actions and reading.fit.gain + BEHIND > readings[0].fit.gain
    ]


def _merit(reading: Reading) -> float:
    """Between near mirror images, the one that leaves the inputs as they are wins."""
    return reading.pairing.merit + TRUST * (reading.fit.merit + 3 * CLEARLY * _plain(reading))


def _plain(reading: Reading) -> float:
    """The share of the links that pass an input on as it is."""
    return float(np.mean([(link.scale, link.offset) == (1, 0) for link in reading.copy.inputs if not link.change]))


def _composed(readings: Sequence[Reading]) -> tuple[Copy, ...]:
    """Each copy values its own actions and those that no copy controls, and not the other copies'.

    To it those are idling, for which a policy that never idles has an arbitrary value.
    """
    copies = []
    for reading in readings:
        others = set().union(*map(_controls, readings)) - _controls(reading)
        copies.append(replace(reading.copy, actions=tuple(x for x in reading.copy.actions if x.target not in others)))
    return tuple(copies)


def _controls(reading: Reading) -> set[str]:
    """The target actions that alone stand for one of the source's; or all, if that leaves no choice."""
    counts = Counter(link.source for link in reading.copy.actions)
    own = {link.target for link in reading.copy.actions if counts[link.source] == 1}
    return own if len(own) > 1 else {link.target for link in reading.copy.actions}
