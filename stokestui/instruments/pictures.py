"""Single images and profiles that a user adds to a fit: masks, fixed values and stray light."""

from collections.abc import Mapping

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import has_ending, is_fits
from stokestui.base.units import in_unit
from stokestui.data.fits.images import Cards, images_in, opened
from stokestui.data.observation import Observation
from stokestui.data.quantities import unit_of
from stokestui.instruments.columns import read_columns
from stokestui.instruments.sir.profiles import read_profiles
from stokestui.settings.files import Loaded, expanded

MOST_VALUES = 8192**2
BRIGHTEST = 5  # times the continuum; a profile above it is in the observation's counts


def read_picture(source: str | Loaded, name: str) -> tuple[np.ndarray, Cards]:
    """The extension of that name in a FITS file, or its only image, and the header."""
    if isinstance(source, Loaded):
        content = source.content
        if isinstance(content, Mapping) and name not in content:
            raise InputError(f"the given maps have no {name}")
        values = in_unit(
            content[name] if isinstance(content, Mapping) else content, unit_of(name), name
        )
        return np.ma.filled(np.ma.asarray(values, np.float32), np.nan), {}
    with opened(path := expanded(source)) as hdus:
        images = images_in(path, hdus)
    if name not in images and len(images) != 1:
        raise InputError(f"{path}: needs one image, or one named {name}")
    image = images.get(name) or next(iter(images.values()))
    if np.prod(image.shape) > MOST_VALUES:
        raise InputError(f"{path}: holds more than {MOST_VALUES:,} values")
    values = (image.in_unit(unit_of(name), name) if unit_of(name) else image).read()
    return values.reshape(values.shape[-2:]) if values.size == np.prod(
        values.shape[-2:]
    ) else values, image.cards


def read_on_pixels(source: str | Loaded, name: str, observation: Observation) -> np.ndarray:
    """An image of the observation's pixels, or of its whole frame."""
    values, _ = read_picture(source, name)
    if values.ndim < 2 and values.size == np.prod(observation.shape) and 1 in observation.shape:
        return values.reshape(observation.shape)
    if values.shape == observation.shape:
        return values
    if values.shape != observation.whole:
        raise InputError(
            f"{source}: has the shape {values.shape}, and the observation {observation.shape}"
        )
    if name == "AZIMUTH":
        return np.angle(observation.selection.of(np.exp(2j * np.radians(values))), deg=True) / 2
    return observation.selection.of(values)


def read_stray_profile(source: str | Loaded, observation: Observation) -> np.ndarray:
    """I at the observation's wavelengths, in units of its continuum."""
    wavelength, table = observation.wavelength, _rows_of(source)
    if table.ndim == 2 and len(table) in (2, 5) and np.all(table[0] > 100):
        table = table[:, table[0].argsort()]
        if np.any(
            abs(wavelength.clip(*table[0, [0, -1]]) - wavelength) > np.diff(wavelength).min()
        ):
            raise InputError(f"{source}: its wavelengths, in Å, do not cover the observation's")
        profile = np.interp(wavelength, table[0], table[1])
    else:
        profile = table[0] if table.ndim == 2 and len(table) in (1, 4) else table
        stored = observation.frame.wavelength
        if profile.shape == stored.shape != wavelength.shape:  # some were left out
            shift = observation.corrections.wavelength or 0
            profile = profile[abs(stored[:, None] + shift - wavelength).argmin(axis=0)]
    if profile.shape != wavelength.shape or not np.all((profile >= 0) & (profile < np.inf)):
        raise InputError(
            f"{source}: a stray profile is I at each of the {len(wavelength)} wavelengths, or two"
            " columns: wavelengths in Å, and I"
        )
    return np.round(profile / (observation.continuum if profile.max() > BRIGHTEST else 1), 5)


def _rows_of(source: str | Loaded) -> np.ndarray:
    if isinstance(source, Loaded):
        table = np.asarray(in_unit(source.content, "", "stray_profile"), float)
    elif is_fits(path := expanded(source)):
        table = read_picture(source, "STRAY")[0].astype(float)
    elif has_ending(path, (".per",)):
        table = read_profiles(path).stokes
    else:
        table = read_columns(path).values
    return table.T if table.ndim == 2 and len(table) > table.shape[1] else table
