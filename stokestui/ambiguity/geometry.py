"""The plane of the Sun's surface under an image, in the frame of BX, BY and BZ."""

import math
from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.pointing import Pointing, image_axes, matrix_of, pixel_size, pointing_of

LEAST_MU = 0.15  # nearer the limb, a plane says little about the surface


class SurfaceGeometry(NamedTuple):
    steps: np.ndarray  # (2, 2): its columns are the steps to the next column and row, on the image
    pointing: Pointing | None

    @classmethod
    def of(cls, cards: Cards) -> "SurfaceGeometry":
        matrix = matrix_of(cards)
        if matrix is None:
            return cls(np.eye(2), None)
        return cls(image_axes(matrix) @ matrix / pixel_size(matrix), pointing_of(cards))

    @property
    def solar_radius(self) -> float:
        """In pixels. Without a pointing the surface is flat."""
        sky = self.pointing
        return sky.observer.radius / pixel_size(sky.matrix) if sky else math.inf

    def plane(self, pixels: np.ndarray, corner: tuple[int, int] = (0, 0)) -> np.ndarray:
        """The vertical at the middle of the marked pixels, whose array starts at `corner`."""
        if self.pointing is None:
            return np.array([0.0, 0.0, 1.0])
        row, column = (
            np.average(start + np.arange(size), weights=pixels.sum(axis))
            for start, size, axis in zip(corner, pixels.shape, (1, 0), strict=True)
        )
        lean = self.pointing.normal(np.asarray(row), np.asarray(column))[:2]
        lean /= max(1, math.sqrt(lean @ lean / (1 - LEAST_MU**2)))
        return np.append(lean, math.sqrt(1 - lean @ lean))

    def gradients(self, normal: np.ndarray) -> np.ndarray:
        """(3, 2): the gradients of the column and row numbers within the plane of this normal."""
        on_plane = np.vstack([self.steps, -normal[:2] @ self.steps / normal[2]])
        return np.linalg.pinv(on_plane).T
