"""GST/NIRIS: calibrated cubes (cals_*.fts) and the observatory's ME product (nirisinv_*.fts)."""

import math

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.validation import LARGEST
from stokestui.data.coordinates import image_cards
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, number
from stokestui.data.maps import Maps, vector_maps
from stokestui.instruments.layout import Source, cube_of, fitted_axes
from stokestui.settings.files import AXES

USUAL_REFERENCE = 15648.5  # Å


def is_niris(source: Source) -> bool:
    return "STARTWV" in source.image.cards and "ENDWV" in source.image.cards


def open_niris(source: Source) -> Cube:
    image = source.image
    axes, wavelength = fitted_axes(image.path, image.shape, source.axes or AXES), source.wavelength
    if wavelength is None:
        start, end = (number(image.cards, key, image.path) for key in ("STARTWV", "ENDWV"))
        offsets = np.linspace(start, end, image.shape[axes.index("wavelength")])
        wavelength = _reference(image) + offsets
    return cube_of(image.path, "niris", image, axes, wavelength, source.scan, image.cards)


def _reference(image: Image) -> float:
    """REFWV in Å. Its unit is not documented, but NIRIS works between 1 and 1.7 µm."""
    value = image.cards.get("REFWV") and abs(number(image.cards, "REFWV", image.path))
    if not value or value < 1 / LARGEST:
        return USUAL_REFERENCE
    return value * 10.0 ** round(math.log10(USUAL_REFERENCE / value))


def read_niris_product(image: Image) -> Maps:
    b, gamma, phi = image.read(0, slice(0, 3))
    if np.any(abs(gamma) > 2 * np.pi) and np.nanmedian(abs(gamma)) > np.pi:
        raise InputError(f"{image.path}: plane 1 is not an inclination in radians, as NIRIS writes")
    inclination = np.degrees(np.arccos(np.cos(gamma)))
    return vector_maps(b, inclination, np.degrees(phi), image_cards(image.cards))
