"""The normal equations of the fit, and their solution.

A `normal` array is the lower triangle of [J r]ᵀ[J r], for the Jacobian J and the residual r in
units of the noise. So it holds the curvature, then in its last row the gradient, ending in χ².
Only the first `n` parameters are solved for, which is a constant once it is compiled.
"""

import math
from collections.abc import Sized
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from stokestui.kernels.compiling import INLINED, inline
from stokestui.kernels.lanes import any_lane, where
from stokestui.solver.stokes import HALF, ONE, TWO, ZERO, Real, Reals, Stokes, stokes_in

PINNED = np.float32(1e6)  # curvature, relative to its own, that holds a parameter in place
SINGULAR = np.float32(1e-7)  # a relative pivot below this is float32 rounding
TINY = np.float32(1e-30)


@inline
def accumulate_row(normal: Reals, i: int, a: Stokes, jacobian: Reals, count: int) -> None:
    for j in range(count):
        b = stokes_in(jacobian[j])
        normal[i, j] = normal[i, j] + a.i * b.i + a.q * b.q + a.u * b.u + a.v * b.v


def accumulate_curvature(normal: Reals, jacobian: Reals, parameters: Sized) -> None:
    for i in range(len(parameters)):
        accumulate_row(normal, i, stokes_in(jacobian[i]), jacobian, i + 1)


@overload(accumulate_curvature, jit_options=INLINED, strict=False)
def _unrolled(normal: Any, jacobian: Any, parameters: Any) -> Any:
    """LLVM will not unroll both loops, and the derivatives would then leave the registers."""
    if isinstance(parameters, types.Array):
        return accumulate_curvature
    last = len(parameters) - 1

    def up_to_last(normal: Reals, jacobian: Reals, parameters: tuple[Any, ...]) -> None:
        accumulate_curvature(normal, jacobian, parameters[:-1])
        accumulate_row(normal, last, stokes_in(jacobian[last]), jacobian, last + 1)

    return up_to_last if last >= 0 else lambda normal, jacobian, parameters: None


@inline
def accumulate(normal: Reals, jacobian: Reals, parameters: Sized, r: Stokes) -> None:
    """Add one wavelength, for as many leading parameters as `parameters` has items."""
    accumulate_curvature(normal, jacobian, parameters)
    accumulate_row(normal, len(normal) - 1, r, jacobian, len(parameters))
    normal[-1, -1] = normal[-1, -1] + r.i * r.i + r.q * r.q + r.u * r.u + r.v * r.v


@inline
def cholesky(n: int, normal: Reals, stiffness: Reals, factor: Reals) -> None:
    """Factor the curvature, its diagonal raised by `stiffness`. The pivots are stored inverted."""
    for j in range(n):
        pivot = normal[j, j] + stiffness[j] * normal[j, j]
        for k in range(j):
            pivot -= factor[j, k] * factor[j, k]
        factor[j, j] = ONE / math.sqrt(max(pivot, SINGULAR * normal[j, j] + TINY))
        for i in range(j + 1, n):
            rest = normal[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest * factor[j, j]


@inline
def forward(n: int, factor: Reals, x: Reals) -> None:
    for i in range(n):
        rest = x[i]
        for k in range(i):
            rest -= factor[i, k] * x[k]
        x[i] = rest * factor[i, i]


@inline
def backward(n: int, factor: Reals, x: Reals) -> None:
    for i in range(n - 1, -1, -1):
        rest = x[i]
        for k in range(i + 1, n):
            rest -= factor[k, i] * x[k]
        x[i] = rest * factor[i, i]


@inline
def bounded_step(
    n: int,
    normal: Reals,
    stiffness: Reals,
    low: Reals,
    high: Reals,
    factor: Reals,
    pull: Reals,
    step: Reals,
) -> None:
    """The step that `stiffness` damps. What would leave the box is pinned to its wall, and the
    rest solved anew."""
    for i in range(n):
        pull[i] = ZERO
    for _ in range(3):
        cholesky(n, normal, stiffness, factor)
        for i in range(n):
            step[i] = normal[-1, i] + pull[i]
        forward(n, factor, step)
        backward(n, factor, step)
        pinned_more = False
        for i in range(n):
            pin = ((step[i] < low[i]) | (step[i] > high[i])) & (stiffness[i] < PINNED)
            step[i] = min(max(step[i], low[i]), high[i])
            stiffness[i] = where(pin, stiffness[i] + PINNED, stiffness[i])
            pull[i] = where(pin, stiffness[i] * normal[i, i] * step[i], pull[i])
            pinned_more |= any_lane(pin)
        if not pinned_more:
            break


@inline
def predicted_gain(n: int, normal: Reals, step: Reals) -> Real:
    """The fall in χ² that the step would bring if the problem were linear."""
    gain = ZERO
    for i in range(n):
        slope = normal[-1, i] - HALF * normal[i, i] * step[i]
        for j in range(i):
            slope -= normal[i, j] * step[j]
        gain += TWO * slope * step[i]
    return gain


@inline
def covariance_root(n: int, normal: Reals, free: Any, factor: Reals, root: Reals) -> None:
    """Fill the upper triangle of `root`, so that root·rootᵀ is the covariance."""
    stiffness = root[-1]
    for i in range(n):
        stiffness[i] = ZERO if free[i] else PINNED * PINNED
    cholesky(n, normal, stiffness, factor)
    for i in range(n):
        root[i, i] = factor[i, i] if free[i] else ZERO
    for j in range(1, n):  # row by row, so that the n substitutions run side by side
        for i in range(j):
            rest = factor[j, i] * root[i, i]
            for k in range(i + 1, j):
                rest += factor[j, k] * root[i, k]
            root[i, j] = -rest * factor[j, j]


@inline
def covariance(n: int, root: Reals, i: int, j: int) -> Real:
    total = ZERO
    for k in range(max(i, j), n):
        total += root[i, k] * root[j, k]
    return total
