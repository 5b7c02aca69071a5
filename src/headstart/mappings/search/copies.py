"""Writes a pairing of columns out as a copy of the source network, and judges it by the source's model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.mappings.mapping import Copy, Link
from headstart.mappings.search.levels import crossed_links
from headstart.mappings.search.model import Fit, Model
from headstart.mappings.search.pairing import Pairing
from headstart.mappings.search.sample import Sample
from headstart.mappings.search.units import conversions, rebuilt

DOUBT = 0.3  # a smaller correlation between foretold and actual changes, or a smaller lead, proves nothing


class Reading(NamedTuple):
    """One way to see the source in a group of target inputs."""

    pairing: Pairing
    copy: Copy
    fit: Fit
    own: Fit  # of the same model to the source's own steps


class Reader:
    """It keeps a model for each set of the source's columns."""

    def __init__(self, source: Sample, target: Sample) -> None:
        self._source, self._target = source, target
        self._models: dict[bytes, tuple[Sample, Model]] = {}

    def read(self, *pairings: Pairing) -> Reading:
        """The copy that sees the sum of those pairings' inputs."""
        source, target = self._source, self._target
        mix, ours, theirs, model = self._paired(list(pairings))
        paired = np.flatnonzero(mix.any(0))
        scales, offsets, fit = conversions(model, ours, theirs)
        feeds = []
        for j, scale, offset in zip(paired, scales.tolist(), offsets.tolist(), strict=True):
            parts = np.flatnonzero(mix[:, j])
            feeds.append(
                [Link(target.names[k], source.names[j], scale * int(mix[k, j]), offset / len(parts)) for k in parts]
            )
        inputs = paired[: ours.inputs]
        links = [link for feed in feeds[: len(inputs)] for link in feed]
        actions = [_inverse(link) for feed in feeds[len(inputs) :] for link in feed]
        converted = (theirs.values * scales + offsets)[:, : len(inputs)]
        spare = (
            _spare(source, mix.any(0), ours, ours.values[:, : len(inputs)]),
            _spare(target, mix.any(1), ours, converted),
        )
        actions += crossed_links(*spare)
        copy = Copy((*links, *_stand_ins(source, inputs, feeds)), tuple(actions))
        return Reading(pairings[0], copy, fit, model.own)

    def repaired(self, reading: Reading, taken: np.ndarray) -> Pairing:
        """Each source input goes to the free target input whose changes the model foretells for it."""
        from scipy.optimize import linear_sum_assignment

        source, target, old = self._source, self._target, reading.pairing
        mix, ours, theirs, model = self._paired([old], np.flatnonzero(source.is_input & source.varies))
        columns = np.union1d(old.ours, np.flatnonzero(source.is_input & source.varies))
        estimate = np.zeros((2, len(columns)))
        estimate[:, np.isin(columns, old.ours)] = reading.fit.estimate
        likeness = model.correlations(theirs, estimate, target.scores[:, : target.inputs])
        likeness[:, taken] = 0
        held = mix[: target.inputs, columns[: ours.inputs]].T  # the pairs so far keep their place in a doubt
        likeness = np.where(
            held != 0, held * np.maximum(held * likeness, 0) + held * DOUBT, likeness * (np.abs(likeness) > DOUBT)
        )
        rows, partners = linear_sum_assignment(np.abs(likeness), maximize=True)
        signs = np.sign(likeness[rows, partners]).astype(int)
        inputs = np.stack([columns[rows], partners, signs])[:, signs != 0]
        ours_, theirs_, signs = np.hstack([inputs, np.stack(old[:3])[:, old.ours >= source.inputs]])
        return Pairing(ours_, theirs_, signs, old.merit)

    def _paired(self, pairings: list[Pairing], also: Sequence[int] = ()) -> tuple[np.ndarray, Sample, Sample, Model]:
        """Each source column as a sum of the target's, the two samples of paired columns, and the first one's model."""
        mix = np.zeros((len(self._target.names), len(self._source.names)))
        for pairing in reversed(pairings):
            mix[pairing.theirs] = 0
            mix[pairing.theirs, pairing.ours] = pairing.signs
        paired = np.union1d(np.flatnonzero(mix.any(0)), also).astype(int)
        if paired.tobytes() not in self._models:
            ours = self._source.only(paired)
            self._models[paired.tobytes()] = ours, Model(ours)
        ours, model = self._models[paired.tobytes()]
        return mix, ours, self._target.mixed(mix[:, paired]), model


def _spare(sample: Sample, paired: np.ndarray, like: Sample, inputs: np.ndarray) -> Sample:
    """Those values of the inputs, and then the actions of which no part is paired."""
    spare = ~sample.is_input & ~paired & ~(sample.discrete & np.isin(sample.parts, sample.parts[paired]))
    kept = sample.only(np.append(np.zeros(like.inputs, int), np.flatnonzero(spare)))
    return replace(kept, values=np.hstack([inputs, sample.values[:, spare]]))


def _stand_ins(source: Sample, inputs: np.ndarray, feeds: list[list[Link]]) -> list[Link]:
    """Links that rebuild the source's other inputs from those that have a feed."""
    links = []
    for missing, constant, terms in rebuilt(source, inputs):
        first, *rest = (
            Link(
                link.target, source.names[missing], weight * link.scale, 0.0 if change else weight * link.offset, change
            )
            for place, change, weight in terms
            for link in feeds[place]
        )
        links += [replace(first, offset=first.offset + constant), *rest]
    return links


def _inverse(link: Link) -> Link:
    return replace(link, scale=1 / link.scale, offset=-link.offset / link.scale if link.offset else 0.0)
