"""Single images and profiles that a user adds to a fit: masks, fixed values and stray light."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import named_errors
from stokestui.base.finding import has_ending, is_fits
from stokestui.base.units import has_unit, in_unit
from stokestui.data.fits.images import Cards, images_in, opened
from stokestui.data.observation import Observation
from stokestui.data.quantities import unit_of
from stokestui.instruments.columns import read_columns
from stokestui.instruments.sir.profiles import read_profiles
from stokestui.settings.files import Loaded, expanded

MOST_VALUES = 8192**2
BRIGHTEST = 5  # times the continuum; a profile above it is in the observation's counts


def read_picture(source: str | Loaded, name: str) -> tuple[np.ndarray, Cards]:
    """An array, a .npy file, or a FITS file's image of that name or only image; and its header."""
    if isinstance(source, Loaded):
        return _as_numbers(source.content, name), {}
    if has_ending(path := expanded(source), (".npy",)):
        with named_errors(path, "it is damaged, or not an array of numbers"):
            return _as_numbers(np.load(path), name), {}
    with opened(path) as hdus:
        images = images_in(path, hdus)
    if name not in images and len(images) != 1:
        raise InputError(f"{path}: needs one image, or one named {name}")
    image = images.get(name) or next(iter(images.values()))
    if np.prod(image.shape) > MOST_VALUES:
        raise InputError(f"{path}: holds more than {MOST_VALUES:,} values")
    values = (image.in_unit(unit_of(name), name) if unit_of(name) else image).read()
    is_one_plane = values.size == np.prod(values.shape[-2:])
    return values.reshape(values.shape[-2:]) if is_one_plane else values, image.cards


def _as_numbers(content: Any, name: str) -> np.ndarray:
    if isinstance(content, Mapping):
        if name not in content:
            raise InputError(f"the given maps have no {name}")
        content = content[name]
    values = np.ma.asarray(in_unit(content, unit_of(name), name) if has_unit(content) else content)
    if values.dtype.kind not in "biuf":
        raise InputError(f"a {name.lower()} is an image of numbers or booleans, or a file's name")
    return np.ma.filled(values.astype(np.float32), np.nan)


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
