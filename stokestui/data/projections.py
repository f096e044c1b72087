"""Which place on the Sun each pixel shows, in an image of the sky or in a CEA map.

Coordinates come first in every array. Pixels are (column, row). A place is a Stonyhurst longitude
and latitude in radians, and is NaN off the limb and on the far side.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.ephemeris import SOLAR_RADIUS, observer_cards
from stokestui.data.fits.images import Cards, real
from stokestui.data.grids import PixelGrid
from stokestui.data.pointing import Pointing, matrix_of, origin_of, pointing_of
from stokestui.data.wcs import ARCSEC, card_number, pixel_steps

# Howard et al. (1990), less the Earth's motion: degrees a day, by powers of sin²(latitude).
SYNODIC_SPINS = (13.341, -2.119, -1.832)
# Degrees. A CRLN_OBS that leaves out the light's travel time is off by 0.08, which is over 1″.
SAME_MERIDIAN = 0.12
_NO_DATE = {"HGLT_OBS": 0.0, "DSUN_OBS": 1.496e11}
_OBSERVER_CARDS = ("HGLN_OBS", "HGLT_OBS", "CRLT_OBS", "DSUN_OBS", "RSUN_OBS")


@dataclass(frozen=True)
class Projection(ABC):
    """Pixels lie evenly in a plane, whose axes are west and north in radians of the sky."""

    origin: np.ndarray  # of pixel (0, 0) in the plane
    matrix: np.ndarray  # from a step in pixels to one in the plane
    observer: tuple[float, float]  # the place below the observer
    radius: float  # of the Sun, over its distance
    mjd: float | None

    @abstractmethod
    def place_at(self, plane: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def plane_at(self, place: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def axes(self, pixels: np.ndarray) -> np.ndarray:
        """(3, 3, ...): the field's x, y and z, each as radial, southward and westward parts."""

    def plane(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.T @ self.matrix.T + self.origin).T

    def pixels(self, plane: np.ndarray) -> np.ndarray:
        return ((plane.T - self.origin) @ np.linalg.inv(self.matrix).T).T

    def carried(self, plane: np.ndarray, other: "Projection") -> np.ndarray:
        """Where the other shows what lies here, which the Sun's rotation has moved meanwhile."""
        longitude, latitude = self.place_at(plane)
        spin = np.polynomial.polynomial.polyval(np.sin(latitude) ** 2, SYNODIC_SPINS)
        longitude = longitude + np.radians(spin) * self.days_until(other)
        return other.plane_at(np.array([longitude, latitude]))

    def pixels_in(self, other: "Projection", pixels: np.ndarray) -> np.ndarray:
        return other.pixels(self.carried(self.plane(pixels), other))

    def days_until(self, other: "Projection") -> float:
        return 0 if self.mjd is None or other.mjd is None else other.mjd - self.mjd

    def sight(self, pixels: np.ndarray) -> np.ndarray:
        """The direction to the observer, as radial, southward and westward parts."""
        longitude, latitude = self.place_at(self.plane(pixels))
        up, west, north = _seen_from((longitude, latitude), self.observer)
        toward = np.array([up - self.radius, -north, west])
        return toward / np.linalg.norm(toward, axis=0)

    def corrected(self, shift: np.ndarray, strain: np.ndarray, centre: np.ndarray) -> Self:
        """With each point of the plane moved by `shift + strain @ (point - centre)`."""
        origin = self.origin + shift + strain @ (self.origin - centre)
        return replace(self, origin=origin, matrix=self.matrix + strain @ self.matrix)


class SkyImage(Projection):
    """Helioprojective, with the field's z along the line of sight."""

    def place_at(self, plane: np.ndarray) -> np.ndarray:
        (x, y), distance = plane, 1 / self.radius
        inward = np.cos(x) * np.cos(y)
        with np.errstate(invalid="ignore"):
            ray = distance * inward - np.sqrt(1 - distance**2 * (1 - inward**2))
        up, west, north = distance - ray * inward, ray * np.cos(y) * np.sin(x), ray * np.sin(y)
        return _place_from(self.observer, up, west, north)

    def plane_at(self, place: np.ndarray) -> np.ndarray:
        up, west, north = _seen_from(self.observer, place)
        depth = np.where(up > self.radius, 1 / self.radius - up, np.nan)
        return np.array([np.arctan2(west, depth), np.arctan2(north, np.hypot(west, depth))])

    def axes(self, pixels: np.ndarray) -> np.ndarray:
        pointing = Pointing(self.origin, self.matrix, self.observer[1], self.radius)
        units = np.eye(3).reshape(3, 3, *[1] * (pixels.ndim - 1))
        return np.array([pointing.heliographic(unit, pixels[1], pixels[0]) for unit in units])


@dataclass(frozen=True)
class EqualAreaMap(Projection):
    """Cylindrical equal-area about its own centre (Sun 2013), with the field's z vertical.

    Its plane has the scale that the sky has at the centre of the disc.
    """

    centre: tuple[float, float]

    def place_at(self, plane: np.ndarray) -> np.ndarray:
        along, north = plane / self.radius
        with np.errstate(invalid="ignore"):
            ring = np.sqrt(1 - north**2)
        return _place_from(self.centre, ring * np.cos(along), ring * np.sin(along), north)

    def plane_at(self, place: np.ndarray) -> np.ndarray:
        up, west, north = _seen_from(self.centre, place)
        return np.array([np.arctan2(west, up), north]) * self.radius

    def axes(self, pixels: np.ndarray) -> np.ndarray:
        west_north_up = np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])
        return np.multiply.outer(west_north_up, np.ones(pixels.shape[1:]))


Angles = tuple[float, float] | tuple[np.ndarray, np.ndarray] | np.ndarray


def _seen_from(centre: Angles, place: Angles) -> np.ndarray:
    """The unit vector to a place, along the vertical, the west and the north at `centre`."""
    cos, sin, apart = np.cos(centre[1]), np.sin(centre[1]), place[0] - centre[0]
    ring, polar = np.cos(place[1]), np.sin(place[1])
    near = ring * np.cos(apart)
    return np.array([near * cos + polar * sin, ring * np.sin(apart), polar * cos - near * sin])


def _place_from(centre: Angles, up: np.ndarray, west: np.ndarray, north: np.ndarray) -> np.ndarray:
    """The reverse of `_seen_from`."""
    cos, sin = np.cos(centre[1]), np.sin(centre[1])
    near, polar = up * cos - north * sin, up * sin + north * cos
    return np.array([centre[0] + np.arctan2(west, near), np.arctan2(polar, np.hypot(west, near))])


def is_equal_area(cards: Cards) -> bool:
    return str(cards.get("CTYPE1")).upper() in ("CRLN-CEA", "HGLN-CEA")


def is_placed(cards: Cards) -> bool:
    """Whether the cards say where on the Sun the pixels lie."""
    on_sky = "CTYPE1" in cards and matrix_of(cards) is not None
    return is_equal_area(cards) or (on_sky and bool(np.isfinite(origin_of(cards)).all()))


def projections(*grids: PixelGrid) -> list[Projection]:
    """Of grids that are placed, on one Sun. One with no observer takes that of another."""
    # Headers differ in the Sun's radius by 0.4″. A CEA map was made with its own.
    ranked = sorted((grid.cards for grid in grids), key=is_equal_area, reverse=True)
    radius = next(filter(None, (real(cards, "RSUN_REF") for cards in ranked)), SOLAR_RADIUS)
    observers = [_observer(grid.cards) for grid in grids]
    usual = next(filter(None, observers), _NO_DATE)
    observers = [own or usual for own in observers]
    longitudes = [own.get("HGLN_OBS", 0) for own in observers]
    if any(real(grid.cards, "CRLN_OBS") is None for grid in grids):  # nothing to hold one against
        longitudes = [card_number(grid.cards, "HGLN_OBS", default=0) for grid in grids]
    if np.ptp(longitudes) < SAME_MERIDIAN:
        longitudes = [longitudes[0]] * len(grids)
    return [
        _projection(grid.name, {**grid.cards, **own, "HGLN_OBS": longitude, "RSUN_REF": radius})
        for grid, own, longitude in zip(grids, observers, longitudes, strict=True)
    ]


def _observer(cards: Cards) -> dict[str, float]:
    own = {key: value for key in _OBSERVER_CARDS if (value := real(cards, key)) is not None}
    if (mjd := real(cards, "MJD-OBS")) is not None:
        return observer_cards(mjd, cards) | own
    has_latitude = own.keys() & {"HGLT_OBS", "CRLT_OBS"}
    return own if has_latitude and own.keys() & {"DSUN_OBS", "RSUN_OBS"} else {}


def _projection(name: str, cards: Cards) -> Projection:
    matrix = matrix_of(cards)
    if matrix is None:
        matrix = ARCSEC * pixel_steps({"CUNIT1": "deg", "CUNIT2": "deg", **cards})
    pointing = pointing_of({"CUNIT1": "deg", "CUNIT2": "deg", **cards}, matrix)
    if pointing is None or not np.linalg.det(matrix):
        raise InputError(f"the header of {name} lacks one of CRPIX, CRVAL, CDELT and DSUN_OBS")
    below = cards["HGLN_OBS"]
    seen = (math.radians(below), pointing.latitude), pointing.radius, real(cards, "MJD-OBS")
    if not is_equal_area(cards):
        return SkyImage(origin_of(cards), matrix, *seen)
    longitude, latitude, *pixel = (
        card_number(cards, key) for key in ("CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2")
    )
    if str(cards["CTYPE1"]).upper().startswith("CRLN"):
        if (carrington := real(cards, "CRLN_OBS")) is None:
            raise InputError(f"{name} is a CEA map, and its header needs CRLN_OBS to place it")
        longitude += below - carrington
    matrix, centre = matrix * pointing.radius, (math.radians(longitude), math.radians(latitude))
    return EqualAreaMap(matrix @ (1 - np.array(pixel)), matrix, *seen, centre)
