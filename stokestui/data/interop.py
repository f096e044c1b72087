"""Maps as objects of astropy and SunPy. Both are slow to import, and SunPy is optional."""

from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards
from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.wcs import first_place, has_pointing

if TYPE_CHECKING:
    from astropy.wcs import WCS
    from sunpy.map import GenericMap

_PROJECTION = ("PV1_", "PV2_", "LONPOLE", "LATPOLE")


def astropy_wcs(cards: Cards, shape: tuple[int, ...]) -> "WCS | None":
    """Of an image (y, x). None unless the cards place it."""
    from astropy.io.fits import Header
    from astropy.wcs import WCS

    if not (placing := _placing_cards(cards)):
        return None
    return WCS(Header({"NAXIS": 2, "NAXIS1": shape[1], "NAXIS2": shape[0], **placing}))


def sunpy_map(image: np.ndarray, header: Cards) -> "GenericMap":
    if not (placing := _placing_cards(header)):
        raise InputError(
            "these maps have no solar coordinates, which a SunPy map needs: their spectra came with"
            " no pointing. `from_array` takes one as `wcs` or `header`"
        )
    try:
        import sunpy.map
    except ImportError:
        raise InputError("`to_sunpy` needs SunPy: pip install 'stokestui[sunpy]'") from None
    return sunpy.map.Map(image, {**header, **placing})


def _placing_cards(cards: Cards) -> NewCards:
    """The WCS, date and observer, or nothing if the WCS is incomplete."""
    # Without a unit, a pointing is in arcsec everywhere else. The standard would take degrees.
    usual = {"CUNIT1": "arcsec", "CUNIT2": "arcsec"} if has_pointing(cards) else {}
    placing = usual | image_cards(cards)
    if not ({"CTYPE1", "CTYPE2"} <= placing.keys() and np.isfinite(first_place(placing)).all()):
        return {}
    return placing | {key: value for key, value in cards.items() if key.startswith(_PROJECTION)}
