"""Seeing: a Gaussian blur of the spectra across the image."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

FWHM_SIGMAS = math.sqrt(8 * math.log(2))
REACH = 3  # standard deviations
Read = Callable[[slice], np.ndarray]  # from rows to their spectra (4, wavelength, rows, columns)


def blurred(sharp: Read, rows: int, fwhm: float) -> Read:
    """The spectra under a blur of that FWHM in pixels, the same however they are cut into tiles.

    Beyond its edges, the frame goes on as it ends.
    """
    from scipy.ndimage import correlate1d  # slow to import, and most scenes are sharp

    sigma = max(fwhm / FWHM_SIGMAS, 1e-3)
    reach = math.ceil(REACH * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights = (weights / weights.sum()).astype(np.float32)

    @lru_cache(len(weights))  # the rows that a tile shares with the next
    def along_x(row: int) -> np.ndarray:
        return correlate1d(sharp(slice(row, row + 1)), weights, mode="nearest")

    def one(row: int) -> np.ndarray:
        near = np.clip(range(row - reach, row + reach + 1), 0, rows - 1).tolist()
        parts = (weight * along_x(other) for weight, other in zip(weights, near, strict=True))
        return sum(parts, next(parts))

    return lambda span: np.concatenate([one(row) for row in range(rows)[span]], axis=2)
