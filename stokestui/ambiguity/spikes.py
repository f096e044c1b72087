"""Taming failed fits. One wild pixel has more gradient than a whole smooth sunspot."""

import numpy as np

from stokestui.kernels.compiling import kernel


def despiked(field: np.ndarray, los: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """BX + i·BY and BZ, with each pixel's strengths kept within the range of its neighbours'."""
    strength = abs(field)
    return field * np.fmin(_clipped(strength) / (strength + 1e-6), 1), _clipped(los)


@kernel
def _clipped(image: np.ndarray) -> np.ndarray:
    """The highest and lowest neighbours are left out, since they may be wild too."""
    clipped, (rows, columns) = image.copy(), image.shape
    for y, x in np.ndindex(image.shape):
        lowest, low, high, highest = np.inf, np.inf, -np.inf, -np.inf
        for row in range(max(y - 1, 0), min(y + 2, rows)):
            for column in range(max(x - 1, 0), min(x + 2, columns)):
                value = image[row, column]
                if (row != y or column != x) and not np.isnan(value):
                    low, lowest = min(low, max(value, lowest)), min(value, lowest)
                    high, highest = max(high, min(value, highest)), max(value, highest)
        if low <= high and not np.isnan(image[y, x]):
            clipped[y, x] = min(max(image[y, x], low), high)
    return clipped
