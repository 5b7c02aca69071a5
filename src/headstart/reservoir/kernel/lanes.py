"""Explicit SIMD vectors for Numba, which does not vectorise loops as short as a small network's.

`Lanes` is one float32 for each lane and has the usual arithmetic and comparisons. `Rows` points into a float32 array
of shape (rows, width): `rows[i]` is a `Lanes`, `rows[i, lane]` a number, and `rows[i:]` the rows from i on.
LLVM fits the vectors to the processor's registers, so the same code serves x86 and Arm.
"""

import operator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

AVX512 = binding.get_host_cpu_features().get("avx512f", False)
REGISTER, SUMS = (16, 256) if AVX512 else (8, 64)  # the floats in one vector register, and in half of all of them
WIDTH = 16  # lanes, unless a long batch repays another number
BLOCK = 8  # rows of weights that lie together, and are multiplied at once if their sums fit the registers
TILE = 64  # the width at which one episode's units are worked out together

FLOAT, WORD = ir.FloatType(), ir.IntType(32)


class _Wide(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class Lanes(_Wide):
    """A number in each lane."""


class Mask(_Wide):
    """A truth in each lane."""


class Rows(_Wide):
    """A pointer to consecutive `Lanes`."""


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(FLOAT, kind.width)))
register_model(Mask)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), kind.width))
)
register_model(Rows)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOAT.as_pointer()))


def splat(builder: Any, scalar: Any, width: int) -> Any:
    """Emit a vector with `scalar` in every lane."""
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined), scalar, WORD(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(WORD, width), None))


def _widened(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each plain number repeated in every lane."""
    width = next(kind.width for kind in signature.args if isinstance(kind, _Wide))
    return [
        value if isinstance(kind, _Wide) else splat(builder, context.cast(builder, value, kind, types.float32), width)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _define(operation: Any, operand: type[_Wide], result: type[_Wide], method: str, *first: str) -> None:
    """Give `operation` the meaning of the IR builder's `method`."""

    def typer(x: Any, y: Any) -> Any:
        return next((result(kind.width) for kind in (x, y) if isinstance(kind, operand)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, method)(*first, *_widened(context, builder, signature, values))

    type_callable(operation)(lambda context: typer)
    for kinds in (operand, operand), (operand, types.Number), (types.Number, operand):
        lower_builtin(operation, *kinds)(emit)


_define(operator.add, Lanes, Lanes, "fadd")
_define(operator.sub, Lanes, Lanes, "fsub")
_define(operator.mul, Lanes, Lanes, "fmul")
_define(operator.truediv, Lanes, Lanes, "fdiv")
_define(operator.lt, Lanes, Mask, "fcmp_ordered", "<")
_define(operator.gt, Lanes, Mask, "fcmp_ordered", ">")
_define(operator.ge, Lanes, Mask, "fcmp_ordered", ">=")
_define(operator.eq, Lanes, Mask, "fcmp_ordered", "==")
_define(operator.ne, Lanes, Mask, "fcmp_unordered", "!=")
_define(operator.and_, Mask, Mask, "and_")
_define(operator.or_, Mask, Mask, "or_")


@intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    """`x` in the lanes of the mask and `y` in the others."""
    return Lanes(mask.width)(mask, x, y), lambda *call: call[1].select(*_widened(*call))


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z. Written out, it rounds alike wherever it is compiled, which fusing by the compiler does not."""
    return x(x, y, z), lambda *call: _emit_fma(call[1], *_widened(*call))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """The mask as an integer, with bit i for lane i."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The first lane among `bits`."""
    return number(number), lambda context, builder, signature, values: builder.cttz(values[0], ir.IntType(1)(1))


@intrinsic(prefer_literal=True)
def rows_of(_: Any, cells: Any, width: Any) -> Any:
    """The `Rows` of a contiguous float32 array, or other `Rows` seen at another width. The width is a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0] if isinstance(cells, Rows) else context.make_array(cells)(context, builder, values[0]).data

    return Rows(width.literal_value)(cells, width), emit


@intrinsic(prefer_literal=True)
def multiply_rows(_: Any, weights: Any, strides: Any, features: Any, columns: Any, out: Any, count: Any) -> Any:
    """`out[i] = sum(weights[i, j] * features[j] for j in range(columns))`, for a constant `count` of rows.

    `strides` are those of i and j, and `features[0]` is 1. There are two columns at least. Weights of width 1 serve
    every lane.
    """
    width, most = features.width, SUMS // max(features.width, REGISTER)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for first in range(0, count.literal_value, most):
            emit_pass(builder, values, range(count.literal_value)[first : first + most])

    def emit_pass(builder: Any, values: Any, rows: range) -> None:
        vector, number = ir.VectorType(FLOAT, width), values[3].type
        down, across = (builder.extract_value(values[1], i) for i in (0, 1))
        starts = [builder.mul(down, number(i)) for i in rows]

        def weight(index: Any) -> Any:
            if weights.width == width:
                return builder.load(_row(builder, values[0], index, width), align=4)
            return splat(builder, builder.load(builder.gep(values[0], [index])), width)

        biases, before = [weight(start) for start in starts], builder.block
        loop, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        column, *totals = builder.phi(number), *(builder.phi(vector) for _ in starts)
        feature = builder.load(_row(builder, values[2], column, width), align=4)
        following = builder.add(column, number(1))
        sums = [
            _emit_fma(builder, feature, weight(builder.add(start, builder.mul(column, across))), total)
            for start, total in zip(starts, totals, strict=True)
        ]
        for phi, first, later in zip([column, *totals], [number(1), *biases], [following, *sums], strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, loop)
        _keep_rolled(builder.cbranch(builder.icmp_signed("<", following, values[3]), loop, after))
        builder.position_at_end(after)
        for i, total in zip(rows, sums, strict=True):
            builder.store(total, _row(builder, values[4], number(i), width), align=4)

    return types.none(weights, types.UniTuple(types.int64, 2), features, types.int64, out, count), emit


def _keep_rolled(branch: Any) -> None:
    """Forbid unrolling the loop that ends with this branch. Most are so short that entering the copies costs more."""
    module = branch.module
    loop = ir.MDValue(module, [], str(len(module.metadata)))
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.disable"])
    branch.set_metadata("llvm.loop", loop)


def _row(builder: Any, start: Any, index: Any, width: int) -> Any:
    """Emit a pointer to a whole row."""
    pointer = builder.gep(start, [builder.mul(index, index.type(width))], inbounds=True)
    return builder.bitcast(pointer, ir.VectorType(FLOAT, width).as_pointer())


def _emit_fma(builder: Any, *operands: Any) -> Any:
    vector = operands[0].type
    kind = ir.FunctionType(vector, [vector] * 3)
    return builder.call(builder.module.declare_intrinsic(f"llvm.fmuladd.v{vector.count}f32", fnty=kind), operands)


def _element(rows: Any, index: Any) -> Any:
    """The type of `rows[index]`."""
    if not isinstance(rows, Rows):
        return None
    if isinstance(index, types.SliceType):
        return rows
    return types.float32 if isinstance(index, types.BaseTuple) else Lanes(rows.width)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit a pointer to `rows[index]`."""
    (rows, kind), (start, index) = signature.args[:2], values[:2]
    if isinstance(kind, types.SliceType):
        index = context.make_helper(builder, kind, index).start
    row, *lane = [builder.extract_value(index, i) for i in (0, 1)] if isinstance(kind, types.BaseTuple) else [index]
    if isinstance(kind, types.Integer):
        return _row(builder, start, row, rows.width)
    pointer = builder.gep(start, [builder.mul(row, row.type(rows.width))], inbounds=True)
    return builder.gep(pointer, lane, inbounds=True) if lane else pointer


type_callable(operator.getitem)(lambda context: _element)
type_callable(operator.setitem)(
    lambda context: lambda rows, index, value: types.none if isinstance(rows, Rows) else None
)


@lower_builtin(operator.getitem, Rows, types.Any)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _address(context, builder, signature, values)
    return pointer if isinstance(signature.return_type, Rows) else builder.load(pointer, align=4)


@lower_builtin(operator.setitem, Rows, types.Any, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows, index, kind = signature.args
    value = values[2] if isinstance(kind, Lanes) else context.cast(builder, values[2], kind, types.float32)
    if isinstance(index, types.Integer) and not isinstance(kind, Lanes):
        value = splat(builder, value, rows.width)
    builder.store(value, _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()
