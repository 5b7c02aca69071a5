"""One lane's cells in consecutive rows, which a task's scalar code reads and writes like a list."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable

from headstart.core.jit import OPTIONS
from headstart.core.numba_internals import type_constant_index
from headstart.reservoir.kernel.lanes import FLOAT
from headstart.reservoir.kernel.workspace import FENCE


class LaneView(types.IterableType):
    """A pointer to a lane's cell in row 0 of the workspace. An index out of range lands in the row FENCE."""

    def __init__(self, first: int, size: int, width: int) -> None:
        self.first, self.size, self.width = first, size, width
        super().__init__(f"list of {size} numbers from row {first} of {width} lanes")

    @property
    def iterator_type(self) -> Any:
        return types.UniTuple(types.float32, self.size).iterator_type


register_model(LaneView)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOAT.as_pointer()))


@intrinsic(prefer_literal=True)
def view_of(_: Any, rows: Any, lane: Any, first: Any, size: Any) -> Any:
    """A lane's `LaneView` of `size` cells from row `first`. Both are constants."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]], inbounds=True)

    return LaneView(first.literal_value, size.literal_value, rows.width)(rows, types.int64, first, size), emit


def _address(builder: Any, view: LaneView, start: Any, index: Any) -> Any:
    number = index.type
    index = builder.select(builder.icmp_signed("<", index, number(0)), builder.add(index, number(view.size)), index)
    inside = builder.icmp_unsigned("<", index, number(view.size))
    row = builder.select(inside, builder.add(index, number(view.first)), number(FENCE))
    return builder.gep(start, [builder.mul(row, number(view.width))], inbounds=True)


def _is_cell(view: Any, index: Any) -> bool:
    return isinstance(view, LaneView) and isinstance(index, types.Integer)


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda view, index: types.float32(view, types.int64) if _is_cell(view, index) else None


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    return lambda view, index, value: types.none(view, types.int64, types.float32) if _is_cell(view, index) else None


@lower_builtin(operator.getitem, LaneView, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(builder, signature.args[0], *values))


@lower_builtin(operator.setitem, LaneView, types.Integer, types.Float)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(builder, signature.args[0], *values[:2]))
    return context.get_dummy_value()


def _tuple(context: Any, builder: Any, view: LaneView, start: Any, part: slice) -> Any:
    cells = [builder.load(_address(builder, view, start, ir.IntType(64)(i))) for i in range(view.size)[part]]
    return context.make_tuple(builder, types.UniTuple(types.float32, len(cells)), cells)


@lower_builtin("getiter", LaneView)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view = signature.args[0]
    iterate = context.get_function("getiter", signature.return_type(types.UniTuple(types.float32, view.size)))
    return iterate(builder, [_tuple(context, builder, view, values[0], slice(None))])


@type_constant_index
def _type_slice(view: Any, part: Any) -> Any:
    """A slice with constant ends is a copy, as a tuple."""
    sliced = isinstance(view, LaneView) and isinstance(part, slice)
    return types.UniTuple(types.float32, len(range(view.size)[part])) if sliced else None


@lower_builtin("static_getitem", LaneView, types.SliceLiteral)
def _load_slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _tuple(context, builder, signature.args[0], *values)


def _overload(function: Any) -> Any:
    return overload(function, jit_options={**OPTIONS, "forceinline": True}, strict=False)


@_overload(len)
def _length(view: Any) -> Any:
    size = getattr(view, "size", 0)
    return (lambda view: size) if isinstance(view, LaneView) else None


@_overload(sum)
def _sum(view: Any) -> Any:
    return (lambda view: sum(view[:])) if isinstance(view, LaneView) else None


@_overload(operator.setitem)
def _store_slice(view: Any, index: Any, values: Any) -> Any:
    def store(view: Any, index: Any, values: Any) -> None:
        start, _, step = index.indices(len(view))
        for k in range(len(values)):
            view[start + k * step] = values[k]

    return store if isinstance(view, LaneView) and isinstance(index, types.SliceType) else None
