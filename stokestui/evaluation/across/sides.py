"""Two sets of maps that lie on the Sun, and the part that they share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from stokestui.data.boxes import Part, pixels_of, whole
from stokestui.data.fits.mapfile import Box
from stokestui.data.grids import PixelGrid
from stokestui.data.maps import Maps
from stokestui.data.matching import along_sight
from stokestui.data.pointing import pixel_size
from stokestui.data.projections import EqualAreaMap, Projection
from stokestui.data.resampling import Layers, area_sums

TRANSVERSE = ("BX_RESOLVED", "BY_RESOLVED")
SAME_DAYS = 0.01  # in which the Sun turns by 0.13°
OUTLINE, COVER_POINTS = 65, 100  # points along each side of a frame


def flux_vector(side: "Side", maps: Mapping[str, np.ndarray]) -> np.ndarray:
    """The resolved flux density in a part of a side's maps, along its projection's axes."""
    if side.is_remapped:
        vector = maps["BPHI"], -maps["BTHETA"], maps["BR"]
        return np.array(vector) * maps.get("FILLING_FACTOR", 1)
    x, y = (maps[name] * maps.get("FILLING_FACTOR", 1) for name in TRANSVERSE)
    return np.array([x, y, along_sight(maps)])


class Side(NamedTuple):
    name: str  # for messages
    maps: Maps
    projection: Projection

    @property
    def grid(self) -> PixelGrid:
        return PixelGrid(self.name, self.maps.shape, self.maps.cards)

    @property
    def is_remapped(self) -> bool:
        return isinstance(self.projection, EqualAreaMap)

    @property
    def is_resolved(self) -> bool:
        return self.is_remapped or all(name in self.maps for name in TRANSVERSE)

    @property
    def pixel(self) -> float:
        """Its size on the sky, in radians."""
        mu = self.projection.sight(self.grid.centre)[0] if self.is_remapped else 1
        return pixel_size(self.projection.matrix) * math.sqrt(max(mu, 0.05))

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        return (abs(pixels.T - self.grid.centre) < self.grid.centre + 0.51).all(axis=-1).T

    def outline(self) -> np.ndarray:
        """(2, point): points of its plane, all over the frame and along its edges."""
        ticks = (np.linspace(-0.5, length - 0.5, OUTLINE) for length in self.maps.shape[::-1])
        return self.projection.plane(np.reshape(np.meshgrid(*ticks), (2, -1)))

    def magnetogram(self, window: "Window", viewer: Projection) -> np.ndarray:
        """The flux density along the viewer's line of sight, averaged over the window's pixels.

        A field that is not resolved is known only along its own.
        """
        is_later = abs(self.projection.days_until(viewer)) > SAME_DAYS
        if not (self.is_remapped or (is_later and self.is_resolved)):
            return self._means(window, 1, lambda maps: along_sight(maps)[None])[0]
        vector = self._means(window, 3, partial(flux_vector, self))
        vector[:2] = np.nan_to_num(vector[:2])  # pixels that were left unresolved
        pixels = pixels_of(whole(window.shape))
        axes = self.projection.axes(window.projection.pixels_in(self.projection, pixels))
        sight = viewer.sight(window.projection.pixels_in(viewer, pixels))
        return np.einsum("i...,ik...,k...->...", vector, axes, sight).astype(np.float32)

    def _means(
        self, window: "Window", count: int, images: Callable[[Part], np.ndarray]
    ) -> np.ndarray:
        layers = Layers(count, self.maps.shape, lambda box: images(Part(self.maps, box)))
        locate = partial(window.projection.pixels_in, self.projection)
        return area_sums(layers, locate, whole(window.shape)).mean()


class Window(NamedTuple):
    """A grid on which the two sides are held against each other."""

    projection: Projection
    shape: tuple[int, ...]

    @classmethod
    def of(cls, projection: Projection, box: Box, binning: int = 1) -> "Window":
        first = np.array([span.start for span in box[::-1]]) + (binning - 1) / 2
        origin, matrix = projection.plane(first), projection.matrix * binning
        shape = tuple(max((span.stop - span.start) // binning, 2) for span in box)
        return cls(replace(projection, origin=origin, matrix=matrix), shape)


def covered(side: Side, other: Side) -> float:
    """The share of a side's frame that lies in the other's."""
    shares = (np.indices((COVER_POINTS, COVER_POINTS)) + 0.5) / COVER_POINTS
    pixels = shares.reshape(2, -1) * np.reshape(side.maps.shape[::-1], (2, 1)) - 0.5
    return float(other.holds(side.projection.pixels_in(other.projection, pixels)).mean())


def shared_box(source: Side, target: Side, margin: int = 0) -> Box | None:
    """The target's rows and columns that the source reaches."""
    # Either frame may be so much the smaller that the other's points miss it.
    theirs = target.projection.pixels(
        source.projection.carried(source.outline(), target.projection)
    )
    ours = target.projection.pixels(target.outline())
    points = np.hstack([theirs, ours])
    there = target.projection.pixels_in(source.projection, points)
    points = points[:, target.holds(points) & source.holds(there)]
    if not points.size:
        return None
    first, last = np.rint(points.min(axis=1)) - margin, np.rint(points.max(axis=1)) + margin
    spans = zip(first[::-1], last[::-1], target.maps.shape, strict=True)
    rows, columns = (slice(max(int(a), 0), min(int(b) + 1, length)) for a, b, length in spans)
    return rows, columns
