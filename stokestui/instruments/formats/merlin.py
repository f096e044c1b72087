"""Hinode SOT/SP level 2: the MERLIN inversion."""

from collections.abc import Mapping

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards
from stokestui.data.fits.images import Cards, Image
from stokestui.data.maps import Maps, read_field, vector_maps
from stokestui.instruments.formats.raster import Raster, raster_of

_FIELD = ("FIELD_STRENGTH", "FIELD_INCLINATION", "FIELD_AZIMUTH")
# Despite its name, the fill factor is the magnetic share. The second shift is that of Fe I 6302.
_OTHERS = {"VLOS": "DOPPLER_SHIFT2", "FILLING_FACTOR": "STRAY_LIGHT_FILL_FACTOR"}
_PLACES = ("X_COORDINATE", "Y_COORDINATE")


def is_merlin(images: Mapping[str, Image]) -> bool:
    return _FIELD[0] in images


def read_merlin(images: Mapping[str, Image], primary: Cards) -> Maps:
    first = images[_FIELD[0]]
    planes = {name: image for name, image in images.items() if image.shape == first.shape}
    if len(first.shape) != 2 or not planes.keys() >= {*_FIELD}:
        raise InputError(f"{first.path}: Hinode level 2 needs 2-D extensions {', '.join(_FIELD)}")
    raster = _raster(planes, first.shape)
    # Its own WCS cards are those of a slit's spectra.
    cards = image_cards(image_cards(primary, 0, 0) | raster.cards)
    b, inclination, azimuth = map(raster.spread, read_field([planes[name] for name in _FIELD]))
    plus_q, mirrored = raster.west or (0, False)  # the azimuth is from +Q, which is east-west
    cards |= {"PLUSQ": plus_q, "MIRRORED": mirrored}
    others = {
        ours: raster.spread(
            (planes[name].in_unit("km/s", ours) if ours == "VLOS" else planes[name]).read()
        )
        for ours, name in _OTHERS.items()
        if name in planes
    }
    return vector_maps(b, inclination, plus_q + (-azimuth if mirrored else azimuth), cards, others)


def _raster(planes: Mapping[str, Image], shape: tuple[int, ...]) -> Raster:
    """A file has no column for a step that was skipped or lost."""
    if not planes.keys() >= {*_PLACES}:
        return Raster(np.arange(shape[1]), {})
    every = max(1, shape[0] // 16)
    west, north = (planes[name].read()[::every] for name in _PLACES)
    west[:, ~(west.any(axis=0) | north.any(axis=0))] = np.nan  # columns that are only filled in
    return raster_of(np.arange(0, shape[0], every), west, north)
