"""Two sets of maps with different pixels, aligned and averaged onto the coarser."""

import math

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.azimuths import Turn
from stokestui.data.grids import PixelGrid
from stokestui.data.maps import Maps
from stokestui.data.matching import SAME_VIEW, azimuth_turn
from stokestui.data.pointing import image_axes
from stokestui.data.quantities import HELIOGRAPHIC
from stokestui.data.wcs import ARCSEC
from stokestui.evaluation.across.aligning import Aligned, Overlay, aligned
from stokestui.evaluation.across.fields import on_target
from stokestui.evaluation.across.placing import projections
from stokestui.evaluation.across.sides import Side
from stokestui.evaluation.alignment import Alignment, Matched

SAME_SIZE = 1.02  # the result keeps its pixels unless the reference's are larger by more
MOST_UNRESOLVED_DAYS = 1.1  # in which the Sun turns by 15°
FWHM = math.sqrt(8 * math.log(2))  # of a Gaussian, in σ


def reprojected(result: Maps, reference: Maps) -> Matched:
    """Both must say where on the Sun they lie."""
    named = {"the result": result, "the reference": reference}
    grids = [PixelGrid(name, maps.shape, maps.cards) for name, maps in named.items()]
    ours, theirs = map(Side, named, named.values(), projections(*grids))
    _check_views(ours, theirs)
    on_reference = theirs.pixel > SAME_SIZE * ours.pixel
    source, target = (ours, theirs) if on_reference else (theirs, ours)
    stated = Overlay(_with_azimuth_as(target, source), target)
    found = aligned(stated)
    _check_days(stated)
    averaged, cut = on_target(found)
    pair = (averaged, cut) if on_reference else (cut, averaged)
    return Matched(*pair, _alignment(stated, found, on_reference))


def _check_views(*sides: Side) -> None:
    ours, theirs = (side.projection.observer.longitude for side in sides)
    if (apart := abs((ours - theirs + 180) % 360 - 180)) > SAME_VIEW:
        raise InputError(f"the result and the reference were seen from {apart:.0f}° apart")
    for side in sides:
        if side.is_remapped and not all(name in side.maps for name in HELIOGRAPHIC):
            raise InputError(f"{side.name} is a CEA map, and needs {', '.join(HELIOGRAPHIC)}")
        if min(side.maps.shape) < 2:
            raise InputError(f"{side.name} has shape {side.maps.shape}, too narrow to be aligned")


def _check_days(overlay: Overlay) -> None:
    source, target = overlay
    days = abs(source.projection.days_until(target.projection))
    if days > MOST_UNRESOLVED_DAYS and not (source.is_resolved or target.is_remapped):
        raise InputError(
            f"the Sun has turned for {days:.1f} days between the result and the reference, which"
            f" mixes Bz with the transverse field; resolve the azimuth of {source.name} first"
        )


def _with_azimuth_as(target: Side, source: Side) -> Side:
    """Settles an azimuth that counts from +Q. The roll itself is applied pixel by pixel."""
    old, new = (image_axes(side.projection.matrix) for side in (source, target))
    (x, y), sense = new @ old[0], round(np.linalg.det(new @ old.T))
    roll = Turn(round(math.degrees(math.atan2(y, x)), 3), sense)
    # Across instruments even a roll of 0 needs the direction of +Q, and 90° stands for that.
    instruments = {side.maps.cards.get("INSTRUME") for side in (source, target)}
    if len(instruments) > 1 and not roll.matters:
        roll = Turn(90)
    if (turn := azimuth_turn(source.grid, target.grid, roll)) == roll:
        return source
    of_frame = turn._replace(degrees=turn.degrees - roll.degrees)
    return source._replace(maps=Maps(of_frame.of(source.maps), source.maps.cards))


def _alignment(stated: Overlay, found: Aligned, on_reference: bool) -> Alignment:
    before, after = stated.moved.projection, found.overlay.moved.projection
    shift = after.plane(found.centre) - before.plane(found.centre)
    if stated.moves_source != on_reference:  # it is the reference that was moved
        before, after, shift = after, before, -shift
    stretch = np.hypot(*after.matrix) / np.hypot(*before.matrix) - 1
    (xx, xy), (yx, yy) = after.matrix @ np.linalg.inv(before.matrix)
    return Alignment(
        on_reference=on_reference,
        pixel_arcsec=stated.target.pixel / ARCSEC,
        offset_west_arcsec=float(shift[0] / ARCSEC),
        offset_north_arcsec=float(shift[1] / ARCSEC),
        stretch_x_percent=float(100 * stretch[0]),
        stretch_y_percent=float(100 * stretch[1]),
        roll_degrees=round(math.degrees(math.atan2(yx - xy, xx + yy)), 9) + 0,
        blur_arcsec=FWHM * found.blur / ARCSEC,
        overlap_percent=100 * found.overlap,
        correlation=found.correlation,
    )
