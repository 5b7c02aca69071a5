"""How a source network is wired into a target task: a list of copies, each with links for inputs and actions."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any

from headstart.core import outputs, storage
from headstart.core.errors import HeadstartError, one_of, whole
from headstart.tasks.interface import Interface


@dataclass(frozen=True)
class Link:
    """A source's input or action and the target's that stands for it, by name, in the tasks' own units.

    For an input, source = scale * target + offset, and several links to one source input add up. With `change`, the
    link carries the target input's change since the last step: a position then feeds a velocity.
    Between continuous actions, target = scale * source + offset. Between discrete ones, the same holds of their values.
    A discrete action that is linked to a continuous one, either way, stands for setting that one to scale + offset.
    """

    target: str
    source: str
    scale: float = 1.0
    offset: float = 0.0
    change: bool = False

    def formula(self, name: str) -> str:
        """The link's arithmetic, applied to that name."""
        name = f"change in {name}" if self.change else name
        factor = {1: "", -1: "-"}.get(self.scale, f"{self.scale:.3g} * ")  # type: ignore[call-overload]
        return factor + name + (f" {'-' if self.offset < 0 else '+'} {abs(self.offset):.3g}" if self.offset else "")


@dataclass(frozen=True)
class Copy:
    """One copy of the source network. A target action's value is the sum of its values in the copies.

    A source input without a link stays at its centre. A target action without a link gets the mean of the source's
    values, so that it is not chosen until learning finds it useful; a continuous one gets nothing from this copy.
    Where links join discrete actions to continuous ones, a pair without a link stands for 0.
    """

    inputs: tuple[Link, ...]
    actions: tuple[Link, ...]
    direct: bool = True  # keep the readout's weights from the inputs? The paper's doubling copies only the units.


@dataclass(frozen=True)
class Mapping:
    """Copies of the source network. Print one, save it, edit the file, and pass it back as `mapping=`."""

    copies: tuple[Copy, ...]

    @classmethod
    def identity(cls, source: Interface, target: Interface) -> "Mapping":
        """Inputs link in order, and so do the actions of each kind."""
        inputs = map(Link, target.inputs, source.inputs)
        actions = (link for pair in zip(kinds(target), kinds(source), strict=True) for link in map(Link, *pair))
        return cls((Copy(tuple(inputs), tuple(actions)),))

    def __str__(self) -> str:
        lines = []
        for number, copy in enumerate(self.copies, 1):
            lines.append(f"copy {number} of the source network" + ("" if copy.direct else ", units only"))
            for source in dict.fromkeys(link.source for link in copy.inputs):
                feeds = " + ".join(link.formula(link.target) for link in copy.inputs if link.source == source)
                lines.append(f"  its input {source} <- {feeds}")
            lines += [f"  action {link.target} <- its {link.formula(link.source)}" for link in copy.actions]
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps({"format": storage.FORMAT, "kind": "mapping"} | asdict(self)))

    @classmethod
    def from_json(cls, data: Any) -> "Mapping":
        """The inverse of `to_json`. People edit mappings, so a key that is unknown or missing is named."""
        if isinstance(data, dict):
            version = data.get("format", storage.FORMAT)
            if whole("the mapping's format", version) > storage.FORMAT:
                raise HeadstartError("the mapping was saved by a newer headstart; upgrade to use it")
            data = {key: value for key, value in data.items() if key not in ("format", "kind")}
        return _parsed(cls, data)

    def save(self, path: storage.PathLike) -> None:
        """Write it as JSON."""
        outputs.check(path, "mapping")
        storage.write(path, (json.dumps(self.to_json(), indent=2, ensure_ascii=False) + "\n").encode())

    @classmethod
    def load(cls, path: storage.PathLike) -> "Mapping":
        """Read what `save` or `transfer --dry-run --json` wrote."""
        with storage.reading(path):
            data = json.loads(Path(path).read_bytes())
            return cls.from_json(data.get("mapping", data) if isinstance(data, dict) else data)

    def check(self, source: Interface, target: Interface) -> None:
        """Raise unless the mapping joins these two."""
        if not self.copies:
            raise HeadstartError("the mapping has no copies")
        for copy in self.copies:
            _check_links("input", copy.inputs, source.inputs, target.inputs)
            _check_links("action", copy.actions, source.actions, target.actions)
            _check_once(copy.actions, source, target)
            if copy.direct not in (True, False):
                raise HeadstartError(f"direct must be true or false, not {copy.direct!r}")


def kinds(interface: Interface) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the discrete actions, and of the continuous ones."""
    return interface.actions[: sum(interface.groups)], interface.actions[sum(interface.groups) :]


def same_inputs(source: Interface, target: Interface) -> bool:
    """Are they as many, and in the same order as far as names tell?"""
    named = source.named_inputs and target.named_inputs and not set(source.inputs).isdisjoint(target.inputs)
    return source.inputs == target.inputs if named else len(source.inputs) == len(target.inputs)


def same_spaces(source: Interface, target: Interface) -> bool:
    """Is that so of the actions too, and are they of the same kinds?"""
    named = source.named_actions and target.named_actions and not set(source.actions).isdisjoint(target.actions)
    actions = source.actions == target.actions if named else len(source.actions) == len(target.actions)
    return same_inputs(source, target) and actions and source.groups == target.groups


def _parsed(kind: Any, data: Any) -> Any:
    """A mapping, copy or link from its JSON."""
    what, keys = kind.__name__.lower(), {field.name: field for field in fields(kind)}
    if not isinstance(data, dict):
        raise HeadstartError(f"a {what} must be a JSON object with the keys {', '.join(keys)}, not {data!r:.60}")
    parts = {one_of(f"key in a {what}:", key, keys): value for key, value in data.items()}
    if missing := [key for key, field in keys.items() if field.default is MISSING and key not in parts]:
        raise HeadstartError(f"the {what} {data!r:.60} lacks the key {missing[0]!r}")
    for key, inner in ("copies", Copy), ("inputs", Link), ("actions", Link):
        if key in parts:
            if not isinstance(parts[key], list | tuple):
                raise HeadstartError(f"a {what}'s {key} must be a list, not {parts[key]!r:.60}")
            parts[key] = tuple(_parsed(inner, part) for part in parts[key])
    return kind(**parts)


def _check_once(links: Sequence[Link], source: Interface, target: Interface) -> None:
    """A target action has one link to an action of its own kind, or any number to those of the other."""
    ours, theirs = set(kinds(source)[0]), set(kinds(target)[0])
    counts = Counter(link.target for link in links)
    pairs = Counter((link.target, link.source) for link in links)
    for link in links:
        alike = (link.source in ours) == (link.target in theirs)
        if (counts[link.target] if alike else pairs[link.target, link.source]) > 1:
            raise HeadstartError(f"one copy in the mapping links the target action {link.target!r} twice")


def _check_links(what: str, links: Sequence[Link], sources: Sequence[str], targets: Sequence[str]) -> None:
    known_sources, known_targets = dict.fromkeys(sources), dict.fromkeys(targets)
    for link in links:
        one_of(f"target {what}", link.target, known_targets)
        one_of(f"source {what}", link.source, known_sources)
        if not all(isinstance(number, int | float) and math.isfinite(number) for number in (link.scale, link.offset)):
            raise HeadstartError(f"the scale and offset of the {what} {link.target!r} must be finite numbers")
        if link.change not in (True, False):
            raise HeadstartError(f"change must be true or false, not {link.change!r}, for the {what} {link.target!r}")
