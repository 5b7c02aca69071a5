"""The transfer methods. Each turns a `Handover` into starts; if it gives several, they race."""

from collections.abc import Callable

from headstart.reservoir.methods import auto, composed, paper
from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.start import Start

METHODS: dict[str, Callable[[Handover], list[Start]]] = {
    "auto": auto.auto,
    "scratch": lambda handover: [Start("scratch", handover.blank())],
    "reservoir": paper.reservoir,
    "mapping": paper.mapping,
    "doubling": paper.doubling,
    "composed": composed.composed,
    "random-reservoir": paper.random_reservoir,
}
