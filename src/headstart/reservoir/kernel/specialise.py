"""Copies of a task's functions that Numba can inline, and a list of everything that they reach."""

import dataclasses
import enum
import math
import operator
import random
import types
from collections.abc import Sequence, Set
from typing import Any

import numba
import numpy as np
from numba.extending import type_callable, typeof_impl

from headstart.core.jit import OPTIONS, inlined
from headstart.core.numba_internals import module_being_typed
from headstart.reservoir.kernel import lane_view, trig

_STAND_INS = {  # for what would keep a task's loop scalar, or what Numba lacks for single numbers
    id(math.sin): trig.sin,
    id(math.cos): trig.cos,
    id(np.sin): trig.sin,
    id(np.cos): trig.cos,
    id(math.fmod): np.fmod,
    id(np.clip): inlined(lambda x, low, high: min(max(x, low), high)),
}


def specialised(functions: Sequence[Any]) -> list[Any]:
    """The functions, and all that they call, as compiled code."""
    return [_Copier(compiling=True).copy(function) for function in functions]


def reached(functions: Sequence[Any]) -> list[Any]:
    """The code and the constants that decide what `specialised` gives."""
    copier = _Copier(compiling=False)
    for function in functions:
        copier.copy(function)
    return copier.reached


class _Copier:
    def __init__(self, compiling: bool) -> None:
        self._compiling = compiling  # making a dispatcher takes far longer than all the rest
        self.reached: list[Any] = []

    def copy(self, value: Any, names: Set[str] = frozenset()) -> Any:
        """The form of `value` for compiled code that mentions `names`. Floats become float32, as the state is."""
        value = getattr(value, "py_func", value)
        if _is_global_randomness(value):
            return _GlobalRandomness()
        if isinstance(value, types.ModuleType | types.SimpleNamespace) or dataclasses.is_dataclass(type(value)):
            module = types.ModuleType(getattr(value, "__name__", type(value).__name__))
            members = {name: getattr(value, name) for name in names if hasattr(value, name)}
            vars(module).update(self._scope(members, names, again=False))
            return module
        if isinstance(value, types.FunctionType) and not (value.__module__ or "").startswith(("numpy", "numba")):
            return self._function(value)
        self.reached.append(_contents(value))
        return _STAND_INS.get(id(value)) or _narrow(value)

    def _scope(self, scope: dict[str, Any], names: Set[str], again: bool) -> dict[str, Any]:
        """`again` lets a name be looked up once more, inside the module that it stands for."""
        return {
            name: self.copy(scope[name], names if again else names - {name}) for name in sorted(names & scope.keys())
        }

    def _function(self, function: types.FunctionType) -> Any:
        code, names = self._code(function.__code__)
        # Numba imports the module of that name when it loads cached code, and the user's may not be importable.
        scope = self._scope(function.__globals__, names, again=True) | {"__name__": __name__}
        defaults = tuple(self.copy(value, names) for value in function.__defaults__ or ())
        cells = tuple(types.CellType(self.copy(cell.cell_contents, names)) for cell in function.__closure__ or ())
        copy = types.FunctionType(code, scope, None, defaults, cells)
        # A wrong index must not read memory.
        return numba.njit(copy, forceinline=True, boundscheck=True, **OPTIONS) if self._compiling else copy

    def _code(self, code: types.CodeType) -> tuple[types.CodeType, set[str]]:
        names, constants = set(code.co_names), []
        self.reached += [code, repr((code.co_varnames, code.co_freevars))]
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                constant, inner = self._code(constant)
                names |= inner
            constants.append(_narrow(constant))
        return code.replace(co_consts=tuple(constants)), names


def _contents(value: Any) -> Any:
    """The value, with the names and types that also decide how it compiles."""
    if type(value) in (int, float):
        return value
    kind = value if isinstance(value, type) else type(value)
    if isinstance(kind, enum.EnumType):
        return repr(value), repr(kind.__members__)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_contents(part) for part in value]
    return value, repr([getattr(value, name, None) for name in ("__module__", "__name__", "dtype")])


def _narrow(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_narrow, value))
    if type(value) is list:  # Numba takes no list as a constant
        table = np.array(value)
        return table.astype(np.float32) if table.dtype.kind == "f" else table
    return np.float32(value) if isinstance(value, float) else value


@type_callable(operator.getitem)
def _type_mixed_tuple(context: Any) -> Any:
    """Numba indexes a tuple by a variable only if all its parts have one type, which `(-0.5, 0, 0.5)`'s do not.

    In a task's functions and the lists that they write, and nowhere else, such a tuple counts as one of floats.
    """

    def typer(numbers: Any, index: Any) -> Any:
        whole, real = numba.types.Integer, numba.types.Float
        if type(index) is whole and isinstance(numbers, numba.types.Tuple):
            kinds = {whole if isinstance(part, whole) else type(part) for part in numbers}
            if {real} <= kinds <= {whole, real} and module_being_typed(context) in (__name__, lane_view.__name__):
                return numba.float32(numba.types.UniTuple(numba.float32, len(numbers)), numba.intp)
        return None

    return typer


class _GlobalRandomness:
    """Fails only where it is used: a task that calls `random.uniform` mentions the names in `np.random.uniform`."""


@typeof_impl.register(_GlobalRandomness)
def _refuse(value: Any, context: Any) -> None:
    raise numba.TypingError("random numbers must come from the `random` argument")


def _is_global_randomness(value: Any) -> bool:
    owner = getattr(value, "__self__", None)
    return isinstance(owner, random.Random | np.random.RandomState)
