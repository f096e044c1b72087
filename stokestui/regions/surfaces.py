"""Where the pixels of an image lie on the Sun: as a telescope sees it, or on a CEA grid.

A place is a unit vector (3, ...) in Carrington's frame, or in Stonyhurst's for undated maps.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import rotated_grid
from stokestui.data.ephemeris import SOLAR_RADIUS, observer_cards
from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.pointing import Pointing, matrix_of, pointing_of
from stokestui.data.vectors import is_cea
from stokestui.data.wcs import ARCSEC, card_number, pixel_steps

AU = 149_597_870_700.0  # m
LEAST_MU = 0.1  # nearer the limb, a pixel is a smear
Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns, counted from 0


def axes_at(longitude: float, latitude: float) -> np.ndarray:
    """West, north and up as rows, at a place in degrees."""
    lon, lat = math.radians(longitude), math.radians(latitude)
    west = np.array([-math.sin(lon), math.cos(lon), 0])
    up = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    return np.array([west, np.cross(up, west), up])


def degrees_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude."""
    x, y, z = places
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def day_of(cards: Cards) -> float:
    """The MJD, or NaN."""
    return card_number(cards, "MJD-AVG", "MJD-OBS")


def central_meridian(cards: Cards) -> float:
    """The observer's longitude in degrees."""
    stonyhurst = card_number(cards, "HGLN_OBS", default=0)
    if math.isnan(day := day_of(cards)):
        return stonyhurst
    if math.isfinite(carrington := card_number(cards, "CRLN_OBS")):
        return carrington
    distance = card_number(cards, "DSUN_OBS", default=AU)
    zero = observer_cards(day, {"CRLN_OBS": 0, "CRLT_OBS": 0, "DSUN_OBS": distance})["HGLN_OBS"]
    return (stonyhurst - zero) % 360


def solar_radius(cards: Cards) -> float:
    """In metres."""
    return card_number(cards, "RSUN_REF", default=SOLAR_RADIUS)


class Disc(NamedTuple):
    """An image of the Sun as an observer sees it."""

    pointing: Pointing
    meridian: float  # degrees

    @property
    def _axes(self) -> np.ndarray:
        return axes_at(self.meridian, math.degrees(self.pointing.latitude))

    def places(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """NaN at the limb and beyond."""
        origin, matrix, _, radius = self.pointing
        x, y = (
            at + step[0] * columns + step[1] * rows for at, step in zip(origin, matrix, strict=True)
        )
        west, north, away = np.cos(y) * np.sin(x), np.sin(y), np.cos(y) * np.cos(x)
        squared = 1 - (west**2 + north**2) / radius**2
        length = away / radius - np.sqrt(np.where(squared >= LEAST_MU**2, squared, np.nan))
        seen = np.array([length * west, length * north, 1 / radius - length * away])
        return np.tensordot(self._axes.T, seen, 1)

    def pixels(self, places: np.ndarray) -> Pixels:
        """NaN at the limb and on the far side."""
        origin, matrix, _, radius = self.pointing
        west, north, near = np.tensordot(self._axes, places, 1)
        depth = 1 / radius - near
        length = np.sqrt(west**2 + north**2 + depth**2)
        angles = np.array(
            [np.arctan2(west, depth) - origin[0], np.arcsin(north / length) - origin[1]]
        )
        angles[:, (near / radius - 1) / length < LEAST_MU] = np.nan
        columns, rows = np.tensordot(np.linalg.inv(matrix), angles, 1)
        return rows, columns

    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.pointing.heliographic(field, rows, columns)


class Cea(NamedTuple):
    """A cylindrical equal-area grid whose own equator runs west through its reference point."""

    longitude: float  # degrees, of the reference point
    latitude: float
    pixel: float  # degrees
    shape: tuple[int, ...]
    reference: tuple[float, float]  # its row and column

    @classmethod
    def around(
        cls, longitude: float, latitude: float, pixel: float, rows: int, columns: int
    ) -> "Cea":
        return cls(longitude, latitude, pixel, (rows, columns), ((rows - 1) / 2, (columns - 1) / 2))

    def places(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        step = math.radians(self.pixel)
        y, x = np.broadcast_arrays(
            step * (rows - self.reference[0]), step * (columns - self.reference[1])
        )
        across = np.sqrt(np.maximum(1 - y**2, 0))
        local = np.array([across * np.sin(x), y, across * np.cos(x)])
        return np.tensordot(axes_at(self.longitude, self.latitude).T, local, 1)

    def all_places(self) -> np.ndarray:
        return self.places(*np.indices(self.shape, sparse=True))

    def pixels(self, places: np.ndarray) -> Pixels:
        west, north, up = np.tensordot(axes_at(self.longitude, self.latitude), places, 1)
        step = math.radians(self.pixel)
        return north / step + self.reference[0], np.arctan2(west, up) / step + self.reference[1]

    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array([field[2], -field[1], field[0]])

    def cards(self, dated: bool) -> NewCards:
        frame = "CR" if dated else "HG"
        return {
            "CTYPE1": f"{frame}LN-CEA", "CTYPE2": f"{frame}LT-CEA",
            "CUNIT1": "deg", "CUNIT2": "deg", "CDELT1": self.pixel, "CDELT2": self.pixel,
            "CRPIX1": self.reference[1] + 1, "CRPIX2": self.reference[0] + 1,
            "CRVAL1": self.longitude, "CRVAL2": self.latitude,
        }  # fmt: skip


Surface = Disc | Cea


def surface_of(cards: Cards, shape: tuple[int, ...]) -> Surface | None:
    """None if the cards do not say where the pixels lie."""
    if is_cea(cards):
        return _cea_of(cards, shape)
    matrix = matrix_of(cards)
    pointing = None if matrix is None else pointing_of(cards, matrix)
    return pointing and Disc(pointing, central_meridian(cards))


def at_disc_centre(shape: tuple[int, ...], scale: float) -> NewCards:
    """The cards of a frame there, north up and seen from 1 AU, with pixels of `scale` arcsec."""
    centre = {"CRPIX1": (shape[1] + 1) / 2, "CRPIX2": (shape[0] + 1) / 2, "CRVAL1": 0, "CRVAL2": 0}
    return rotated_grid((scale, scale), 0) | centre | {"HGLT_OBS": 0.0, "DSUN_OBS": AU}


def _cea_of(cards: Cards, shape: tuple[int, ...]) -> Cea:
    steps = np.degrees(ARCSEC * pixel_steps({"CUNIT1": "deg", "CUNIT2": "deg", **cards}))
    pixel = round(float(steps[0, 0]), 8)  # JSOC writes 0.0299999993
    if not (pixel > 0 and np.allclose(steps, pixel * np.eye(2), atol=1e-4 * pixel)):
        raise InputError(
            "a CEA grid must have square pixels in degrees, with west to the right and north up;"
            " see CDELT1, CDELT2 and CROTA2"
        )
    longitude, latitude = (card_number(cards, f"CRVAL{axis}", default=0) for axis in (1, 2))
    if str(cards["CTYPE1"]).upper().startswith("HG"):
        longitude += central_meridian(cards) - card_number(cards, "HGLN_OBS", default=0)
    row, column = (
        card_number(cards, f"CRPIX{axis}", default=(length + 1) / 2) - 1
        for axis, length in zip((2, 1), shape, strict=True)
    )
    return Cea(longitude, latitude, pixel, shape, (row, column))
