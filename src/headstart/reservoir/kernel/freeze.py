"""Copies of a task's functions that Numba can inline, and a fingerprint of everything that they reach."""

import hashlib
import math
import random
import types
from collections.abc import Set
from typing import Any

import cloudpickle
import numpy as np

from headstart.errors import HeadstartError
from headstart.jit import inlined
from headstart.reservoir.kernel import trig

_POLYNOMIALS = {id(math.sin): trig.sin, id(math.cos): trig.cos, id(np.sin): trig.sin, id(np.cos): trig.cos}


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
            raise HeadstartError("a compiled task must draw its random numbers from its `random` argument")
        if isinstance(value, types.ModuleType):
            module = types.ModuleType(value.__name__)
            vars(module).update(self._scope(vars(value), names, again=False))
            return module
        if isinstance(value, types.FunctionType) and not (value.__module__ or "").startswith(("numpy", "numba")):
            return self._function(value)
        self._digest.update(cloudpickle.dumps(value))
        return _POLYNOMIALS.get(id(value)) or _narrow(value)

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
        return inlined(types.FunctionType(code, scope, None, defaults, cells))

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


def _narrow(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_narrow, value))
    return np.float32(value) if isinstance(value, float) else value


def _is_global_randomness(value: Any) -> bool:
    owner = getattr(value, "__self__", None)
    return isinstance(owner, random.Random | np.random.RandomState)
