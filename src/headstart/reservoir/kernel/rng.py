"""Random numbers that depend only on an episode's key, never on its lane or its neighbours.

Draw number n of a stream is a hash of key + n * STRIDE. Keys are 32 bits, kept in float32 cells.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload_method, register_model

from headstart.core.jit import OPTIONS
from headstart.reservoir.kernel.lanes import FLOAT, WORD, splat

STRIDE = 0x9E3779B9  # 2^32 over the golden ratio
SALT = 0x632BE5AB


def _emit_uniform(builder: Any, counter: Any, real: Any) -> Any:
    """Emit a number in [0, 1) for each counter. The hash's constants are Chris Wellons's `lowbias32`."""
    word = counter.type
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
        counter = builder.mul(builder.xor(counter, builder.lshr(counter, word(shift))), word(factor))
    return builder.fmul(builder.sitofp(builder.lshr(counter, word(8)), real), real(2.0**-24))


@intrinsic
def draw(_: Any, key: Any, clock: Any, purpose: Any) -> Any:
    """The agent's number in [0, 1) for that step and purpose, in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(WORD, key.width)
        salt = builder.mul(builder.add(builder.trunc(values[2], WORD), WORD(1)), WORD(SALT))
        start = builder.xor(builder.bitcast(values[0], words), splat(builder, salt, key.width))
        counter = builder.add(start, builder.mul(builder.fptosi(values[1], words), words(STRIDE)))
        return _emit_uniform(builder, counter, values[0].type)

    return key(key, clock, types.int64), emit


class Rng(types.Type):
    """A task's `random`: a pointer to one lane's counter, with the methods of NumPy's generator that tasks may use."""

    def __init__(self) -> None:
        super().__init__("random")


register_model(Rng)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOAT.as_pointer()))


@intrinsic
def rng_of(_: Any, counters: Any, lane: Any) -> Any:
    """The `Rng` of one lane of a row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]], inbounds=True)

    return Rng()(counters, types.int64), emit


@intrinsic
def _next(_: Any, rng: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = builder.add(builder.bitcast(builder.load(values[0]), WORD), WORD(STRIDE))
        builder.store(builder.bitcast(counter, FLOAT), values[0])
        return _emit_uniform(builder, counter, FLOAT)

    return types.float32(rng), emit


def _method(name: str) -> Any:
    return overload_method(Rng, name, jit_options={**OPTIONS, "forceinline": True}, strict=False)


@_method("random")
def _random(rng: Any) -> Any:
    return lambda rng: _next(rng)


@_method("uniform")
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    return lambda rng, low=0.0, high=1.0: np.float32(low) + np.float32(high - low) * _next(rng)


@_method("integers")
def _integers(rng: Any, low: Any, high: Any = None) -> Any:
    if isinstance(high, types.Integer):
        return lambda rng, low, high=None: low + np.int32(np.float32(high - low) * _next(rng))
    return lambda rng, low, high=None: np.int32(np.float32(low) * _next(rng))


@_method("normal")
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    def box_muller(rng: Any, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * math.sqrt(-2 * math.log(1 - _next(rng))) * math.cos(math.tau * _next(rng))

    return box_muller
