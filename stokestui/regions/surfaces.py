"""What a region's pixels lie on: an image of the sky, or a CEA grid.

Longitudes are Carrington's, or Stonyhurst's for undated maps.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import rotated_grid
from stokestui.data.ephemeris import observer_cards
from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.pointing import Pointing, pointing_of
from stokestui.data.projections import EqualAreaMap, Observer, Projection, cea_longitudes, is_cea
from stokestui.data.wcs import card_number

AU = 149_597_870_700.0  # m
LEAST_MU = 0.1  # nearer the limb, a pixel is a smear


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

    def all_places(self) -> np.ndarray:
        return places_at(self, *np.indices(self.shape, sparse=True))

    def cards(self, dated: bool) -> NewCards:
        frame = "CR" if dated else "HG"
        return {
            "CTYPE1": f"{frame}LN-CEA", "CTYPE2": f"{frame}LT-CEA",
            "CUNIT1": "deg", "CUNIT2": "deg", "CDELT1": self.pixel, "CDELT2": self.pixel,
            "CRPIX1": self.reference[1] + 1, "CRPIX2": self.reference[0] + 1,
            "CRVAL1": self.longitude, "CRVAL2": self.latitude,
        }  # fmt: skip


Surface = Pointing | Cea


def surface_of(cards: Cards, shape: tuple[int, ...]) -> Surface | None:
    """None if the cards do not say where the pixels lie."""
    return _cea_of(cards, shape) if is_cea(cards) else pointing_of(cards, central_meridian(cards))


def projection_of(surface: Surface) -> Projection:
    if isinstance(surface, Pointing):
        return surface
    matrix = math.radians(surface.pixel) * np.eye(2)
    centre = surface.longitude, surface.latitude
    return EqualAreaMap(-matrix @ surface.reference[::-1], matrix, Observer(), centre)


def places_at(surface: Surface, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(3, ...). In an image of the sky, NaN at the limb and beyond."""
    projection = projection_of(surface)
    return _clear(surface, projection.place_at(projection.plane((columns, rows))))


def pixels_at(surface: Surface, places: np.ndarray) -> np.ndarray:
    """Rows and columns. In an image of the sky, NaN at the limb and on the far side."""
    projection = projection_of(surface)
    return projection.pixels(projection.plane_at(_clear(surface, places)))[::-1]


def _clear(surface: Surface, places: np.ndarray) -> np.ndarray:
    if isinstance(surface, Cea):
        return places
    return np.where(surface.observer.mu(places) < LEAST_MU, np.nan, places)


def at_disc_centre(shape: tuple[int, ...], scale: float) -> NewCards:
    """The cards of a frame there, north up and seen from 1 AU, with pixels of `scale` arcsec."""
    centre = {"CRPIX1": (shape[1] + 1) / 2, "CRPIX2": (shape[0] + 1) / 2, "CRVAL1": 0, "CRVAL2": 0}
    return rotated_grid((scale, scale), 0) | centre | {"HGLT_OBS": 0.0, "DSUN_OBS": AU}


def _cea_of(cards: Cards, shape: tuple[int, ...]) -> Cea:
    """Cards that do not place the grid put its middle at longitude and latitude 0."""
    usual = {"CRPIX1": (shape[1] + 1) / 2, "CRPIX2": (shape[0] + 1) / 2, "CRVAL1": 0, "CRVAL2": 0}
    cards = {**cards, **{key: card_number(cards, key, default=usual[key]) for key in usual}}
    found = EqualAreaMap.of(cards)
    steps = np.degrees(found.matrix) if found else np.zeros((2, 2))
    pixel = round(float(steps[0, 0]), 8)  # JSOC writes 0.0299999993
    if not (found and pixel > 0 and np.allclose(steps, pixel * np.eye(2), atol=1e-4 * pixel)):
        raise InputError(
            "a CEA grid must have square pixels in degrees, with west to the right and north up;"
            " see CDELT1, CDELT2 and CROTA2"
        )
    longitude, latitude = found.centre
    if cea_longitudes(cards) == "Stonyhurst":
        longitude += central_meridian(cards) - card_number(cards, "HGLN_OBS", default=0)
    return Cea(longitude, latitude, pixel, shape, (cards["CRPIX2"] - 1, cards["CRPIX1"] - 1))
