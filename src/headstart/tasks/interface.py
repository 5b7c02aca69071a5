"""What a policy sees and does: named numbers, and their translation to and from an environment's own values."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError

MASK_KEY = "action_mask"  # in an environment's info, or in its observation
UNBOUNDED = 1e6  # environments declare such bounds when they mean none


def has_range(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which bounds describe a usable range."""
    return (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED)


@dataclass(frozen=True)
class Field:
    """One part of an observation: plain numbers, or choices that each become a one-hot run of inputs."""

    path: tuple[str | int, ...]  # the keys that lead to it
    size: int  # in inputs
    choices: tuple[tuple[int, int], ...] = ()  # (first value, count) of each choice
    axes: int | None = dataclasses.field(default=None, compare=False)  # of its array; format 1 does not say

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


@dataclass(frozen=True)
class Slot:
    """A Dict or Tuple action, or a piece of one, and where its numbers lie in the raw action."""

    kind: str  # "dict", "tuple", or the dtype of a piece that holds numbers
    key: str | int = ""  # in the slot around it
    inner: tuple["Slot", ...] = ()
    first: int = 0
    shape: tuple[int, ...] | None = None  # None for a plain int

    def fill(self, values: np.ndarray) -> Any:
        """This piece of the action that has those values for its parts."""
        if self.kind == "dict":
            return {slot.key: slot.fill(values) for slot in self.inner}
        if self.kind == "tuple":
            return tuple(slot.fill(values) for slot in self.inner)
        if self.shape is None:
            return int(values[self.first])
        return values[self.first : self.first + math.prod(self.shape)].astype(self.kind).reshape(self.shape)

    def pieces(self, nested: Any = None) -> Iterator[tuple["Slot", Any]]:
        """Each slot that holds numbers, with its share of a value that is nested like the action, or else None."""
        if self.kind not in ("dict", "tuple"):
            yield self, nested
        for slot in self.inner:
            missing = nested is None or (isinstance(nested, Mapping) and slot.key not in nested)
            yield from slot.pieces(None if missing else nested[slot.key])

    @property
    def parts(self) -> slice:
        return slice(self.first, self.first + math.prod(self.shape or ()))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Slot":
        data = data | {"inner": tuple(map(cls.from_json, data["inner"]))}
        return cls(**data)


@dataclass(frozen=True, eq=False)
class Interface:
    """A task's inputs and actions. It is plain data, so a saved policy needs none of the environment's code.

    A *raw action* has one number for each part: an index for each group, then the continuous values.
    """

    inputs: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    fields: tuple[Field, ...]
    actions: tuple[str, ...]  # one for each row of the readout: the groups' rows, then the continuous actions
    groups: tuple[int, ...]  # each is one choice among that many consecutive rows
    action_low: np.ndarray  # of each part: a group's first value, or a continuous action's bound
    action_high: np.ndarray
    action_shape: tuple[int, ...] | None  # None for a plain int; (parts,) for a Dict or Tuple
    action_dtype: str
    named_inputs: bool  # did the environment give these names, or are they only positions?
    named_actions: bool
    slots: Slot | None = None  # how a Dict or Tuple action is put together

    @property
    def continuous(self) -> int:
        """How many of the actions are continuous."""
        return len(self.actions) - sum(self.groups)

    def write(self, observation: Any, out: np.ndarray) -> None:
        """Flatten an observation into `out`."""
        try:
            if type(observation) is np.ndarray and observation.shape == self.flat_shape:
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
        """Flatten a mask, flat or nested as the action space is, into `out`: 1 for each action that is allowed."""
        try:
            if type(mask) is not np.ndarray or mask.shape != out.shape:
                mask = self._flat_mask(mask)
            out[...] = mask if mask.dtype.kind == "b" else mask.astype(bool)
        except (ValueError, TypeError, LookupError) as error:
            raise HeadstartError(
                f"the action mask {mask!r:.80} must have one entry for each of the {sum(self.groups)} actions, "
                "in their order"
            ) from error

    def read(self, raw: Any) -> Any:
        """The action as the environment takes it. Continuous values are clipped to their bounds."""
        if self.action_shape is None:
            return int(raw[0]) + self._first_action
        if bounds := self.plain_bounds:
            return np.fmin(np.fmax(np.asarray(raw, np.float32), bounds[0]), bounds[1])
        low, high, whole = self._limits
        values = np.add(raw, self._firsts) if self.groups else raw
        if len(self.groups) < len(low):
            values = np.fmin(np.fmax(values if whole is None else np.where(whole, np.rint(values), values), low), high)
        return self.slots.fill(values) if self.slots else values.astype(self.action_dtype).reshape(self.action_shape)

    def raw(self, action: Any) -> np.ndarray:
        """The inverse of `read`. Raises ValueError, TypeError or LookupError if it is no action of this task."""
        values = np.empty(len(self.action_low))
        for slot, piece in self._layout.pieces(action):
            values[slot.parts] = np.asarray(piece, float).reshape(values[slot.parts].shape)
        fitted, choices = values.clip(self.action_low, self.action_high), slice(len(self.groups))
        if not np.isfinite(values).all() or (fitted.round() != values)[choices].any():
            raise ValueError("it is outside the action space")
        return fitted - self._firsts

    def to_json(self) -> dict[str, Any]:
        """As JSON values. An infinite bound is null."""
        bounds = {name: [x if math.isfinite(x) else None for x in getattr(self, name).tolist()] for name in _BOUNDS}
        parts = asdict(self, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None or k not in _OPTIONAL})
        return _nested(list, parts) | bounds

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Interface":
        """The inverse of `to_json`. Raises ValueError if the parts contradict each other."""
        parts = {name: _nested(tuple, value) for name, value in data.items()}
        parts["fields"] = tuple(Field(**field) for field in parts["fields"])
        parts["slots"] = Slot.from_json(parts["slots"]) if "slots" in parts else None
        for name, missing in _BOUNDS.items():
            parts[name] = np.array([missing if x is None else x for x in data[name]], dtype=float)
        interface = cls(**parts)
        if not interface._consistent():
            raise ValueError("its inputs and actions contradict each other")
        return interface

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interface) and self._essentials == other._essentials

    def __hash__(self) -> int:
        return hash((self.inputs, self.actions))

    def _flat_mask(self, mask: Any) -> np.ndarray:
        """One entry for each row of the readout."""
        entries, ends = np.ones(len(self.actions)), np.cumsum([0, *self.groups])
        if not isinstance(mask, Mapping) and np.isscalar(mask[0]) and len(mask) == ends[-1]:
            entries[: ends[-1]] = mask
            return entries
        for slot, piece in self._layout.pieces(mask):
            if (sizes := self.groups[slot.parts]) and piece is not None:
                runs = list(_runs(piece))
                if len(sizes) > 1 < len(runs) and tuple(map(len, runs)) != sizes:
                    raise ValueError("its rows are not the choices")
                start = ends[slot.first]
                entries[start : start + sum(sizes)] = np.concatenate(runs).reshape(sum(sizes))
        return entries

    def _consistent(self) -> bool:
        parts, choices = len(self.groups) + self.continuous, slice(len(self.groups))
        pieces = [slot for slot, _ in self._layout.pieces()]
        return (
            (len(self.inputs),) == self.low.shape == self.high.shape == (sum(field.size for field in self.fields),)
            and (parts,) == self.action_low.shape == self.action_high.shape == (math.prod(self.action_shape or ()),)
            and self.continuous >= 0 < min(self.groups, default=1)
            and all(type(number) is int for number in (*self.groups, *(field.size for field in self.fields)))
            and all(isinstance(field.axes, int | None) for field in self.fields)
            and all(isinstance(name, str) for name in self.inputs + self.actions)
            and all(type(field.path) is tuple for field in self.fields)
            and all(isinstance(key, str | int) for field in self.fields for key in field.path)
            and all(field.choices == () or sum(n for _, n in field.choices) == field.size for field in self.fields)
            and (isinstance(self.action_shape, tuple) or (self.action_shape is None and len(self.groups) == 1))
            and np.array_equal(self.action_high[choices] - self.action_low[choices] + 1, self.groups)
            and all(np.dtype(kind).kind in "biuf" for kind in [self.action_dtype, *(slot.kind for slot in pieces)])
            and sum(math.prod(slot.shape or ()) for slot in pieces) == parts
            and sorted(part for slot in pieces for part in range(parts)[slot.parts]) == list(range(parts))
        )

    @functools.cached_property
    def _essentials(self) -> dict[str, Any]:
        return self.to_json() | {"fields": self.fields}

    @functools.cached_property
    def flat_shape(self) -> tuple[int] | None:
        """That of the observations, if they are the inputs as they stand."""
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
    def _firsts(self) -> np.ndarray:
        """What each part of a raw action counts from."""
        return np.append(self.action_low[: len(self.groups)], np.zeros(self.continuous))

    @functools.cached_property
    def _layout(self) -> Slot:
        return self.slots or Slot(self.action_dtype, shape=self.action_shape)

    @functools.cached_property
    def plain_bounds(self) -> list[np.ndarray]:
        """The bounds in float32, if the action is a plain vector of those."""
        plain = self.action_dtype == "float32" and self.action_shape == (self.continuous,)
        return [bound.astype(np.float32) for bound in self._limits[:2] if plain]

    @functools.cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The bounds, narrowed to what survives the cast to each part's type, and the parts to round, if any."""
        whole, largest = np.zeros(len(self.action_low), bool), np.full(len(self.action_low), 2.0**53)
        for slot, _ in self._layout.pieces():
            if np.dtype(slot.kind).kind == "f":
                largest[slot.parts] = np.finfo(slot.kind).max
            else:
                whole[slot.parts] = slot.first >= len(self.groups)
        low, high = np.maximum(self.action_low, -largest), np.minimum(self.action_high, largest)
        return low, high, whole if whole.any() else None


_OPTIONAL = "axes", "slots"  # left out when None, so that a policy of format 1 keeps its digest
_BOUNDS = {"low": -math.inf, "high": math.inf, "action_low": -math.inf, "action_high": math.inf}


def _nested(sequence: type, value: Any) -> Any:
    """`value`, with every list and tuple inside it turned into that kind of sequence."""
    if isinstance(value, dict):
        return {name: _nested(sequence, part) for name, part in value.items()}
    return sequence(_nested(sequence, part) for part in value) if isinstance(value, list | tuple) else value


def _runs(mask: Any) -> Iterator[np.ndarray]:
    """The innermost rows of a nested mask, in order."""
    if np.isscalar(mask[0]) or getattr(mask[0], "shape", None) == ():
        yield np.asarray(mask, float)
    else:
        for part in mask:
            yield from _runs(part)
