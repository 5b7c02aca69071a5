"""How a source network is wired into a target task: a list of copies, each with links for inputs and actions."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from headstart.core import storage
from headstart.core.errors import HeadstartError, one_of
from headstart.tasks.interface import Interface


@dataclass(frozen=True)
class Link:
    """A source's input or action and the target's that stands for it, by name, in the tasks' own units.

    For an input, source = scale * target + offset, and several links to one source input add up. With `change`, the
    link carries the target input's change since the last step: a position then feeds a velocity.
    For a continuous action, target = scale * source + offset. For a discrete one, the offset adds to its value.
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
    """

    inputs: tuple[Link, ...]
    actions: tuple[Link, ...]
    direct: bool = True  # keep the readout's weights from the inputs? The paper's doubling copies only the units.


@dataclass(frozen=True)
class Mapping:
    """Copies of the source network. Print one, save it, edit the file, and pass it back as `mapping=`."""

    copies: tuple[Copy, ...]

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
    def from_json(cls, data: dict[str, Any]) -> "Mapping":
        if data.get("format", storage.FORMAT) > storage.FORMAT:
            raise HeadstartError("the mapping was saved by a newer headstart; upgrade to use it")
        copies = [
            Copy(**copy | {part: tuple(Link(**link) for link in copy[part]) for part in ("inputs", "actions")})
            for copy in data["copies"]
        ]
        return cls(tuple(copies))

    def save(self, path: storage.PathLike) -> None:
        """Write it as JSON."""
        storage.write(path, (json.dumps(self.to_json(), indent=2, ensure_ascii=False) + "\n").encode())

    @classmethod
    def load(cls, path: storage.PathLike) -> "Mapping":
        """Read what `save` or `transfer --dry-run --json` wrote."""
        with storage.reading(path):
            data = json.loads(Path(path).read_bytes())
            return cls.from_json(data.get("mapping", data))

    def check(self, source: Interface, target: Interface) -> None:
        """Raise unless the mapping joins these two."""
        if not self.copies:
            raise HeadstartError("the mapping has no copies")
        for copy in self.copies:
            _check_links("input", copy.inputs, source.inputs, target.inputs)
            _check_links("action", copy.actions, source.actions, target.actions)
            linked = [link.target for link in copy.actions]
            if twice := [name for name in linked if linked.count(name) > 1]:
                raise HeadstartError(f"one copy in the mapping links the target action {twice[0]!r} twice")
            if linked and bool(source.groups) != bool(target.groups):
                raise HeadstartError("discrete and continuous actions cannot be mapped to each other; use method auto")


def _check_links(what: str, links: Sequence[Link], sources: Sequence[str], targets: Sequence[str]) -> None:
    known_sources, known_targets = dict.fromkeys(sources), dict.fromkeys(targets)
    for link in links:
        one_of(f"target {what}", link.target, known_targets)
        one_of(f"source {what}", link.source, known_sources)
        if not all(isinstance(number, int | float) and math.isfinite(number) for number in (link.scale, link.offset)):
            raise HeadstartError(f"the scale and offset of the {what} {link.target!r} must be finite numbers")
        if link.change not in (True, False):
            raise HeadstartError(f"change must be true or false, not {link.change!r}, for the {what} {link.target!r}")
