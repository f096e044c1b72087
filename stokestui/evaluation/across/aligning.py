"""Correcting one pointing, so that two magnetograms agree."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.boxes import pixels_of, whole
from stokestui.data.fits.mapfile import Box
from stokestui.data.wcs import ARCSEC
from stokestui.evaluation.across import correlation
from stokestui.evaluation.across.sides import Side, Window, covered, shared_box

MOST_OFFSET = 100 * ARCSEC
SEARCHED_SIDE, FITTED_PIXELS, BLUR_SIDE = 320, 120_000, 200
MARGIN = 4  # pixels around the overlap, into which it may move
LEAST_CORRELATION, LEAST_SIGMAS, LEAST_ROUNDNESS = 0.6, 7, 0.02
# A raster's step is often wrong by a few percent. That is corrected only for a clear gain.
MOST_STRAIN, LEAST_STRAIN_PIXELS = 0.15, 0.3
CHANCE_GAIN = 500  # over the count of pixels: what four more parameters may gain from noise


class Overlay(NamedTuple):
    """The source is averaged over the target's pixels."""

    source: Side
    target: Side

    @property
    def moves_source(self) -> bool:
        """Whose pointing is corrected. An error is a shift on the sky, and not in a CEA map."""
        return self.target.is_remapped or not self.source.is_remapped

    @property
    def moved(self) -> Side:
        return self.source if self.moves_source else self.target

    @property
    def fixed(self) -> Side:
        return self.target if self.moves_source else self.source

    def magnetogram(self, side: Side, window: Window) -> np.ndarray:
        """Both are seen along one line of sight: that of the side which cannot be turned."""
        viewer = min(self, key=lambda each: (each.is_resolved, each.is_remapped))
        return side.magnetogram(window, viewer.projection)

    def corrected(self, shift: np.ndarray, strain: np.ndarray, centre: np.ndarray) -> "Overlay":
        moved = self.moved._replace(
            projection=self.moved.projection.corrected(shift, strain, centre)
        )
        return Overlay(moved, self.target) if self.moves_source else Overlay(self.source, moved)

    def box(self, margin: int = 0) -> Box:
        if (box := shared_box(self.source, self.target, margin)) is None:
            raise _unlike(self)
        return box


class Aligned(NamedTuple):
    overlay: Overlay
    centre: np.ndarray  # of the overlap, in the pixels of the side that was moved
    correlation: float  # of the two magnetograms
    overlap: float  # as a share of the smaller frame
    blur: float  # σ on the sky, in radians, that gives the source the target's resolution
    blur_pixels: np.ndarray  # the same in the target's rows and columns


def aligned(overlay: Overlay) -> Aligned:
    """Refuses maps in which it finds no common structure."""
    near = overlay.corrected(_searched(overlay), np.zeros((2, 2)), np.zeros(2))
    nearer, strained = _Trial(near).first_fit()
    trial = _Trial(_Trial(nearer).last_fit(strained))
    found = correlation.evidence(trial.ours, trial.theirs)
    if found.correlation < LEAST_CORRELATION or found.sigmas < LEAST_SIGMAS:
        raise _unlike(overlay) if shared_box(*overlay) else _apart(overlay)
    if found.roundness < LEAST_ROUNDNESS:
        raise InputError(
            f"{_both(overlay)} have structure in one direction only, so their offset along the"
            " other cannot be found"
        )
    return trial.outcome()


def _searched(overlay: Overlay) -> np.ndarray:
    """The best shift of the moved side within MOST_OFFSET, to a pixel or so."""
    moved, fixed = overlay.moved, overlay.fixed
    own, other = moved.outline(), fixed.projection.carried(fixed.outline(), moved.projection)
    other = other[:, np.isfinite(other).all(axis=0)]
    if not other.size:
        raise _apart(overlay)
    bounds = np.array([(points.min(axis=1), points.max(axis=1)) for points in (own, other)])
    lows = np.maximum(bounds[:, 0], bounds[::-1, 0] - MOST_OFFSET)
    sizes = np.minimum(bounds[:, 1], bounds[::-1, 1] + MOST_OFFSET) - lows
    if sizes.min() <= 0:
        raise _apart(overlay)
    pixel = max(overlay.target.pixel, sizes.max() / SEARCHED_SIDE)
    images = []
    for side, low, size in zip((moved, fixed), lows, sizes, strict=True):
        shape = tuple(np.ceil(size[::-1] / pixel).astype(int))
        upright = replace(moved.projection, origin=low + pixel / 2, matrix=pixel * np.eye(2))
        image = overlay.magnetogram(side, Window(upright, shape))
        _check_structure(overlay, side, image)
        images.append(image)
    likeness = correlation.likeness_by_lag(images[1], images[0])
    lags = pixels_of(whole(likeness.shape)).T - (np.array(images[0].shape[::-1]) - 1)
    shifts = (lows[1] - lows[0] + pixel * lags).T
    far = np.hypot(*shifts) / MOST_OFFSET
    # Of matches that are about as good, the nearest to the headers' is the likeliest.
    likeness *= np.where(far <= 1, 1 - far / 5, 0)
    if not likeness.any():
        raise _unlike(overlay)
    return shifts.reshape(2, -1)[:, likeness.argmax()]


def _check_structure(overlay: Overlay, side: Side, image: np.ndarray) -> None:
    if (count := np.isfinite(image).sum()) < correlation.LEAST_PIXELS:
        if shared_box(*overlay) is None:
            raise _apart(overlay)
        raise InputError(
            f"{side.name} has data in only {count} of the coarser pixels near the other's place on"
            f" the disc{_when(overlay)}, and aligning the two needs {correlation.LEAST_PIXELS}"
        )
    if correlation.is_flat(image):
        raise InputError(f"{side.name} has no structure in Bz by which to align it with the other")


class _Trial:
    """Both magnetograms on the target's pixels, which are binned if there are very many."""

    def __init__(self, overlay: Overlay) -> None:
        self.overlay, target = overlay, overlay.target
        self.box = overlay.box(MARGIN)
        count = math.prod(span.stop - span.start for span in self.box)
        self.binning = math.ceil(math.sqrt(count / FITTED_PIXELS))
        self.window = Window.of(target.projection, self.box, self.binning)
        self.ours, self.theirs = (overlay.magnetogram(side, self.window) for side in overlay[::-1])
        grid = self.window.projection
        # Where the window's pixels lie in the plane that is corrected, and the steps between them.
        self.plane = grid.carried(
            grid.plane(pixels_of(whole(self.window.shape))), overlay.moved.projection
        )
        self.steps = np.stack(np.gradient(self.plane, axis=(2, 1)), axis=-1).transpose(1, 2, 0, 3)
        self.known = np.isfinite(self.ours + self.theirs + self.steps.sum(axis=(2, 3)))
        if self.known.sum() < correlation.LEAST_PIXELS:
            raise _unlike(overlay)
        self.centre = self.plane[:, self.known].mean(axis=1)
        self.reach = float(abs(self.plane[:, self.known].T - self.centre).max())

    def first_fit(self) -> tuple[Overlay, bool]:
        """The overlay with a better pointing, and whether that needed more than a shift."""
        motions, scales = self._motions(), (2, 1)
        rigid, free = (
            correlation.fitted_warp(self.ours, self.theirs, some, scales)
            for some in (motions[:2], motions)
        )
        at_edge = abs(free.amounts[2:]).max()
        gain = 1.05 + CHANCE_GAIN / self.known.sum()
        needed = rigid.misfit > gain * free.misfit and at_edge > LEAST_STRAIN_PIXELS
        strained = needed and at_edge * self._unit / self.reach < MOST_STRAIN
        return self._corrected(free if strained else rigid), strained

    def last_fit(self, strained: bool) -> Overlay:
        motions = self._motions()[: 6 if strained else 2]
        return self._corrected(correlation.fitted_warp(self.ours, self.theirs, motions, (1,)))

    @property
    def _unit(self) -> float:
        return self.overlay.target.pixel * self.binning

    def _motions(self) -> np.ndarray:
        """Two shifts and four strains, each of which moves no pixel by much more than one."""
        usable = np.isfinite(self.steps).all(axis=(2, 3), keepdims=True)
        inverse = np.linalg.inv(np.where(usable, self.steps, self._unit * np.eye(2)))
        shifts = inverse.T.swapaxes(2, 3) * self._unit * (-1 if self.overlay.moves_source else 1)
        levers = np.nan_to_num((self.plane.T - self.centre).T / self.reach)
        strains = [shift * lever for shift in shifts for lever in levers]
        return np.array([*shifts, *strains], np.float32)

    def _corrected(self, warp: correlation.Warp) -> Overlay:
        amounts = np.pad(warp.amounts, (0, 6 - len(warp.amounts))) * self._unit
        strain = amounts[2:].reshape(2, 2) / self.reach
        return self.overlay.corrected(amounts[:2], strain, self.centre)

    def outcome(self) -> Aligned:
        target, moved = self.overlay.target, self.overlay.moved.projection
        steps = np.median(self.steps[self.known], axis=0) / self.binning
        # A foreshortened CEA pixel is narrow on the sky, so a round blur spans more of them.
        aspect = target.pixel / np.hypot(*steps)[::-1]
        window = Window.of(target.projection, self._busiest())
        sharp, blunt = (self.overlay.magnetogram(side, window) for side in self.overlay)
        blur = correlation.fitted_blur(blunt, sharp, aspect)
        blurred = correlation.smoothed(
            self.theirs, np.isfinite(self.theirs), blur * aspect / self.binning
        )
        r = float(np.corrcoef(self.ours[self.known], blurred[self.known])[0, 1])
        overlap = max(covered(*self.overlay), covered(*self.overlay[::-1]))
        centre = moved.pixels(self.centre)
        return Aligned(self.overlay, centre, r, overlap, blur * target.pixel, blur * aspect)

    def _busiest(self) -> Box:
        """A part of the overlap that is small enough to take unbinned, and has most structure."""
        power = np.square(correlation.detail(self.ours, self.known))
        around = correlation.smoothed(power, self.known, 8) * self.known
        peak = np.unravel_index(around.argmax(), around.shape)
        rows, columns = (
            _span_around(span.start + at * self.binning, span)
            for span, at in zip(self.box, peak, strict=True)
        )
        return rows, columns


def _span_around(middle: int, within: slice) -> slice:
    start = max(min(middle - BLUR_SIDE // 2, within.stop - BLUR_SIDE), within.start)
    return slice(start, min(start + BLUR_SIDE, within.stop))


def _both(overlay: Overlay) -> str:
    return " and ".join(sorted((side.name for side in overlay), reverse=True))


def _when(overlay: Overlay) -> str:
    hours = 24 * abs(overlay.source.projection.days_until(overlay.target.projection))
    gap = f"{hours / 24:,.0f} days" if hours > 48 else f"{hours:.0f} h"
    return f", allowing for the {gap} between their dates" if hours >= 1 else ""


def _apart(overlay: Overlay) -> InputError:
    moved, fixed = overlay.moved, overlay.fixed
    there = fixed.projection.carried(fixed.projection.plane(fixed.grid.centre), moved.projection)
    apart = np.hypot(*(there - moved.projection.plane(moved.grid.centre))) / ARCSEC
    how = (
        f"their centres are {apart:.0f}″ apart" if apart >= 0 else "one is out of the other's sight"
    )
    return InputError(f"{_both(overlay)} do not overlap: by their pointings {how}{_when(overlay)}")


def _unlike(overlay: Overlay) -> InputError:
    return InputError(
        f"{_both(overlay)} could not be aligned: within {MOST_OFFSET / ARCSEC:.0f}″ of their"
        f" pointings{_when(overlay)}, no offset makes the detail in Bz agree beyond chance."
        " They show different places, or share too little structure"
    )
