"""Choosing how two sets of maps are put on the same pixels."""

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.grids import PixelGrid, days_between, relation
from stokestui.data.maps import Maps
from stokestui.data.matching import OtherPixels, likeness, matched, place_cards
from stokestui.data.pointing import sky_plane
from stokestui.data.projections import is_cea
from stokestui.evaluation.alignment import Alignment, Matched

WELL_MATCHED = 0.9  # a correlation of Bz, above which no better offset is looked for


def on_result(result: Maps, reference: Maps) -> Maps:
    """The reference on the result's pixels, with NaN where it does not reach. Never resampled."""
    grid = PixelGrid("the result", result.shape, result.cards)
    return matched(reference, "the reference", grid, result)


def overlaid(result: Maps, reference: Maps) -> Matched:
    """Pixel for pixel where that is possible, or else on the pixels of the coarser."""
    if not all(sky_plane(maps.cards) or is_cea(maps.cards) for maps in (result, reference)):
        return Matched(result, on_result(result, reference))
    are_two = _are_two_instruments(result, reference)
    has_one_lattice = _share_a_lattice(result, reference)
    is_remapped = is_cea(result.cards) or is_cea(reference.cards)
    if is_remapped and not has_one_lattice:
        return _reprojected(result, reference)
    is_one_frame = has_one_lattice and not are_two
    try:
        exact = Matched(result, on_result(result, reference))
    except OtherPixels:
        if is_one_frame:
            raise
        return _reprojected(result, reference)
    if is_one_frame or (r := likeness(exact.result, exact.reference)) > WELL_MATCHED:
        return exact
    # Pixels of one size may still be under a wrong pointing.
    try:
        moved = _reprojected(result, reference)
    except InputError:
        if are_two and not has_one_lattice:
            raise
        return exact
    return moved if moved.alignment and _is_clearly_better(moved.alignment, r) else exact


def _reprojected(result: Maps, reference: Maps) -> Matched:
    from stokestui.evaluation.across.reprojecting import reprojected  # scipy is slow to import

    return reprojected(result, reference)


def _is_clearly_better(found: Alignment, r: float) -> bool:
    """Smoothing a noisy result raises its correlation too, so the offset must be a real one."""
    offset = np.hypot(found.offset_west_arcsec, found.offset_north_arcsec)
    return bool(offset > found.pixel_arcsec and 1 - found.correlation < (1 - r) / 2)


def _are_two_instruments(*sides: Maps) -> bool:
    """By the first card that both have. One instrument's products can differ in INSTRUME."""
    for key in "TELESCOP", "INSTRUME":
        if all(key in maps.cards for maps in sides):
            return len({str(maps.cards[key]).upper() for maps in sides}) > 1
    return False


def _share_a_lattice(*sides: Maps) -> bool:
    """Whether the headers put each pixel of one exactly on one of the other."""
    source, target = (PixelGrid("", maps.shape, maps.cards) for maps in sides)
    if is_cea(source.cards) or is_cea(target.cards):
        return source.shape == target.shape and place_cards(sides[0]) == place_cards(sides[1])
    if (told := relation(source, target)) is None or days_between(source, target):
        return False
    first = told.centre - told.steps @ target.centre
    is_rigid = np.allclose(abs(told.steps).sum(axis=0), 1, rtol=0, atol=1e-5)
    whole = np.r_[first, told.steps.ravel()]
    return is_rigid and np.allclose(whole, np.rint(whole), rtol=0, atol=0.01)
