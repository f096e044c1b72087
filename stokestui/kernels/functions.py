"""Elementary functions and table look-ups on lanes, which LLVM would work out lane by lane.

They are good to float32 rounding. On the scalars of a GPU, each is the plain function.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from stokestui.kernels.compiling import INLINED, inline
from stokestui.kernels.lanes import FLOATS, ROW, WIDTH, lanes, llvm_call, where

_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA, _BIAS = 23, 127  # of float32
# Split so that a whole multiple of the first part is exact.
_LN2 = 0.693359375, math.log(2) - 0.693359375
_PI = 3.140625, math.pi - 3.140625
# Taylor series, highest power first.
_EXP = tuple(1 / math.factorial(n) for n in range(6, -1, -1))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(5, -1, -1))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(6, -1, -1))
_ARTANH = tuple(1 / (2 * n + 1) for n in range(4, -1, -1))


@intrinsic
def _nearest(_: Any, values: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, args: llvm_call(
        builder, f"rint.v{WIDTH}f32", FLOATS, *args
    )


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], _INTEGERS), _INTEGERS([_BIAS] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTEGERS([_MANTISSA] * WIDTH)), FLOATS)

    return lanes(lanes), codegen


@intrinsic
def _binary_exponent(_: Any, positive: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], _INTEGERS), _INTEGERS([_MANTISSA] * WIDTH))
        return builder.sitofp(builder.sub(biased, _INTEGERS([_BIAS] * WIDTH)), FLOATS)

    return lanes(lanes), codegen


@intrinsic
def _gather(_: Any, row: Any, index: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, values = context.make_array(ROW)(context, builder, args[0]).data, FLOATS(None)
        offsets = builder.fptosi(args[1], _INTEGERS)
        for k in map(ir.IntType(32), range(WIDTH)):
            value = builder.load(builder.gep(start, [builder.extract_element(offsets, k)]))
            values = builder.insert_element(values, value, k)
        return values

    return lanes(ROW, lanes), codegen


@inline
def _series(terms: tuple[float, ...], x: Any) -> Any:
    total = terms[0] * x + terms[1]
    for term in terms[2:]:
        total = total * x + term
    return total


def _on_lanes(plain: Any) -> Any:
    """Compile the decorated function in its place where the last argument is lanes."""

    def register(function: Any) -> Any:
        choose = overload(plain, jit_options=INLINED, strict=False)
        choose(lambda *kinds: function if kinds[-1] == lanes else plain)
        return function

    return register


def exp(x: Any) -> Any:
    return math.exp(x)


def log(x: Any) -> Any:
    return math.log(x)


def nearest(x: Any) -> Any:
    return np.float32(math.floor(x + np.float32(0.5)))


def sin_cos(x: Any) -> tuple[Any, Any]:
    return math.sin(x), math.cos(x)


def gather(row: np.ndarray, index: Any) -> Any:
    """`row[index]`, for a whole number held as a float. It must lie inside the row."""
    return row[int(index)]


_on_lanes(nearest)(lambda x: _nearest(x))
_on_lanes(gather)(lambda row, index: _gather(row, index))


@_on_lanes(exp)
def _exp(x: Any) -> Any:
    x = min(max(x, -80), 80)
    whole = _nearest(x * (1 / math.log(2)))
    return _series(_EXP, x - whole * _LN2[0] - whole * _LN2[1]) * _power_of_two(whole)


@_on_lanes(log)
def _log(x: Any) -> Any:
    whole = _binary_exponent(x * math.sqrt(2))
    near_one = x * _power_of_two(-whole)
    ratio = (near_one - 1) / (near_one + 1)
    return whole * _LN2[0] + (whole * _LN2[1] + 2 * ratio * _series(_ARTANH, ratio * ratio))


@_on_lanes(sin_cos)
def _sin_cos(x: Any) -> tuple[Any, Any]:
    x = min(max(x, -1e4), 1e4)  # beyond that, float32 has lost the phase
    halves = _nearest(x * (1 / math.pi))
    rest = x - halves * _PI[0] - halves * _PI[1]
    sign = where(2 * _nearest(halves * 0.5) == halves, 1, -1)
    return sign * rest * _series(_SIN, rest * rest), sign * _series(_COS, rest * rest)
