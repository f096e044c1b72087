"""Where each pixel lies on the Sun.

Vectors have their components first, in the frame of BX, BY and BZ: along the image's x axis,
across it toward the image's y axis, and toward the observer.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.errors import InputError
from stokestui.fitsfile import Cards

SOLAR_RADIUS = 6.957e8  # m
LEAST_MU = 0.15  # nearer the limb, a plane says little about the surface
_ARCSEC = math.radians(1 / 3600)
_RADIANS = {"arcsec": _ARCSEC, "arcmin": 60 * _ARCSEC, "deg": 3600 * _ARCSEC, "rad": 1.0}
_SOLAR_AXES = ("HPLN", "SOLAR")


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
        x, y = (west * vector[0] + north * vector[1] for west, north in _axes(self.matrix))
        return np.array([x, y, vector[2]])


class Geometry(NamedTuple):
    steps: np.ndarray  # (2, 2): its columns are the steps to the next column and row, on the image
    pointing: Pointing | None

    @classmethod
    def of(cls, cards: Cards) -> "Geometry":
        matrix = _matrix(cards)
        if matrix is None:
            return cls(np.eye(2), None)
        return cls(_axes(matrix) @ matrix / _pixel(matrix), _pointing(cards, matrix))

    @property
    def solar_radius(self) -> float:
        """In pixels. Without a pointing the surface is flat."""
        return self.pointing.radius / _pixel(self.pointing.matrix) if self.pointing else math.inf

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


def _pixel(matrix: np.ndarray) -> float:
    return math.sqrt(abs(np.linalg.det(matrix)))


def _axes(matrix: np.ndarray) -> np.ndarray:
    """The directions of BX and BY on the sky, as rows. They follow a mirrored image."""
    x = matrix[:, 0] / np.linalg.norm(matrix[:, 0])
    return np.array([x, np.sign(np.linalg.det(matrix)) * np.array([-x[1], x[0]])])


def _number(cards: Cards, *keys: str, default: float = math.nan) -> float:
    """The first of these cards that holds a number."""
    values = (cards.get(key) for key in keys)
    return next((float(value) for value in values if isinstance(value, int | float)), default)


def _units(cards: Cards) -> np.ndarray:
    names = (str(cards.get(f"CUNIT{i}", "arcsec")).strip().lower() for i in (1, 2))
    return np.array([_RADIANS.get(name.removesuffix("s"), math.nan) for name in names])


def _matrix(cards: Cards) -> np.ndarray | None:
    if not str(cards.get("CTYPE1", "HPLN")).upper().startswith(_SOLAR_AXES):
        return None

    def given(name: str, diagonal: float) -> np.ndarray | None:
        keys = {f"{name}{i}_{j}": diagonal * (i == j) for i in (1, 2) for j in (1, 2)}
        values = [_number(cards, key, default=default) for key, default in keys.items()]
        return np.reshape(values, (2, 2)) if any(key in cards for key in keys) else None

    scale = np.diag([_number(cards, "CDELT1"), _number(cards, "CDELT2")])
    if (pc := given("PC", 1)) is not None:
        matrix = scale @ pc
    elif (cd := given("CD", 0)) is not None:
        matrix = cd
    else:
        roll = math.radians(_number(cards, "CROTA2", default=0))
        matrix = [[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]] @ scale
    matrix = _units(cards)[:, None] * matrix
    return matrix if np.isfinite(matrix).all() and np.linalg.det(matrix) else None


def _pointing(cards: Cards, matrix: np.ndarray) -> Pointing | None:
    value, pixel = (
        np.array([_number(cards, f"{key}{i}") for i in (1, 2)]) for key in ("CRVAL", "CRPIX")
    )
    value = (value * _units(cards) + math.pi) % math.tau - math.pi  # east may be given as 359.9°
    latitude = math.radians(_number(cards, "HGLT_OBS", "CRLT_OBS"))
    if (distance := _number(cards, "DSUN_OBS")) > 0:
        radius = _number(cards, "RSUN_REF", default=SOLAR_RADIUS) / distance
    else:
        radius = math.sin(_number(cards, "RSUN_OBS") * _ARCSEC)
    if not np.isfinite([*value, *pixel, latitude, radius]).all():
        return None
    if not 0 < radius < 1:
        raise InputError("DSUN_OBS and RSUN_REF must be in metres, and RSUN_OBS in arcsec")
    return Pointing(value - matrix @ (pixel - 1), matrix, latitude, radius)
