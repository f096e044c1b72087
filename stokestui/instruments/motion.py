"""The corrections that need no look at the spectra: the observer, the cavity and +Q."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.corrections import Corrections, Tilt
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards, first_image, real
from stokestui.data.selection import Selection
from stokestui.data.wcs import first_place, has_pointing, pixel_steps
from stokestui.settings.instruments import Calibration
from stokestui.settings.lines import LIGHT_SPEED, Line

FAST = 5  # km/s; SDO stays below it
FASTEST = 1000  # km/s; beyond it, a card stands in for an unknown speed
MAX_CAVITY = 15  # km/s
SAME_LINE = 0.05  # Å between two values of one line's wavelength


def observer_speed(cards: Cards, keyword: str = "OBS_VR") -> float:
    """In km/s; by default, away from the Sun."""
    speed = (real(cards, keyword) or 0) / 1000
    return speed if abs(speed) < FASTEST else 0


def observer_across(cards: Cards) -> tuple[float, float]:
    """In km/s toward solar west and north."""
    return observer_speed(cards, "OBS_VW"), observer_speed(cards, "OBS_VN")


def observer_tilt(across: tuple[float, float], cards: Cards, shape: tuple[int, ...]) -> Tilt | None:
    """The redshift that a sideways motion gives the pixels away from the disc's centre."""
    if not (any(across) and has_pointing(cards)):
        return None
    cards = {"CRVAL1": 0, "CRVAL2": 0, **cards}
    per_arcsec = -np.radians(across) / 3600
    start, (per_column, per_row) = per_arcsec @ first_place(cards), per_arcsec @ pixel_steps(cards)
    rows, columns = start + per_row * np.arange(shape[0]), per_column * np.arange(shape[1])
    if not abs(np.r_[rows, columns]).max() < FASTEST:  # the pointing is incomplete, or no pointing
        return None
    return Tilt(rows.astype(np.float32), columns.astype(np.float32))


def on_scale_of(line: Line, cube: Cube) -> Cube:
    """With its wavelengths moved so that the line is at rest where its pipeline has it at rest."""
    if not cube.rest_wavelength or abs(line.wavelength - cube.rest_wavelength) > SAME_LINE:
        return cube
    shift = line.wavelength - cube.rest_wavelength
    return replace(cube, wavelength=cube.wavelength + shift, rest_wavelength=line.wavelength)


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
        observer_tilt=None if wanted.observer is False else _tilt(cube, selection, relative),
        plus_q=plus_q,
        mirrored=mirrored if wanted.mirrored is None else wanted.mirrored,
    )


def _tilt(cube: Cube, selection: Selection, relative: bool) -> Tilt | None:
    if (tilt := observer_tilt(cube.observer_across, cube.cards, cube.shape)) is None:
        return None
    if relative:
        tilt = Tilt(*(speeds - speeds.mean() for speeds in tilt))
    rows, columns = (
        (speeds[starts] + speeds[np.add(starts, selection.binning - 1)]) / 2
        for speeds, starts in zip(tilt, selection.starts, strict=True)
    )
    return Tilt(rows, columns)


def _cavity(cube: Cube, wanted: bool | str | None, wavelength: float) -> np.ndarray | None:
    if wanted is False:
        return None
    path = Path(wanted).expanduser() if isinstance(wanted, str) else cube.cavity_file
    shifts = cube.cavity
    if path:
        stored = first_image(path).in_unit("Angstrom", "the cavity map").read()
        shifts = cube.cavity_from(stored.squeeze() if stored.ndim > 2 else stored)
    if shifts is None:
        return None
    owner = path or cube.name
    if shifts.shape != cube.shape:
        raise InputError(f"{owner}: the cavity map is {shifts.shape}, and the frame {cube.shape}")
    speeds = np.nan_to_num(shifts * (LIGHT_SPEED / wavelength)).astype(np.float32)
    if np.median(abs(speeds)) > MAX_CAVITY:
        raise InputError(f"{owner}: the cavity map is too large for Å; give its unit in BUNIT")
    return speeds
