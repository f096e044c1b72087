"""The linear WCS of an image of the Sun, decoded without astropy.wcs, which is slow to import.

Places are in arcsec toward solar west and north, and are NaN where the cards do not give them.
"""

import math

import numpy as np

from stokestui.data.fits.images import Cards, real

ARCSEC = math.radians(1 / 3600)
_UNITS = {"arcsec": 1, "arcmin": 60, "deg": 3600, "rad": 1 / ARCSEC}


def has_pointing(cards: Cards) -> bool:
    return {str(cards.get(f"CTYPE{i}"))[:4] for i in (1, 2)} == {"HPLN", "HPLT"}


def card_number(cards: Cards, *keys: str, default: float = math.nan) -> float:
    """The first of these cards that holds a number."""
    return next((value for key in keys if (value := real(cards, key)) is not None), default)


def angle_unit(given: object) -> str:
    """As the standard spells it, or "" if it is no unit of angle."""
    name = str(given).strip().lower().removesuffix("s").replace("degree", "deg")
    return name if name in _UNITS else ""


def pixel_steps(cards: Cards) -> np.ndarray:
    """(2, 2): arcsec to the west and the north (rows) for a step along x and y (columns)."""
    scale = np.diag([card_number(cards, f"CDELT{i}") for i in (1, 2)])
    if (pc := _matrix(cards, "PC", diagonal=1)) is not None:
        steps = scale @ pc
    elif (cd := _matrix(cards, "CD", diagonal=0)) is not None:
        steps = cd
    else:
        roll = math.radians(card_number(cards, "CROTA2", default=0))
        steps = [[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]] @ scale
    return _on_sky(cards, steps)


def reference_pixel(cards: Cards) -> np.ndarray:
    """Its column and row, counted from 0."""
    return np.array([card_number(cards, f"CRPIX{i}") - 1 for i in (1, 2)])


def reference_value(cards: Cards, unit: str = "arcsec") -> np.ndarray:
    """How far to the west and the north the reference pixel lies."""
    return _on_sky(cards, np.array([card_number(cards, f"CRVAL{i}") for i in (1, 2)]), unit)


def first_place(cards: Cards) -> np.ndarray:
    """Arcsec to the west and the north of the disc's centre at pixel (0, 0)."""
    value = (reference_value(cards) + 648_000) % 1_296_000 - 648_000  # east may be given as 359.9°
    return value - pixel_steps(cards) @ reference_pixel(cards)


def _matrix(cards: Cards, name: str, diagonal: float) -> np.ndarray | None:
    keys = {f"{name}{i}_{j}": diagonal if i == j else 0 for i in (1, 2) for j in (1, 2)}
    values = [card_number(cards, key, default=default) for key, default in keys.items()]
    return np.reshape(values, (2, 2)) if any(key in cards for key in keys) else None


def _on_sky(cards: Cards, values: np.ndarray, unit: str = "arcsec") -> np.ndarray:
    """Rows for the header's two axes in their units, as rows for west and north in one unit."""
    names = (angle_unit(cards.get(f"CUNIT{i}")) for i in (1, 2))
    angles = (values.T * [_UNITS.get(name, math.nan) / _UNITS[unit] for name in names]).T
    return angles[::-1] if str(cards.get("CTYPE1")).upper().startswith("HPLT") else angles


def _determinant(steps: np.ndarray) -> float:
    return float(steps[0, 0] * steps[1, 1] - steps[0, 1] * steps[1, 0])  # NumPy's warns of NaN


def is_mirrored(cards: Cards) -> bool:
    """Whether the image is the sky's mirror image."""
    return has_pointing(cards) and _determinant(pixel_steps(cards)) < 0


def direction_of(steps: np.ndarray, degrees: float) -> tuple[float, bool]:
    """A direction from solar west toward north, as one from +x toward +y in [0, 180), and whether
    the image is the sky's mirror image. `steps` is a matrix such as `pixel_steps` gives."""
    mirrored = _determinant(steps) < 0
    from_x = degrees - math.degrees(math.atan2(steps[1, 0], steps[0, 0]))
    return round(-from_x if mirrored else from_x, 6) % 180, mirrored


def pixel_area(cards: Cards) -> float:
    """In cm², across the line of sight. NaN without a pointing in a unit of angle."""
    centimetres = 100 * card_number(cards, "DSUN_OBS") * ARCSEC  # in one arcsec
    area = abs(_determinant(pixel_steps(cards))) * centimetres**2
    return area if has_pointing(cards) else math.nan
