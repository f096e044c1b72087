"""Where the pixels of maps lie on a figure's axes, which always run toward west and north."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Box
from stokestui.data.pointing import Pointing, image_axes, pointing_of, sky_plane
from stokestui.data.projections import EqualAreaMap, Plane, cea_longitudes
from stokestui.data.wcs import ARCSEC

_AXES = {"sky": ("Solar ", "arcsec"), "cea": ("CEA ", "degrees"), "pixels": ("", "pixels")}


class Placement(NamedTuple):
    grid: Literal["sky", "cea", "pixels"]
    origin: np.ndarray  # of pixel (0, 0)
    steps: np.ndarray  # (2, 2): its columns are the steps to the next column and row
    references: tuple[str, str] = ("", "")  # what x and y count from, if that needs saying
    pointing: Pointing | None = None

    @classmethod
    def of(cls, cards: Cards) -> "Placement":
        if sky := sky_plane(cards):
            return cls("sky", sky.origin / ARCSEC, sky.matrix / ARCSEC, pointing=pointing_of(cards))
        if cea := EqualAreaMap.of(cards):
            references = _references(cards, *cea.centre)
            return cls("cea", np.degrees(cea.origin), np.degrees(cea.matrix), references)
        return cls("pixels", np.zeros(2), np.eye(2))

    def labels(self, brief: bool = False) -> list[str]:
        """Of x and y."""
        kind, unit = _AXES[self.grid]
        starts = (f" from {each}" if each and not brief else "" for each in self.references)
        return [f"{kind}{axis} ({unit}{start})" for axis, start in zip("xy", starts, strict=True)]

    def at(self, columns: ArrayLike, rows: ArrayLike) -> np.ndarray:
        """(2, ...): x and y on the axes."""
        return Plane(self.origin, self.steps).plane((columns, rows))

    def turned(self, vectors: np.ndarray) -> np.ndarray:
        """From BX + i·BY to the components along the axes."""
        x, y = (complex(*axis) for axis in image_axes(self.steps))
        return vectors.real * x + vectors.imag * y

    def bounds(self, shape: tuple[int, ...]) -> np.ndarray:
        """(2, 2): the lowest and highest x, and y, that a frame reaches."""
        corners = self.at([-0.5, shape[1] - 0.5], [[-0.5], [shape[0] - 0.5]]).reshape(2, -1)
        return np.column_stack([corners.min(axis=1), corners.max(axis=1)])

    def pixels_in(self, view: np.ndarray, shape: tuple[int, ...]) -> Box:
        """The rows and columns that cover a view such as `bounds` gives."""
        corners = np.reshape(np.meshgrid(*view), (2, -1))
        pixels = Plane(self.origin, self.steps).pixels(corners)[::-1] + 0.5
        rows, columns = (
            slice(max(math.floor(ends.min()), 0), min(math.ceil(ends.max()), length))
            for ends, length in zip(pixels.round(6), shape, strict=True)
        )
        if rows.start >= rows.stop or columns.start >= columns.stop:
            x, y = (f"{low:.5g} to {high:.5g}" for low, high in self.bounds(shape))
            unit = _AXES[self.grid][1]
            raise InputError(f"box: lies outside the maps, whose x is {x} and y {y} {unit}")
        return rows, columns

    @property
    def turn_note(self) -> str:
        """For maps that count from the image's axes, which are not those of the figure."""
        roll = round(math.degrees(math.atan2(self.steps[1, 0], self.steps[0, 0])), 1) % 360
        is_mirrored = np.linalg.det(self.steps) < 0
        if not (roll or is_mirrored):
            return ""
        sense = "clockwise" if is_mirrored else "anticlockwise"
        return f"Azimuths run {sense} from the frame's x, {roll:.1f}° north of west."

    @property
    def limb(self) -> float | None:
        """The radius of the Sun's disc, in arcsec."""
        return math.asin(self.pointing.observer.radius) / ARCSEC if self.pointing else None


def _references(cards: Cards, longitude: float, latitude: float) -> tuple[str, str]:
    """A CEA map's axes count from its centre. Away from that, its rows are not parallels."""
    if math.isnan(longitude + latitude):
        return "", ""
    side = "S" if latitude < 0 else "N"
    return (
        f"{cea_longitudes(cards)} longitude {round(longitude, 1) % 360:.1f}°",
        f"{abs(latitude):.1f}° {side}",
    )
