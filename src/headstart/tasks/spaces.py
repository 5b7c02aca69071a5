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
from headstart.tasks.interface import Field, Interface

MAX_INPUTS = 4096
MAX_ACTIONS = 4096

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
    keyed = any(isinstance(key, str) for path, _ in leaves for key in path)
    return Interface(
        inputs=_chosen("input_names", input_names, inputs),
        low=bounds[0],
        high=bounds[1],
        fields=tuple(Field(path, size, _choices(space)) for (path, space), size in zip(leaves, sizes, strict=True)),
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
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        raise HeadstartError(
            f"the action space {type(space).__name__} is not supported; "
            "wrap the environment so that it takes Discrete, MultiDiscrete, MultiBinary or Box actions"
        )
    rows = _size((), space) * (2 if isinstance(space, spaces.MultiBinary) else 1)
    if not 0 < rows <= MAX_ACTIONS:
        raise HeadstartError(f"the action space has {rows:,} actions, and headstart takes 1 to {MAX_ACTIONS:,}")
    layout = spaces.MultiDiscrete(np.full(space.shape, 2)) if isinstance(space, spaces.MultiBinary) else space
    choices = _choices(layout)
    ranges = [(first, first + count - 1) for first, count in choices]
    low, high = np.array(ranges, dtype=float).T.copy() if choices else _bounds(space, rows)
    return {
        "actions": _chosen("action_names", names, _names("action", layout)),
        "groups": tuple(count for _, count in choices),
        "action_low": low,
        "action_high": high,
        "action_shape": None if isinstance(space, spaces.Discrete) else tuple(map(int, space.shape)),
        "action_dtype": np.dtype(space.dtype).name,
        "named_actions": names is not None,
    }


def _leaves(space: spaces.Space, path: Keys = ()) -> Iterator[tuple[Keys, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _is_text(space: spaces.Space) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def _size(path: Keys, space: spaces.Space) -> int:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return math.prod(space.shape)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return int(np.sum(space.n if isinstance(space, spaces.Discrete) else space.nvec, dtype=float))
    where = f" (at {'.'.join(map(str, path))})" if path else ""
    raise HeadstartError(
        f"the observation space {type(space).__name__}{where} is not supported; wrap the environment so that it "
        "gives Box, Discrete, MultiDiscrete or MultiBinary values, alone or in a Dict or Tuple"
    )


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
