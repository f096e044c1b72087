"""Maps reduced to what a figure can show, a strip at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps, Strip
from stokestui.data.strips import STRIP_PIXELS


class Blocks(NamedTuple):
    """A box of pixels, cut into blocks. The last of a row or column may be smaller."""

    box: Box
    size: tuple[int, int]  # rows, columns

    def centres(self) -> list[np.ndarray]:
        """The column and the row of each block's middle."""
        middles = []
        for span, size in zip(self.box, self.size, strict=True):
            first = np.arange(span.start, span.stop, size)
            middles.append((first + np.minimum(first + size, span.stop) - 1) / 2)
        return list(np.meshgrid(*middles[::-1]))

    def samples(self, maps: Maps, name: str) -> np.ndarray:
        """One pixel of each block, for angles and flags, which have no mean."""
        (rows, columns), (down, across) = self.box, self.size
        picked = maps.rows(name, slice(rows.start, rows.stop, down))[:, columns][:, ::across]
        return _with_gaps(picked)

    def means(self, maps: Maps, values_of: Callable[[Strip], np.ndarray]) -> np.ndarray:
        """Of the pixels that have data. NaN where under half of a block has."""
        (rows, columns), (down, _) = self.box, self.size
        height = down * max(STRIP_PIXELS // (down * maps.shape[1]), 1)
        spans = (slice(y, min(y + height, rows.stop)) for y in range(rows.start, rows.stop, height))
        strips = (_with_gaps(values_of(Strip(maps, span))[:, columns]) for span in spans)
        return np.concatenate(list(strips if self.size == (1, 1) else map(self._mean, strips)))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values)
        total, count = self._sum(np.where(known, values, 0)), self._sum(known.astype(np.float32))
        enough = 2 * count >= self._sum(np.ones(known.shape, np.float32))
        return np.where(enough, total / np.maximum(count, 1), np.nan)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        down, across = self.size
        rows = np.array([values[y : y + down].sum(axis=0) for y in range(0, len(values), down)])
        return np.add.reduceat(rows, range(0, values.shape[1], across), axis=1)


def _with_gaps(values: np.ndarray) -> np.ndarray:
    """NaN for what is masked or infinite."""
    floats = np.ma.filled(values.astype(np.result_type(values, np.float32), copy=False), np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)
