"""The vertical current and the shear of a field on a CEA grid, with their variances.

A field is (3, y, x), in G toward the west, the north and up. Derivatives are per pixel, and are NaN
at the edge and beside a gap.
"""

import math
from collections.abc import Mapping

import numpy as np

from stokestui.ambiguity.geometry import SurfaceGeometry
from stokestui.ambiguity.potential import potential_field

AMPERES = 1e-4 / (4e-7 * math.pi)  # A/m in one G
LEAST_VERTICAL = 50  # G, below which α is left out


def field_of(images: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.array([images["BPHI"], -images["BTHETA"], images["BR"]], float)


def variances_of(images: Mapping[str, np.ndarray]) -> np.ndarray:
    """NaN for a component that has no errors."""
    unknown = np.broadcast_to(np.nan, images["BR"].shape)
    errors = [images.get(name, unknown) for name in ("BPHI_ERR", "BTHETA_ERR", "BR_ERR")]
    return np.square(errors, dtype=float)


def neighbours(image: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels before and after each, along y (0) or x (1)."""
    padded = np.pad(image, 1, constant_values=np.nan)
    return (padded[1:-1, :-2], padded[1:-1, 2:]) if axis else (padded[:-2, 1:-1], padded[2:, 1:-1])


def slope(image: np.ndarray, axis: int) -> np.ndarray:
    before, after = neighbours(image, axis)
    return (after - before) / 2


def slope_variance(variance: np.ndarray, axis: int) -> np.ndarray:
    before, after = neighbours(variance, axis)
    return (after + before) / 4


def curl(field: np.ndarray) -> np.ndarray:
    return slope(field[1], 1) - slope(field[0], 0)


def curl_variance(variances: np.ndarray) -> np.ndarray:
    return slope_variance(variances[1], 1) + slope_variance(variances[0], 0)


def shear(field: np.ndarray, potential: np.ndarray) -> np.ndarray:
    """The angle between the two vectors, in degrees. NaN where either vanishes."""
    across = np.linalg.norm(np.cross(field, potential, axis=0), axis=0)
    along = (field * potential).sum(axis=0)
    return np.where((across == 0) & (along == 0), np.nan, np.degrees(np.arctan2(across, along)))


def shear_variance(field: np.ndarray, potential: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Only the error across the field, in the plane of the two vectors, changes their angle."""
    toward = np.cross(np.cross(field, potential, axis=0), field, axis=0) ** 2
    return np.degrees(1) ** 2 * (toward * variances).sum(0) / toward.sum(0) / (field**2).sum(0)


def derived_maps(images: Mapping[str, np.ndarray], metres: float) -> dict[str, np.ndarray]:
    """The potential field, the current, α and the shear, on pixels of that size."""
    field, variances = field_of(images), variances_of(images)
    flat = SurfaceGeometry(np.eye(2), None)
    horizontal = potential_field(field[2].astype(np.float32), flat, threads=1)
    horizontal[np.isnan(field[2])] = complex(np.nan, np.nan)
    twist, density = curl(field) / metres, 1e3 * AMPERES
    maps = {
        "BTHETA_POTENTIAL": -horizontal.imag,
        "BPHI_POTENTIAL": horizontal.real,
        "JZ": density * twist,
        "ALPHA": 1e6 * twist / np.where(abs(field[2]) >= LEAST_VERTICAL, field[2], np.nan),
        "SHEAR": shear(field, np.array([horizontal.real, horizontal.imag, field[2]])),
    }
    if "BPHI_ERR" in images and "BTHETA_ERR" in images:
        maps["JZ_ERR"] = density * np.sqrt(curl_variance(variances)) / metres
    return {name: values.astype(np.float32) for name, values in maps.items()}
