"""The reservoir paper's three methods, and the control for its first."""

import math
from dataclasses import replace

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Mapping
from headstart.methods.context import TransferContext
from headstart.methods.names import required
from headstart.reservoir.network import FREE, LOOPED, spectral_radius


def reservoir(context: TransferContext) -> list[WarmStart]:
    """The reservoir alone, with new input weights. Units that only measure or remember a source input stay behind."""
    source = context.source.network
    free = source.roles == FREE
    network = replace(context.blank().padded(int(free.sum())), genes=source.genes)
    network.w[:] = source.w[np.ix_(free, free)]
    network.w_in[:] = stream(context.seed, "inputs").normal(0, 1 / math.sqrt(1 + network.inputs), network.w_in.shape)
    return [WarmStart("reservoir", network)]


def random_reservoir(context: TransferContext) -> list[WarmStart]:
    """A reservoir with the source's size, number of links and radius, and nothing else of it."""
    network = reservoir(context)[0].network
    random, radius = stream(context.seed, "random-reservoir"), spectral_radius(network.w)
    while True:  # until it has a loop if the source has one, and none otherwise
        order = random.permutation(network.units)
        links = random.permutation(network.w.ravel()).reshape(network.w.shape) if radius >= LOOPED else network.w
        w = (links[np.ix_(order, order)] != 0) * random.uniform(-1, 1, links.shape)
        if radius < LOOPED or (own := spectral_radius(w)) >= LOOPED:
            break
    stretch = own / radius if radius >= LOOPED else network.genes.stretch if network.genes else 1
    network.w[:] = w / stretch
    return [
        WarmStart("random-reservoir", replace(network, genes=network.genes and network.genes._replace(stretch=stretch)))
    ]


def mapping(context: TransferContext) -> list[WarmStart]:
    """Every weight, copied along a mapping."""
    return [context.wired("mapping", required(*context.interfaces, context.mapping, "mapping"))]


def doubling(context: TransferContext) -> list[WarmStart]:
    """The same, with as many copies of the units as the inputs and actions have grown, rounded up."""
    source, target = context.source.interface, context.task.interface
    growth = (len(target.inputs) + len(target.actions)) / (len(source.inputs) + len(source.actions))
    copies = required(*context.interfaces, context.mapping, "doubling").copies
    spares = tuple(replace(copy, direct=False) for copy in copies) * (math.ceil(growth) - 1)
    return [context.wired("doubling", Mapping(copies + spares))]
