"""The transfer methods. Each turns one source into candidates to start from, the likeliest first."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from headstart.core.errors import one_of
from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Mapping
from headstart.methods import auto, composed, names, paper
from headstart.methods.context import TransferContext
from headstart.tasks.interface import Interface

METHODS: dict[str, Callable[[TransferContext], list[WarmStart]]] = {
    "auto": auto.auto,
    "scratch": lambda context: [],
    "reservoir": paper.reservoir,
    "mapping": paper.mapping,
    "doubling": paper.doubling,
    "composed": composed.composed,
    "random-reservoir": paper.random_reservoir,
}


def check(method: str, source: Interface, target: Interface, mapping: Mapping | None) -> None:
    """Raise, before any step is taken, if the method cannot carry a policy from one to the other."""
    one_of("method", method, METHODS)
    if mapping:
        mapping.check(source, target)
    if method in ("mapping", "doubling"):
        names.required(source, target, mapping, method)


def candidates(method: str, contexts: Sequence[TransferContext]) -> list[WarmStart]:
    """Those from every source, the likeliest first."""
    return [replace(start, source=context.source) for context in contexts for start in METHODS[method](context)]


def ranking(starts: Sequence[WarmStart], contexts: Sequence[TransferContext]) -> str:
    """The candidates, for people."""
    sources = [context.source for context in contexts]
    labels = [
        f"source {sources.index(start.source)}, " if start.source and len(sources) > 1 else "" for start in starts
    ]
    heading = ["These candidates would be tried, the likeliest first:"] if len(starts) > 1 else []
    return "\n\n".join([*heading, *(f"{label}{start}" for label, start in zip(labels, starts, strict=True))])
