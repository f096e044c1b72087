"""The light that leaves a column at one wavelength, and its response to each depth.

With the source function S along I, the light's `excess` over S obeys D′ = K·D − S′. Each cell
passes it on by the exponential of its opacity, which is stable however thick the cell is. The
response to a change is O·(K·δS − δK·D), where O is the transmission of all that lies above.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte import evolution
from stokestui.atmospheres.lte.evolution import (
    TWELFTH,
    Mueller,
    Opacity,
    Vector,
    applied,
    in_order,
    mueller_in,
    opacity_in,
    product,
    put_mueller,
    put_opacity,
    transmission,
)
from stokestui.atmospheres.lte.grid import STENCIL
from stokestui.atmospheres.lte.medium import Medium
from stokestui.atmospheres.lte.work import (
    CHANGES,
    COS_2PHI,
    COS_GAMMA,
    EXCESS,
    LN_P,
    LN_T,
    OPACITY,
    PHI,
    QUANTITIES,
    RESPONSE,
    SIN_2PHI,
    TRANSMISSION,
    VLOS,
    VMIC,
    B,
    Continuum,
    Layer,
    absorption_in,
    band_start,
    continuum_in,
    layer_in,
    line_start,
    put_all,
)
from stokestui.atmospheres.profiles import (
    Absorption,
    absorb,
    absorption_matrix,
    geometry,
    geometry_slope,
    group_profiles,
    turned,
)
from stokestui.kernels.compiling import inline, routine
from stokestui.solver.stokes import (
    ONE,
    TWO,
    ZERO,
    Real,
    Reals,
    Stokes,
    mixed,
    put,
    stokes_in,
    times,
)

SATURATION = np.float32(1 / 36)


class Changes(NamedTuple):
    """An absorption matrix in the field's frame, and its derivatives."""

    value: Absorption
    by_b: Absorption
    by_cos_gamma: Absorption
    by_vlos: Absorption
    by_t: Absorption
    by_vmic: Absorption
    by_p: Absorption


@inline
def plus(a: Absorption, factor: Real, b: Absorption) -> Absorption:
    return Absorption(
        a.eta_i + factor * b.eta_i,
        a.eta_q + factor * b.eta_q,
        a.eta_v + factor * b.eta_v,
        a.rho_q + factor * b.rho_q,
        a.rho_v + factor * b.rho_v,
    )


@inline
def grey(opacity: Real) -> Absorption:
    zero = ZERO * opacity
    return Absorption(opacity, zero, zero, zero, zero)


@inline
def with_line(total: Changes, medium: Medium, index: int, line: int, layer: Layer) -> Changes:
    offset, edges = medium.offset[index, line], medium.groups[index, line]
    blue = group_profiles(layer, offset, medium.components[edges[0] : edges[1]])
    pi = group_profiles(layer, offset, medium.components[edges[1] : edges[2]])
    red = group_profiles(layer, offset, medium.components[edges[2] : edges[3]])
    shares, twice, by_x = geometry(layer, ONE), geometry(layer, TWO), -ONE / layer.width
    value = absorption_matrix(shares, blue.value, pi.value, red.value)
    tilt = absorption_matrix(geometry_slope(layer, ONE), blue.value, pi.value, red.value)
    slope = absorption_matrix(twice, blue.slope, pi.slope, red.slope)
    splitting = absorption_matrix(twice, blue.splitting, pi.splitting, red.splitting)
    wings = absorption_matrix(twice, turned(blue.slope), turned(pi.slope), turned(red.slope))
    # A wider line also has a lower η₀ and a lower damping.
    stretch = absorption_matrix(twice, blue.broadening, pi.broadening, red.broadening)
    narrowing = plus(plus(stretch, ONE, value), layer.damping, wings)
    by_t = plus(plus(total.by_t, layer.eta0_by_t, value), layer.damping_by_t, wings)
    return Changes(
        value=plus(total.value, ONE, value),
        by_b=plus(total.by_b, by_x, splitting),
        by_cos_gamma=plus(total.by_cos_gamma, ONE, tilt),
        by_vlos=plus(total.by_vlos, by_x * medium.doppler[line], slope),
        by_t=plus(by_t, -layer.width_by_t, narrowing),
        by_vmic=plus(total.by_vmic, -layer.width_by_vmic, narrowing),
        by_p=plus(plus(total.by_p, layer.eta0_by_p, value), layer.damping_by_p, wings),
    )


@inline
def fill_opacity(medium: Medium, index: int, row: Reals) -> Changes:
    c = continuum_in(row[band_start(medium.band[index]) :])
    none = grey(ZERO * c.opacity)
    total = Changes(grey(c.opacity), none, none, none, grey(c.by_t), none, grey(c.by_p))
    for line in range(len(medium.doppler)):
        if medium.groups[index, line, 3]:
            total = with_line(total, medium, index, line, layer_in(row[line_start(medium, line) :]))
    k, cos, sin = total.value, row[COS_2PHI], row[SIN_2PHI]
    eta = Vector(cos * k.eta_q, sin * k.eta_q, k.eta_v)
    put_opacity(row[OPACITY:], Opacity(k.eta_i, eta, Vector(cos * k.rho_q, sin * k.rho_q, k.rho_v)))
    return total


@inline
def put_changes(row: Reals, total: Changes) -> None:
    put_all(row[CHANGES + 5 * B :], total.by_b)
    put_all(row[CHANGES + 5 * COS_GAMMA :], total.by_cos_gamma)
    put_all(row[CHANGES + 5 * PHI :], total.value)  # turning the field only turns this
    put_all(row[CHANGES + 5 * VLOS :], total.by_vlos)
    put_all(row[CHANGES + 5 * LN_T :], total.by_t)
    put_all(row[CHANGES + 5 * VMIC :], total.by_vmic)
    put_all(row[CHANGES + 5 * LN_P :], total.by_p)


@inline
def cell_opacity(medium: Medium, cell: int, work: Reals) -> Opacity:
    grid = medium.grid
    zero = ZERO * work[0, LN_T]
    total, eta, rho = zero, Vector(zero, zero, zero), Vector(zero, zero, zero)
    for j in range(STENCIL):
        k, weight = opacity_in(work[grid.first[cell] + j, OPACITY:]), grid.cell[cell, j]
        eta, rho = evolution.plus(eta, weight, k.eta), evolution.plus(rho, weight, k.rho)
        total += weight * k.total
    top, bottom = opacity_in(work[cell, OPACITY:]), opacity_in(work[cell + 1, OPACITY:])
    return in_order(Opacity(total, eta, rho), top, bottom)


@inline
def end_term(row: Reals, continuum: Continuum) -> Stokes:
    """Euler and Maclaurin's correction to the trapezoidal rule, which an opaque cell saturates."""
    k = opacity_in(row[OPACITY:])
    factor = TWELFTH * continuum.slope / math.sqrt(ONE + SATURATION * k.total * k.total)
    return times(factor, stokes_in(row[OPACITY:]))


@routine
def emergent_light(medium: Medium, index: int, work: Reals, with_changes: bool) -> Stokes:
    """At one wavelength, after `fill_layers`. The responses need it `with_changes`."""
    last, band = len(medium.grid.tau) - 1, band_start(medium.band[index])
    for k in range(last + 1):
        if with_changes:
            put_changes(work[k], fill_opacity(medium, index, work[k]))
        else:  # the compiler then drops them
            fill_opacity(medium, index, work[k])
    for k in range(last):
        put_mueller(work[k, TRANSMISSION:], transmission(cell_opacity(medium, k, work)))
    c, zero = continuum_in(work[last, band:]), ZERO * work[0, LN_T]
    # Light diffuses up from below.
    d, end = Stokes(c.slope / work[last, OPACITY], zero, zero, zero), end_term(work[last], c)
    put(work[last, EXCESS:], d)
    for k in range(last - 1, -1, -1):
        c, entering = (
            continuum_in(work[k, band:]),
            Stokes(d.i + end.i, d.q + end.q, d.u + end.u, d.v + end.v),
        )
        cell = mueller_in(work[k, TRANSMISSION:])
        d = applied(cell, Stokes(entering.i + c.lower, entering.q, entering.u, entering.v))
        end = end_term(work[k], c)
        d = Stokes(d.i + c.upper - end.i, d.q - end.q, d.u - end.u, d.v - end.v)
        put(work[k, EXCESS:], d)
    return Stokes(d.i + c.source, d.q, d.u, d.v)


@inline
def turned_by(s: Stokes, cos: Real, sin: Real) -> Stokes:
    return Stokes(s.i, cos * s.q - sin * s.u, sin * s.q + cos * s.u, s.v)


@routine
def fill_responses(medium: Medium, index: int, work: Reals) -> None:
    """The derivatives of the light by the quantities of each depth, after `emergent_light`."""
    zero, band = ZERO * work[0, LN_T], band_start(medium.band[index])
    one = zero + ONE
    above = Mueller(
        Stokes(one, zero, zero, zero),
        Stokes(zero, one, zero, zero),
        Stokes(zero, zero, one, zero),
        Stokes(zero, zero, zero, one),
    )
    unclaimed = above.i  # of the response to S, which sums to this
    for k in range(len(medium.grid.tau)):
        row, weight = work[k], medium.grid.weight[k]
        cos, sin = row[COS_2PHI], row[SIN_2PHI]
        d = times(-weight, turned_by(stokes_in(row[EXCESS:]), cos, -sin))
        q, u = mixed(cos, above.q, sin, above.u), mixed(cos, above.u, -sin, above.q)
        seen = Mueller(above.i, q, u, above.v)  # from the field's frame
        for quantity in range(QUANTITIES):
            change = absorption_in(row[CHANGES + 5 * quantity :])
            light = turning(change, d) if quantity == PHI else absorb(change, d)
            put(row[RESPONSE + 4 * quantity :], applied(seen, light))
        if k:
            emitted = times(weight, applied(above, stokes_in(row[OPACITY:])))
            add_source_response(row, band, emitted)
            unclaimed = mixed(ONE, unclaimed, -ONE, emitted)
        if k < len(medium.grid.cell):
            above = product(above, mueller_in(row[TRANSMISSION:]))
    # The top has the rest, which is right even where a line is already opaque there.
    add_source_response(work[0], band, unclaimed)


@inline
def turning(k: Absorption, s: Stokes) -> Stokes:
    """∂K/∂φ·s"""
    eta, rho = TWO * k.eta_q, TWO * k.rho_q
    return Stokes(eta * s.u, -rho * s.v, eta * s.i, rho * s.q)


@inline
def add_source_response(row: Reals, band: int, by_source: Stokes) -> None:
    by_t = row[RESPONSE + 4 * LN_T :]
    put(by_t, mixed(ONE, stokes_in(by_t), continuum_in(row[band:]).source_by_t, by_source))
