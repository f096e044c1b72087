"""The corrections that need no look at the spectra: the observer, the cavity and +Q."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stokestui.corrections import Corrections
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.fitsfile import Image, opened
from stokestui.lines import LIGHT_SPEED
from stokestui.selection import Selection
from stokestui.settings.instruments import Calibration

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


def known_corrections(
    cube: Cube, wanted: Calibration, wavelength: float, selection: Selection, relative: bool
) -> Corrections:
    """For the selected pixels. With `relative`, the quiet Sun has been put at rest, so what all
    pixels share must not be taken out twice."""
    speeds = _cavity(cube, wanted.cavity, wavelength)
    if speeds is not None:
        speeds = selection.of(speeds - np.nanmean(speeds) if relative else speeds)
    moves = cube.observer_speed and wanted.observer is not False and not relative
    plus_q = cube.plus_q if wanted.plus_q is None or wanted.plus_q is True else wanted.plus_q
    plus_q = None if plus_q is False else plus_q
    mirrored = cube.mirrored and plus_q is not None
    return Corrections(
        cavity=speeds,
        observer=cube.observer_speed if moves else None,
        plus_q=plus_q,
        mirrored=mirrored if wanted.mirrored is None else wanted.mirrored,
    )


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
    shifts = images[0].in_unit("Angstrom", "the cavity map").read()
    return shifts.reshape(shifts.shape[-2:] if shifts[..., 0, 0].size == 1 else -1)
