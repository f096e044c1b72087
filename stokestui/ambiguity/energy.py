"""The energy of a choice of directions: its divergence and its vertical current.

Let R be the field less the potential field. With the potential field's vertical derivative, div B
is the horizontal divergence of R, and the current is its curl. Summed over an area, their squares
add up to |∇R|² but for a term on the boundary. That form links only pairs of neighbours.
Each pair is divided by its scatter, so that rough places count as they would in a sum of moduli.

Transverse fields are complex images, BX + i·BY, with NaN where there are no data.
"""

from typing import Any

import numpy as np
from scipy import ndimage

from stokestui.ambiguity.spins import Graph
from stokestui.kernels.compiling import inline, kernel

WIDEST_GAP = 12  # pixels without data across which neighbours are still linked
WINDOW = 5  # pixels
LEAST_NOISE = 1.0  # G
ANCHOR = 0.07  # the weight of |R|² against |∇R|², where the field is all scatter


def despiked(field: np.ndarray, los: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """BX + i·BY and BZ, with each pixel's strengths kept within the range of its neighbours'.

    One failed fit has more gradient than a whole smooth sunspot.
    """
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


def local_scatter(field: np.ndarray) -> np.ndarray:
    """How much a component varies from pixel to pixel, whichever way each points."""
    total, count = np.zeros((2, *field.shape), np.float32)
    for here, there in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        step = np.minimum(abs(field[here] - field[there]), abs(field[here] + field[there]))
        known, variance = np.isfinite(step), np.nan_to_num(step) ** 2 / 4
        for side in here, there:
            total[side] += variance
            count[side] += known
    total, count = (ndimage.uniform_filter(image, WINDOW) for image in (total, count))
    return np.sqrt(np.maximum(total / np.maximum(count, 1 / WINDOW**2), LEAST_NOISE**2))


def energy_graph(
    field: np.ndarray, potential: np.ndarray, scatter: np.ndarray, gradients: np.ndarray
) -> Graph:
    """One node for each pixel with data, in the order of the image."""
    valid = np.isfinite(field)
    node = np.where(valid, np.cumsum(valid, dtype=np.int32).reshape(valid.shape) - 1, -1)
    # Neighbours are farther apart along a foreshortened axis, or the long side of a pixel.
    closeness = np.square(gradients).sum(axis=0)
    return _linked(node, field, potential, scatter, closeness / closeness.mean())


@inline
def _dot(a: Any, b: Any) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def _next_with_data(node: np.ndarray, y: int, x: int, dy: int, dx: int) -> int:
    """How many steps away it is, or 0."""
    for steps in range(1, WIDEST_GAP + 2):
        row, column = y + steps * dy, x + steps * dx
        if not (0 <= row < node.shape[0] and 0 <= column < node.shape[1]):
            break
        if node[row, column] >= 0:
            return steps
    return 0


@kernel
def _linked(
    node: np.ndarray,
    field: np.ndarray,
    potential: np.ndarray,
    scatter: np.ndarray,
    closeness: np.ndarray,
) -> Graph:
    size, used = node.max() + 1, 0
    start, bias = np.zeros(size + 1, np.int32), np.zeros(size, np.float32)
    neighbour, coupling = np.empty(4 * size, np.int32), np.empty(4 * size, np.float32)
    for y, x in np.ndindex(node.shape):
        if node[y, x] < 0:
            continue
        own = field[y, x]
        # The divergence of noise means nothing, so a weak field leans on the potential field.
        weakness = 1 / (1 + _dot(own, own) / (2 * scatter[y, x]) ** 2)
        pull = ANCHOR * weakness / scatter[y, x] * potential[y, x]
        for dy, dx in (-1, 0), (0, -1), (0, 1), (1, 0):
            steps = _next_with_data(node, y, x, dy, dx)
            if steps > 0:
                other = y + steps * dy, x + steps * dx
                weight = 2 * closeness[abs(dy)] / (steps * (scatter[y, x] + scatter[other]))
                neighbour[used], coupling[used] = node[other], weight * _dot(own, field[other])
                pull += weight * (potential[y, x] - potential[other])
                used += 1
        bias[node[y, x]], start[node[y, x] + 1] = _dot(own, pull), used
    return Graph(start, neighbour[:used], coupling[:used], bias)
