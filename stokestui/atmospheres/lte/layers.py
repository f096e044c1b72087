"""What all wavelengths share at each depth: the pressure, the continuum and each line's layer."""

import math

import numpy as np

from stokestui.atmospheres.lte.grid import STENCIL
from stokestui.atmospheres.lte.medium import Medium
from stokestui.atmospheres.lte.tables import looked_up
from stokestui.atmospheres.lte.work import (
    COS_2PHI,
    COS_GAMMA,
    LN_P,
    LN_T,
    PHI,
    PRESSURE_BY_P,
    PRESSURE_BY_T,
    RESPONSE,
    SIN_2PHI,
    VLOS,
    VMIC,
    B,
    Continuum,
    Layer,
    band_start,
    continuum_in,
    line_start,
    put_all,
)
from stokestui.kernels.compiling import inline, routine
from stokestui.kernels.functions import exp, log, sin_cos
from stokestui.solver.stokes import HALF, ONE, TWO, ZERO, Real, Reals

GRAVITY = np.float32(2.74e4)  # cm/s²
TOP_RISE = np.float32(0.6)  # d ln P / d ln τ at the top, as it is where the metals give electrons
MOST_RISE = np.float32(3)  # of ln P in one iteration
# Adams and Moulton's rule: the weights of d ln P at a depth and at the two above it.
OWN, ABOVE, SECOND = np.float32(5 / 12), np.float32(8 / 12), np.float32(-1 / 12)


@routine
def balance_weight(medium: Medium, work: Reals) -> None:
    """Fill in the hydrostatic pressure, from dP/dτ = g/κ.

    Its rise for each step changes with ln T and ln P by PRESSURE_BY_T and PRESSURE_BY_P.
    """
    grid, ln_p = medium.grid, ZERO * work[0, LN_T] + np.float32(7)
    above = second = ZERO * ln_p + TOP_RISE * grid.step
    for k in range(len(grid.tau)):
        weight, known = log(GRAVITY * grid.tau[k] * grid.step), ln_p
        if k:
            known, ln_p = ln_p + ABOVE * above + SECOND * second, ln_p + above
        for _ in range(3 if k else 8):  # Newton's method
            opacity = looked_up(medium.mass_opacity, work[k, LN_T], ln_p)
            ln_rise, stiffness = weight - opacity.value - ln_p, ONE + opacity.by_p
            rise = exp(ln_rise)
            if k:
                change = (known + OWN * rise - ln_p) / (ONE + OWN * rise * stiffness)
            else:
                change = (ln_rise - log(above)) / stiffness
            ln_p += min(max(change, -MOST_RISE), MOST_RISE)
        work[k, LN_P] = ln_p
        work[k, PRESSURE_BY_T], work[k, PRESSURE_BY_P] = -rise * opacity.by_t, -rise * stiffness
        above, second = rise, above


@inline
def add_pressure_response(medium: Medium, work: Reals) -> None:
    """A change of temperature also changes the pressure of all below it: the adjoint of
    `balance_weight`."""
    for s in range(4):
        by_t, by_p = RESPONSE + 4 * LN_T + s, RESPONSE + 4 * LN_P + s
        below = second = ZERO * work[0, LN_T]
        for k in range(len(medium.grid.tau) - 1, 0, -1):
            carried, rise_by_p = ABOVE * below + SECOND * second, work[k, PRESSURE_BY_P]
            own = (work[k, by_p] + below + rise_by_p * carried) * (ONE / (ONE - OWN * rise_by_p))
            work[k, by_t] += work[k, PRESSURE_BY_T] * (OWN * own + carried)
            below, second = own, below
        work[0, by_t] -= work[0, PRESSURE_BY_T] / work[0, PRESSURE_BY_P] * (work[0, by_p] + below)


@routine
def fill_layers(medium: Medium, mu: Real, work: Reals) -> None:
    """From the quantities of each depth, with its pressure."""
    grid = medium.grid
    for k in range(len(grid.tau)):
        row, thickness = work[k], grid.tau[k] * grid.step / mu
        row[SIN_2PHI], row[COS_2PHI] = sin_cos(TWO * row[PHI])
        for band in range(len(medium.photon)):
            put_all(row[band_start(band) :], _continuum(medium, band, row, thickness))
        for line in range(len(medium.doppler)):
            put_all(row[line_start(medium, line) :], _layer(medium, line, row, thickness))
    for band in range(len(medium.photon)):
        _add_source_slopes(medium, work[:, band_start(band) :])


@inline
def _continuum(medium: Medium, band: int, row: Reals, thickness: Real) -> Continuum:
    ratio = looked_up(medium.continuum[band], row[LN_T], row[LN_P])
    opacity, energy = thickness * exp(ratio.value), medium.photon[band] * exp(-row[LN_T])
    photons = ONE / (exp(energy) - ONE)
    source, zero = medium.source[band] * photons, ZERO * opacity
    source_by_t = source * energy * (ONE + photons)
    return Continuum(
        opacity, opacity * ratio.by_t, opacity * ratio.by_p, source, source_by_t, zero, zero, zero
    )


@inline
def _add_source_slopes(medium: Medium, rows: Reals) -> None:
    grid = medium.grid
    count = len(grid.tau)
    for k in range(count):
        own, cell = continuum_in(rows[k]), min(k, count - 2)
        slope = skew = ZERO * own.source
        for j in range(max(k - STENCIL, 0), min(k + STENCIL + 1, count)):
            rise = continuum_in(rows[j]).source - own.source
            slope, skew = slope + grid.slope[k, j] * rise, skew + grid.skew[cell, j] * rise
        half = HALF * (continuum_in(rows[cell + 1]).source - own.source)
        put_all(rows[k], (*own[:-3], slope, half + skew, half - skew))


@inline
def _layer(medium: Medium, line: int, row: Reals, thickness: Real) -> Layer:
    strength = looked_up(medium.lines[line, 0], row[LN_T], row[LN_P])
    wings = looked_up(medium.lines[line, 1], row[LN_T], row[LN_P])
    thermal = medium.thermal[line] * exp(row[LN_T])
    speed_squared = thermal + row[VMIC] * row[VMIC]
    width = medium.doppler[line] * math.sqrt(speed_squared)
    damping = exp(wings.value) / width
    return Layer(
        b=row[B],
        cos_gamma=row[COS_GAMMA],
        vlos=row[VLOS],
        width=width,
        eta0=thickness * exp(strength.value) / width,
        damping=damping,
        eta0_by_t=strength.by_t,
        eta0_by_p=strength.by_p,
        width_by_t=HALF * thermal / speed_squared,
        width_by_vmic=row[VMIC] / speed_squared,
        damping_by_t=damping * wings.by_t,
        damping_by_p=damping * wings.by_p,
    )
