"""Everything that relies on more of Numba than its documented interface. `tests/core/test_jit.py` checks each piece."""

import contextlib
import pickle
from collections.abc import Callable
from typing import Any

import numba.cpython.hashing  # noqa: F401 (defines symbols that cached code may need)
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, infer

DAMAGE = OSError, EOFError, ValueError, pickle.UnpicklingError  # what reading half a file or a garbled one raises


def keep_on_disk(dispatcher: Any) -> None:
    """Like `cache=True`, for a function whose name changes whenever its code or its closure does."""
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)


class _ForgivingCache(FunctionCache):
    """Numba's cache, in which a damaged entry or a full disk counts as a miss."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba would add the pickled closure, which differs in every process. The entry's name stands for it.
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba would load its whole compiler and SciPy, which cached code does not need
        try:
            return self._load_overload(signature, context)
        except DAMAGE:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


def type_constant_index(typer: Callable[[Any, Any], Any]) -> None:
    """Let `typer(container, index)` give the type of `container[index]`, where the index is a constant."""

    def generic(template: Any, arguments: Any, keywords: Any) -> Any:
        result = typer(*arguments)
        return None if result is None else result(*arguments)

    infer(type("ConstantIndex", (AbstractTemplate,), {"key": "static_getitem", "generic": generic}))


def module_being_typed(context: Any) -> str | None:
    """The module of the function whose types Numba is working out."""
    return context.callstack[0].func_id.modname if len(context.callstack) else None
