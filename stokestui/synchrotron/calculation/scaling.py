"""Between physical units and those of a table: ν = 1 Hz, n_e = 1 cm⁻³ and θ ≤ π/2."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.base.units import in_unit

CHARGE, MASS, LIGHT_SPEED = 4.803204712570263e-10, 9.1093837139e-28, 2.99792458e10  # cgs
GYROFREQUENCY = CHARGE / (2 * math.pi * MASS * LIGHT_SPEED)  # Hz per G
_UNITS = {"nu": "Hz", "B": "G", "n_e": "cm-3", "theta": "rad"}


class Points(NamedTuple):
    parameters: dict[str, np.ndarray]  # s, θ and those of the distribution
    nu: np.ndarray
    n_e: np.ndarray
    backward: np.ndarray  # the field points away from the observer
    empty: np.ndarray  # there is no field, or there are no electrons

    def scale(self, coefficients: np.ndarray) -> np.ndarray:
        """Bring (point, 8) to physical units, in place."""
        emission, absorption = self.n_e * self.nu, self.n_e / self.nu
        sign = np.where(self.backward, -1.0, 1.0)
        factors = (emission, absorption) * 2 + (sign * emission, sign * absorption)
        for index, factor in enumerate((*factors, absorption, factors[-1])):
            coefficients[:, index] *= factor
        coefficients[self.empty] = 0
        return coefficients


def broadcast(given: Mapping[str, ArrayLike]) -> tuple[dict[str, np.ndarray], tuple[int, ...]]:
    """Flat arrays, and the shape that they stand for."""
    given = {name: in_unit(values, _UNITS.get(name, ""), name) for name, values in given.items()}
    try:
        arrays = np.broadcast_arrays(*(np.asarray(values, float) for values in given.values()))
    except (TypeError, ValueError):
        raise InputError(f"{', '.join(given)} must be numbers, in shapes that broadcast") from None
    flat = {name: array.reshape(-1) for name, array in zip(given, arrays, strict=True)}
    return flat, arrays[0].shape


def points_of(flat: dict[str, np.ndarray]) -> Points:
    """Points from flat arrays of nu (Hz), B (G), n_e (cm⁻³), theta (rad) and the others."""
    nu, field, n_e, theta = (flat.pop(name) for name in ("nu", "B", "n_e", "theta"))
    if np.any(nu <= 0) or np.any(field < 0) or np.any(n_e < 0):
        raise InputError("nu must be positive, and B and n_e not negative")
    if np.any((theta < 0) | (theta > math.pi + 1e-6)):
        raise InputError("theta must lie from 0 to π: it is in radians")
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        own = {"s": nu / (GYROFREQUENCY * field), "theta": np.minimum(theta, abs(math.pi - theta))}
    empty = (field == 0) | (n_e == 0)
    return Points(own | flat, nu, n_e, theta > math.pi / 2, empty)
