"""A numba number type that holds one float32 for each of 16 pixels.

Arithmetic on it compiles straight to SIMD instructions, so the solver reads as scalar code and
does not depend on what LLVM's loop vectoriser can prove. A plain number that meets it becomes
float32 in every lane. Lanes never mix: a pixel's result does not depend on its neighbours.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    overload,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

WIDTH = 16
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
# Not all of fastmath: comparisons must still see NaN.
_FLAGS = ("contract", "nsz")


class _Lanes(types.Type):
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None


class _Mask(types.Type):
    pass


lanes, mask = _Lanes("lanes"), _Mask("mask")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))
register_model(_Mask)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))
)


def _splat(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind in (lanes, mask):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(FLOATS(None), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


lower_cast(types.Number, _Lanes)(
    lambda context, builder, kind, _, value: _splat(context, builder, value, kind)
)


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_splat(context, builder, *pair) for pair in pairs))

    return codegen


def _unary(function: Any, emit: Callable[..., Any], kind: Any = lanes) -> None:
    type_callable(function)(lambda _: lambda a: kind if a == kind else None)
    lower_builtin(function, type(kind))(_lowered(emit))


def _binary(function: Any, emit: Callable[..., Any], result: Any, kind: Any = lanes) -> None:
    type_callable(function)(lambda _: lambda a, b: result if kind in (a, b) else None)
    own = type(kind)
    for pair in (own, own), (own, types.Number), (types.Number, own):
        lower_builtin(function, *pair)(_lowered(emit))


def _instruction(name: str, *leading: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, *args: getattr(builder, name)(*leading, *args, **options)


def llvm_call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def _llvm_function(name: str) -> Callable[..., Any]:
    return lambda builder, value: llvm_call(builder, f"{name}.v{WIDTH}f32", FLOATS, value)


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in "", "i":
        _flags = (*_FLAGS, "nnan") if _name == "mul" else _FLAGS  # so that 0 × x folds away
        _binary(getattr(operator, _prefix + _name), _instruction(_code, flags=_flags), lanes)
for _name, _code in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _binary(getattr(operator, _name), _instruction("fcmp_ordered", _code), mask)
_binary(operator.ne, _instruction("fcmp_unordered", "!="), mask)
for _name in "and_", "or_":
    _binary(getattr(operator, _name), _instruction(_name), mask, mask)
_binary(min, _pick("<"), lanes)
_binary(max, _pick(">"), lanes)
_unary(operator.neg, _instruction("fneg", flags=_FLAGS))
_unary(operator.invert, _instruction("not_"), mask)
_unary(abs, _llvm_function("fabs"))
_unary(math.sqrt, _llvm_function("sqrt"))


@intrinsic
def full(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return lanes(number), _lowered(lambda _, value: value)


@intrinsic
def _select(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    return lanes(mask, chosen, otherwise), _lowered(_instruction("select"))


@intrinsic
def lane(_: Any, values: Any, index: Any) -> Any:
    """One lane of numbers or of a mask."""
    result = types.boolean if values == mask else types.float32
    return result(values, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def _any_lane(_: Any, condition: Any) -> Any:
    bits = ir.IntType(WIDTH)
    return types.boolean(mask), _lowered(
        lambda builder, value: builder.icmp_unsigned("!=", builder.bitcast(value, bits), bits(0))
    )


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `any_lane`, it also takes scalars, so that code written for lanes runs on a GPU."""
    return chosen if condition else otherwise


def any_lane(condition: Any) -> Any:
    return condition


@overload(where, jit_options={"forceinline": True}, strict=False)
def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return (
        where
        if condition != mask
        else lambda condition, chosen, otherwise: _select(condition, chosen, otherwise)
    )


@overload(any_lane, jit_options={"forceinline": True}, strict=False)
def _any(condition: Any) -> Any:
    return any_lane if condition != mask else lambda condition: _any_lane(condition)


def _stretch(context: Any, builder: Any, kind: Any, row: Any, start: Any) -> list[Any]:
    """The address of `row[start:]`, its alignment, and which lanes lie inside the row."""
    array = context.make_array(kind)(context, builder, row)
    left = _splat(context, builder, builder.sub(array.nitems, start), types.intp)
    inside = builder.fcmp_ordered("<", FLOATS(list(range(WIDTH))), left)
    address = builder.bitcast(builder.gep(array.data, [start]), FLOATS.as_pointer())
    return [address, _INDEX(4), inside]


ROW = types.Array(types.float32, 1, "C", readonly=True)


@intrinsic
def load(_: Any, row: Any, start: Any) -> Any:
    """`row[start:start + 16]` of a contiguous float32 array, with zeros past its end."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stretch = _stretch(context, builder, ROW, *args)
        return llvm_call(builder, f"masked.load.v{WIDTH}f32.p0", FLOATS, *stretch, FLOATS(None))

    return lanes(ROW, types.intp), codegen


@intrinsic
def refilled(_: Any, values: Any, chosen: Any, row: Any, start: Any) -> Any:
    """The values, with `row[start:]` dealt to the chosen lanes. The row must not run out."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(ROW)(context, builder, args[2]).data, [args[3]])
        return llvm_call(
            builder, f"masked.expandload.v{WIDTH}f32", FLOATS, address, args[1], args[0]
        )

    return lanes(lanes, mask, ROW, types.intp), codegen


@intrinsic
def store(_: Any, row: Any, start: Any, values: Any) -> Any:
    """The reverse of `load`. Lanes past the end of the row are dropped."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stretch = _stretch(context, builder, ROW, *args[:2])
        llvm_call(builder, f"masked.store.v{WIDTH}f32.p0", ir.VoidType(), args[2], *stretch)

    return types.void(ROW, types.intp, lanes), codegen


@intrinsic
def scalars(_: Any, array: Any) -> Any:
    """A float32 view of an array of lanes, with the lane as one more axis."""
    view = types.Array(types.float32, array.ndim + 1, "C")

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        shape = [*cgutils.unpack_tuple(builder, source.shape), cgutils.intp_t(WIDTH)]
        return array_at(context, builder, view, source.data, shape)

    return view(array), codegen


def room_for(*shape: int) -> np.ndarray:
    """Memory in which `as_lanes` finds an array of this shape."""
    return np.zeros((math.prod(shape) + 1) * WIDTH, np.float32)


@intrinsic
def as_lanes(_: Any, room: Any, shape: Any) -> Any:
    """An array of lanes in memory from `room_for`, which the caller must keep alive."""
    array = types.Array(lanes, len(shape), "C")

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = context.make_array(room)(context, builder, args[0]).data
        slack = cgutils.intp_t(4 * WIDTH - 1)
        address = builder.add(builder.ptrtoint(start, cgutils.intp_t), slack)
        aligned = builder.inttoptr(builder.and_(address, builder.not_(slack)), start.type)
        return array_at(context, builder, array, aligned, cgutils.unpack_tuple(builder, args[1]))

    return array(room, types.UniTuple(types.intp, len(shape))), codegen


@intrinsic
def zeros(_: Any, shape: Any) -> Any:
    """An array of lanes on the calling function's stack, so never in a loop."""
    array = types.Array(lanes, len(shape), "C")

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, args[0])
        block = builder.alloca(FLOATS, count := reduce(builder.mul, sizes))
        cgutils.memset(builder, block, builder.mul(count, cgutils.intp_t(WIDTH * 4)), 0)
        return array_at(context, builder, array, block, sizes)

    return array(types.UniTuple(types.intp, len(shape))), codegen


def array_at(
    context: Any, builder: Any, kind: Any, start: Any, shape: list[Any], spacing: int = 1
) -> Any:
    """An array in C order, whose items lie so many items apart."""
    item = context.get_data_type(kind.dtype)
    size = context.get_abi_sizeof(item)
    strides = [cgutils.intp_t(spacing * size)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(start, item.as_pointer())
    populate_array(array, data, shape, strides, itemsize=size, meminfo=None)
    return array._getvalue()
