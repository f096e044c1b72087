"""An image of the Sun in the sky.

The field's vectors have their components first, in the frame of BX, BY and BZ: along the image's
x axis, across it toward the image's y axis, and toward the observer.
"""

import math

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.projections import (
    LATITUDE_CARDS,
    Observer,
    Plane,
    Projection,
    local_axes,
    turned,
)
from stokestui.data.wcs import ARCSEC, card_number, first_place, pixel_steps

_USUAL_UNITS = {"CUNIT1": "arcsec", "CUNIT2": "arcsec"}
_SOLAR_AXES = ("HPLN", "HPLT", "SOLAR")


class Pointing(Projection):
    """Its plane is helioprojective, in radians.

    Over half a degree, the projections that a header may name differ from it by under 0.01″.
    """

    def place_at(self, plane: np.ndarray) -> np.ndarray:
        (x, y), distance = plane, 1 / self.observer.radius
        inward = np.cos(x) * np.cos(y)
        with np.errstate(invalid="ignore"):
            ray = distance * inward - np.sqrt(1 - distance**2 * (1 - inward**2))
        seen = ray * np.cos(y) * np.sin(x), ray * np.sin(y), distance - ray * inward
        return np.tensordot(self.observer.axes.T, seen, 1)

    def plane_at(self, place: np.ndarray) -> np.ndarray:
        (west, north, up), radius = np.tensordot(self.observer.axes, place, 1), self.observer.radius
        depth = np.where(up > radius, 1 / radius - up, np.nan)
        return np.array([np.arctan2(west, depth), np.arctan2(north, np.hypot(west, depth))])

    def drift(self, plane: np.ndarray, days: float) -> np.ndarray:
        """How far the rotation carries a point, even to the far side. Off the limb, nowhere."""
        place = self.place_at(plane)
        moved = self.observer.axes[:2] @ (turned(place, days) - place)
        return np.nan_to_num(moved) * self.observer.radius

    def normal(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The local vertical, which is NaN off the limb."""
        return self._on_image(self._normal(*self.plane((columns, rows))))

    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x, y = self.plane((columns, rows))
        axes = local_axes(self._normal(x, y), self._pole(x, y))
        return np.array([(self._on_image(axis) * field).sum(0) for axis in axes])

    def _normal(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        west, north = np.array([np.sin(x), np.sin(y) * np.cos(x)]) / self.observer.radius
        with np.errstate(invalid="ignore"):
            return np.array([west, north, np.sqrt(1 - west**2 - north**2)])

    def _pole(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The rotation axis, seen along each pixel's own line of sight."""
        _, up, near = self.observer.axes[:, 2]
        toward, cos, sin = near * np.cos(x), np.cos(y), np.sin(y)
        return np.array([near * np.sin(x), up * cos + toward * sin, toward * cos - up * sin])

    def _on_image(self, vector: np.ndarray) -> np.ndarray:
        x, y = (west * vector[0] + north * vector[1] for west, north in image_axes(self.matrix))
        return np.array([x, y, vector[2]])


def pixel_size(matrix: np.ndarray) -> float:
    return math.sqrt(abs(np.linalg.det(matrix)))


def image_axes(matrix: np.ndarray) -> np.ndarray:
    """The directions of BX and BY on the sky, as rows. They follow a mirrored image."""
    x = matrix[:, 0] / np.linalg.norm(matrix[:, 0])
    return np.array([x, np.sign(np.linalg.det(matrix)) * np.array([-x[1], x[0]])])


def matrix_of(cards: Cards) -> np.ndarray | None:
    """From a step in (column, row) to radians west and north, if the cards say."""
    matrix = ARCSEC * pixel_steps({**_USUAL_UNITS, **cards})
    is_solar = str(cards.get("CTYPE1", "HPLN")).upper().startswith(_SOLAR_AXES)
    return matrix if is_solar and np.isfinite(matrix).all() and np.linalg.det(matrix) else None


def sky_plane(cards: Cards) -> Plane | None:
    """In radians, if the cards name their axes as the sky's and say where the pixels lie."""
    return _plane(cards) if "CTYPE1" in cards else None


def _plane(cards: Cards) -> Plane | None:
    matrix, origin = matrix_of(cards), ARCSEC * first_place({**_USUAL_UNITS, **cards})
    return Plane(origin, matrix) if matrix is not None and np.isfinite(origin).all() else None


def pointing_of(cards: Cards, longitude: float = 0) -> Pointing | None:
    """None unless the cards place the pixels and the observer, who is put at `longitude`."""
    if (plane := _plane(cards)) is None or math.isnan(card_number(cards, *LATITUDE_CARDS)):
        return None
    observer = Observer.of(cards, longitude)
    return None if math.isnan(observer.radius) else Pointing(plane.origin, plane.matrix, observer)
