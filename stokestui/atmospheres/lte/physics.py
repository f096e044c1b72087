"""The LTE spectra and their derivatives by a fit's parameters, as the solver asks for them.

After the shared rows come the temperature and the microturbulence at log τ = −1, the
macroturbulence, μ, and the amplitudes of shapes.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte import work as quantity
from stokestui.atmospheres.lte.layers import add_pressure_response, balance_weight, fill_layers
from stokestui.atmospheres.lte.medium import Medium
from stokestui.atmospheres.lte.transfer import emergent_light, fill_responses
from stokestui.atmospheres.lte.work import RESPONSE, row_length
from stokestui.data.strata import LEAST
from stokestui.kernels.compiling import inline, routine
from stokestui.kernels.functions import exp, log
from stokestui.kernels.lanes import where
from stokestui.solver.optics import Blur, blur_for
from stokestui.solver.physics import limit, within
from stokestui.solver.stokes import (
    HALF,
    ONE,
    OWN,
    QUARTER,
    TWO,
    VLOS,
    ZERO,
    Real,
    Reals,
    Stokes,
    as_observed,
    field_in,
    mixed,
    put,
    stokes_in,
)

TEMPERATURE, VMIC, VMAC, MU, SHAPES = range(OWN, OWN + 5)  # among the parameters
LEVELS = VMAC  # so many parameters are the values at log τ = −1 of the quantities
NO_QUANTITY = -1
USUAL_WIDTH = np.float32(2.5)  # km/s
SHAPE_REACH = np.float32(1.5)  # standard deviations of the prior, in one step
_LEAST, _ROUNDING = np.float32(LEAST), np.float32(1e-4)


class Stratification(NamedTuple):
    """How the quantities, in their `straightened` form, follow from the parameters."""

    spline: np.ndarray  # (depth of the grid, stored depth)
    usual: np.ndarray  # (quantity, stored depth): the shapes when all amplitudes are 0
    shapes: np.ndarray  # (parameter, stored depth)
    owner: np.ndarray  # by parameter: its quantity, if it has one
    limits: np.ndarray  # (2, quantity)


class Column(NamedTuple):
    work: Reals
    cos_2phi: Real
    sin_2phi: Real


class LtePhysics(NamedTuple):
    medium: Medium
    unsplit: Medium  # the same with no Zeeman effect
    strata: Stratification

    def work_shape(self) -> tuple[int, int]:
        """Each row ends in its depth's derivatives by the parameters, and in four more values."""
        count = len(self.strata.owner)
        return max(len(self.strata.spline), count), row_length(self.medium) + count + 4

    def prepared(self, rows: Reals, work: Reals) -> Column:
        fill_quantities(self.strata, rows, work, work[:, row_length(self.medium) :])
        balance_weight(self.medium, work)
        fill_layers(self.medium, rows[MU + 1], work)
        return Column(work, field_in(rows).cos_2phi, field_in(rows).sin_2phi)

    def emergent(self, at: Column, index: int, gain: Stokes) -> tuple[Stokes, Reals]:
        return observed_light(self.medium, self.strata.owner, at, index, gain)

    def field_free(self, at: Column, index: int) -> tuple[Real, Reals]:
        one = ONE + ZERO * at.cos_2phi
        gain = Stokes(one, one, one, one)
        light, jacobian = observed_light(self.unsplit, self.strata.owner, at, index, gain)
        return light.i, jacobian[VLOS:, 0]

    def blur_of(self, rows: Reals) -> Blur:
        return blur_for(VMAC, rows[VMAC + 1])

    def line_width(self, rows: Reals) -> Real:
        return USUAL_WIDTH * self.medium.doppler[0] + ZERO * rows[0]

    def limit_own(self, rows: Reals, bounds: np.ndarray, low: Reals, high: Reals) -> None:
        own = rows[1:]
        limit(TEMPERATURE, own[TEMPERATURE], np.float32(0.1) * own[TEMPERATURE], bounds, low, high)
        for i in range(VMIC, MU):
            limit(i, own[i], HALF * own[i] + QUARTER, bounds, low, high)
            low[i] = max(low[i], -QUARTER * own[i])  # the spectra lose sight of them at 0
        for i in range(SHAPES, len(self.strata.owner)):
            limit(i, own[i], SHAPE_REACH, bounds, low, high)

    def advance_own(self, rows: Reals, step: Reals, bounds: np.ndarray, moved: Reals) -> None:
        for i in range(OWN, len(self.strata.owner)):
            moved[i + 1] = within(rows[i + 1] + step[i], bounds, i)
        for i in range(VMIC, MU):  # the spectra follow their squares
            speed = rows[i + 1]
            moved[i + 1] = within(math.sqrt(speed * max(speed + TWO * step[i], ZERO)), bounds, i)


@inline
def straightened(kind: int, rows: Reals) -> tuple[Real, Real]:
    """A quantity at log τ = −1, and its derivative by its parameter."""
    at = field_in(rows)
    if kind == quantity.COS_GAMMA:
        plus, minus = ONE + at.cos_gamma, ONE - at.cos_gamma
        return HALF * log(plus / minus), ONE / (plus * minus)
    if kind == quantity.PHI:  # `as_observed` turns the whole column
        return ZERO * at.b, ONE + ZERO * at.b
    if kind == quantity.VLOS:
        return at.vlos, ONE + ZERO * at.b
    value = max(at.b if kind == quantity.B else rows[kind + 1], _LEAST)
    return log(value), ONE / value


@inline
def restored(kind: int, value: Real) -> tuple[Real, Real]:
    """A quantity as `work` has it, and its derivative by its straightened form."""
    if kind == quantity.COS_GAMMA:
        share = ONE / (ONE + exp(TWO * value))
        return ONE - TWO * share, TWO * TWO * share * (ONE - share)
    if kind in (quantity.B, quantity.VMIC):
        return exp(value), exp(value)
    return value, ONE + ZERO * value


@routine
def fill_quantities(strata: Stratification, rows: Reals, work: Reals, slopes: Reals) -> None:
    """The atmosphere on the grid, and its `slopes` by the parameters as (depth, parameter)."""
    depths, stored = strata.spline.shape
    values, inside = slopes[:, -1], slopes[:, -2]  # at the stored depths
    for kind in range(LEVELS):
        level, by_level = straightened(kind, rows)
        low, high = strata.limits[0, kind], strata.limits[1, kind]
        for d in range(stored):
            value = level + strata.usual[kind, d]
            for i in range(SHAPES, len(strata.owner)):
                if strata.owner[i] == kind:
                    value += strata.shapes[i, d] * rows[i + 1]
            values[d] = min(max(value, low), high)
            inside[d] = where(abs(values[d] - value) < _ROUNDING, ONE, ZERO)
        for k in range(depths):
            value = ZERO * level
            for d in range(stored):
                value += strata.spline[k, d] * values[d]
            work[k, kind], stretch = restored(kind, value)
            for i in range(len(strata.owner)):
                if strata.owner[i] == kind:
                    slope = ZERO * level
                    for d in range(stored):
                        slope += strata.spline[k, d] * strata.shapes[i, d] * inside[d]
                    slopes[k, i] = slope * stretch * by_level if i == kind else slope * stretch


@routine
def observed_light(
    medium: Medium, owner: np.ndarray, at: Column, index: int, gain: Stokes
) -> tuple[Stokes, Reals]:
    work, slopes, zero = at.work, row_length(medium), ZERO * at.cos_2phi
    light = emergent_light(medium, index, work, True)
    fill_responses(medium, index, work)
    add_pressure_response(medium, work)
    jacobian = work[: len(owner), -4:]
    for i in range(len(owner)):
        total = Stokes(zero, zero, zero, zero)
        for k in range(len(medium.grid.tau) if owner[i] != NO_QUANTITY else 0):
            response = stokes_in(work[k, RESPONSE + 4 * owner[i] :])
            total = mixed(ONE, total, work[k, slopes + i], response)
        put(jacobian[i], as_observed(total, at.cos_2phi, at.sin_2phi, gain))
    return as_observed(light, at.cos_2phi, at.sin_2phi, gain), jacobian
