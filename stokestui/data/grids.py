"""How the pixels of one image lie among those of another, by what their headers say."""

from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards, real
from stokestui.data.pointing import pixel_size, pointing_of, sky_plane
from stokestui.data.projections import Plane

# The centre of the first pixel and the step to the next, in the frame's pixels, and its shape.
CROP_CARDS = ("CROPX", "CROPY", "CROPSTEP", "FRAMENY", "FRAMENX")


class PixelGrid(NamedTuple):
    name: str  # for messages
    shape: tuple[int, ...]
    cards: Cards

    @property
    def centre(self) -> np.ndarray:
        """As (column, row), like every place here."""
        return (np.array(self.shape[::-1]) - 1) / 2


class Relation(NamedTuple):
    """Where the pixels of a target lie in a source, in the source's pixels."""

    steps: np.ndarray  # (2, 2): its columns are the steps to the target's next column and row
    centre: np.ndarray  # of the target
    drift: np.ndarray  # to add to that, for the Sun's rotation between the two dates
    pixel: float | None  # radians; None if the relation is that of two crops


def relation(source: PixelGrid, target: PixelGrid) -> Relation | None:
    """By their pointings, or else by their crops. None if the headers do not say."""
    ours, theirs = sky_plane(source.cards), sky_plane(target.cards)
    pixel = pixel_size(ours.matrix) if ours and theirs else None
    if pixel is None:
        ours, theirs = _in_frame(source, target), _in_frame(target, source)
    if not (ours and theirs):
        return None
    centre, drift = theirs.plane(target.centre), np.zeros(2)
    days = days_between(source, target)
    if pixel and days and (pointing := pointing_of(target.cards)):
        drift = pointing.drift(centre, days)
    inverse = np.linalg.inv(ours.matrix)
    return Relation(inverse @ theirs.matrix, ours.pixels(centre), inverse @ drift, pixel)


def days_between(source: PixelGrid, target: PixelGrid) -> float:
    """0 unless both have a date."""
    ours, theirs = (real(grid.cards, "MJD-OBS") for grid in (source, target))
    return 0 if ours is None or theirs is None else ours - theirs


def _in_frame(grid: PixelGrid, other: PixelGrid) -> Plane | None:
    """Maps that do not name a crop are the whole frame, if they have its shape."""
    (x, y, step, *frame), (_, _, _, *other_frame) = _crop(grid), _crop(other)
    return Plane(np.array([x, y]), step * np.eye(2)) if frame == other_frame else None


def _crop(grid: PixelGrid) -> list[float]:
    values = [value for key in CROP_CARDS if (value := real(grid.cards, key)) is not None]
    whole = len(values) < len(CROP_CARDS) or values[2] < 1
    return [0, 0, 1, *grid.shape] if whole else values
