"""Where each pixel lies on the Sun.

Vectors have their components first, in the frame of BX, BY and BZ: along the image's x axis,
across it toward the image's y axis, and toward the observer.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.ephemeris import SOLAR_RADIUS
from stokestui.data.fits.images import Cards
from stokestui.data.wcs import ARCSEC, card_number, first_place, pixel_steps

SYNODIC_SPIN = math.radians(13.2)  # a day, at the latitudes of spots
_USUAL_UNITS = {"CUNIT1": "arcsec", "CUNIT2": "arcsec"}
_SOLAR_AXES = ("HPLN", "HPLT", "SOLAR")


class Pointing(NamedTuple):
    """Angles are in radians. The sky's axes are solar west and north."""

    origin: np.ndarray  # of pixel (0, 0)
    matrix: np.ndarray  # from a step in (column, row) to one on the sky
    latitude: float  # of the observer
    radius: float  # of the Sun, over its distance

    def normal(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The local vertical, which is NaN off the limb."""
        return self._on_image(self._normal(*self._angles(rows, columns)))

    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The radial, southward and westward components."""
        x, y = self._angles(rows, columns)
        radial, pole = self._normal(x, y), self._pole(x, y)
        west = np.cross(pole, radial, axis=0)
        west /= np.maximum(np.linalg.norm(west, axis=0), 1e-12)
        south = np.cross(west, radial, axis=0)
        return np.array([(self._on_image(axis) * field).sum(0) for axis in (radial, south, west)])

    def drift(self, place: np.ndarray, days: float) -> np.ndarray:
        """How far on the sky the Sun's rotation carries this place. Off the limb, nowhere."""
        before, pole = self._normal(*place), self._pole(*np.zeros(2))
        along, angle = pole * (pole @ before), SYNODIC_SPIN * days
        after = (
            along + (before - along) * math.cos(angle) + np.cross(pole, before) * math.sin(angle)
        )
        return np.nan_to_num(after - before)[:2] * self.radius

    def _angles(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Over half a degree, the projections differ from this linear one by under 0.01″.
        x, y = (
            start + step[0] * columns + step[1] * rows
            for start, step in zip(self.origin, self.matrix, strict=True)
        )
        return x, y

    def _normal(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        west, north = np.sin(x) / self.radius, np.sin(y) * np.cos(x) / self.radius
        with np.errstate(invalid="ignore"):
            return np.array([west, north, np.sqrt(1 - west**2 - north**2)])

    def _pole(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The rotation axis, seen along each pixel's own line of sight."""
        up, near = math.cos(self.latitude), math.sin(self.latitude)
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


def origin_of(cards: Cards) -> np.ndarray:
    """Where pixel (0, 0) lies, in radians west and north. NaN if the cards do not say."""
    return ARCSEC * first_place({**_USUAL_UNITS, **cards})


def pointing_of(cards: Cards, matrix: np.ndarray) -> Pointing | None:
    origin = origin_of(cards)
    latitude = math.radians(card_number(cards, "HGLT_OBS", "CRLT_OBS"))
    if (distance := card_number(cards, "DSUN_OBS")) > 0:
        radius = card_number(cards, "RSUN_REF", default=SOLAR_RADIUS) / distance
    else:
        radius = math.sin(card_number(cards, "RSUN_OBS") * ARCSEC)
    if not np.isfinite([*origin, latitude, radius]).all():
        return None
    if not 0 < radius < 1:
        raise InputError("DSUN_OBS and RSUN_REF must be in metres, and RSUN_OBS in arcsec")
    return Pointing(origin, matrix, latitude, radius)
