"""Bounds and fixed values, in the solver's parameters."""

import numpy as np

from stokestui.atmospheres.milne.physics import PHI
from stokestui.settings import FitSettings
from stokestui.solver.stepping import MAX_COS, MIN_FIELD


def kernel_bounds(settings: FitSettings) -> np.ndarray:
    """(2, parameter). A step may pass through B = 0 and through the poles.

    Equal bounds hold a parameter. Those of the azimuth only say whether it is held.
    """
    fixed = {name: (value, value) for name, value in settings.fixed.items()}
    azimuth = (0, 0) if fixed.pop("azimuth", None) else (-np.inf, np.inf)
    if settings.stray_light is not True and settings.filling_factor is not True:
        fixed["filling_factor"] = (settings.filling_factor or 1,) * 2
    bounds = settings.bounds.model_copy(update=fixed)

    low_angle, high_angle = bounds.inclination
    cosines = np.cos(np.radians([high_angle, low_angle])).clip(-MAX_COS, MAX_COS)
    if low_angle < high_angle:
        cosines = np.where([high_angle == 180, low_angle == 0], [-np.inf, np.inf], cosines)
    field = np.maximum(bounds.b, MIN_FIELD)
    field[0] = field[0] if bounds.b[0] or not bounds.b[1] else -np.inf
    # The equations divide by these three.
    width, eta0, s1 = np.maximum([bounds.doppler_width, bounds.eta0, bounds.s1], 1e-4)
    rows = (
        field, cosines, azimuth, bounds.vlos, width, eta0, bounds.damping, bounds.s0, s1,
        bounds.filling_factor,
    )  # fmt: skip
    return np.array(rows, np.float32).T.copy()


def field_bounds(bounds: np.ndarray) -> np.ndarray:
    """(2, field, 1), with a row for each field of an Atmosphere: the azimuth has two."""
    free = np.insert(np.delete(bounds, PHI, 1), [PHI, PHI], [[-np.inf], [np.inf]], 1)
    return free[..., None]


def walls_of(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of each field beyond which it counts as being at a bound."""
    low, high = np.where(low < high, [low, high], np.array([[[-np.inf]], [[np.inf]]], np.float32))
    if high[-1] == 1:  # a full pixel is no limit of the fit's making
        high[-1] = np.inf
    below, above = (1e-5 * np.clip(abs(bound), 0.1, 1e6) for bound in (low, high))
    return low + below, high - above
