"""The normal equations of the fit, and their solution.

A `normal` array is the lower triangle of [J r]ᵀ[J r], for the Jacobian J and the residual r in
units of the noise. So it holds the curvature, then in row N the gradient, and last χ². Only the
first `n` parameters are solved for, which is a constant once it is compiled.
"""

import math
from typing import Any

import numpy as np

from stokestui.atmospheres.milne.physics import HALF, ONE, TWO, ZERO, Real, Stokes
from stokestui.kernels.compiling import inline
from stokestui.kernels.lanes import any_lane, where

N = 10
COLUMNS = N + 1
PINNED = np.float32(1e6)  # curvature, relative to its own, that holds a parameter in place
SINGULAR, TINY = (
    np.float32(1e-7),
    np.float32(1e-30),
)  # a relative pivot below this is float32 rounding


@inline
def accumulate_row(normal: Any, i: int, a: Stokes, jacobian: tuple[Stokes, ...]) -> None:
    for j in range(min(i + 1, len(jacobian))):
        b = jacobian[j]
        normal[i, j] = normal[i, j] + a.i * b.i + a.q * b.q + a.u * b.u + a.v * b.v


@inline
def accumulate(normal: Any, jacobian: tuple[Stokes, ...], r: Stokes) -> None:
    """Add one wavelength. The Jacobian may lack its last column."""
    # Spelt out, because LLVM will not unroll both loops and the columns then leave the registers.
    accumulate_row(normal, 0, jacobian[0], jacobian)
    accumulate_row(normal, 1, jacobian[1], jacobian)
    accumulate_row(normal, 2, jacobian[2], jacobian)
    accumulate_row(normal, 3, jacobian[3], jacobian)
    accumulate_row(normal, 4, jacobian[4], jacobian)
    accumulate_row(normal, 5, jacobian[5], jacobian)
    accumulate_row(normal, 6, jacobian[6], jacobian)
    accumulate_row(normal, 7, jacobian[7], jacobian)
    accumulate_row(normal, 8, jacobian[8], jacobian)
    if len(jacobian) == N:
        accumulate_row(normal, 9, jacobian[-1], jacobian)
    accumulate_row(normal, N, r, jacobian)
    normal[N, N] = normal[N, N] + r.i * r.i + r.q * r.q + r.u * r.u + r.v * r.v


@inline
def cholesky(n: int, normal: Any, stiffness: Any, factor: Any) -> None:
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
def forward(n: int, factor: Any, x: Any) -> None:
    for i in range(n):
        rest = x[i]
        for k in range(i):
            rest -= factor[i, k] * x[k]
        x[i] = rest * factor[i, i]


@inline
def backward(n: int, factor: Any, x: Any) -> None:
    for i in range(n - 1, -1, -1):
        rest = x[i]
        for k in range(i + 1, n):
            rest -= factor[k, i] * x[k]
        x[i] = rest * factor[i, i]


@inline
def bounded_step(
    n: int,
    normal: Any,
    caution: Real,
    low: Any,
    high: Any,
    factor: Any,
    stiffness: Any,
    pull: Any,
    step: Any,
) -> None:
    """The damped step. What would leave the box is pinned to its wall, and the rest solved anew."""
    for i in range(n):
        stiffness[i], pull[i] = caution, ZERO
    for _ in range(3):
        cholesky(n, normal, stiffness, factor)
        for i in range(n):
            step[i] = normal[N, i] + pull[i]
        forward(n, factor, step)
        backward(n, factor, step)
        pinned_more = False
        for i in range(n):
            pin = ((step[i] < low[i]) | (step[i] > high[i])) & (stiffness[i] == caution)
            step[i] = min(max(step[i], low[i]), high[i])
            stiffness[i] = where(pin, caution + PINNED, stiffness[i])
            pull[i] = where(pin, stiffness[i] * normal[i, i] * step[i], pull[i])
            pinned_more |= any_lane(pin)
        if not pinned_more:
            break


@inline
def predicted_gain(n: int, normal: Any, step: Any) -> Real:
    """The fall in χ² that the step would bring if the problem were linear."""
    gain = ZERO
    for i in range(n):
        slope = normal[N, i] - HALF * normal[i, i] * step[i]
        for j in range(i):
            slope -= normal[i, j] * step[j]
        gain += TWO * slope * step[i]
    return gain


@inline
def covariance_root(n: int, normal: Any, bounds: Any, factor: Any, root: Any) -> None:
    """Fill the upper triangle of `root`, so that root·rootᵀ is the covariance."""
    stiffness = root[N]
    for i in range(n):
        stiffness[i] = PINNED * PINNED if bounds[0, i] == bounds[1, i] else ZERO
    cholesky(n, normal, stiffness, factor)
    for i in range(n):
        root[i, i] = factor[i, i] if bounds[0, i] < bounds[1, i] else ZERO
    for j in range(1, n):  # row by row, so that the n substitutions run side by side
        for i in range(j):
            rest = factor[j, i] * root[i, i]
            for k in range(i + 1, j):
                rest += factor[j, k] * root[i, k]
            root[i, j] = -rest * factor[j, j]


@inline
def covariance(n: int, root: Any, i: int, j: int) -> Real:
    total = ZERO
    for k in range(max(i, j), n):
        total += root[i, k] * root[j, k]
    return total
