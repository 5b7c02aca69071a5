"""The operations on `Lanes` that learning needs beyond those of playing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from headstart.core.jit import inlined
from headstart.reservoir.kernel.lanes import FLOAT, WORD, fma, splat, where

MANTISSA, EXPONENT_BIAS = 23, 127  # of a float32
LN2 = 0.6931471805599453


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{x.width}f32"), values)

    return x(x), emit


@intrinsic
def fold(_: Any, x: Any, y: Any) -> Any:
    """The sums of neighbouring lanes: those of `x`, then those of `y`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        even, odd = (ir.Constant(ir.VectorType(WORD, x.width), list(range(i, 2 * x.width, 2))) for i in (0, 1))
        return builder.fadd(builder.shuffle_vector(*values, even), builder.shuffle_vector(*values, odd))

    return x(x, y), emit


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
