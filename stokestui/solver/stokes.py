"""The values that the solver and an atmosphere's physics hand each other.

A pixel's atmosphere is a column of float32 `rows`: B, cos γ, cos 2φ, sin 2φ, the velocity, the
atmosphere's own parameters, and last the filling factor. Derivatives, steps and bounds have the
same order, but only one entry for φ.
"""

from typing import Any, NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline

Real = Any  # a scalar, a NumPy array or lanes
Reals = Any  # an array of those

ZERO, QUARTER, HALF, ONE, TWO = map(np.float32, (0, 0.25, 0.5, 1, 2))
B, COS_GAMMA, PHI, VLOS, OWN = range(5)  # among the parameters; OWN is the first of the others
OWN_ROWS = OWN + 1


class Stokes(NamedTuple):
    i: Real
    q: Real
    u: Real
    v: Real


class Field(NamedTuple):
    """The rows that every atmosphere starts with."""

    b: Real
    cos_gamma: Real
    cos_2phi: Real
    sin_2phi: Real
    vlos: Real


@inline
def field_in(rows: Reals) -> Field:
    return Field(rows[0], rows[1], rows[2], rows[3], rows[4])


@inline
def stokes_in(values: Reals) -> Stokes:
    return Stokes(values[0], values[1], values[2], values[3])


@inline
def put(values: Reals, s: Stokes) -> None:
    values[0], values[1], values[2], values[3] = s.i, s.q, s.u, s.v


@inline
def mixed(a: Real, s: Stokes, b: Real, t: Stokes) -> Stokes:
    return Stokes(a * s.i + b * t.i, a * s.q + b * t.q, a * s.u + b * t.u, a * s.v + b * t.v)


@inline
def times(factor: Real, s: Stokes) -> Stokes:
    return Stokes(factor * s.i, factor * s.q, factor * s.u, factor * s.v)


@inline
def as_observed(s: Stokes, cos_2phi: Real, sin_2phi: Real, gain: Stokes) -> Stokes:
    """Turn from the field's frame to the observer's, and scale each Stokes parameter."""
    q = gain.q * cos_2phi * s.q - gain.q * sin_2phi * s.u
    u = gain.u * sin_2phi * s.q + gain.u * cos_2phi * s.u
    return Stokes(gain.i * s.i, q, u, gain.v * s.v)
