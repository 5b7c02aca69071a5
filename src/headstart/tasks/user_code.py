"""The user's own code: telling it from installed libraries, loading it, sending it to workers, and noticing edits."""

import contextlib
import functools
import hashlib
import runpy
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

MAX_DEPTH = 100  # of the references that a fingerprint follows

_identified: ContextVar[list[tuple[object, str]]] = ContextVar("identified")
_formerly: dict[str, str] = {}


@functools.cache
def is_users(filename: str) -> bool:
    """Is this file outside Python, the installed packages and headstart?"""
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    path = Path(filename).resolve()
    return not filename.startswith("<frozen") and not any(
        path.is_relative_to(Path(folder).resolve()) for folder in [*libraries, str(Path(__file__).parents[1])]
    )


def run_file(path: Path) -> tuple[dict[str, Any], list[Path]]:
    """Run a Python file, and return its names and the files that it is made of.

    It may import its neighbours. They are forgotten afterwards, so that another folder's files of the same names are
    not mistaken for them.
    """
    before, folder = set(sys.modules), path.resolve().parent
    with importing_from(folder):
        names = runpy.run_path(str(path.resolve()), run_name=f"headstart_file_{path.stem}")
    files = {name: Path(str(module.__file__)) for name, module in _user_modules().items() if name not in before}
    neighbours = {name: file for name, file in files.items() if file.is_relative_to(folder)}
    for name in neighbours:
        del sys.modules[name]
    return names, [path, *sorted(neighbours.values())]


@contextlib.contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Look for modules in `folder` first. Afterwards it is looked in last, for imports made inside functions."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path[:] = [*(entry for entry in sys.path if entry != str(folder)), str(folder)]


def dumps(value: object) -> bytes:
    """Pickle with the user's modules inside, so that a worker needs none of their files."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in _user_modules().items() if name not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        with contextlib.suppress(Exception):  # a module holds a lock or an open file: workers must import it
            return cloudpickle.dumps(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return cloudpickle.dumps(value)


def fingerprint(value: object) -> str:
    """A digest of a value and of the user's code that it reaches. It is the same in every process."""
    return _digest([value], {}, 0).hex()[:16]


def identity(value: object) -> str:
    """Its fingerprint, or the one that it had before it changed itself under `excusing_drift`."""
    digest = fingerprint(value)
    digest = _formerly.get(digest, digest)
    _identified.get([]).append((value, digest))
    return digest


def reaches(value: object, kind: type) -> bool:
    """Does the value, or the user's code that it uses, hold an object of that kind?"""
    seen: dict[int, tuple[object, bytes]] = {}
    _digest([value], seen, 0)
    return any(isinstance(part, kind) for part, _ in seen.values())


@contextlib.contextmanager
def excusing_drift() -> Iterator[None]:
    """What the code identified in this block does to its own counters and logs is not an edit, so its run resumes."""
    token = _identified.set([])
    try:
        yield
    finally:
        _formerly.update((fingerprint(value), digest) for value, digest in _identified.get())
        _identified.reset(token)


def _user_modules() -> dict[str, types.ModuleType]:
    """The user's imported modules, but for packages with compiled parts, which cannot travel by value."""
    files = {name: vars(module).get("__file__") for name, module in _modules()}
    own = {name: file for name, file in files.items() if isinstance(file, str) and is_users(file)}
    left_out = {"__main__"} | {name.partition(".")[0] for name, file in own.items() if not file.endswith(".py")}
    return {name: sys.modules[name] for name in own if name.partition(".")[0] not in left_out}


def _modules() -> list[tuple[str, types.ModuleType]]:
    return [(name, m) for name, m in list(sys.modules.items()) if type(m) is types.ModuleType and m.__name__ == name]


def in_library(value: type | types.FunctionType) -> bool:
    """Is it part of Python, an installed package or headstart?"""
    file = getattr(sys.modules.get(_module_of(value)), "__file__", None)
    return _module_of(value) == "builtins" or (file is not None and not is_users(file))


def _module_of(value: type | types.FunctionType) -> str:
    return getattr(value, "__module__", "builtins")  # a type from SWIG, such as Box2D's, names none


def _digest(value: Any, seen: dict[int, tuple[object, bytes]], depth: int) -> bytes:
    if value is None or isinstance(value, str | bytes | int | float | complex | np.generic | Path | range):
        return repr(value).encode()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return hashlib.sha256(repr(value.shape).encode() + value.tobytes()).digest()
    if id(value) not in seen:
        seen[id(value)] = value, b"a cycle"  # the value is held, so that its id is not reused
        parts = [_digest(part, seen, depth + 1) for part in _parts(value)] if depth < MAX_DEPTH else []
        parts = sorted(parts) if isinstance(value, set | frozenset) else parts
        seen[id(value)] = value, hashlib.sha256(b"\0".join(parts)).digest()
    return seen[id(value)][1]


def _parts(value: Any) -> list[Any]:
    match value:
        case list() | tuple() | set() | frozenset():
            return [len(value), *value]
        case dict():
            return list(value.items())
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case types.MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case types.CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case types.ModuleType():
            file = getattr(value, "__file__", None)
            return [Path(file).read_bytes() if file and is_users(file) and Path(file).is_file() else value.__name__]
        case types.FunctionType():
            closure = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            if in_library(value):
                return [value.__module__, value.__qualname__, closure]
            reached = [value.__globals__.get(name) for name in _names(value.__code__)]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, reached]
        case type():
            if in_library(value):
                return [_module_of(value), value.__qualname__]
            members = {k: v for k, v in vars(value).items() if callable(v) or not k.startswith("__")}
            return [value.__name__, value.__bases__, members]
    if hasattr(type(value), "inspect_types"):  # a function of Numba's, whose state changes as it compiles
        return [value.py_func]
    is_logger = _module_of(type(value)) == "logging"  # reaches every logger in the process
    if is_logger or not hasattr(value, "__dict__"):
        return [type(value), None]
    if _module_of(type(value)).startswith("headstart.") and hasattr(value, "stored"):  # a policy, without its episode
        return [value.stored().digest()]
    return [type(value), vars(value)]


def _names(code: types.CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, types.CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]
