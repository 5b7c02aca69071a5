"""From Gymnasium's spaces to an `Interface`."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from enum import Enum
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from headstart.core.errors import HeadstartError
from headstart.tasks.interface import Field, Interface, Slot

MAX_INPUTS = 4096
MAX_ACTIONS = 4096
NUMERIC = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary

Keys = tuple[str | int, ...]


def interface_of(
    observations: spaces.Space,
    actions: spaces.Space,
    input_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> Interface:
    """Lay the spaces out as inputs and readout rows. Names that are not given come from keys, or else positions."""
    leaves = [(path, space) for path, space in _leaves(observations) if not (path and _is_text(space))]
    sizes = [_size(path, space) for path, space in leaves]
    if not 0 < sum(sizes) <= MAX_INPUTS:
        raise HeadstartError(
            f"the observation space has {sum(sizes):,} inputs, and headstart takes 1 to {MAX_INPUTS:,}; "
            "wrap the environment so that it gives a few numeric features"
        )
    bounds = np.hstack([_bounds(space, size) for (_, space), size in zip(leaves, sizes, strict=True)])
    inputs = [name for path, space in leaves for name in _names(".".join(map(str, path)) or "obs", space)]
    keyed = any(_is_keyed(path) for path, _ in leaves)
    return Interface(
        inputs=_chosen("input_names", input_names, inputs),
        low=bounds[0],
        high=bounds[1],
        fields=tuple(
            Field(path, size, _choices(space), len(space.shape or ()))
            for (path, space), size in zip(leaves, sizes, strict=True)
        ),
        named_inputs=keyed or input_names is not None,
        **_action_parts(actions, action_names),
    )


def listed(names: object) -> list[str] | None:
    """Names as environments keep them: in a sequence, an enumeration, or a dict from or to their numbers."""
    if isinstance(names, Mapping):
        for numbers, texts in (names.keys(), names.values()), (names.values(), names.keys()):
            if all(isinstance(number, Integral) for number in numbers):
                return [str(text) for _, text in sorted(zip(numbers, texts, strict=True), key=itemgetter(0))]
    if isinstance(names, Iterable) and not isinstance(names, str | Set | Mapping):
        return [name.name if isinstance(name, Enum) else str(name) for name in names]
    return None


def text_fields(observations: spaces.Space) -> list[str]:
    """The parts of the observation that hold text, which a policy does not see."""
    return [".".join(map(str, path)) for path, space in _leaves(observations) if _is_text(space)]


def _action_parts(space: spaces.Space, names: Sequence[str] | None) -> dict[str, Any]:
    leaves = list(_leaves(space))
    for path, leaf in leaves:
        if not isinstance(leaf, NUMERIC):
            raise _unsupported("action", path, leaf)
    rows = sum(_size(path, leaf) * (2 if isinstance(leaf, spaces.MultiBinary) else 1) for path, leaf in leaves)
    if not 0 < rows <= MAX_ACTIONS:
        raise HeadstartError(f"the action space has {rows:,} actions, and headstart takes 1 to {MAX_ACTIONS:,}")
    labels, groups, firsts = [], [], {}
    bounds: list[Any] = []
    for path, leaf in sorted(leaves, key=lambda pair: isinstance(pair[1], spaces.Box)):  # the choices come first
        layout = spaces.MultiDiscrete(np.full(leaf.shape, 2)) if isinstance(leaf, spaces.MultiBinary) else leaf
        choices, firsts[path] = _choices(layout), len(bounds)
        labels += _names(".".join(map(str, path if _is_keyed(path) else ("action", *path))), layout)
        groups += [count for _, count in choices]
        bounds += [(first, first + count - 1) for first, count in choices] or list(_bounds(leaf, _size(path, leaf)).T)
    low, high = np.array(bounds, np.float64).T.copy()
    slot = _slot(space, (), firsts)
    return {
        "actions": _chosen("action_names", names, labels),
        "groups": tuple(groups),
        "action_low": low,
        "action_high": high,
        "action_shape": low.shape if slot.inner else slot.shape,
        "action_dtype": "float64" if slot.inner else slot.kind,
        "named_actions": names is not None or any(map(_is_keyed, firsts)),
        "slots": slot if slot.inner else None,
    }


def _slot(space: spaces.Space, path: Keys, firsts: dict[Keys, int]) -> Slot:
    key = path[-1] if path else ""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = tuple(_slot(part, (*path, name), firsts) for name, part in _inner(space))
        return Slot("dict" if isinstance(space, spaces.Dict) else "tuple", key, inner)
    shape = None if isinstance(space, spaces.Discrete) else tuple(map(int, space.shape or ()))
    return Slot(np.dtype(space.dtype).name, key, (), firsts[path], shape)


def _inner(space: spaces.Dict | spaces.Tuple) -> Iterable[tuple[str | int, spaces.Space]]:
    return space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)


def _is_keyed(path: Keys) -> bool:
    return any(isinstance(key, str) for key in path)


def _unsupported(side: str, path: Keys, space: object) -> HeadstartError:
    where = f" (at {'.'.join(map(str, path))})" if path else ""
    if any(kind.__module__.startswith("gym.") for kind in type(space).__mro__):
        return HeadstartError(
            f"the {side} space{where} comes from the old `gym.spaces`; "
            "build it with Gymnasium's instead: `from gymnasium import spaces`"
        )
    return HeadstartError(
        f"the {side} space {type(space).__name__}{where} is not supported; wrap the environment so that it has "
        "Box, Discrete, MultiDiscrete or MultiBinary spaces, alone or in a Dict or Tuple"
    )


def _leaves(space: spaces.Space, path: Keys = ()) -> Iterator[tuple[Keys, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _inner(space):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _is_text(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Space) and space.dtype is not None and space.dtype.kind == "U"


def _size(path: Keys, space: spaces.Space) -> int:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return math.prod(space.shape)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return int(np.sum(space.n if isinstance(space, spaces.Discrete) else space.nvec, dtype=float))
    raise _unsupported("observation", path, space)


def _choices(space: spaces.Space) -> tuple[tuple[int, int], ...]:
    if isinstance(space, spaces.Discrete):
        return ((int(space.start), int(space.n)),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    return ()


def _bounds(space: spaces.Space, size: int) -> np.ndarray:
    if isinstance(space, spaces.Box):
        return np.array([space.low.ravel(), space.high.ravel()], dtype=float)
    return np.array([np.zeros(size), np.ones(size)])


def _names(stem: str, space: spaces.Space) -> list[str]:
    """Such as `speed`, `lidar[3]` and `gear[2]`. None holds a `=` or a comma, which the command line would split."""
    cells = [stem + "".join(f"[{i}]" for i in index) for index in np.ndindex(space.shape or ())]
    choices = _choices(space)
    if not choices:
        return [stem] if len(cells) == 1 else cells
    return [f"{cell}[{first + i}]" for cell, (first, count) in zip(cells, choices, strict=True) for i in range(count)]


def _chosen(what: str, given: Sequence[str] | None, default: list[str]) -> tuple[str, ...]:
    names = tuple(default if given is None else map(str, given))
    if not len(names) == len(set(names)) == len(default):
        raise HeadstartError(f"{what} must hold {len(default)} different names, not {names!r:.120}")
    return names
