"""The even grid on which the steps of a slit lie."""

import warnings
from typing import NamedTuple

import numpy as np

from stokestui.data.coordinates import grid_through, tolerance
from stokestui.data.fits.images import NewCards
from stokestui.data.wcs import direction_of

NO_RASTER = {"RASTER": False}  # the card of an image whose columns are not even steps on the sky
LEAST_STEP = 0.25  # pixels; a slit that stares moves less as it follows the Sun's rotation
SPARSEST = 50  # columns of the grid for each one that was observed
OFF_GRID = 0.2  # steps, RMS; strides of random length would be 0.29 from a whole number


class Raster(NamedTuple):
    columns: np.ndarray  # where each step of the file belongs
    cards: NewCards  # the WCS of those columns, if they have one
    west: tuple[float, bool] | None = None  # as `direction_of` gives it

    @property
    def width(self) -> int:
        return int(self.columns[-1]) + 1

    def spread(self, image: np.ndarray) -> np.ndarray:
        """An image of the file's steps on the grid, with NaN for the skipped ones."""
        if self.width == len(self.columns):
            return image
        spread = np.full((len(image), self.width), np.nan, image.dtype)
        spread[:, self.columns] = image
        return spread


def raster_of(rows: np.ndarray, west: np.ndarray, north: np.ndarray) -> Raster:
    """From the places of some rows, as (row, step) in arcsec, with NaN where they are unknown."""
    in_order = np.arange(west.shape[1])
    if min(west.shape) < 2:
        return Raster(in_order, {})
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all NaN
        places = west.astype(float) + 1j * north
        strides = np.diff(places, axis=0) / np.diff(rows)[:, None]
        slit = np.nanmedian(strides.real) + 1j * np.nanmedian(strides.imag)
        # In pixels to the right of the slit, so that a raster that is not mirrored ascends.
        across = np.nanmean(-((places - np.nanmean(places)) / slit).imag, axis=0)
    if np.isfinite(across).sum() < 2:
        return Raster(in_order, {})
    step = usual_step(across)
    moves = abs(step) >= LEAST_STEP
    x_axis = slit * (1j if moves and step < 0 else -1j)
    direction = direction_of(np.array([[x_axis.real, slit.real], [x_axis.imag, slit.imag]]), 0)
    if moves and (columns := even_columns(across)) is not None:
        x, y = np.meshgrid(columns, rows)
        if cards := grid_through(x, y, west, north):
            return Raster(columns, cards, direction)
    return Raster(in_order, NO_RASTER, direction)


def usual_step(positions: np.ndarray) -> float:
    """Between neighbouring positions, some of which may be NaN. 0 if fewer than two are known."""
    known = np.flatnonzero(np.isfinite(positions))
    return float(np.median(np.diff(positions[known]) / np.diff(known))) if len(known) > 1 else 0


def even_columns(positions: np.ndarray) -> np.ndarray | None:
    """The column of each position on an even grid, which may have gaps. None if there is no grid.

    Positions may be NaN, and then follow the one before.
    """
    known, in_order = np.flatnonzero(np.isfinite(positions)), np.arange(len(positions))
    if not (usual := usual_step(positions)):
        return None
    given = positions[known] * np.sign(usual)
    strides, least = np.diff(given), np.diff(known)
    layouts = [in_order]
    # The shortest strides are single steps, even where most of the others skip some.
    for guess in np.quantile(strides / least, [0.5, 0.1, 0], method="lower"):
        if not np.ptp(given) < guess * SPARSEST * len(positions):
            continue
        single = abs(strides / least / guess - 1) < 0.5
        lengths = strides * least[single].sum() / strides[single].sum()
        whole = np.round(lengths).astype(int)
        if (whole >= least).all() and np.sqrt(np.square(lengths - whole).mean()) < OFF_GRID:
            skipped = np.zeros(len(positions), int)
            skipped[known[1:]] = whole - least
            layouts.append(in_order + skipped.cumsum())

    def misplacement(columns: np.ndarray) -> float:
        step, start = np.polyfit(columns[known], given, 1)
        return abs(given - start - step * columns[known]).max() / step if step > 0 else np.inf

    best = min(layouts, key=misplacement)
    return best if misplacement(best) <= tolerance(best[-1]) else None
