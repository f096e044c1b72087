"""The mean of images over the area of each pixel of another grid."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stokestui.data.boxes import pixels_of
from stokestui.data.fits.mapfile import Box

TILE_CELLS = 100_000
LEAST_COVER = 0.6  # of a pixel's area, that has data


class Layers(NamedTuple):
    """Images of one shape, of which any box can be read as (number, rows, columns)."""

    number: int
    shape: tuple[int, ...]
    read: Callable[[Box], np.ndarray]


class Sums(NamedTuple):
    """Each is (layer, row, column), and is 0 in a pixel that is not wholly within the source."""

    total: np.ndarray
    cover: np.ndarray  # the share of the pixel that has data

    def mean(self) -> np.ndarray:
        return self.total / np.where(self.cover > LEAST_COVER, self.cover, np.nan)


def area_sums(source: Layers, locate: Callable[[np.ndarray], np.ndarray], box: Box) -> Sums:
    """In a box of the target. `locate` gives the source's (column, row) at the target's."""
    rows, columns = (slice(span.start, span.stop + 1) for span in box)
    corners = locate(pixels_of((rows, columns)) - 0.5)
    ends = np.reshape(source.shape[::-1], (2, 1, 1)) / 2
    within = (abs(corners + 0.5 - ends) <= ends + 0.02).all(axis=0)
    inside = within[1:, 1:] & within[1:, :-1] & within[:-1, 1:] & within[:-1, :-1]
    sums = np.zeros((2, source.number, *inside.shape), np.float32)
    if not inside.any():
        return Sums(*sums)
    first, across, up = corners[:, :-1, :-1], np.diff(corners)[:, 1:], np.diff(corners, axis=1)
    quads = np.array([first, across, up[..., 1:]])
    # Each pixel is cut into cells that are no larger than the source's pixels.
    cuts = [max(math.ceil(np.hypot(*step[:, inside]).max() - 1e-3), 2) for step in quads[1:]]
    side = max(math.isqrt(TILE_CELLS // math.prod(cuts)), 1)
    for y, x in product(*(range(0, length, side) for length in inside.shape)):
        tile = np.s_[..., y : y + side, x : x + side]
        if (kept := inside[tile]).any():
            sums[tile][..., kept] = _sums(source, quads[tile][..., kept], cuts)
    return Sums(*sums)


def _sums(source: Layers, quads: np.ndarray, cuts: list[int]) -> np.ndarray:
    """(2, layer, pixel), over parallelograms: a corner and two sides, each (2, pixel)."""
    corner, across, up = quads
    u, v = (part.ravel() for part in np.meshgrid(*((np.arange(n) + 0.5) / n for n in cuts)))
    centres = corner[..., None] + across[..., None] * u + up[..., None] * v
    # A cell counts as upright, which is exact unless the grids are rolled against each other.
    sizes = np.hypot(across / cuts[0], up / cuts[1]).clip(1e-6, 1)[..., None]
    box, matrix = mean_matrix(centres, sizes, source.shape)
    known = np.isfinite(values := source.read(box).reshape(source.number, -1).T)
    return np.array([(matrix @ part).T for part in (np.where(known, values, 0), known)])


def mean_matrix(
    centres: np.ndarray, sizes: np.ndarray | float, shape: tuple[int, ...]
) -> tuple[Box, csr_array]:
    """A box of an image, and the matrix from its flattened values to their means over some cells.

    `centres` is (2, mean, cell), as the image's columns and rows. Cells are upright, with `sizes`
    of a pixel at most. Cells of a whole pixel give bilinear samples. Beyond the image there is 0.
    """
    below = np.floor(centres).clip(0, np.reshape(shape[::-1], (2, 1, 1)) - 2)
    # The share of a cell that lies before each of the three edges of two pixels.
    start, middle, end = (
        ((below + edge - centres) / sizes + 0.5).astype(np.float32).clip(0, 1)
        for edge in (-0.5, 0.5, 1.5)
    )
    (left, lower), (right, upper) = middle - start, end - middle
    weights = np.hstack([lower * left, lower * right, upper * left, upper * right]) / left.shape[1]
    x, y = below.astype(np.int32)
    rows, columns = slice(y.min(), y.max() + 2), slice(x.min(), x.max() + 2)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    index = (y - rows.start) * width + x - columns.start
    indices = np.hstack([index, index + 1, index + width, index + width + 1])
    starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
    matrix = csr_array((weights.ravel(), indices.ravel(), starts), (len(index), height * width))
    return (rows, columns), matrix
