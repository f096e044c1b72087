"""Putting maps on the pixels of others, by flips, quarter turns and shifts by whole pixels."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.azimuths import FRAME_CARDS, Turn, counts_from_plus_q, is_generic
from stokestui.data.boxes import Part
from stokestui.data.fits.images import Cards, real
from stokestui.data.grids import CROP_CARDS, PixelGrid, Relation, days_between, relation
from stokestui.data.maps import Maps
from stokestui.data.quantities import Flag
from stokestui.data.strips import Computed, strips_of
from stokestui.data.wcs import ARCSEC

# Two codes can give one scan pointings that differ by this much.
MOST_SKEW = 0.05  # of a pixel, for each pixel
MOST_STRETCH = 0.25  # along a raster, whose steps do or do not count the Sun's rotation
USUAL_ERROR, MOST_ERROR = 5 * ARCSEC, 40 * ARCSEC
LEAST_ERROR = 2  # pixels
NEAR = 0.47  # pixels; binned and strided twins lie within half of one
SAME_VIEW = 5  # degrees between two observers
SAMPLED_SIDE = 256
_PLACE_CARD = re.compile(
    rf"(CTYPE|CUNIT|CRPIX|CRVAL|CDELT|CROTA)[12]|(PC|CD)[12]_[12]|{'|'.join(CROP_CARDS)}"
)


class OtherPixels(InputError):
    """No flip and no shift by whole pixels puts one set of maps on the other."""


class Placement(NamedTuple):
    """The target's pixel (column, row) is the source's pixel `axes @ (column, row) + shift`."""

    axes: np.ndarray
    shift: np.ndarray

    @property
    def turn(self) -> Turn:
        """Of the source's azimuth."""
        x, y = self.axes[0]  # its x axis, in the target
        return Turn(math.degrees(math.atan2(y, x)), round(np.linalg.det(self.axes)))

    def of(self, image: np.ndarray, shape: tuple[int, ...], fill: float) -> np.ndarray:
        """The source's image on the target's pixels."""
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        x, y = (
            (across * columns if across else up * rows) + shift
            for (across, up), shift in zip(self.axes, self.shift, strict=True)
        )
        inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
        values = image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]
        return np.where(inside, values, fill)

    def rows(self, maps: Maps, name: str, width: int, span: slice) -> np.ndarray:
        """Some of the target's rows of a map. Only the source's rows under them are read."""
        corners = self.axes @ [[0, width - 1], [span.start, span.stop - 1]] + self.shift[:, None]
        first, last = np.sort(corners).T.clip(0, np.array(maps.shape[::-1]) - 1)
        part = self._replace(shift=corners[:, 0] - first)
        fill = Flag.NO_DATA.value if name == "FLAGS" else np.nan
        image = Part(maps, np.s_[first[1] : last[1] + 1, first[0] : last[0] + 1])[name]
        return part.of(image, (span.stop - span.start, width), fill)


IN_PLACE = Placement(np.eye(2, dtype=int), np.zeros(2, int))


def matched(maps: Maps, name: str, target: PixelGrid, guide: Maps | None = None) -> Maps:
    """The maps on the target's pixels and with its azimuth, and empty where they do not reach.

    `guide` holds the target's own field. Where the headers leave a doubt, the two fields settle it.
    """
    source = PixelGrid(name, maps.shape, maps.cards)
    placement = _placement(source, target, maps, guide)
    turn = azimuth_turn(source, target, placement.turn)
    moved = placement.turn != Turn() or placement.shift.any() or maps.shape != target.shape
    if not moved and turn == Turn():
        return maps
    images = {
        key: Computed(target.shape, partial(placement.rows, maps, key, target.shape[1]))
        for key in maps
    }
    replaced = [key for key in (*maps.cards, *target.cards) if moved and _PLACE_CARD.fullmatch(key)]
    if turn.matters and any(key in maps.cards for key in FRAME_CARDS):
        replaced += FRAME_CARDS
    cards = {key: value for key, value in maps.cards.items() if key not in replaced}
    cards |= {key: target.cards[key] for key in replaced if key in target.cards}
    return Maps(turn.of(Maps(images)), cards)


def place_cards(maps: Maps) -> Cards:
    return {key: value for key, value in maps.cards.items() if _PLACE_CARD.fullmatch(key)}


def _placement(source: PixelGrid, target: PixelGrid, maps: Maps, guide: Maps | None) -> Placement:
    if (told := relation(source, target)) is None:
        if source.shape != target.shape:
            raise InputError(
                f"{target.name} has shape {target.shape} and {source.name} {source.shape}; without"
                " a pointing in both, maps must match pixel for pixel"
            )
        return IN_PLACE
    axes = _axes(source, target, told)
    centres = _possible_centres(source, target, told, axes, guided=guide is not None)
    options = [Placement(axes, np.rint(at - axes @ target.centre).astype(int)) for at in centres]
    chosen = 0
    if guide is not None and len(options) > 1:
        misfits = [1 - max(likeness(maps, guide, option), 0) for option in options]
        if min(misfits) < misfits[0] / 2:  # only a clear gain overrules the headers
            chosen = int(np.argmin(misfits))
    if not np.array_equal(centres[chosen], source.centre) or not _fills(source, target, axes):
        _check_shift(source, target, told, options[chosen], centres[chosen])
    return options[chosen]


def _axes(source: PixelGrid, target: PixelGrid, told: Relation) -> np.ndarray:
    """The flip or quarter turn between the two."""
    sizes = np.hypot(*told.steps)
    axes = np.rint(told.steps / sizes).astype(int)
    views = [real(grid.cards, "HGLN_OBS") for grid in (source, target)]
    if views[0] is not None and views[1] is not None:
        apart = abs((views[0] - views[1] + 180) % 360 - 180)
        if apart > SAME_VIEW:
            raise _refusal(source, target, told, f"were seen from {apart:.0f}° apart")
    if min(abs(sizes - 1)) > MOST_SKEW or max(abs(sizes - 1)) > MOST_STRETCH:
        raise _refusal(source, target, told, _size_fault(told))
    if abs(told.steps / sizes - axes).max() > MOST_SKEW or not round(np.linalg.det(axes)):
        roll = math.degrees(math.atan2(told.steps[1, 0], told.steps[0, 0]))
        raise _refusal(source, target, told, f"are rotated or skewed, by {roll:.1f}° in x")
    return axes


def _fills(source: PixelGrid, target: PixelGrid, axes: np.ndarray) -> bool:
    return np.array_equal(abs(axes) @ target.centre, source.centre)


def _possible_centres(
    source: PixelGrid, target: PixelGrid, told: Relation, axes: np.ndarray, guided: bool
) -> list[np.ndarray]:
    """Where the target's centre may lie in the source, the likeliest first.

    That is where the headers say, with or without the Sun's rotation. But a header can be a little
    off, so frames of one shape may also be the same pixels.
    """
    later = days_between(source, target) != 0
    stated = [told.centre + told.drift, told.centre] if told.drift.any() else [told.centre]
    if not _fills(source, target, axes):
        return stated
    offset = told.centre - source.centre
    if abs(offset).max() < NEAR:
        return [source.centre]
    if told.pixel is None:  # at another time, another crop may be following the region
        return [*stated, source.centre] if later else stated
    error = min(abs(centre - source.centre).max() for centre in stated)
    rigid = np.allclose(told.steps, axes, rtol=0, atol=1e-5)
    if rigid and not later and np.allclose(offset, np.rint(offset), rtol=0, atol=0.01):
        # An error is hardly a whole number of pixels: these were cut from one frame.
        return [*stated, source.centre] if round(error) <= LEAST_ERROR else stated
    if error > max(MOST_ERROR / told.pixel, LEAST_ERROR):
        return stated
    usual = max(min(USUAL_ERROR / told.pixel, max(source.shape) / 4), LEAST_ERROR)
    # Steps that differ come from two solutions for the pointing, whose centres differ too.
    if error <= usual or not (rigid or guided):
        return [source.centre, *stated]
    return [*stated, source.centre]


def _check_shift(
    source: PixelGrid, target: PixelGrid, told: Relation, placement: Placement, centre: np.ndarray
) -> None:
    offset = centre - source.centre
    if (abs(offset) > source.centre + abs(placement.axes) @ target.centre + 0.5).any():
        apart = float(np.hypot(*offset))
        far = (
            f"{apart * told.pixel / ARCSEC:.0f}″ apart on the Sun"
            if told.pixel
            else f"{apart:.0f} pixels apart"
        )
        raise _refusal(source, target, told, f"do not overlap: their centres are {far}")
    # The smaller frame bounds the overlap, at whose edges the grids have drifted apart most.
    reach = np.minimum(target.centre, abs(placement.axes).T @ source.centre)
    if (abs(told.steps - placement.axes) @ reach).max() > 2 * NEAR:
        raise _refusal(source, target, told, f"are shifted, and {_size_fault(told)} or in roll")
    rest = abs(centre - placement.axes @ target.centre - placement.shift).max()
    if rest > NEAR and not told.drift.any():
        raise _refusal(source, target, told, "are shifted by half a pixel against each other")


def _size_fault(told: Relation) -> str:
    x, y = np.hypot(*told.steps)
    return f"differ in pixel size, by a factor of {x:.4g} in x and {y:.4g} in y"


def _refusal(source: PixelGrid, target: PixelGrid, told: Relation, fault: str) -> InputError:
    return OtherPixels(
        f"{target.name} has shape {target.shape} and {source.name} {source.shape}, and by their"
        f" {'pointing' if told.pixel else 'crops'} they {fault}; maps are flipped and shifted to"
        " match, but not resampled"
    )


def along_sight(maps: Mapping[str, np.ndarray]) -> np.ndarray:
    """The line-of-sight flux density."""
    return maps["B"] * np.cos(np.radians(maps["INCLINATION"])) * maps.get("FILLING_FACTOR", 1)


def likeness(source: Maps, target: Maps, placement: Placement = IN_PLACE) -> float:
    """The correlation of their line-of-sight flux, or 0 if they share too little for one."""
    (rows, columns), samples = target.shape, []
    every = math.ceil(math.sqrt(rows * columns) / SAMPLED_SIDE)
    ours, theirs = (Maps({"BZ": maps.pixelwise(along_sight)}) for maps in (source, target))
    for span in strips_of(range(rows), columns):
        strips = placement.rows(ours, "BZ", columns, span), theirs.rows("BZ", span)
        samples.append(np.array([s[-span.start % every :: every, ::every] for s in strips]))
    pair = np.concatenate(samples, axis=1)
    shared = pair[:, np.isfinite(pair).all(axis=0)].astype(float)
    if shared.shape[1] < 10 or not np.ptp(shared, axis=1).all():
        return 0
    return float(np.corrcoef(shared)[0, 1])


def azimuth_turn(source: PixelGrid, target: PixelGrid, of_image: Turn) -> Turn:
    """What makes the source's azimuth count as the target's does."""
    raw = [grid for grid in (source, target) if counts_from_plus_q(grid.cards)]
    known = [grid for grid in (source, target) if "PLUSQ" in grid.cards]
    if not raw:
        return of_image
    of_frame = Turn.from_spectra(target.cards).after_undoing(Turn.from_spectra(source.cards))
    if not (known and of_frame.matters):
        if not of_image.matters or all(is_generic(grid.cards) for grid in raw):
            return of_image
    elif not of_image.matters and source.cards.get("INSTRUME") == target.cards.get("INSTRUME"):
        return of_frame._replace(degrees=of_frame.degrees + of_image.degrees)
    raise InputError(
        f"the azimuth of {raw[0].name} counts from +Q, and matching {source.name} to {target.name}"
        " needs the direction of that on the image; give it as `calibrate.plus_q`"
    )
