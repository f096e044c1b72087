"""What a thin cell of the atmosphere does to polarised light.

See Landi Degl'Innocenti and Landolfi (2004), chapter 8, for the evolution operator.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline
from stokestui.kernels.functions import exp, sin_cos
from stokestui.solver.stokes import HALF, ONE, ZERO, Real, Reals, Stokes, put, stokes_in

TINY = np.float32(1e-30)
OPAQUE = np.float32(-40)  # an exponent that leaves nothing, and is still far from denormal numbers
TWELFTH = np.float32(1 / 12)
THICK = np.float32(30)  # a squared optical thickness, beyond which a series in it fails


class Vector(NamedTuple):
    q: Real
    u: Real
    v: Real


class Opacity(NamedTuple):
    """An absorption matrix in the observer's frame, times a length."""

    total: Real  # η_I
    eta: Vector
    rho: Vector


class Mueller(NamedTuple):
    """By column: what becomes of unit I, Q, U and V."""

    i: Stokes
    q: Stokes
    u: Stokes
    v: Stokes


@inline
def dot(a: Vector, b: Vector) -> Real:
    return a.q * b.q + a.u * b.u + a.v * b.v


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return Vector(a.u * b.v - a.v * b.u, a.v * b.q - a.q * b.v, a.q * b.u - a.u * b.q)


@inline
def scaled(factor: Real, a: Vector) -> Vector:
    return Vector(factor * a.q, factor * a.u, factor * a.v)


@inline
def plus(a: Vector, factor: Real, b: Vector) -> Vector:
    return Vector(a.q + factor * b.q, a.u + factor * b.u, a.v + factor * b.v)


@inline
def opacity_in(values: Reals) -> Opacity:
    eta, rho = Vector(values[1], values[2], values[3]), Vector(values[4], values[5], values[6])
    return Opacity(values[0], eta, rho)


@inline
def put_opacity(values: Reals, k: Opacity) -> None:
    put(values, Stokes(k.total, k.eta.q, k.eta.u, k.eta.v))
    values[4], values[5], values[6] = k.rho.q, k.rho.u, k.rho.v


@inline
def mueller_in(values: Reals) -> Mueller:
    return Mueller(
        stokes_in(values), stokes_in(values[4:]), stokes_in(values[8:]), stokes_in(values[12:])
    )


@inline
def put_mueller(values: Reals, m: Mueller) -> None:
    put(values, m.i)
    put(values[4:], m.q)
    put(values[8:], m.u)
    put(values[12:], m.v)


@inline
def applied(m: Mueller, s: Stokes) -> Stokes:
    return Stokes(
        m.i.i * s.i + m.q.i * s.q + m.u.i * s.u + m.v.i * s.v,
        m.i.q * s.i + m.q.q * s.q + m.u.q * s.u + m.v.q * s.v,
        m.i.u * s.i + m.q.u * s.q + m.u.u * s.u + m.v.u * s.v,
        m.i.v * s.i + m.q.v * s.q + m.u.v * s.u + m.v.v * s.v,
    )


@inline
def product(a: Mueller, b: Mueller) -> Mueller:
    return Mueller(applied(a, b.i), applied(a, b.q), applied(a, b.u), applied(a, b.v))


@inline
def in_order(cell: Opacity, top: Opacity, bottom: Opacity) -> Opacity:
    """A cell's integral, with the second term of Magnus's series: light meets its bottom first."""
    share = TWELFTH * THICK / (THICK + top.total * bottom.total)
    eta = plus(cross(top.eta, bottom.rho), -ONE, cross(bottom.eta, top.rho))
    rho = plus(cross(bottom.eta, top.eta), ONE, cross(top.rho, bottom.rho))
    return Opacity(cell.total, plus(cell.eta, share, eta), plus(cell.rho, share, rho))


@inline
def transmission(k: Opacity) -> Mueller:
    """exp(−k). Without η_I, the eigenvalues of k are ±`dichroism` and ±i·`rotation`."""
    eta, rho = k.eta, k.rho
    eta_squared, rho_squared, along = dot(eta, eta), dot(rho, rho), dot(eta, rho)
    excess = HALF * (eta_squared - rho_squared)
    mean = math.sqrt(excess * excess + along * along + TINY)
    dichroism = math.sqrt(max(mean + excess, TINY))
    rotation = math.sqrt(max(mean - excess, TINY))
    # Nothing may gain light, though the integral over a sudden change of opacity can say so.
    clear = exp(min(max(dichroism - k.total, OPAQUE), ZERO))
    dark = exp(min(max(-dichroism - k.total, OPAQUE), ZERO))
    grey = exp(min(max(-k.total, OPAQUE), ZERO))
    sin, cos = sin_cos(rotation)
    cosh, sinh, sin, cos = HALF * (clear + dark), HALF * (clear - dark), grey * sin, grey * cos

    # The odd powers of the matrix sum to one like it, and the even ones to its square and 1.
    per_sum = HALF / mean
    same = (dichroism * sinh + rotation * sin) * per_sum
    dual = along * (sinh / dichroism - sin / rotation) * per_sum
    a, b = plus(scaled(same, eta), dual, rho), plus(scaled(same, rho), -dual, eta)
    square = (cosh - cos) * per_sum
    unit = cosh - square * (mean + excess)
    e, r, diagonal = scaled(square, eta), scaled(square, rho), unit - square * rho_squared
    skew = cross(e, rho)
    qu, qv, uv = e.q * eta.u + r.q * rho.u, e.q * eta.v + r.q * rho.v, e.u * eta.v + r.u * rho.v
    return Mueller(
        Stokes(unit + square * eta_squared, skew.q - a.q, skew.u - a.u, skew.v - a.v),
        Stokes(-skew.q - a.q, diagonal + e.q * eta.q + r.q * rho.q, qu + b.v, qv - b.u),
        Stokes(-skew.u - a.u, qu - b.v, diagonal + e.u * eta.u + r.u * rho.u, uv + b.q),
        Stokes(-skew.v - a.v, qv + b.u, uv - b.q, diagonal + e.v * eta.v + r.v * rho.v),
    )
