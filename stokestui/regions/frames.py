"""Resolved maps as a region needs them: flux densities, at known places on the Sun."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import Paths
from stokestui.data.maps import Maps, Source, Strip
from stokestui.data.pointing import Pointing
from stokestui.data.quantities import COMPONENTS, HELIOGRAPHIC
from stokestui.data.vectors import RESOLVED, with_direction
from stokestui.instruments.products import maps_from
from stokestui.regions.surfaces import Surface, at_disc_centre, day_of, surface_of
from stokestui.settings.depths import REFERENCE_DEPTH
from stokestui.settings.regions import RegionSettings

Given = Maps | Mapping[str, np.ndarray] | Paths
HELIOGRAPHIC_ERRORS = tuple(f"{name}_ERR" for name in HELIOGRAPHIC)
IMAGE_ERRORS = tuple(f"{name}_ERR" for name in COMPONENTS)
LABELS = ("BITMAP", "CONF_DISAMBIG", "REGION")  # maps whose values cannot be averaged
SCALARS = ("BLOS", "CONTINUUM", "VLOS", "AZIMUTH_CONFIDENCE")
GRID_CARD = re.compile(r"(CTYPE|CUNIT|CRPIX|CRVAL|CDELT|CROTA)\d|(PC|CD)\d_\d")
LEAST_SIDE = 3  # pixels, for a central difference


class RegionFrame(NamedTuple):
    maps: Maps  # whose fields are averaged over the pixel
    surface: Surface
    vector: tuple[str, ...]  # the names of the field's three components
    errors: tuple[str, ...]  # all of IMAGE_ERRORS, or any of HELIOGRAPHIC_ERRORS

    @property
    def day(self) -> float:
        return day_of(self.maps.cards)


def frame_of(given: Given, settings: RegionSettings) -> RegionFrame:
    maps = maps_from(given)
    if len(maps.shape) != 2 or min(maps.shape) < LEAST_SIDE:
        raise InputError(
            f"a region needs an image of at least {LEAST_SIDE} rows and {LEAST_SIDE} columns, and"
            f" these maps have the shape {maps.shape}"
        )
    if settings.depth is None and maps.depths:  # so that the region names its depth
        maps = maps.at_depth(REFERENCE_DEPTH)
    elif settings.depth is not None and maps.cards.get("LOGTAU") != settings.depth:
        maps = maps.at_depth(settings.depth)
    maps, surface = _placed(maps, settings.scale)
    if not _first_held(maps, HELIOGRAPHIC, RESOLVED):
        if not _first_held(maps, ("B", "INCLINATION", "AZIMUTH_RESOLVED")):
            raise InputError(
                "a region needs maps whose 180° ambiguity is resolved: give the result"
                " `disambiguate = true`, or run `stokestui disambiguate`. For a record of HMI, the"
                " segment disambig will do"
            )
        maps = with_direction(maps, maps["AZIMUTH_RESOLVED"])
    vector = _first_held(maps, HELIOGRAPHIC, RESOLVED)
    errors = tuple(name for name in HELIOGRAPHIC_ERRORS if name in maps)
    errors = errors or _first_held(maps, IMAGE_ERRORS)
    kept = {name: _averaged(maps, name) for name in (*vector, *errors)}
    kept |= {
        n: image for n, image in maps.sources().items() if n in (*SCALARS, *LABELS, "BLOS_ERR")
    }
    if "BLOS" not in maps and isinstance(surface, Pointing):
        along = {"BLOS": "BZ", "BLOS_ERR": "BZ_ERR"}
        kept |= {name: _averaged(maps, own) for name, own in along.items() if own in maps}
    return RegionFrame(Maps(kept, maps.cards), surface, vector, errors)


def _placed(maps: Maps, scale: float | None) -> tuple[Maps, Surface]:
    surface = surface_of(maps.cards, maps.shape)
    if surface and scale:
        raise InputError("`scale` is for maps with no pointing, and these have one")
    if scale:
        cards = {key: value for key, value in maps.cards.items() if not GRID_CARD.fullmatch(key)}
        maps = Maps(maps, cards | at_disc_centre(maps.shape, scale))
        surface = surface_of(maps.cards, maps.shape)
    if not surface:
        raise InputError(
            "a region needs the pointing, and these maps lack a helioprojective WCS, or a date or"
            " the observer's place. If the frame lies at the disc's centre, give its arcsec a pixel"
            " as `scale` (--scale)"
        )
    return maps, surface


def _first_held(maps: Maps, *choices: tuple[str, ...]) -> tuple[str, ...]:
    return next((names for names in choices if all(name in maps for name in names)), ())


def _averaged(maps: Maps, name: str) -> Source:
    """A field or its error, times the filling factor."""
    if "FILLING_FACTOR" not in maps:
        return maps.sources()[name]
    if name.endswith("_ERR") and f"FLUX_{name}" in maps:  # far smaller than the product
        return maps.sources()[f"FLUX_{name}"]
    return maps.pixelwise(partial(_diluted, name))


def _diluted(name: str, strip: Strip) -> np.ndarray:
    return strip[name] * np.nan_to_num(strip["FILLING_FACTOR"], nan=1)
