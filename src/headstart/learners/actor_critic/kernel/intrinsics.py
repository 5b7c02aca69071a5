"""The operations on `Lanes` that learning needs beyond those of playing."""

from typing import Any, cast

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from headstart.core.jit import OPTIONS, Function, inlined
from headstart.reservoir.kernel.lanes import FLOAT, WORD, fma, splat, where

MANTISSA, EXPONENT_BIAS = 23, 127  # of a float32
LN2 = 0.6931471805599453
SQUARE = 8


def nested(function: Function) -> Function:
    """Compile for compiled callers alone. Unpacking Python's arguments would take most of the time to compile."""
    return cast(Function, njit(function, no_cpython_wrapper=True, **OPTIONS))


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(builder.module.declare_intrinsic(f"llvm.sqrt.v{x.width}f32", fnty=kind), values)

    return x(x), emit


@intrinsic(prefer_literal=True)
def stack_rows(_: Any, count: Any, like: Any) -> Any:
    """Room for a constant `count` of rows as wide as those, until the caller returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(FLOAT, count.literal_value * like.width)
        room.align = 64
        return room

    return like(count, like), emit


@intrinsic
def transpose_square(_: Any, out: Any, out_stride: Any, x: Any, x_stride: Any) -> Any:
    """Transpose `SQUARE` by `SQUARE` numbers, whose rows are so many numbers apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def row(start: Any, stride: Any, i: int) -> Any:
            pointer = builder.gep(start, [builder.mul(stride, stride.type(i))])
            return builder.bitcast(pointer, ir.VectorType(FLOAT, SQUARE).as_pointer())

        rows = [builder.load(row(values[2], values[3], i), align=4) for i in range(SQUARE)]
        for size in 1, 2, 4:  # exchange the blocks of this size that lie off the diagonals
            low = [k + (SQUARE - size) * bool(k & size) for k in range(SQUARE)]
            masks = [ir.Constant(ir.VectorType(WORD, SQUARE), [k + shift for k in low]) for shift in (0, size)]
            rows = [builder.shuffle_vector(rows[i & ~size], rows[i | size], masks[i & size > 0]) for i in range(SQUARE)]
        for i, vector in enumerate(rows):
            builder.store(vector, row(values[0], values[1], i), align=4)

    return types.none(out, types.int64, x, types.int64), emit


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of all the lanes, whose number is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,), half = values, x.width // 2
        while half:
            low, high = (ir.Constant(ir.VectorType(WORD, half), list(range(i, i + half))) for i in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, part) for part in (low, high)))
            half //= 2
        return builder.extract_element(vector, WORD(0))

    return types.float32(x), emit


@intrinsic
def _from_bits(_: Any, x: Any) -> Any:
    """The float whose bits are the whole number `x`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.fptosi(values[0], ir.VectorType(WORD, x.width)), values[0].type)

    return x(x), emit


@intrinsic
def _exponent(_: Any, x: Any) -> Any:
    """The biased exponent of a positive float."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.bitcast(values[0], ir.VectorType(WORD, x.width))
        exponent = builder.lshr(words, splat(builder, WORD(MANTISSA), x.width))
        return builder.sitofp(exponent, ir.VectorType(FLOAT, x.width))

    return x(x), emit


@inlined
def exp(x: Any) -> Any:
    """Within 4e-6, relatively. It stops falling at -30, so that products of its results are never denormal."""
    x = where(x > -30, x, -30)
    power = _from_bits(fma(x, 1 / LN2, EXPONENT_BIAS + 0.5) * 2**MANTISSA)
    exponent = _exponent(power)
    r = fma(exponent - EXPONENT_BIAS, -LN2, x)
    series = fma(r, fma(r, fma(r, fma(r, fma(r, 1 / 120, 1 / 24), 1 / 6), 0.5), 1), 1)
    return series * _from_bits(exponent * 2**MANTISSA)


@inlined
def log(x: Any) -> Any:
    """Of a positive number, within 4e-6."""
    exponent = _exponent(x * 2**0.5)
    base = _from_bits(exponent * 2**MANTISSA)
    r = (x - base) / (x + base)
    return fma(exponent - EXPONENT_BIAS, LN2, r * fma(r * r, fma(r * r, 2 / 5, 2 / 3), 2))
