"""One lane's cells in consecutive rows, which a task's scalar code reads and writes like a list."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable

from headstart.core.jit import OPTIONS
from headstart.reservoir.kernel.lanes import FLOAT, WIDTH
from headstart.reservoir.kernel.workspace import FENCE


class Column(types.IterableType):
    """A pointer to a lane's cell in row 0 of the workspace. An index out of range lands in the row FENCE."""

    def __init__(self, first: int, size: int) -> None:
        self.first, self.size = first, size
        super().__init__(f"list of {size} numbers from row {first}")

    @property
    def iterator_type(self) -> Any:
        return types.UniTuple(types.float32, self.size).iterator_type


register_model(Column)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOAT.as_pointer()))


@intrinsic(prefer_literal=True)
def column_of(_: Any, rows: Any, lane: Any, first: Any, size: Any) -> Any:
    """A lane's `Column` of `size` cells from row `first`. Both are constants."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]], inbounds=True)

    return Column(first.literal_value, size.literal_value)(rows, types.int64, first, size), emit


def _address(builder: Any, column: Column, start: Any, index: Any) -> Any:
    number = index.type
    index = builder.select(builder.icmp_signed("<", index, number(0)), builder.add(index, number(column.size)), index)
    inside = builder.icmp_unsigned("<", index, number(column.size))
    row = builder.select(inside, builder.add(index, number(column.first)), number(FENCE))
    return builder.gep(start, [builder.mul(row, number(WIDTH))], inbounds=True)


def _is_cell(column: Any, index: Any) -> bool:
    return isinstance(column, Column) and isinstance(index, types.Integer)


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda column, index: types.float32(column, types.int64) if _is_cell(column, index) else None


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    return lambda column, index, value: (
        types.none(column, types.int64, types.float32) if _is_cell(column, index) else None
    )


@lower_builtin(operator.getitem, Column, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(builder, signature.args[0], *values))


@lower_builtin(operator.setitem, Column, types.Integer, types.Float)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(builder, signature.args[0], *values[:2]))
    return context.get_dummy_value()


def _tuple(context: Any, builder: Any, column: Column, start: Any, part: slice) -> Any:
    cells = [builder.load(_address(builder, column, start, cgutils.intp_t(i))) for i in range(column.size)[part]]
    return context.make_tuple(builder, types.UniTuple(types.float32, len(cells)), cells)


@lower_builtin("getiter", Column)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    column = signature.args[0]
    iterate = context.get_function("getiter", signature.return_type(types.UniTuple(types.float32, column.size)))
    return iterate(builder, [_tuple(context, builder, column, values[0], slice(None))])


@infer
class _TypeSlice(AbstractTemplate):
    """A slice with constant ends is a copy, as a tuple."""

    key = "static_getitem"

    def generic(self, arguments: Any, keywords: Any) -> Any:
        column, part = arguments
        if isinstance(column, Column) and isinstance(part, slice):
            return types.UniTuple(types.float32, len(range(column.size)[part]))(*arguments)
        return None


@lower_builtin("static_getitem", Column, types.SliceLiteral)
def _load_slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _tuple(context, builder, signature.args[0], *values)


def _overload(function: Any) -> Any:
    return overload(function, jit_options={**OPTIONS, "forceinline": True}, strict=False)


@_overload(len)
def _length(column: Any) -> Any:
    size = getattr(column, "size", 0)
    return (lambda column: size) if isinstance(column, Column) else None


@_overload(sum)
def _sum(column: Any) -> Any:
    return (lambda column: sum(column[:])) if isinstance(column, Column) else None


@_overload(operator.setitem)
def _store_slice(column: Any, index: Any, values: Any) -> Any:
    def store(column: Any, index: Any, values: Any) -> None:
        start, _, step = index.indices(len(column))
        for k in range(len(values)):
            column[start + k * step] = values[k]

    return store if isinstance(column, Column) and isinstance(index, types.SliceType) else None


@intrinsic
def _as_floats(_: Any, numbers: Any) -> Any:
    kind = types.UniTuple(types.float32, len(numbers))
    return kind(numbers), lambda context, builder, signature, values: context.cast(builder, values[0], numbers, kind)


@_overload(operator.getitem)
def _index_mixed(numbers: Any, index: Any) -> Any:
    """Numba indexes a tuple by a variable only if all its parts have one type, which `(-0.5, 0, 0.5)`'s do not."""
    mixed = isinstance(numbers, types.Tuple) and all(isinstance(part, types.Integer | types.Float) for part in numbers)
    mixed = mixed and any(isinstance(part, types.Float) for part in numbers)  # whole numbers must stay whole
    return (lambda numbers, index: _as_floats(numbers)[index]) if mixed and type(index) is types.Integer else None
