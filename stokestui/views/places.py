"""Where a pixel lies on the Sun, and the pixel that someone names."""

import math
import re
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from stokestui.base.errors import InputError

if TYPE_CHECKING:
    from stokestui.data.fits.images import Cards

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_ARCSEC = r"""″|"|''|arcsec(?:ond)?s?"""


def sky_text(cards: "Cards", y: int, x: int, mu: float = math.nan) -> str:
    """The pixel's place and its μ, as far as they are known. A given `mu` is the fit's."""
    from stokestui.data.projections import is_cea  # astropy is slow to import

    place, own_mu = _on_cea(cards, y, x) if is_cea(cards) else _on_sky(cards, y, x)
    mu = own_mu if math.isnan(mu) else mu
    if math.isnan(mu):
        return place
    return f"{place}  μ {mu:.2f}".strip() if mu >= 0 else f"{place}  off the limb".strip()


def _on_sky(cards: "Cards", y: int, x: int) -> tuple[str, float]:
    """Arcseconds west and north, and μ. That is NaN if unknown, and negative off the limb."""
    from stokestui.data.pointing import pointing_of, sky_plane
    from stokestui.data.wcs import ARCSEC

    text, mu = "", math.nan
    if sky := sky_plane(cards):
        west, north = sky.plane((x, y)) / ARCSEC
        text = f"({west:z.1f}″, {north:z.1f}″)"
    with suppress(InputError):  # a distance in another unit gives no μ
        if pointing := pointing_of(cards):
            mu = float(np.nan_to_num(pointing.normal(np.array(y), np.array(x))[2], nan=-1))
    return text, mu


def _on_cea(cards: "Cards", y: int, x: int) -> tuple[str, float]:
    """Longitude and latitude, and μ as the observer saw the place."""
    from stokestui.data.projections import EqualAreaMap, Observer, cea_longitudes, degrees_of
    from stokestui.data.wcs import card_number

    cea, system, mu = EqualAreaMap.of(cards), cea_longitudes(cards), math.nan
    if not (cea and np.isfinite(place := cea.place_at(cea.plane((x, y)))).all()):
        return "", mu
    longitude, latitude = degrees_of(place)
    if system == "Carrington":
        longitude, meridian = longitude % 360, card_number(cards, "CRLN_OBS")
    else:
        meridian = card_number(cards, "HGLN_OBS", default=0)
    with suppress(InputError):
        mu = float(Observer.of(cards, meridian).mu(place))
    side = "S" if latitude < 0 else "N"
    return f"({system} {longitude:z.2f}°, {abs(latitude):.2f}° {side})", mu


def pixel_named(text: str, cards: "Cards", shape: tuple[int, ...]) -> tuple[int, int]:
    """(y, x) from "x, y" in pixels, or in arcseconds west and north if it has their sign."""
    from stokestui.data.pointing import sky_plane
    from stokestui.data.wcs import ARCSEC

    bare, in_arcsec = re.subn(_ARCSEC, " ", text.lower())
    numbers = numbers_in(re.sub(r"[xy]\s*[=:]?", " ", bare))
    if len(numbers) != 2 or re.search("y.*x", bare):
        raise InputError("give x and then y, such as: 120, 45")
    place = np.array(numbers)
    if in_arcsec:
        if not (sky := sky_plane(cards)):
            raise InputError("these maps have no pointing, so give pixels")
        place = sky.pixels(place * ARCSEC)
    x, y = (round(value) for value in place.tolist())
    if not (0 <= y < shape[0] and 0 <= x < shape[1]):
        raise InputError(
            f"x {x}, y {y} is outside the map: x is 0 to {shape[1] - 1}, y 0 to {shape[0] - 1}"
        )
    return y, x


def numbers_in(text: str) -> list[float]:
    """Numbers with commas or spaces between them, and perhaps brackets around."""
    words = re.findall(r"[^\s,;()\[\]]+", text.replace("−", "-").lower())
    for word in words:
        if not (re.fullmatch(_NUMBER, word) and abs(float(word)) < 1e30):
            raise InputError(f"{word!r} is not a number")
    return list(map(float, words))
