"""Solar Orbiter PHI level 2."""

from dataclasses import replace

import numpy as np

from stokestui.coordinates import image_cards
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.fitsfile import Image, number
from stokestui.instruments.hmi import observer_speed
from stokestui.instruments.layout import Hints, cube_of, fitted_axes
from stokestui.instruments.wavelengths import angstroms, lacking

AXES, OLD_AXES = ("wavelength", "stokes", "y", "x"), ("y", "x", "stokes", "wavelength")


def is_phi(image: Image) -> bool:
    return image.cards.get("INSTRUME") == "PHI"


def open_phi(image: Image, hints: Hints) -> Cube:
    path, shape = image.path, image.shape
    if len(shape) != 4 or 0 in shape:
        raise InputError(f"{path}: has shape {shape}; give PHI's level-2 `stokes` file")
    old = shape[2:] == (4, 6) and shape[:2] != (6, 4)
    axes = fitted_axes(path, shape, hints.axes or (OLD_AXES if old else AXES))
    wavelength = hints.wavelength
    if wavelength is None:
        wavelength = _wavelengths(image, shape[axes.index("wavelength")])
    # In the old order too, the WCS of the image is on the header's axes 1 and 2.
    cube = cube_of(path, "phi", image, axes, wavelength, hints.scan)
    # The wavelengths follow from the etalon's voltages, so they are those at the spacecraft.
    return replace(cube, cards=image_cards(image.cards), observer_speed=observer_speed(image.cards))


def _wavelengths(image: Image, points: int) -> np.ndarray:
    if "WAVELN01" not in image.cards:
        raise lacking(image.path, " (WAVELN01 and so on)")
    values = [number(image.cards, f"WAVELN{i + 1:02}", image.path) for i in range(points)]
    farthest = 1 + np.argmax(abs(np.subtract(values, np.median(values))))
    if image.cards.get("CONTPOS", farthest) != farthest:
        raise InputError(
            f"{image.path}: CONTPOS puts the continuum at point {image.cards['CONTPOS']}, and"
            f" WAVELNnn at point {farthest}; settle it with the `wavelength` key"
        )
    return angstroms(image.path, values)
