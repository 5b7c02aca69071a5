"""What a policy sees and does: named numbers, and their translation to and from an environment's own values."""

import functools
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError


@dataclass(frozen=True)
class Field:
    """One part of an observation: plain numbers, or choices that each become a one-hot run of inputs."""

    path: tuple[str | int, ...]  # the keys that lead to it
    size: int  # in inputs
    choices: tuple[tuple[int, int], ...] = ()  # (first value, count) of each choice

    def write(self, observation: Any, out: np.ndarray) -> None:
        """Fill `out`, which is this field's share of the inputs."""
        for key in self.path:
            observation = observation[key]
        if not self.choices:
            out[:] = np.asarray(observation).reshape(self.size)
            return
        out.fill(0)
        offset = 0
        values = [observation] if isinstance(observation, int) else np.asarray(observation).ravel().tolist()
        for value, (first, count) in zip(values, self.choices, strict=True):
            if not 0 <= value - first < count:
                raise ValueError(f"{value} is outside {first} to {first + count - 1}")
            out[offset + int(value) - first] = 1
            offset += count


@dataclass(frozen=True, eq=False)
class Interface:
    """A task's inputs and actions. It is plain data, so a saved policy needs none of the environment's code."""

    inputs: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    fields: tuple[Field, ...]
    actions: tuple[str, ...]  # one for each row of the readout
    groups: tuple[int, ...]  # each is one choice among that many consecutive rows; empty for continuous actions
    action_low: np.ndarray  # of each continuous action, or the first value of each group
    action_high: np.ndarray
    action_shape: tuple[int, ...] | None  # None for a plain int
    action_dtype: str
    named_inputs: bool  # did the environment give these names, or are they only positions?
    named_actions: bool

    def write(self, observation: Any, out: np.ndarray) -> None:
        """Flatten an observation into `out`."""
        try:
            if type(observation) is np.ndarray and observation.shape == self._flat_shape:
                out[...] = observation
            else:
                for field, share in self._shares:
                    field.write(observation, out[share])
        except (ValueError, TypeError, LookupError) as error:
            raise HeadstartError(
                f"the observation {observation!r:.80} does not fit the observation space, which has "
                f"{len(self.inputs)} inputs ({type(error).__name__}: {error})"
            ) from error

    def write_mask(self, mask: Any, out: np.ndarray) -> None:
        """Flatten `info["action_mask"]` into `out`: one entry for each action, nonzero if it is allowed."""
        try:
            out[...] = (np.hstack(mask) if isinstance(mask, tuple) else np.asarray(mask)).reshape(len(self.actions))
        except (ValueError, TypeError) as error:
            raise HeadstartError(
                f"the action mask {mask!r:.80} must have one entry for each of the {len(self.actions)} actions"
            ) from error

    def read(self, raw: np.ndarray) -> Any:
        """The action as the environment takes it, from an index for each group or from the continuous values."""
        if self.action_shape is None:
            return int(raw[0]) + self._first_action
        if self.groups:
            values = raw + self.action_low
        else:
            low, high, whole = self._limits
            values = np.fmin(np.fmax(np.rint(raw) if whole else raw, low), high)
        return values.astype(self.action_dtype).reshape(self.action_shape)

    def to_json(self) -> dict[str, Any]:
        """As JSON values. An infinite bound is null."""
        bounds = {name: [x if math.isfinite(x) else None for x in getattr(self, name).tolist()] for name in _BOUNDS}
        return {name: _nested(list, value) for name, value in asdict(self).items()} | bounds

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Interface":
        """The inverse of `to_json`. Raises ValueError if the parts contradict each other."""
        parts = {name: _nested(tuple, value) for name, value in data.items()}
        parts["fields"] = tuple(Field(**field) for field in parts["fields"])
        for name, missing in _BOUNDS.items():
            parts[name] = np.array([missing if x is None else x for x in data[name]], dtype=float)
        interface = cls(**parts)
        if not interface._consistent():
            raise ValueError("its inputs and actions contradict each other")
        return interface

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interface) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.inputs, self.actions))

    def _consistent(self) -> bool:
        values = len(self.groups or self.actions)
        return (
            (len(self.inputs),) == self.low.shape == self.high.shape == (sum(field.size for field in self.fields),)
            and (values,) == self.action_low.shape == self.action_high.shape == (math.prod(self.action_shape or ()),)
            and (not self.groups or (sum(self.groups) == len(self.actions) and min(self.groups) > 0))
            and all(type(number) is int for number in (*self.groups, *(field.size for field in self.fields)))
            and all(isinstance(name, str) for name in self.inputs + self.actions)
            and all(isinstance(key, str | int) for field in self.fields for key in field.path)
            and all(field.choices == () or sum(n for _, n in field.choices) == field.size for field in self.fields)
            and (isinstance(self.action_shape, tuple) or (self.action_shape is None and len(self.groups) == 1))
            and (not self.groups or np.array_equal(self.action_high - self.action_low + 1, self.groups))
            and np.dtype(self.action_dtype).kind in "biuf"
        )

    @functools.cached_property
    def _flat_shape(self) -> tuple[int] | None:
        size = len(self.inputs)
        return (size,) if self.fields == (Field((), size),) else None

    @functools.cached_property
    def _shares(self) -> list[tuple[Field, slice]]:
        ends = np.cumsum([field.size for field in self.fields]).tolist()
        return [(field, slice(end - field.size, end)) for field, end in zip(self.fields, ends, strict=True)]

    @functools.cached_property
    def _first_action(self) -> int:
        return int(self.action_low[0])

    @functools.cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """The bounds, narrowed to what survives the cast to the action's type, and whether that type is whole."""
        whole = np.dtype(self.action_dtype).kind != "f"
        largest = 2.0**53 if whole else float(np.finfo(self.action_dtype).max)
        return np.maximum(self.action_low, -largest), np.minimum(self.action_high, largest), whole


_BOUNDS = {"low": -math.inf, "high": math.inf, "action_low": -math.inf, "action_high": math.inf}


def _nested(sequence: type, value: Any) -> Any:
    """`value`, with every list and tuple inside it turned into that kind of sequence."""
    if isinstance(value, dict):
        return {name: _nested(sequence, part) for name, part in value.items()}
    return sequence(_nested(sequence, part) for part in value) if isinstance(value, list | tuple) else value
