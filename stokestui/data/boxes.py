"""Rectangular parts of maps, read without the rest. Their spans have a start and a stop."""

from collections.abc import Sequence

import numpy as np

from stokestui.data.fits.mapfile import Box
from stokestui.data.maps import Maps, Strip
from stokestui.data.strips import strips_of


def pixels_of(box: Box) -> np.ndarray:
    """(2, rows, columns): the column and the row of each pixel."""
    return np.mgrid[box][::-1].astype(float)


def whole(shape: Sequence[int]) -> Box:
    return slice(0, shape[0]), slice(0, shape[1])


class Part(Strip):
    """A box of every map. Each is read once, when it is asked for."""

    def __init__(self, maps: Maps, box: Box) -> None:
        super().__init__(maps, box[0])
        self._columns = box[1]
        self._read: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            spans = strips_of(range(self.span.start, self.span.stop), self.maps.shape[1])
            # Copies, as a view would keep its whole rows in memory.
            parts = [self.maps.rows(name, span)[:, self._columns].copy() for span in spans]
            self._read[name] = np.concatenate(parts)
        return self._read[name]
