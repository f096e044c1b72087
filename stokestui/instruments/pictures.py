"""Single images and profiles that a user adds to a fit: masks, fixed values and stray light."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.finding import NUMPY, SIR_PROFILES, has_ending, is_fits
from stokestui.base.units import has_unit, in_unit
from stokestui.base.validation import LARGEST
from stokestui.data.fits.images import Cards, images_in, opened
from stokestui.data.observation import Observation
from stokestui.data.quantities import unit_of
from stokestui.instruments.columns import read_columns
from stokestui.instruments.sir.profiles import COLUMNS, read_profiles
from stokestui.instruments.wavelengths import LOWEST_ANGSTROMS, LOWEST_NANOMETRES, load_arrays
from stokestui.settings.files import Loaded, expanded

MOST_VALUES = 8192**2
# Times the continuum, of a profile's highest value. One above that is in the observation's counts.
FAINTEST, BRIGHTEST = 0.05, 5


def read_picture(
    source: str | Loaded, name: str, dtype: type = np.float32
) -> tuple[np.ndarray, Cards]:
    """An array, or a FITS or NumPy file's image of that name or only image; and its header.

    A value that is infinite, or stands for that, is NaN.
    """
    cards: Cards = {}
    if isinstance(source, Loaded):
        values = _as_numbers(source, source.content, name)
    elif has_ending(path := expanded(source), NUMPY):
        values = _as_numbers(source, _chosen(path, load_arrays(path), name), name)
    else:
        with opened(path) as hdus:
            image = _chosen(path, images_in(path, hdus), name)
        values = (image.in_unit(unit_of(name), name) if unit_of(name) else image).read(dtype=dtype)
        cards = image.cards
    if not values.size:
        raise InputError(f"{source}: holds no values")
    values = np.where(abs(values) < LARGEST, values, np.nan).astype(dtype, copy=False)
    is_one_plane = values.size == math.prod(values.shape[-2:])
    return values.reshape(values.shape[-2:]) if is_one_plane else values, cards


def _chosen(path: Path, images: Mapping[str, Any], name: str) -> Any:
    named = [image for key, image in images.items() if key.upper() == name] or [*images.values()]
    if len(named) != 1:
        raise InputError(f"{path}: needs one image, or one named {name}")
    if math.prod(named[0].shape) > MOST_VALUES:
        raise InputError(f"{path}: holds more than {MOST_VALUES:,} values")
    return named[0]


def _as_numbers(source: str | Loaded, content: Any, name: str) -> np.ndarray:
    if isinstance(content, Mapping):
        if name not in content:
            raise InputError(f"the given maps have no {name}")
        content = content[name]
    content = in_unit(content, unit_of(name), name) if has_unit(content) else content
    with suppress(ValueError):  # lists of unequal lengths
        if (values := np.ma.asarray(content)).dtype.kind in "biuf":
            return np.ma.filled(values.astype(float), np.nan)
    raise InputError(f"{source}: a {name.lower()} is an image of numbers or booleans")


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
    columns = _columns_of(source)
    places = [index for index, column in enumerate(columns) if _are_wavelengths(column)]
    if not places and len(columns) in (2, 3, 5) and columns[0].min() > LOWEST_NANOMETRES:
        places = [0]  # in any order
    if places:
        # I follows the wavelengths, or else is the first.
        wavelength, profile = columns[places[0]], columns[(places[0] + 1) % len(columns)]
        if _is_monotonic(profile) and len(profile) > 2:
            raise InputError(f"{source}: has wavelengths, and no line's I beside them")
        profile = _interpolated(source, wavelength, profile, observation)
    elif len(columns) in (1, 4):
        profile = _as_observed(columns[0], observation)
    else:
        raise InputError(
            f"{source}: has {len(columns)} columns, and none of them is of wavelengths in Å or nm"
        )
    if profile.shape != observation.wavelength.shape:
        raise InputError(
            f"{source}: has {len(profile)} values; a stray profile is I at each of the"
            f" {len(observation.wavelength)} wavelengths, or two columns: wavelengths in Å, and I"
        )
    if not np.all(is_good := profile >= 0):
        raise InputError(
            f"{source}: I is missing or negative at {observation.wavelength[~is_good][0]:.3f} Å"
        )
    relative = profile / (observation.continuum if profile.max() > BRIGHTEST else 1)
    if not FAINTEST < relative.max() <= BRIGHTEST:
        raise InputError(
            f"{source}: I reaches {profile.max():g}, which is neither in units of the continuum nor"
            f" in the observation's counts, where that is {observation.continuum:g}"
        )
    return np.round(relative, 5)


def _columns_of(source: str | Loaded) -> np.ndarray:
    """(column, wavelength)"""
    if isinstance(source, Loaded) or is_fits(path := expanded(source)) or has_ending(path, NUMPY):
        table = np.atleast_2d(read_picture(source, "STRAY", float)[0])
    elif has_ending(path, SIR_PROFILES) or _is_sirs(table := read_columns(path).values):
        return read_profiles(path).stokes
    if table.ndim > 2:
        raise InputError(f"{source}: has the shape {table.shape}, and a stray profile is a table")
    table = np.where(abs(table) < LARGEST, table, np.nan)
    return table.T if len(table) > table.shape[1] else table


def _is_sirs(table: np.ndarray) -> bool:
    """Under any name. Its first column holds the index of a line, so that repeats."""
    return table.shape[1] == len(COLUMNS) and len(table) > 1 and table[0, 0] == table[1, 0]


def _is_monotonic(column: np.ndarray) -> bool:
    steps = np.diff(column)
    return bool(steps.any() and (np.all(steps >= 0) or np.all(steps <= 0)))


def _are_wavelengths(column: np.ndarray) -> bool:
    """Counts may be as large, but they fall and rise again across a line."""
    return column.min() > LOWEST_NANOMETRES and _is_monotonic(column)


def _interpolated(
    source: str | Loaded, wavelength: np.ndarray, profile: np.ndarray, observation: Observation
) -> np.ndarray:
    order, wanted = wavelength.argsort(), observation.wavelength
    given = wavelength[order] * (10 if wavelength.max() < LOWEST_ANGSTROMS else 1)
    slack = np.diff(wanted).min() / 2 + abs(observation.corrections.wavelength or 0)
    if given[0] - slack > wanted.min() or given[-1] + slack < wanted.max():
        raise InputError(
            f"{source}: its wavelengths, {given[0]:.3f} to {given[-1]:.3f} Å, do not cover the"
            f" observation's, {wanted.min():.3f} to {wanted.max():.3f} Å"
        )
    return np.interp(wanted, given, profile[order])


def _as_observed(profile: np.ndarray, observation: Observation) -> np.ndarray:
    """It may be on all of the file's wavelengths and in their order, as `noise` is."""
    stored, wanted = observation.frame.wavelength, observation.wavelength
    if profile.shape != stored.shape:
        return profile
    shift = observation.corrections.wavelength or 0
    return profile[abs(stored[:, None] + shift - wanted).argmin(axis=0)]
