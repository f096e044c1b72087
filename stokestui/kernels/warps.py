"""Memory in which the threads of a GPU's warp each have an array, value beside value."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from stokestui.kernels.lanes import array_at

WARP = 32  # threads that run in step


def own_array(column: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The start of one column of a contiguous float32 array (value, WARP), in this shape.

    A kernel cannot reshape a column. It also gains from knowing the last stride when it compiles.
    """
    return column[: math.prod(shape)].reshape(shape)


type_callable(own_array)(lambda _: lambda column, shape: column.copy(ndim=len(shape), layout="A"))


@lower_builtin(own_array, types.Array, types.BaseTuple)
def _own_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, args[0]).data
    shape = cgutils.unpack_tuple(builder, args[1])
    return array_at(context, builder, signature.return_type, start, shape, spacing=WARP)
