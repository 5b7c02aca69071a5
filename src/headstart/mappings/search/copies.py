"""Writes a pairing of columns out as a copy of the source network."""

from dataclasses import replace

import numpy as np

from headstart.mappings.mapping import Copy, Link
from headstart.mappings.search.pairing import Pairing
from headstart.mappings.search.sample import Sample
from headstart.mappings.search.units import conversions, rebuilt


def copy_of(source: Sample, target: Sample, pairings: list[Pairing]) -> tuple[Copy, float]:
    """The copy that sees the sum of those pairings' inputs, and how badly the source's model then fits."""
    mix = np.zeros((len(target.names), len(source.names)))  # each source column as a sum of the target's
    for pairing in reversed(pairings):
        mix[pairing.theirs] = 0
        mix[pairing.theirs, pairing.ours] = pairing.signs
    paired = np.flatnonzero(mix.any(0))
    inputs = paired[paired < source.inputs]
    ours, theirs = source.mixed(np.eye(len(source.names))[:, paired]), target.mixed(mix[:, paired])
    scales, offsets, misfit = conversions(ours, theirs)

    feeds = []
    for j, scale, offset in zip(paired, scales.tolist(), offsets.tolist(), strict=True):
        parts = np.flatnonzero(mix[:, j])
        feeds.append(
            [Link(target.names[k], source.names[j], scale * int(mix[k, j]), offset / len(parts)) for k in parts]
        )
    links = [link for feed in feeds[: len(inputs)] for link in feed]
    for missing, constant, terms in rebuilt(source, inputs):
        first, *rest = (
            Link(
                link.target, source.names[missing], weight * link.scale, 0.0 if change else weight * link.offset, change
            )
            for place, change, weight in terms
            for link in feeds[place]
        )
        links += [replace(first, offset=first.offset + constant), *rest]
    actions = [
        Link(link.target, link.source) if target.discrete else _inverse(link)
        for feed in feeds[len(inputs) :]
        for link in feed
    ]
    return Copy(tuple(links), tuple(actions)), misfit


def _inverse(link: Link) -> Link:
    return replace(link, scale=1 / link.scale, offset=-link.offset / link.scale if link.offset else 0.0)
