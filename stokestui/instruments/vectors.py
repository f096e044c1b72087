"""The maps of a field that another code inferred."""

from collections.abc import Mapping, Sequence

import numpy as np

from stokestui.data.fits.images import Cards, Image
from stokestui.data.maps import Maps, components, folded
from stokestui.data.quantities import FIELD, unit_of


def read_field(images: Sequence[Image]) -> list[np.ndarray]:
    """The strength, inclination and azimuth in G and degrees, whatever their BUNIT."""
    named = zip(FIELD, images, strict=True)
    return [image.in_unit(unit_of(name), name).read() for name, image in named]


def vector_maps(
    b: np.ndarray,
    inclination: np.ndarray,
    azimuth: np.ndarray,
    cards: Cards,
    others: Mapping[str, np.ndarray | Image] | None = None,
) -> Maps:
    """In G and degrees. The azimuth runs counter-clockwise from +x, over any range."""
    field = b, inclination, folded(azimuth)
    named = dict(zip(FIELD, field, strict=True))
    return Maps({**named, **(others or {}), **named, **components(*field)}, cards)
