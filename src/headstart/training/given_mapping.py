"""The mapping that a user gives: whole, or as pairs of names."""

import os
from typing import Any

from headstart.core.errors import HeadstartError
from headstart.mappings.mapping import Mapping
from headstart.methods import names
from headstart.tasks.interface import Interface


class GivenMapping:
    """The options `mapping`, `input` and `action`, checked."""

    def __init__(self, mapping: Any, input: Any, action: Any) -> None:
        if mapping is not None and (input or action):
            raise HeadstartError("give either a mapping or inputs and actions by name, not both")
        if not isinstance(input or {}, dict) or not isinstance(action or {}, dict):
            raise HeadstartError("input and action must be dicts from the target's names to the source's")
        self._mapping, self._inputs, self._actions = _mapping_of(mapping), dict(input or {}), dict(action or {})

    def between(self, source: Interface, target: Interface) -> Mapping | None:
        """The mapping, or None if none was given."""
        if self._inputs or self._actions:
            return names.given(source, target, self._inputs, self._actions)
        return self._mapping

    def settings(self) -> dict[str, Any]:
        """The options, as JSON values."""
        return {"mapping": self._mapping and self._mapping.to_json(), "input": self._inputs, "action": self._actions}


def _mapping_of(mapping: Any) -> Mapping | None:
    if isinstance(mapping, str | os.PathLike):
        return Mapping.load(mapping)
    return mapping if mapping is None or isinstance(mapping, Mapping) else Mapping.from_json(mapping)
