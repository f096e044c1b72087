"""Maps of a field whose direction is known in full, as a pipeline or a remapping gives it."""

from collections.abc import Mapping

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps, Source, resolved_maps, vector_maps
from stokestui.data.pointing import pointing_of
from stokestui.data.quantities import COMPONENTS, HELIOGRAPHIC

RESOLVED = ("BX_RESOLVED", "BY_RESOLVED", "BZ")
# The box of a SHARP, in degrees from the central meridian and from the equator.
PATCH_CARDS = ("LONDTMIN", "LONDTMAX", "LATDTMIN", "LATDTMAX")
RECORD_CARDS = ("AMBIG", "HARPNUM", "NOAA_AR", *PATCH_CARDS)


def with_direction(maps: Maps, azimuth: Source) -> Maps:
    """The maps, and those that follow from an azimuth in [0°, 360°). They are made on demand."""
    given = Maps(maps.sources() | {"AZIMUTH_RESOLVED": azimuth})
    return Maps(given.sources() | resolved_maps(given, pointing_of(maps.cards)), maps.cards)


def from_above(images: Mapping[str, Source], cards: Cards) -> Maps:
    """Maps on a CEA grid, from BR, BTHETA and BPHI: x is west, y north and z up in every pixel."""
    given = Maps(images)
    x, y, z = given["BPHI"], -given["BTHETA"], given["BR"]
    horizontal, azimuth = np.hypot(x, y), np.degrees(np.arctan2(y, x)) % 360
    added: dict[str, Source] = {"AZIMUTH_RESOLVED": azimuth, "BX_RESOLVED": x, "BY_RESOLVED": y}
    for ours, theirs in zip(COMPONENTS, HELIOGRAPHIC[::-1], strict=True):
        if f"{theirs}_ERR" in images:
            added[f"{ours}_ERR"] = images[f"{theirs}_ERR"]
    field = np.hypot(horizontal, z), np.degrees(np.arctan2(horizontal, z)), azimuth
    return vector_maps(*field, cards, given.sources() | added)
