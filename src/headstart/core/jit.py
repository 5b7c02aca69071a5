"""Numba compilation with a disk cache that is never stale and never fatal."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from headstart.core.numba_internals import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums keep their order and NaN stays NaN. NumPy's error model leaves out the checks that block vectorising.
OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
KERNEL = Path(__file__).parents[1] / "reservoir" / "kernel"  # whose lanes any compiled function may use


def compiled(function: Function, fingerprint: str = "") -> Function:
    """Compile on first use, and keep the machine code on disk.

    Numba notices changes only in the function's own file. So the cache entry is named after every source file in the
    same folder and in the kernel's, and after `fingerprint`, which stands for any other code that it reaches.
    """
    sources = _digest(Path(function.__code__.co_filename).parent) + fingerprint
    function.__qualname__ += "_" + hashlib.sha256(sources.encode()).hexdigest()[:20]
    dispatcher = numba.njit(function, **OPTIONS)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile as part of each compiled caller."""
    return cast(Function, numba.njit(function, forceinline=True, **OPTIONS))


def spliced(function: Function) -> Function:
    """Like `inlined`, but before any optimising, so that the caller's constants shape its loops. Slower to compile."""
    return cast(Function, numba.njit(function, inline="always", **OPTIONS))


@functools.cache
def _digest(folder: Path) -> str:
    files = [Path(__file__), *sorted({*folder.glob("*.py"), *KERNEL.glob("*.py")})]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
