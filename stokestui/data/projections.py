"""Which place on the Sun each pixel shows, in a CEA map or, with `pointing`, in the sky.

Coordinates come first in every array. Pixels are (column, row). A place is a unit vector (3, ...)
whose z is the Sun's axis, and is NaN off the limb and on the far side. Longitudes and latitudes are
in degrees. They may be Carrington's or Stonyhurst's, if all that are used together are of one kind.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.data.ephemeris import EARTH_SPIN, solar_radius, solar_spin
from stokestui.data.fits.images import Cards, real
from stokestui.data.wcs import ARCSEC, card_number, pixel_steps, reference_pixel, reference_value

LATITUDE_CARDS = "HGLT_OBS", "CRLT_OBS"  # the observer's, which are the same
_LONGITUDES = {"CRLN-CEA": "Carrington", "HGLN-CEA": "Stonyhurst"}


def axes_at(longitude: float, latitude: float) -> np.ndarray:
    """West, north and up, as rows."""
    lon, lat = math.radians(longitude), math.radians(latitude)
    west = np.array([-math.sin(lon), math.cos(lon), 0])
    up = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    return np.array([west, np.cross(up, west), up])


def local_axes(radial: np.ndarray, pole: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up, south and west, from the vertical and the Sun's axis in any one frame."""
    west = np.cross(pole, radial, axis=0)
    west /= np.maximum(np.linalg.norm(west, axis=0), 1e-12)
    return radial, np.cross(west, radial, axis=0), west


def degrees_of(place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude."""
    x, y, z = place
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def turned(place: np.ndarray, days: float) -> np.ndarray:
    """Where the Sun's rotation carries a place, in Stonyhurst's frame."""
    if not days:  # the usual case, which needs no sines
        return place
    x, y, z = place
    angle = np.radians(solar_spin(z) - EARTH_SPIN) * days
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([x * cos - y * sin, x * sin + y * cos, z])


class Observer(NamedTuple):
    """NaN stands for what is not known."""

    longitude: float = math.nan
    latitude: float = math.nan
    radius: float = math.nan  # of the Sun, over its distance
    mjd: float | None = None

    @classmethod
    def of(cls, cards: Cards, longitude: float) -> Self:
        if (distance := card_number(cards, "DSUN_OBS")) > 0:
            radius = solar_radius(cards) / distance
        else:
            radius = math.sin(card_number(cards, "RSUN_OBS") * ARCSEC)
        if radius <= 0 or radius >= 1:
            raise InputError("DSUN_OBS and RSUN_REF must be in metres, and RSUN_OBS in arcsec")
        return cls(longitude, card_number(cards, *LATITUDE_CARDS), radius, real(cards, "MJD-OBS"))

    @property
    def axes(self) -> np.ndarray:
        """The sky's west and north, and the direction from the Sun to the observer, as rows."""
        return axes_at(self.longitude, self.latitude)

    def mu(self, place: np.ndarray) -> np.ndarray:
        """The cosine of the angle between the vertical and the line of sight."""
        near = np.tensordot(self.axes[2], place, 1)
        return (near - self.radius) / np.sqrt(1 - 2 * self.radius * near + self.radius**2)


@dataclass(frozen=True)
class Plane:
    """Pixels, as (column, row), that lie evenly in a plane whose axes are west and north."""

    origin: np.ndarray  # of pixel (0, 0)
    matrix: np.ndarray  # from a step in pixels to one in the plane

    def plane(self, pixels: np.ndarray | tuple[ArrayLike, ArrayLike]) -> np.ndarray:
        """(2, ...): where the pixels lie. Their columns and rows are broadcast together."""
        columns, rows = map(np.asarray, pixels)
        steps = zip(self.origin, self.matrix, strict=True)
        return np.array([start + across * columns + up * rows for start, (across, up) in steps])

    def pixels(self, plane: np.ndarray) -> np.ndarray:
        return np.tensordot(np.linalg.inv(self.matrix), (plane.T - self.origin).T, 1)


@dataclass(frozen=True)
class Projection(Plane, ABC):
    """A plane whose points show places on the Sun."""

    observer: Observer

    @abstractmethod
    def place_at(self, plane: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def plane_at(self, place: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The radial, southward and westward components, from the field's x, y and z."""

    def axes(self, pixels: np.ndarray) -> np.ndarray:
        """(3, 3, ...): the field's x, y and z, each as radial, southward and westward parts."""
        units = np.multiply.outer(np.eye(3), np.ones(pixels.shape[1:]))
        return np.array([self.heliographic(unit, pixels[1], pixels[0]) for unit in units])

    def carried(self, plane: np.ndarray, other: "Projection") -> np.ndarray:
        """Where the other shows what lies here, which the Sun's rotation has moved meanwhile."""
        return other.plane_at(turned(self.place_at(plane), self.days_until(other)))

    def pixels_in(self, other: "Projection", pixels: np.ndarray) -> np.ndarray:
        return other.pixels(self.carried(self.plane(pixels), other))

    def days_until(self, other: "Projection") -> float:
        now, then = self.observer.mjd, other.observer.mjd
        return 0 if now is None or then is None else then - now

    def sight(self, pixels: np.ndarray) -> np.ndarray:
        """The direction to the observer, as radial, southward and westward parts."""
        axes = local_axes(self.place_at(self.plane(pixels)), np.array([0, 0, 1]))
        toward = np.array([np.tensordot(self.observer.axes[2], axis, 1) for axis in axes])
        toward[0] -= self.observer.radius
        return toward / np.linalg.norm(toward, axis=0)

    def corrected(self, shift: np.ndarray, strain: np.ndarray, centre: np.ndarray) -> Self:
        """With each point of the plane moved by `shift + strain @ (point - centre)`."""
        origin = self.origin + shift + strain @ (self.origin - centre)
        return replace(self, origin=origin, matrix=self.matrix + strain @ self.matrix)


@dataclass(frozen=True)
class EqualAreaMap(Projection):
    """Cylindrical equal-area about its own centre (Sun 2013), with the field's z vertical."""

    centre: tuple[float, float]  # the longitude and latitude of the plane's zero
    scale: float = 1  # the length in the plane of a radian on the Sun

    @classmethod
    def of(cls, cards: Cards) -> Self | None:
        """None unless the cards give a CEA grid. Its centre may be NaN, and it has no observer."""
        if not is_cea(cards):
            return None
        cards = {"CUNIT1": "deg", "CUNIT2": "deg", **cards}
        matrix = ARCSEC * pixel_steps(cards)
        origin = -matrix @ reference_pixel(cards)
        if not (np.isfinite(origin).all() and np.linalg.det(matrix)):
            return None
        longitude, latitude = reference_value(cards, "deg").tolist()
        return cls(origin, matrix, Observer(), (longitude, latitude))

    def seen_by(self, observer: Observer) -> Self:
        """With the scale that the sky has at the centre of the disc."""
        times = observer.radius / self.scale
        origin, matrix = times * self.origin, times * self.matrix
        return replace(self, origin=origin, matrix=matrix, observer=observer, scale=observer.radius)

    def place_at(self, plane: np.ndarray) -> np.ndarray:
        along, north = plane / self.scale
        with np.errstate(invalid="ignore"):
            ring = np.sqrt(1 - north**2)
        local = ring * np.sin(along), north, ring * np.cos(along)
        return np.tensordot(axes_at(*self.centre).T, local, 1)

    def plane_at(self, place: np.ndarray) -> np.ndarray:
        west, north, up = np.tensordot(axes_at(*self.centre), place, 1)
        return np.array([np.arctan2(west, up), north]) * self.scale

    def heliographic(self, field: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array([field[2], -field[1], field[0]])


def cea_longitudes(cards: Cards) -> str | None:
    """Whose longitudes a CEA map has: "Carrington" or "Stonyhurst". None for other maps."""
    return _LONGITUDES.get(str(cards.get("CTYPE1")).upper())


def is_cea(cards: Cards) -> bool:
    """Whether the maps lie on a cylindrical equal-area grid."""
    return cea_longitudes(cards) is not None
