"""Hinode's slit files, sorted into the scans that they belong to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stokestui.base.errors import InputError
from stokestui.data.coordinates import mjd_of
from stokestui.data.fits.images import Image, number, real
from stokestui.instruments.layout import choose_scan

LONGEST_PAUSE = 1800  # s within one scan
SLOWEST_STEP = 15  # s
OTHER_TARGET = 20  # arcsec from where the scan's next slit would be
WIDEST_STEP = 1  # arcsec


class Slit(NamedTuple):
    """What a header does not say is NaN, and an unknown time is 0."""

    image: Image
    seconds: float
    step: int
    position: float  # of the scan mechanism
    west: float  # arcsec
    north: float
    planned: float | None  # steps of its scan


def chosen_scan(images: Sequence[Image], scan: int | None) -> list[Slit]:
    """The slits of one scan, by ascending step. Scans are counted in the order of time."""
    first, *others = sorted(map(_slit, images), key=lambda slit: (slit.seconds, slit.step))
    scans = [[first]]
    for slit in others:
        last = scans[-1][-1]
        if (slit.seconds, slit.step) == (last.seconds, last.step):
            raise InputError(
                f"{slit.image.path}: repeats slit step {slit.step} of {last.image.path.name} at"
                " the same time; give each file once"
            )
        if _continues(scans[-1], slit):
            scans[-1].append(slit)
        else:
            scans.append([slit])
    if scan is None and len(scans) > 1:
        raise InputError(
            f"{first.image.path}: with the other slits it holds {len(scans)} scans, of which the"
            f" second begins at {scans[1][0].image.path.name} (another raster, time or target);"
            f" choose one with `scan`, 0 to {len(scans) - 1}"
        )
    return scans[choose_scan(first.image.path, len(scans), scan)]


def _slit(image: Image) -> Slit:
    cards = image.cards
    values = (real(cards, key) for key in ("SLITPOS", "XCEN", "YCEN"))
    position, west, north = (math.nan if value is None else value for value in values)
    seconds = 86_400 * (mjd_of(cards.get("DATE_OBS") or cards.get("DATE-OBS")) or 0)
    step = int(number(cards, "SLITINDX", image.path))
    return Slit(image, seconds, step, position, west, north, real(cards, "NSLITPOS"))


def _continues(scan: Sequence[Slit], slit: Slit) -> bool:
    last = scan[-1]
    steps = slit.step - last.step
    # A slit that stares may keep its index, and one that scans raises it.
    stares = scan[0].step == last.step
    in_order = (steps == 0 and stares) or (steps > 0 and (len(scan) == 1 or not stares))
    jump = math.hypot(slit.west - last.west, slit.north - last.north)
    return (
        in_order
        and slit.planned == last.planned
        and slit.seconds - last.seconds <= LONGEST_PAUSE + SLOWEST_STEP * steps
        and not jump > OTHER_TARGET + WIDEST_STEP * steps
    )
