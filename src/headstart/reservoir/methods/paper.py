"""The reservoir paper's three methods, and the control for its first."""

import math
from dataclasses import replace

import numpy as np

from headstart.reservoir.mapping import Mapping
from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.methods.names import required
from headstart.reservoir.network import FREE, LOOPED, spectral_radius
from headstart.reservoir.start import Start
from headstart.streams import stream


def reservoir(handover: Handover) -> list[Start]:
    """The reservoir alone, with its density and radius. Units that only measure a source input stay behind."""
    source = handover.source.network
    free = source.roles == FREE
    network = replace(handover.blank().padded(int(free.sum())), genes=source.genes)
    network.w[:] = source.w[np.ix_(free, free)]
    return [Start("reservoir", network)]


def random_reservoir(handover: Handover) -> list[Start]:
    """A reservoir with the source's size, number of links and radius, and nothing else of it."""
    network = reservoir(handover)[0].network
    random, radius = stream(handover.seed, "random-reservoir"), spectral_radius(network.w)
    while True:  # until it has a loop if the source has one, and none otherwise
        order = random.permutation(network.units)
        links = random.permutation(network.w.ravel()).reshape(network.w.shape) if radius >= LOOPED else network.w
        w = (links[np.ix_(order, order)] != 0) * random.uniform(-1, 1, links.shape)
        if radius < LOOPED or (own := spectral_radius(w)) >= LOOPED:
            break
    stretch = own / radius if radius >= LOOPED else network.genes.stretch if network.genes else 1
    network.w[:] = w / stretch
    return [
        Start("random-reservoir", replace(network, genes=network.genes and network.genes._replace(stretch=stretch)))
    ]


def mapping(handover: Handover) -> list[Start]:
    """Every weight, copied along a mapping."""
    return [handover.wired("mapping", required(handover, "mapping"))]


def doubling(handover: Handover) -> list[Start]:
    """The same, with as many copies of the units as the inputs and actions have grown, rounded up."""
    source, target = handover.source.interface, handover.task.interface
    growth = (len(target.inputs) + len(target.actions)) / (len(source.inputs) + len(source.actions))
    copies = required(handover, "doubling").copies
    spares = tuple(replace(copy, direct=False) for copy in copies) * (math.ceil(growth) - 1)
    return [handover.wired("doubling", Mapping(copies + spares))]
