"""The header cards that say where and when an image was taken."""

import math
from itertools import product
from typing import Any

from stokestui.fitsfile import Cards

_PER_AXIS = ("CTYPE", "CUNIT", "CRPIX", "CRVAL", "CDELT", "CROTA")
_CONTEXT = (
    "DATE-OBS", "DATE-BEG", "DATE-AVG", "DATE-END", "TIMESYS", "TELESCOP", "INSTRUME", "OBSRVTRY",
    "HGLN_OBS", "HGLT_OBS", "CRLN_OBS", "CRLT_OBS", "DSUN_OBS", "RSUN_OBS", "RSUN_REF",
    "OBSGEO-X", "OBSGEO-Y", "OBSGEO-Z", "SIMULATE",
)  # fmt: skip


def image_cards(header: Cards, x_axis: int = 1, y_axis: int = 2) -> dict[str, Any]:
    """The date, observer and WCS, with the two given FITS axes renumbered to 1 and 2."""
    axes = {1: x_axis, 2: y_axis}
    sources = {"DATE-OBS": "DATE-OBS" if "DATE-OBS" in header else "DATE_OBS"}
    sources |= {key: key for key in _CONTEXT if key not in sources}
    sources |= {f"{key}{i}": f"{key}{axes[i]}" for i in axes for key in _PER_AXIS}
    for matrix, i, j in product(("PC", "CD"), axes, axes):
        sources[f"{matrix}{i}_{j}"] = f"{matrix}{axes[i]}_{axes[j]}"
    return {
        key: header[source]
        for key, source in sources.items()
        if isinstance(header.get(source), str | int | float) and header[source] != ""
    }


def rotated_grid(scale: tuple[float, float], degrees: float) -> dict[str, Any]:
    """The cards of a helioprojective image, less its reference point. `scale` is in arcsec."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return {
        "CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec",
        "CDELT1": scale[0], "CDELT2": scale[1],
        "PC1_1": cos, "PC1_2": -sin * scale[1] / scale[0],
        "PC2_1": sin * scale[0] / scale[1], "PC2_2": cos,
    }  # fmt: skip


def cropped_cards(cards: Cards, rows: range, columns: range) -> dict[str, Any]:
    """The cards of the image that keeps these rows and columns, both with the same step."""
    cropped = dict(cards)
    for axis, kept in (1, columns), (2, rows):
        if isinstance(reference := cards.get(f"CRPIX{axis}"), int | float):
            cropped[f"CRPIX{axis}"] = (reference - 1 - kept.start) / kept.step + 1
        for key in f"CDELT{axis}", f"CD{axis}_1", f"CD{axis}_2":
            if isinstance(cards.get(key), int | float):
                cropped[key] = cards[key] * kept.step
    return cropped
