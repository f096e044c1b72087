"""Opacities and damping against temperature and pressure, worked out once for the kernels."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.lte.gas import Gas, gas_at
from stokestui.atmospheres.lte.opacity import continuum_opacity, damping_rate, line_opacity
from stokestui.kernels.compiling import inline, routine
from stokestui.kernels.functions import gather, nearest
from stokestui.settings.lines import LIGHT_SPEED, Line
from stokestui.solver.stokes import HALF, ONE, TWO, ZERO, Real

STANDARD = 5000  # Å, at which optical depths are counted
TEMPERATURES = 2000, 25000  # K
PRESSURES = 0.1, 1e8  # dyn/cm²
_LN_T, _LN_P = np.log(np.geomspace(*TEMPERATURES, 128)), np.log(np.geomspace(*PRESSURES, 48))
# The first value, the points in each unit, and the number of points.
_T_AXIS, _P_AXIS = (
    (np.float32(axis[0]), np.float32(1 / (axis[1] - axis[0])), np.float32(len(axis)))
    for axis in (_LN_T, _LN_P)
)


class Tabulated(NamedTuple):
    """A logarithm, and its derivatives by ln T and ln P."""

    value: Real
    by_t: Real
    by_p: Real


class Place(NamedTuple):
    """On one axis of the tables."""

    point: Real  # the nearest, which has a neighbour on both sides
    offset: Real  # from it, in steps


@cache
def _gas() -> Gas:
    return gas_at(np.exp(_LN_T)[:, None], np.exp(_LN_P))


@cache
def _standard_opacity() -> np.ndarray:
    return continuum_opacity(_gas(), STANDARD)


def _table(values: np.ndarray) -> np.ndarray:
    """The coefficients of a quadratic spline through their logarithms, as one row."""
    table = np.log(np.maximum(values, 1e-30))
    for _ in range(2):
        table[1:-1] -= np.diff(table, 2, axis=0) / 8
        table = table.T
    return table.astype(np.float32).ravel()


@cache
def mass_opacity_table() -> np.ndarray:
    """κ at 5000 Å, in cm²/g."""
    return _table(_standard_opacity() / _gas().density)


@lru_cache(64)
def continuum_table(wavelength: float) -> np.ndarray:
    """The opacity over that at 5000 Å."""
    return _table(continuum_opacity(_gas(), wavelength) / _standard_opacity())


@lru_cache(64)
def line_tables(line: Line) -> np.ndarray:
    """η₀ and the damping a, each times the Doppler width in Å. η₀ counts from 5000 Å too."""
    strength = line_opacity(_gas(), line) / _standard_opacity() / np.sqrt(np.pi)
    damping = damping_rate(_gas(), line) * line.wavelength**2 / (4e13 * np.pi * LIGHT_SPEED)
    return np.array([_table(strength), _table(damping)])


@inline
def _place(value: Real, axis: tuple[Real, ...]) -> Place:
    start, per_step, points = axis
    index = (value - start) * per_step
    # In this order even NaN gives a point inside the table.
    index = min(max(index, ZERO), points - ONE)
    point = min(max(nearest(index), ONE), points - TWO)
    return Place(point, index - point)


@inline
def _parabola(before: Real, at: Real, after: Real, offset: Real) -> tuple[Real, Real]:
    slope, bend = HALF * (after - before), (after - at) - (at - before)
    return at + offset * slope + HALF * bend * (
        offset * offset + HALF * HALF
    ), slope + offset * bend


@inline
def _along_p(table: np.ndarray, centre: Real, offset: Real) -> tuple[Real, Real]:
    before, after = gather(table, centre - ONE), gather(table, centre + ONE)
    return _parabola(before, gather(table, centre), after, offset)


@routine
def looked_up(table: np.ndarray, ln_t: Real, ln_p: Real) -> Tabulated:
    t, p, row = _place(ln_t, _T_AXIS), _place(ln_p, _P_AXIS), _P_AXIS[2]
    centre = t.point * row + p.point
    cooler, cooler_slope = _along_p(table, centre - row, p.offset)
    middle, middle_slope = _along_p(table, centre, p.offset)
    hotter, hotter_slope = _along_p(table, centre + row, p.offset)
    value, by_t = _parabola(cooler, middle, hotter, t.offset)
    by_p, _ = _parabola(cooler_slope, middle_slope, hotter_slope, t.offset)
    return Tabulated(value, by_t * _T_AXIS[1], by_p * _P_AXIS[1])
