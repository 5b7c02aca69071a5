"""One dictionary from whatever was learned on maps: dictionaries, policies, or their files."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.core.problem import Source
from headstart.core.run import Run, Savable
from headstart.grid.dictionary import KIND as DICTIONARY_KIND
from headstart.grid.dictionary import Dictionary, sources
from headstart.grid.dictionary.bounding import MAX_ATOMS, bounded
from headstart.grid.policy import KIND as POLICY_KIND
from headstart.grid.policy import GridPolicy


def opened(source: Savable | Run | storage.PathLike) -> Dictionary | GridPolicy:
    """A dictionary or a policy, from itself, its run or its file."""
    if isinstance(source, Run):
        source = source.knowledge
    if isinstance(source, str | os.PathLike):
        stored = storage.load(source)
        if kind := {DICTIONARY_KIND: Dictionary, POLICY_KIND: GridPolicy}.get(stored.kind):
            with storage.reading(source):
                source = kind.from_stored(stored)  # type: ignore[attr-defined]
    if not isinstance(source, Dictionary | GridPolicy):
        raise HeadstartError(
            f"{source!s:.80} was not learned on maps; give a dictionary, which `train` makes from maps"
        )
    return source


def several(source: Source) -> tuple[Savable, ...]:
    """The sources, be it one."""
    return source if isinstance(source, tuple) else (source,)


@functools.lru_cache(maxsize=1)  # a study asks at every run
def dictionary_of(source: Source) -> Dictionary:
    """All that the sources know. A policy knows what it has seen, beside the dictionary that it learned with."""
    given = list(map(opened, several(source)))
    if len(given) == 1 and isinstance(given[0], Dictionary):
        return given[0]
    parts = [part for one in given if (part := one if isinstance(one, Dictionary) else one.dictionary)]
    seen = [sources.atoms(one.maze, one.seen, None, 0) for one in given if isinstance(one, GridPolicy)]
    return joined([*parts, *seen], max([MAX_ATOMS, *map(len, parts)]), [one.steps for one in given])


def joined(parts: Sequence[Dictionary], atoms: int, costs: Sequence[int | None]) -> Dictionary:
    """One dictionary within that bound. It cost the sum of those steps, if all are known."""
    steps = None if None in costs else sum(filter(None, costs))
    return replace(bounded(Dictionary.join(parts), atoms), steps=steps)


def holder(source: Source, digest: str) -> int:
    """Which of the sources knows that map. A policy that walked it comes before one that only carries it."""
    given = list(map(opened, several(source)))
    carried = [one if isinstance(one, Dictionary) else one.dictionary for one in given]
    own = [one.maze.digest() == digest if isinstance(one, GridPolicy) else digest in one.layouts for one in given]
    return (own if any(own) else [bool(one and digest in one.layouts) for one in carried]).index(True)
