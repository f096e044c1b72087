"""Hinode SOT/SP level 2: the MERLIN inversion."""

from collections.abc import Mapping

import numpy as np

from stokestui.coordinates import direction_in, grid_through, image_cards
from stokestui.errors import InputError
from stokestui.fitsfile import Cards, Image
from stokestui.instruments.vectors import vector_maps
from stokestui.maps import Maps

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
    cards = image_cards(primary, 0, 0)  # its own WCS cards are those of a slit's spectra
    if planes.keys() >= {*_PLACES}:
        y, x = np.indices(first.shape)
        cards = image_cards(cards | grid_through(x, y, *(planes[name].read() for name in _PLACES)))
    b, inclination, azimuth = (planes[name].read() for name in _FIELD)
    plus_q, mirrored = direction_in(cards, 0)  # the azimuth is from +Q, which is solar east-west
    cards |= {"PLUSQ": plus_q, "MIRRORED": mirrored}
    others = {ours: planes[name] for ours, name in _OTHERS.items() if name in planes}
    return vector_maps(b, inclination, plus_q + (-azimuth if mirrored else azimuth), cards, others)
