"""Bounds and fixed values, in the solver's parameters."""

import numpy as np

from stokestui.settings.atmospheres import FILLING_FACTOR, PARAMETERS
from stokestui.settings.fits import FitSettings
from stokestui.settings.light import Light
from stokestui.solver.stepping import MAX_COS, MIN_FIELD
from stokestui.solver.stokes import PHI, VLOS

LEAST_DIVISOR = 1e-4


def kernel_bounds(settings: FitSettings, light: Light, extra_rows: int) -> np.ndarray:
    """(2, parameter). A step may pass through B = 0 and through the poles.

    Equal bounds hold a parameter.
    """
    bounds = settings.limits()
    if (
        light.stray_light is not True
        and not light.finds_shares
        and light.filling_factor is not True
    ):
        bounds["filling_factor"] = (float(light.filling_factor or 1),) * 2
    if settings.macroturbulence is not True:
        bounds["vmac"] = (float(settings.macroturbulence or 0),) * 2

    (low_angle, high_angle), (weakest, strongest) = bounds["inclination"], bounds["b"]
    cosines = np.cos(np.radians([high_angle, low_angle])).clip(-MAX_COS, MAX_COS)
    if low_angle < high_angle:
        cosines = np.where([high_angle == 180, low_angle == 0], [-np.inf, np.inf], cosines)
    field = np.maximum(bounds["b"], MIN_FIELD)
    field[0] = field[0] if weakest or not strongest else -np.inf
    *others, filling = [
        np.maximum(bounds[each.name.lower()], LEAST_DIVISOR if each.divides else -np.inf)
        for each in (*PARAMETERS[settings.atmosphere][VLOS:], FILLING_FACTOR)
    ]
    extra = np.tile([-np.inf, np.inf], (extra_rows, 1))
    return np.array(
        [field, cosines, (-np.inf, np.inf), *others, *extra, filling], np.float32
    ).T.copy()


def row_bounds(bounds: np.ndarray) -> np.ndarray:
    """(2, row, 1), for the rows of an atmosphere: the azimuth has two."""
    free = np.insert(np.delete(bounds, PHI, 1), [PHI, PHI], [[-np.inf], [np.inf]], 1)
    return free[..., None]


def walls_of(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of each row beyond which it counts as being at a bound."""
    low, high = np.where(low < high, [low, high], np.array([[[-np.inf]], [[np.inf]]], np.float32))
    if high[-1] == 1:  # a full pixel is no limit of the fit's making
        high[-1] = np.inf
    below, above = (1e-5 * np.clip(abs(bound), 0.1, 1e6) for bound in (low, high))
    return low + below, high - above
