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
    """Arcseconds west and north, and μ, as far as they are known. A given `mu` is the fit's."""
    # astropy is behind these, and slow to import.
    from stokestui.data.pointing import matrix_of, pointing_of

    parts, pointing = [], None
    if grid := _sky_grid(cards):
        west, north = grid[0] + grid[1] @ (x, y)
        parts.append(f"({west:z.1f}″, {north:z.1f}″)")
    if (matrix := matrix_of(cards)) is not None:
        with suppress(InputError):  # a distance in another unit gives no μ
            pointing = pointing_of(cards, matrix)
    if pointing and math.isnan(mu):
        mu = float(pointing.normal(np.array(y), np.array(x))[2])
    if math.isfinite(mu):
        parts.append(f"μ {mu:.2f}")
    elif pointing:
        parts.append("off the limb")
    return "  ".join(parts)


def pixel_named(text: str, cards: "Cards", shape: tuple[int, ...]) -> tuple[int, int]:
    """(y, x) from "x, y" in pixels, or in arcseconds west and north if it has their sign."""
    bare, in_arcsec = re.subn(_ARCSEC, " ", text.lower())
    numbers = numbers_in(re.sub(r"[xy]\s*[=:]?", " ", bare))
    if len(numbers) != 2 or re.search("y.*x", bare):
        raise InputError("give x and then y, such as: 120, 45")
    place = np.array(numbers)
    if in_arcsec:
        if not (grid := _sky_grid(cards)):
            raise InputError("these maps have no pointing, so give pixels")
        place = np.linalg.solve(grid[1], place - grid[0])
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


def _sky_grid(cards: "Cards") -> tuple[np.ndarray, np.ndarray] | None:
    """The arcseconds of pixel (0, 0), and the matrix of a step in (x, y)."""
    from stokestui.data.pointing import matrix_of, origin_of
    from stokestui.data.wcs import ARCSEC

    matrix, origin = matrix_of(cards), origin_of(cards)
    if matrix is None or not np.isfinite(origin).all():
        return None
    return origin / ARCSEC, matrix / ARCSEC
