"""The maps of a field that another code inferred."""

from collections.abc import Mapping

import numpy as np

from stokestui.fitsfile import Cards, Image
from stokestui.maps import Maps, components, folded
from stokestui.quantities import FIELD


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
