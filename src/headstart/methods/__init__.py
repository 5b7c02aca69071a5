"""The transfer methods. Each turns one source into candidates to start from, the likeliest first."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from headstart.core.errors import one_of
from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Mapping
from headstart.methods import auto, composed, names, paper, sources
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
    """Those that are worth playing, the likeliest first."""
    starts = _starts(method, contexts)
    return starts[0] if len(contexts) == 1 else sources.likely(sources.ranked(contexts, starts))


def ranking(starts: Sequence[WarmStart], contexts: Sequence[TransferContext], method: str = "auto") -> str:
    """The sources, if there are several, and the candidates, for people."""
    heading = ["These candidates would be tried, the likeliest first:"] if len(starts) > 1 else []
    if len(contexts) == 1:
        return "\n\n".join([*heading, *map(str, starts)])
    given = [context.source for context in contexts]
    table = ["source  dynamics  rewards  promise  tried  learned on"]
    for source in sources.ranked(contexts, _starts(method, contexts)):
        policy = given[source.place]
        tried = "yes" if any(start.source is policy for start in starts) else "no"
        evidence = f"{source.dynamics:8.2f}  {source.rewards:7.2f}  {source.promise:7.1f}"
        evidence = evidence if source.starts else "no mapping found"
        table.append(f"{source.place:6}  {evidence:>26}  {tried:5}  {policy.lineage[-1]['task']}")
    described = (f"source {given.index(start.source)}, {start}" if start.source else str(start) for start in starts)
    return "\n\n".join(["\n".join(table), *heading, *described])


def _starts(method: str, contexts: Sequence[TransferContext]) -> list[list[WarmStart]]:
    return [[replace(start, source=context.source) for start in METHODS[method](context)] for context in contexts]
