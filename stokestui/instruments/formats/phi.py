"""Solar Orbiter PHI level 2."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import is_fits
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, number, opened, real
from stokestui.data.wcs import is_mirrored
from stokestui.instruments.layout import Source, cube_of, fitted_axes
from stokestui.instruments.motion import observer_across, observer_speed
from stokestui.instruments.wavelengths import angstroms, lacking

AXES, OLD_AXES = ("wavelength", "stokes", "y", "x"), ("y", "x", "stokes", "wavelength")
REST = 6173.341  # Å: where the pipeline has the line at rest
TUNED_AT = 61  # °C of the etalon
PER_KELVIN = 0.040323  # Å
LEAST_STEP = 30  # V between tunings; one of 70 mÅ is 200 V, and each wavers by a few


def is_phi(source: Source) -> bool:
    return source.image.cards.get("INSTRUME") == "PHI"


def open_phi(source: Source) -> Cube:
    path, image, shape = source.path, source.image, source.image.shape
    if len(shape) != 4 or 0 in shape:
        raise InputError(f"{path}: has shape {shape}; give PHI's level-2 `stokes` file")
    old = shape[2:] == (4, 6) and shape[:2] != (6, 4)
    axes = fitted_axes(path, shape, source.axes or (OLD_AXES if old else AXES))
    wavelength = source.wavelength
    if wavelength is None:
        wavelength = _wavelengths(image, shape[axes.index("wavelength")])
    # In the old order too, the WCS of the image is on the header's axes 1 and 2.
    cube = cube_of(path, "phi", image, axes, wavelength, source.scan)
    cards, cavity_file = image_cards(image.cards), _cavity_file(image)
    return replace(
        cube,
        cards=cards,
        files=(path, cavity_file) if cavity_file else (path,),
        # The team adds 90° to the azimuth from +Q, and then counts it from +x.
        plus_q=90,
        mirrored=is_mirrored(cards),
        # The wavelengths follow from the etalon's voltages, so they are those at the spacecraft.
        observer_speed=observer_speed(image.cards),
        observer_across=observer_across(image.cards),
        rest_wavelength=REST,
        cavity_file=cavity_file,
        cavity_from=partial(_cavity, image, cube.shape),
    )


def _cavity_file(image: Image) -> Path | None:
    """CAL_CAVM is a path on the team's machine, so the map is looked for beside the data."""
    path = image.path.parent / PurePosixPath(str(image.cards.get("CAL_CAVM"))).name
    return path if is_fits(path) and os.path.isfile(path) else None


def _cavity(image: Image, shape: tuple[int, int], shifts: np.ndarray) -> np.ndarray:
    """The pipeline subtracts its map, which may be a stack and may cover the whole detector."""
    shifts = shifts.mean(axis=0) if shifts.ndim == 3 else shifts
    row, column = (int(real(image.cards, f"PXBEG{axis}") or 0) - 1 for axis in (2, 1))
    if shifts.ndim == 2 and shifts.shape != shape and min(row, column) >= 0:
        shifts = shifts[row : row + shape[0], column : column + shape[1]]
    return -shifts


def _wavelengths(image: Image, points: int) -> np.ndarray:
    form = "WAVELN{:02}" if "WAVELN01" in image.cards else "WAVE{}"
    if form.format(1) in image.cards:
        values = [number(image.cards, form.format(i + 1), image.path) for i in range(points)]
    else:
        values = _from_voltages(image, points).tolist()
    farthest = 1 + int(np.argmax(abs(np.subtract(values, np.median(values)))))
    agreeing = {farthest, -1, None}  # −1 is "undefined"
    if "WAVELN01" not in image.cards:  # older files may have 0 for blue and 1 for red
        agreeing.add(int(values[farthest - 1] > np.median(values)))
    if real(image.cards, "CONTPOS") not in agreeing:
        raise InputError(
            f"{image.path}: CONTPOS puts the continuum at point {image.cards['CONTPOS']}, and its"
            f" wavelengths at point {farthest}; settle it with the `wavelength` key"
        )
    return angstroms(image.path, values)


def _from_voltages(image: Image, points: int) -> np.ndarray:
    """HDU 3 has a row for each exposure, with the etalon's voltage and its constants."""
    with opened(image.path) as hdus:
        try:
            table = hdus[3].data
            volts = np.sort(np.array(table["PHI_FG_voltage"], float))
            per_volt, at_zero = float(table[0][4]) / 1e9, float(table[0][5]) / 1e3
        except (IndexError, KeyError, TypeError, ValueError):
            raise lacking(image.path, " (WAVELN01, WAVE1, or voltages in HDU 3)") from None
    tunings = np.split(volts, 1 + np.flatnonzero(np.diff(volts) > LEAST_STEP))
    if len(tunings) != points:
        raise lacking(image.path, f" (HDU 3 has {len(tunings)} voltages for {points} points)")
    if (temperature := real(image.cards, "FGOV1PT1")) is None:
        raise lacking(image.path, " (its voltages need the etalon's temperature, FGOV1PT1)")
    drift = number(image.cards, "TEMPCONS", image.path, PER_KELVIN) * (temperature - TUNED_AT)
    return at_zero + per_volt * np.array([np.median(tuning) for tuning in tunings]) + drift
