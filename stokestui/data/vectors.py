"""Maps of a field whose direction is known in full, as a pipeline or a remapping gives it."""

from collections.abc import Mapping
from functools import lru_cache, partial

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps, Source, Strip, components, vector_maps
from stokestui.data.pointing import Pointing, matrix_of, pointing_of
from stokestui.data.quantities import COMPONENTS, HELIOGRAPHIC
from stokestui.data.strips import Computed

RESOLVED = ("BX_RESOLVED", "BY_RESOLVED", "BZ")
# The box of a SHARP, in degrees from the central meridian and from the equator.
PATCH_CARDS = ("LONDTMIN", "LONDTMAX", "LATDTMIN", "LATDTMAX")
RECORD_CARDS = ("AMBIG", "HARPNUM", "NOAA_AR", *PATCH_CARDS)


def is_cea(cards: Cards) -> bool:
    """Whether the maps lie on a cylindrical equal-area grid."""
    return str(cards.get("CTYPE1")).upper().endswith("-CEA")


def with_direction(maps: Maps, azimuth: Source) -> Maps:
    """The maps, and those that follow from an azimuth in [0°, 360°). They are made on demand."""
    given = Maps(maps.sources() | {"AZIMUTH_RESOLVED": azimuth})
    added = {name: given.pixelwise(partial(_resolved, name)) for name in RESOLVED[:2]}
    matrix = matrix_of(maps.cards)
    if matrix is not None and (pointing := pointing_of(maps.cards, matrix)):
        added |= _heliographic(given, pointing)
    return Maps(given.sources() | added, maps.cards)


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


def _vector(strip: Strip) -> dict[str, np.ndarray]:
    return components(strip["B"], strip["INCLINATION"], strip["AZIMUTH_RESOLVED"])


def _resolved(name: str, strip: Strip) -> np.ndarray:
    return _vector(strip)[name.removesuffix("_RESOLVED")]


def _heliographic(maps: Maps, pointing: Pointing) -> dict[str, Computed]:
    rows, columns = np.indices(maps.shape, sparse=True)

    @lru_cache(maxsize=4)  # the three are written one after another, a few strips at a time
    def turned(start: int, stop: int) -> np.ndarray:
        field = np.array(list(_vector(Strip(maps, slice(start, stop))).values()))
        return pointing.heliographic(field, rows[start:stop], columns).astype(np.float32)

    def component(index: int, span: slice) -> np.ndarray:
        return turned(span.start, span.stop)[index]

    return {n: Computed(maps.shape, partial(component, i)) for i, n in enumerate(HELIOGRAPHIC)}
