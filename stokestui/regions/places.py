"""The part of the Sun that is a region: its grid and its outline, at any time."""

import math
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError, require_room
from stokestui.data.boxes import whole
from stokestui.data.ephemeris import CARRINGTON_SPIN, solar_spin
from stokestui.data.fits.mapfile import Box
from stokestui.data.projections import degrees_of
from stokestui.data.vectors import PATCH_CARDS
from stokestui.data.wcs import card_number
from stokestui.regions.frames import RegionFrame
from stokestui.regions.surfaces import Cea, Surface, central_meridian, pixels_at, places_at
from stokestui.settings import Crop
from stokestui.settings.regions import SHARP_PIXEL, RegionSettings

WIDEST = 120  # degrees
MOST_PIXELS = 16_000_000
BYTES_PER_PIXEL = 260  # of a grid, at the peak, as tests/benchmarks/memory.py measures it
MARGIN = 2  # pixels around an outline, so that it has derivatives
PROBES = 200  # along each side of a box, to find its outline on the Sun


class Outline(NamedTuple):
    """Some pixels of an image."""

    surface: Surface
    box: Box
    mask: np.ndarray | None

    def holds(self, places: np.ndarray) -> np.ndarray:
        rows, columns = np.floor(pixels_at(self.surface, places) + 0.5)
        inside = (self.box[0].start <= rows) & (rows < self.box[0].stop)
        inside &= (self.box[1].start <= columns) & (columns < self.box[1].stop)
        if self.mask is not None:
            inside[inside] = self.mask[rows[inside].astype(int), columns[inside].astype(int)]
        return inside


class Region(NamedTuple):
    """As it was at one time. It is what lies in all its outlines."""

    grid: Cea
    outlines: tuple[Outline, ...]
    latitude: float  # whose rotation it follows
    day: float  # MJD, or NaN

    def on(self, frame: RegionFrame, pixel: float | None) -> tuple[Cea, np.ndarray]:
        """The grid for a frame of any time, and which of its pixels are in the region."""
        spin = solar_spin(np.sin(np.radians(self.latitude)))
        drift = float(np.nan_to_num((spin - CARRINGTON_SPIN) * (frame.day - self.day)))
        grid = self.grid._replace(longitude=self.grid.longitude + drift)
        if not self.outlines:  # HMI has followed it
            grid = _own_grid(frame, pixel) or grid
        elif isinstance(frame.surface, Cea):
            grid = _at_pixel(frame.surface, pixel)
        inside = np.ones(grid.shape, bool)
        if self.outlines:
            places = grid._replace(longitude=grid.longitude - drift).all_places()
            for outline in self.outlines:
                inside &= outline.holds(places)
        return grid, inside


def region_in(frame: RegionFrame, settings: RegionSettings, mask: np.ndarray | None) -> Region:
    """The region that the settings choose in this frame: by default all of it, or its SHARP."""
    own, pixel = _own_grid(frame, settings.pixel), settings.pixel or SHARP_PIXEL
    if own and not (settings.box or settings.longitude or mask is not None):
        return Region(_checked(own), (), own.latitude, frame.day)
    outlines = [Outline(frame.surface, _box(frame, settings.box or Crop(), mask), mask)]
    if settings.longitude and settings.latitude:
        grid = _checked(_patch(frame, (*settings.longitude, *settings.latitude), pixel))
        patch = Outline(grid, whole(grid.shape), None)
        outlines = [patch] if mask is None else [patch, *outlines]
    else:
        grid = _checked(_covering(outlines[0], pixel))
    return Region(grid, tuple(outlines), grid.latitude, frame.day)


def _own_grid(frame: RegionFrame, pixel: float | None) -> Cea | None:
    if isinstance(frame.surface, Cea):
        return _at_pixel(frame.surface, pixel)
    limits = tuple(card_number(frame.maps.cards, key) for key in PATCH_CARDS)
    return _patch(frame, limits, pixel or SHARP_PIXEL) if np.isfinite(limits).all() else None


def _at_pixel(grid: Cea, pixel: float | None) -> Cea:
    if pixel is None or pixel == grid.pixel:
        return grid
    times = grid.pixel / pixel
    row, column = ((place + 0.5) * times - 0.5 for place in grid.reference)
    shape = tuple(round(length * times) for length in grid.shape)
    return _checked(grid._replace(pixel=pixel, shape=shape, reference=(row, column)))


def _patch(frame: RegionFrame, limits: tuple[float, ...], pixel: float) -> Cea:
    """The grid that the SHARP pipeline lays over a range of longitude and latitude."""
    east, west, south, north = limits
    longitude = (east + west) / 2 + central_meridian(frame.maps.cards)
    rows, columns = round((north - south) / pixel), round((west - east) / pixel)
    return Cea.around(longitude, (south + north) / 2, pixel, rows, columns)


def _box(frame: RegionFrame, crop: Crop, mask: np.ndarray | None) -> Box:
    shape = frame.maps.shape
    for axis, span, length in zip("yx", (crop.y, crop.x), shape, strict=True):
        if span and (span[0] == span[1] or span[1] > length):
            raise InputError(f"box.{axis} = {list(span)} is not a part of 0 to {length}")
    rows, columns = slice(*crop.y or (0, shape[0])), slice(*crop.x or (0, shape[1]))
    if mask is None:
        return rows, columns
    if mask.shape != shape:
        raise InputError(f"the mask has the shape {mask.shape}, and the maps have {shape}")
    ys, xs = (np.flatnonzero(mask[rows, columns].any(axis)) for axis in (1, 0))
    if not ys.size:
        raise InputError("the mask marks no pixel" + (" of the box" if crop != Crop() else ""))
    ys, xs = ys + rows.start, xs + columns.start
    return slice(ys[0], ys[-1] + 1), slice(xs[0], xs[-1] + 1)


def _covering(outline: Outline, pixel: float) -> Cea:
    rows, columns = (np.linspace(span.start, span.stop, PROBES) - 0.5 for span in outline.box)
    places = places_at(outline.surface, rows[:, None], columns)
    places = places[:, np.isfinite(places[0])]
    if not places.size:
        raise InputError("by the header's pointing, the region is off the limb or too near it")
    longitude, latitude = map(float, degrees_of(places.mean(axis=1)))
    grid = Cea.around(longitude, latitude, pixel, 1, 1)
    # Foreshortening draws the mean away from the middle.
    middle = [np.array((along.min() + along.max()) / 2) for along in pixels_at(grid, places)]
    longitude, latitude = map(float, degrees_of(places_at(grid, *middle)))
    reaches = pixels_at(Cea.around(longitude, latitude, pixel, 1, 1), places)
    height, width = (2 * (math.ceil(abs(along).max()) + MARGIN) for along in reaches)
    return Cea.around(longitude % 360, latitude, pixel, height, width)


def _checked(grid: Cea) -> Cea:
    rows, columns = grid.shape
    if (span := max(grid.shape) * grid.pixel) > WIDEST:
        raise InputError(
            f"the region spans {span:.0f}°, and one grid holds {WIDEST}°; choose a part with `box`,"
            " with `longitude` and `latitude`, or with a `mask`"
        )
    if rows * columns > MOST_PIXELS or min(grid.shape) < 3:
        raise InputError(
            f"the region would have {rows} rows and {columns} columns of {grid.pixel:g}°, where it"
            f" needs 3 of each and at most {MOST_PIXELS:,} pixels; change its size or `pixel`"
        )
    work = f"a grid of {rows} × {columns} pixels"
    require_room(BYTES_PER_PIXEL * rows * columns, work, "choose a part, or a larger `pixel`")
    return grid
