"""The shapes that nodes allow a quantity, and how likely each is before the spectra are seen.

A shape is the change from log τ = −1, at `DEPTHS`, of a quantity in its `straightened` form.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stokestui.data.strata import USUAL_CHANGE, spline_weights
from stokestui.settings.depths import DEPTHS, REFERENCE_DEPTH, STRATIFIED
from stokestui.settings.lines import LIGHT_SPEED, Line

REFERENCE = DEPTHS.index(REFERENCE_DEPTH)
# Decades of τ over which a quantity keeps its gradient.
SMOOTH_OVER = dict.fromkeys(STRATIFIED, 2.0) | {"TEMPERATURE": 1.2}
ALL_NODES = dict.fromkeys(STRATIFIED, len(DEPTHS))
# By the least number of samples of the lines. The order is that of `STRATIFIED`.
USUAL_NODES = {24: (6, 5, 4, 7, 8, 3), 10: (5, 4, 3, 6, 7, 3), 0: (4, 3, 2, 4, 5, 2)}
SAMPLE = 0.9  # km/s: closer wavelengths say the same, even with no PSF
LINE_REACH, USUAL_FIELD = 8, 1500  # km/s and G


def usual_nodes(wavelength: np.ndarray, lines: Sequence[Line], fwhm: float) -> dict[str, int]:
    """For these wavelengths, seen through a PSF of this width in Å."""
    doppler = wavelength / LIGHT_SPEED
    reaches = [LINE_REACH * doppler + USUAL_FIELD * abs(line.splitting) for line in lines]
    inside = np.any(abs(wavelength - [[line.wavelength] for line in lines]) < reaches, axis=0)
    room = np.maximum(SAMPLE * doppler, fwhm / 2)
    samples = np.minimum(np.gradient(wavelength) / room, 1)[inside].sum()
    counts = next(counts for least, counts in USUAL_NODES.items() if samples >= least)
    return dict(zip(STRATIFIED, counts, strict=True))


def node_depths(count: int) -> np.ndarray:
    """A few lie where lines form, and more spread toward the top and the bottom."""
    last = len(DEPTHS) - 1
    if count == 1:
        return np.array([REFERENCE_DEPTH])
    reach = last / 2 * ((count - 1) / last) ** 0.4
    return np.interp(last / 2 + np.linspace(-reach, reach, count), range(len(DEPTHS)), DEPTHS)


def covariance(name: str, depths: np.ndarray) -> np.ndarray:
    """Of a quantity at some depths: Matérn's, of order 5/2."""

    def correlation(gap: np.ndarray) -> np.ndarray:
        scaled = np.sqrt(5) * gap / SMOOTH_OVER[name]
        return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)

    variance = USUAL_CHANGE[name] ** 2 / (2 - 2 * correlation(np.ones(1)))
    return variance * correlation(abs(depths[:, None] - depths))


@cache
def shapes_of(name: str, count: int) -> np.ndarray:
    """(count − 1, depth). Their amplitudes are independent, with a standard deviation of 1."""
    joined = spline_weights(nodes := node_depths(count), DEPTHS)
    joined -= joined[REFERENCE]
    variances, shapes = np.linalg.eigh(joined @ covariance(name, nodes) @ joined.T)
    largest = slice(None, -count, -1)
    # The sign of an eigenvector is the library's choice, and a network must not depend on that.
    return (shapes[:, largest] * np.sqrt(variances[largest]) * np.sign(shapes[0, largest])).T


@cache
def unresolved_variance(name: str, count: int) -> np.ndarray:
    """At each depth, of the part of a likely atmosphere that so few nodes cannot follow."""
    depths = np.array(DEPTHS)
    joined, seen = spline_weights(node_depths(count), depths), np.exp(-np.square(depths + 1) / 4)
    # The fit follows it best where the lines form.
    missed = np.eye(len(depths)) - joined @ np.linalg.pinv(seen[:, None] * joined) * seen
    return np.einsum("di,ij,dj->d", missed, covariance(name, depths), missed).clip(0)
