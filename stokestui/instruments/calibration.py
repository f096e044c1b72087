"""The corrections that an observation asks for, measured on its quiet Sun."""

from collections.abc import Sequence

import numpy as np

from stokestui.corrections import Corrections
from stokestui.cube import Cube
from stokestui.instruments.levels import Levels
from stokestui.lines import LIGHT_SPEED, Line
from stokestui.settings.instruments import Calibration

FARTHEST_ZERO = 25  # km/s from where the file puts the lines
CORE = 3  # km/s: the half width of the template that finds them
CONTINUUM = 12  # km/s from a line, beyond which only its wings are left


def find_corrections(
    cube: Cube, lines: Sequence[Line], levels: Levels, wanted: Calibration
) -> Corrections:
    profile, shift, slope = levels.mean_profile, wanted.wavelength or None, None
    if wanted.slope:
        slope = _slope(cube.wavelength + _zero(cube.wavelength, profile, lines), profile, lines)
        profile = profile / (1 + (slope or 0) * (cube.wavelength - cube.wavelength.mean()))
    if shift is True:
        shift = _zero(cube.wavelength, profile, lines)
    crosstalk = levels.crosstalk if wanted.crosstalk is True else wanted.crosstalk or None
    return Corrections(slope=slope, wavelength=shift, crosstalk=crosstalk)


def _zero(wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line]) -> float:
    """The Å to add, for the mean profile's lines to lie at rest."""
    doppler = lines[0].wavelength / LIGHT_SPEED
    fine = np.arange(wavelength[0], wavelength[-1], doppler / 10)
    depth = np.interp(fine, wavelength, 1 - profile / profile.max())

    def overlap(shift: float) -> float:
        distances = [(fine + shift - line.wavelength) / (CORE * doppler) for line in lines]
        return float(np.exp(-np.square(distances)).sum(axis=0) @ depth)

    # The overlap peaks where the lines are symmetric about their rest wavelengths.
    best = 0.0
    for reach in FARTHEST_ZERO, 1, 0.04:
        best = max(best + reach * doppler * np.linspace(-1, 1, 51), key=overlap)
    return float(best)


def _slope(wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line]) -> float | None:
    """From a straight line and Lorentzian wings. None without continuum on both sides."""
    speeds = np.array([(wavelength / line.wavelength - 1) * LIGHT_SPEED for line in lines])
    far = abs(speeds).min(axis=0) > CONTINUUM
    if min(np.count_nonzero(far & (side * speeds[0] > 0)) for side in (-1, 1)) < 3:
        return None
    wings = (CONTINUUM / speeds[:, far]) ** 2
    terms = np.array([np.ones(far.sum()), wavelength[far] - wavelength.mean(), *wings]).T
    weights = np.ones(len(terms))
    for _ in range(20):  # toward least absolute deviations, which blends do not pull
        fit = np.linalg.lstsq(terms * weights[:, None], profile[far] * weights)[0]
        weights = (abs(profile[far] - terms @ fit) / profile.max() + 1e-4) ** -0.5
    return float(fit[1] / fit[0])
