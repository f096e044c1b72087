"""The header cards that say where and when an image was taken."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stokestui.data.ephemeris import observer_cards
from stokestui.data.fits.images import Cards, NewCards, real
from stokestui.data.wcs import angle_unit, has_pointing

_PER_AXIS = ("CTYPE", "CUNIT", "CRPIX", "CRVAL", "CDELT", "CROTA")
_CONTEXT = (
    "DATE-OBS", "DATE-BEG", "DATE-AVG", "DATE-END", "TIMESYS", "TELESCOP", "INSTRUME", "OBSRVTRY",
    "HGLN_OBS", "HGLT_OBS", "CRLN_OBS", "CRLT_OBS", "DSUN_OBS", "RSUN_OBS", "RSUN_REF",
    "SIMULATE", "RASTER",
)  # fmt: skip
_WORDS = (
    "CTYPE", "CUNIT", "DATE", "TIMESYS", "TELESCOP", "INSTRUME", "OBSRVTRY", "SIMULATE", "RASTER",
)  # fmt: skip
_HELIOPROJECTIVE = {"SOLARX": "HPLN-TAN", "SOLARY": "HPLT-TAN"}
SIMULATED_DATE = "2000-01-01T12:00:00"  # coordinates on the Sun mean nothing without a date


def image_cards(header: Cards, x_axis: int = 1, y_axis: int = 2) -> NewCards:
    """The date, observer and WCS, with the two given FITS axes renumbered to 1 and 2."""
    axes = {1: x_axis, 2: y_axis}
    dates = "DATE-OBS", "DATE_OBS", "DATE-BEG", "DATE-AVG"
    sources = {"DATE-OBS": next((key for key in dates if header.get(key)), "DATE-OBS")}
    sources |= {key: key for key in _CONTEXT if key not in sources}
    sources |= {f"{key}{i}": f"{key}{axes[i]}" for i in axes for key in _PER_AXIS}
    for matrix, i, j in product(("PC", "CD"), axes, axes):
        sources[f"{matrix}{i}_{j}"] = f"{matrix}{axes[i]}_{axes[j]}"
    values = {key: _value(header, source) for key, source in sources.items()}
    cards = {key: value for key, value in values.items() if value not in (None, "")}
    for i in axes:
        if ctype := _HELIOPROJECTIVE.get(re.sub("[-_ ]", "", str(cards.get(f"CTYPE{i}")).upper())):
            cards |= {f"CTYPE{i}": ctype, f"CUNIT{i}": cards.get(f"CUNIT{i}", "arcsec")}
        if unit := angle_unit(cards.get(f"CUNIT{i}")):  # wcslib and SunPy know no other spelling
            cards[f"CUNIT{i}"] = unit
    if len(str(cards.get("DATE-OBS"))) == len("2000-01-01") and header.get("TIME-OBS"):
        cards["DATE-OBS"] = f"{cards['DATE-OBS']}T{header['TIME-OBS']}"
    if cards.get("SIMULATE"):
        cards.setdefault("DATE-OBS", SIMULATED_DATE)
    # Each date in the standard's spelling, and as an MJD, which wcslib warns of if it adds.
    for kind in "OBS", "BEG", "AVG", "END":
        if moment := _moment(cards.get(f"DATE-{kind}")):
            cards[f"DATE-{kind}"], cards[f"MJD-{kind}"] = moment.isoformat(), mjd_of(moment)
    day = cards.get("MJD-AVG", cards.get("MJD-OBS"))
    return observer_cards(day, cards) | cards if day and has_pointing(cards) else cards


def _value(header: Cards, keyword: str) -> Any:
    """None if it is not of the kind that the keyword holds."""
    if not keyword.startswith(_WORDS):
        return real(header, keyword)
    return value if isinstance(value := header.get(keyword), str | bool) else None


def _moment(date: Any) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(date))
        return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
    return None


def mjd_of(date: Any) -> float | None:
    """None unless it is an ISO date."""
    if (moment := _moment(date)) is None:
        return None
    return round((moment - datetime(1858, 11, 17)) / timedelta(days=1), 10)


def rotated_grid(scale: tuple[float, float], degrees: float) -> NewCards:
    """The cards of a helioprojective image, less its reference point. `scale` is in arcsec."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return {
        "CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec",
        "CDELT1": scale[0], "CDELT2": scale[1],
        "PC1_1": cos, "PC1_2": -sin * scale[1] / scale[0],
        "PC2_1": sin * scale[0] / scale[1], "PC2_2": cos,
    }  # fmt: skip


def tolerance(length: float) -> float:
    """How many pixels a place may lie from a linear WCS, in an image of this length."""
    return max(0.5, length / 250)


def grid_through(x: ArrayLike, y: ArrayLike, west: ArrayLike, north: ArrayLike) -> NewCards:
    """The linear WCS through the places (arcsec) of some pixels; none if they lie on no grid."""
    points = np.array([np.ravel(values) for values in (x, y, west, north)], float).T
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 3:
        return {}
    centre = points.mean(axis=0)
    pixels, places = np.hsplit(points - centre, 2)
    steps = np.linalg.lstsq(pixels, places)[0].T
    if np.linalg.matrix_rank(steps, 1e-9) < 2:
        return {}
    astray = np.linalg.solve(steps, places.T).T - pixels
    if abs(astray).max() > tolerance(np.ptp(pixels, axis=0).max()):
        return {}
    cards, scale = rotated_grid((1, 1), 0), np.hypot(*steps)
    for i in 0, 1:
        cards |= {f"CRPIX{i + 1}": centre[i] + 1, f"CRVAL{i + 1}": centre[i + 2]}
        cards |= {f"PC{i + 1}_{j + 1}": steps[i, j] / scale[i] for j in (0, 1)}
        cards[f"CDELT{i + 1}"] = scale[i]
    return cards
