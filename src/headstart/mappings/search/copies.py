"""Writes a pairing of columns out as a copy of the source network, and judges it by the source's model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.mappings.mapping import Copy, Link
from headstart.mappings.search.levels import crossed_links
from headstart.mappings.search.model import Fit, Model
from headstart.mappings.search.pairing import Pairing
from headstart.mappings.search.sample import Sample
from headstart.mappings.search.units import conversions, rebuilt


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

    def read(self, pairing: Pairing) -> Reading:
        """The copy that a pairing stands for, in the units that fit the source's model best."""
        source, target = self._source, self._target
        mix, ours, theirs, model = self._paired(pairing)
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
            _spare(source, np.any(mix, axis=0), ours, ours.values[:, : len(inputs)]),
            _spare(target, np.any(mix, axis=1), ours, converted),
        )
        actions += crossed_links(*spare)
        copy = Copy((*links, *_stand_ins(source, inputs, feeds)), tuple(actions))
        return Reading(pairing, copy, fit, model.own)

    def _paired(self, pairing: Pairing) -> tuple[np.ndarray, Sample, Sample, Model]:
        """Each source column as a sum of the target's, the two samples of paired columns, and the source's model."""
        mix = np.zeros((len(self._target.names), len(self._source.names)))
        mix[pairing.theirs, pairing.ours] = pairing.signs
        paired = np.flatnonzero(mix.any(0))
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
