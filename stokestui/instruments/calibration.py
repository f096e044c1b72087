"""The corrections that an observation asks for, measured on its quiet Sun."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stokestui.corrections import Corrections
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.fitsfile import Image, opened
from stokestui.instruments.levels import Levels
from stokestui.lines import LIGHT_SPEED, Line
from stokestui.settings.instruments import Calibration

FARTHEST_ZERO = 25  # km/s from where the file puts the lines
CORE = 3  # km/s: the half width of the template that finds them
CONTINUUM = 12  # km/s from a line, beyond which only its wings are left
FAST = 5  # km/s; SDO stays below it
MAX_CAVITY = 15  # km/s


def at_rest(cube: Cube, wanted: Calibration) -> tuple[Cube, float]:
    """A fast spacecraft tunes its scan to follow the line. Undo that, and give the Å added.

    A slow one's speed is taken out of the maps instead, so that all its scans keep one grid.
    """
    if wanted.observer is False or abs(cube.observer_speed) < FAST:
        return cube, 0
    wavelength = cube.wavelength / (1 + cube.observer_speed / LIGHT_SPEED)
    shift = float(np.mean(wavelength - cube.wavelength))
    return replace(cube, wavelength=wavelength, observer_speed=0), shift


def find_corrections(
    cube: Cube, lines: Sequence[Line], levels: Levels, wanted: Calibration
) -> Corrections:
    """The cavity is still that of the whole frame."""
    speeds = _cavity(cube, wanted.cavity, lines[0].wavelength)
    observer = cube.observer_speed if cube.observer_speed and wanted.observer is not False else None
    profile, shift, slope = levels.mean_profile, wanted.wavelength or None, None
    if wanted.slope:
        slope = _slope(cube.wavelength + _zero(cube.wavelength, profile, lines), profile, lines)
        profile = profile / (1 + (slope or 0) * (cube.wavelength - cube.wavelength.mean()))
    if shift is True:
        # The quiet Sun is put at rest, so what all pixels share must not be taken out twice.
        shift, observer = _zero(cube.wavelength, profile, lines), None
        speeds = None if speeds is None else speeds - np.nanmean(speeds)
    plus_q = cube.plus_q if wanted.plus_q is None or wanted.plus_q is True else wanted.plus_q
    plus_q = None if plus_q is False else plus_q
    return Corrections(
        slope=slope,
        wavelength=shift,
        crosstalk=levels.crosstalk if wanted.crosstalk is True else wanted.crosstalk or None,
        cavity=speeds,
        observer=observer,
        plus_q=plus_q,
        mirrored=cube.mirrored and plus_q is not None
        if wanted.mirrored is None
        else wanted.mirrored,
    )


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


def _cavity(cube: Cube, wanted: bool | str | None, wavelength: float) -> np.ndarray | None:
    shifts = _read_cavity(Path(wanted).expanduser()) if isinstance(wanted, str) else cube.cavity
    if wanted is False or shifts is None:
        return None
    owner = wanted if isinstance(wanted, str) else cube.name
    if shifts.shape != cube.shape:
        raise InputError(f"{owner}: the cavity map is {shifts.shape}, and the frame {cube.shape}")
    speeds = np.nan_to_num(shifts * (LIGHT_SPEED / wavelength)).astype(np.float32)
    if np.median(abs(speeds)) > MAX_CAVITY:
        raise InputError(f"{owner}: the cavity map is too large for Å; give its unit in BUNIT")
    return speeds


def _read_cavity(path: Path) -> np.ndarray:
    with opened(path) as hdus:
        images = [Image(path, hdu) for hdu in hdus if hdu.is_image and hdu.shape]
    if not images:
        raise InputError(f"{path}: holds no image")
    unit = str(images[0].cards.get("BUNIT", "")).strip().lower()
    factors = {"": 1, "angstrom": 1, "nm": 10, "mangstrom": 1e-3, "ma": 1e-3, "pm": 1e-2}
    if unit not in factors:
        raise InputError(f"{path}: a cavity map is in Angstrom, mAngstrom, nm or pm, not {unit!r}")
    shifts = images[0].read()
    return shifts.reshape(shifts.shape[-2:] if shifts[..., 0, 0].size == 1 else -1) * factors[unit]
