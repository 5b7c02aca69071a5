"""Reads what a pickle describes without carrying it out: nothing that it names is imported or called."""

import io
import pickle
import pickletools
from typing import Any


class Record:
    """Stands for whatever a pickle names. A subclass stands for a class or function, and an instance for its result."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any
    entries: dict[Any, Any]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        if cls.name.endswith("._make_skeleton_class"):  # how cloudpickle begins a class that it holds whole
            return named(str(arguments[1]))
        record = super().__new__(cls)
        record.arguments, record.state, record.entries = arguments, None, {}
        if cls.name.endswith("._function_setstate"):  # how cloudpickle gives a function its name and closure
            function, (_, function.state) = arguments
        return record

    def __call__(self, *arguments: Any) -> Any:
        return Record(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value


def named(name: str) -> type[Record]:
    """What stands for the class or function of that name."""
    return type("Record", (Record,), {"name": name})


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        return named(f"{module}.{name}")


def read(content: bytes) -> Any:
    """The pickle's plain values, with a `Record` in place of everything else."""
    for opcode, argument, _ in pickletools.genops(content):  # which checks each stated length against the content
        oversized = opcode.name.endswith("PUT") and int(argument or 0) > len(content)
        if oversized or opcode.name.startswith("EXT"):  # an extension code can bypass `find_class`
            raise pickle.UnpicklingError(f"it has the opcode {opcode.name} {argument}")
    return _Reader(io.BytesIO(content)).load()
