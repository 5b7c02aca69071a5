"""Copies of a task's functions that Numba can inline, and a fingerprint of everything that they reach."""

import dataclasses
import enum
import hashlib
import math
import random
import types
from collections.abc import Set
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba.extending import typeof_impl

from headstart.core.jit import OPTIONS, inlined
from headstart.reservoir.kernel import trig

_STAND_INS = {  # for what would keep a task's loop scalar, or what Numba lacks for single numbers
    id(math.sin): trig.sin,
    id(math.cos): trig.cos,
    id(np.sin): trig.sin,
    id(np.cos): trig.cos,
    id(math.fmod): np.fmod,
    id(np.clip): inlined(lambda x, low, high: min(max(x, low), high)),
}


class Freezer:
    """Freezes values one after another. `fingerprint` changes with any code or constant among them."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    @property
    def fingerprint(self) -> str:
        return self._digest.hexdigest()

    def freeze(self, value: Any, names: Set[str] = frozenset()) -> Any:
        """The form of `value` for compiled code that mentions `names`. Floats become float32, as the state is."""
        value = getattr(value, "py_func", value)
        if _is_global_randomness(value):
            return _GlobalRandomness()
        if isinstance(value, types.ModuleType | types.SimpleNamespace) or dataclasses.is_dataclass(type(value)):
            module = types.ModuleType(getattr(value, "__name__", type(value).__name__))
            members = {name: getattr(value, name) for name in names & set(dir(value))}
            vars(module).update(self._scope(members, names, again=False))
            return module
        if isinstance(value, types.FunctionType) and not (value.__module__ or "").startswith(("numpy", "numba")):
            return self._function(value)
        self._digest.update(cloudpickle.dumps(_contents(value)))
        return _STAND_INS.get(id(value)) or _narrow(value)

    def _scope(self, scope: dict[str, Any], names: Set[str], again: bool) -> dict[str, Any]:
        """`again` lets a name be looked up once more, inside the module that it stands for."""
        return {
            name: self.freeze(scope[name], names if again else names - {name}) for name in sorted(names & scope.keys())
        }

    def _function(self, function: types.FunctionType) -> Any:
        code, names = self._code(function.__code__)
        # Numba imports the module of that name when it loads cached code, and the user's may not be importable.
        scope = self._scope(function.__globals__, names, again=True) | {"__name__": __name__}
        defaults = tuple(self.freeze(value, names) for value in function.__defaults__ or ())
        cells = tuple(types.CellType(self.freeze(cell.cell_contents, names)) for cell in function.__closure__ or ())
        copy = types.FunctionType(code, scope, None, defaults, cells)
        return numba.njit(copy, forceinline=True, boundscheck=True, **OPTIONS)  # a wrong index must not read memory

    def _code(self, code: types.CodeType) -> tuple[types.CodeType, set[str]]:
        names, constants = set(code.co_names), []
        self._digest.update(code.co_code + repr((code.co_names, code.co_varnames, code.co_freevars)).encode())
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                constant, inner = self._code(constant)
                names |= inner
            else:
                self._digest.update(repr(constant).encode() + b",")
            constants.append(_narrow(constant))
        return code.replace(co_consts=tuple(constants)), names


def _contents(value: Any) -> Any:
    """Enums and named tuples as plain data: a pickle holds only their class's name, or a new id in every process."""
    kind = value if isinstance(value, type) else type(value)
    if isinstance(kind, enum.EnumType):
        return repr(value), repr(kind.__members__)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_contents(part) for part in value]
    return value


def _narrow(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_narrow, value))
    if type(value) is list:  # Numba takes no list as a constant
        table = np.array(value)
        return table.astype(np.float32) if table.dtype.kind == "f" else table
    return np.float32(value) if isinstance(value, float) else value


class _GlobalRandomness:
    """Fails only where it is used: a task that calls `random.uniform` mentions the names in `np.random.uniform`."""


@typeof_impl.register(_GlobalRandomness)
def _refuse(value: Any, context: Any) -> None:
    raise numba.TypingError("random numbers must come from the `random` argument")


def _is_global_randomness(value: Any) -> bool:
    owner = getattr(value, "__self__", None)
    return isinstance(owner, random.Random | np.random.RandomState)
