"""The transfer methods. Each turns a `TransferContext` into starts; if it gives several, they race."""

from collections.abc import Callable

from headstart.learners.base import WarmStart
from headstart.methods import auto, composed, paper
from headstart.methods.context import TransferContext

METHODS: dict[str, Callable[[TransferContext], list[WarmStart]]] = {
    "auto": auto.auto,
    "scratch": lambda context: [WarmStart("scratch", context.blank())],
    "reservoir": paper.reservoir,
    "mapping": paper.mapping,
    "doubling": paper.doubling,
    "composed": composed.composed,
    "random-reservoir": paper.random_reservoir,
}
