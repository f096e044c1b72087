"""Hinode SOT/SP level 1: one file for each step of the slit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.coordinates import image_cards, mjd_of, rotated_grid, tolerance
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Image, NewCards, first_image, number, real
from stokestui.data.wcs import direction_of, pixel_steps
from stokestui.instruments.formats.raster import LEAST_STEP, NO_RASTER, even_columns, usual_step
from stokestui.instruments.layout import Source, choose_scan

MAX_STEPS = 8192  # the mechanism has about 2,000 positions
# Early headers give a wrong, descending grid for data that lie on this one too.
WAVELENGTH = 6302.08 + 0.021549 * (np.arange(112) - 55.5)
SLIT_WIDTH = 0.15  # arcsec, and about the least step
JITTER = 1  # arcsec by which XCEN and YCEN may wander while the image is held still
ROTATION = 0.003  # arcsec per second: the fastest that the spacecraft follows the Sun
LONGEST_PAUSE = 1800  # s within one scan
SLOWEST_STEP = 15  # s
OTHER_TARGET = 20  # arcsec from where the scan's next slit would be
WIDEST_STEP = 1  # arcsec
WRAP = 2**16
_DOUBLED = {0: [], 1: [0], 2: [0, 3], 3: [0, 1, 2, 3]}  # Stokes parameters, by SPBSHFT


class Slit(NamedTuple):
    """What a header does not say is NaN, and an unknown time is 0."""

    image: Image
    seconds: float
    step: int
    position: float  # of the scan mechanism
    west: float  # arcsec
    north: float
    planned: float | None  # steps of its scan


def is_hinode(source: Source) -> bool:
    return source.image.cards.get("INSTRUME") == "SOT/SP" and len(source.image.shape) == 3


def open_hinode(source: Source) -> Cube:
    slits = _chosen_scan([source.image, *map(first_image, source.files[1:])], source.scan)
    first, last = slits[0].image, slits[-1].image
    for slit in slits:
        _check(slit.image, first)
    columns, is_raster = _columns(slits)
    placed = {column: slit.image for column, slit in zip(columns.tolist(), slits, strict=True)}
    steps, rows = range(columns[-1] + 1), first.shape[1]

    def read(span: slice) -> np.ndarray:
        counts = np.full((4, len(WAVELENGTH), rows, len(steps[span])), np.nan, np.float32)
        for column, step in enumerate(steps[span]):
            if step in placed:
                counts[..., column] = _counts(placed[step]).swapaxes(1, 2)
        return counts

    cards = {key: value for key, value in image_cards(first.cards).items() if not key[-1].isdigit()}
    cards["DATE-END"] = last.cards.get("DATE_END")
    pointing = _pointing(slits, columns) if is_raster else NO_RASTER
    # The calibration has put +Q along solar east-west, and has taken out the orbit's shift.
    sense = -1 if _xcen_step(slits) < -LEAST_STEP else 1
    steps_on_sky = pixel_steps(rotated_grid((sense, 1), real(first.cards, "CROTA2") or 0))
    plus_q, mirrored = direction_of(steps_on_sky, 0)
    name = f"{first.path} and {len(slits) - 1} more" if len(slits) > 1 else str(first.path)
    return Cube(
        name=name,
        instrument="hinode-sp",
        shape=(rows, len(steps)),
        wavelength=source.wavelength_or(WAVELENGTH, name),
        read=read,
        axis=1,
        cards=image_cards(cards | pointing),
        files=tuple(image.path for image in placed.values()),
        present=tuple(placed),
        plus_q=plus_q,
        mirrored=mirrored,
    )


def _chosen_scan(images: Sequence[Image], scan: int | None) -> list[Slit]:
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


def _check(image: Image, first: Image) -> None:
    if len(image.shape) != 3 or image.shape[::2] != (4, len(WAVELENGTH)):
        raise InputError(
            f"{image.path}: the data have shape {image.shape}, where a level-1 slit of"
            f" Hinode SP has (4, rows, {len(WAVELENGTH)})"
        )
    if image.shape != first.shape:
        raise InputError(
            f"{image.path}: has {image.shape[1]} rows and {first.path.name} has"
            f" {first.shape[1]}; give the files of one scan"
        )
    if number(image.cards, "SPBSHFT", image.path) not in _DOUBLED:
        raise InputError(f"{image.path}: SPBSHFT must be 0, 1, 2 or 3")


def _counts(image: Image) -> np.ndarray:
    counts = image.read()
    _unwrap(counts[0])  # the halving on board came before the wrapping
    counts[_DOUBLED[int(number(image.cards, "SPBSHFT", image.path))]] *= 2
    return counts


def _unwrap(intensity: np.ndarray) -> None:
    """Unsigned counts were stored as signed, but the noise of a dark sky is truly negative."""
    rows = np.flatnonzero((intensity < 0).any(axis=1))
    if not rows.size:
        return
    stored = intensity[rows]
    unsigned = np.where(stored < 0, stored + WRAP, stored)
    # Even under a continuum that wraps to almost nothing, the lines' flanks are far from zero.
    is_lit = (abs(stored) > WRAP / 8).sum(axis=1, keepdims=True) >= 8
    near_continuum = unsigned < 1.5 * np.median(np.nan_to_num(unsigned), axis=1, keepdims=True)
    intensity[rows] = np.where(is_lit & (near_continuum | (stored < -WRAP / 4)), unsigned, stored)


def _columns(slits: Sequence[Slit]) -> tuple[np.ndarray, bool]:
    """The column of each slit, and whether those are even steps across the Sun."""
    steps = np.array([slit.step - slits[0].step for slit in slits])
    if steps[-1] >= MAX_STEPS:
        raise InputError(f"{slits[-1].image.path}: SLITINDX spans more than {MAX_STEPS} steps")
    if not steps[-1]:
        return np.arange(len(slits)), len(slits) == 1
    mechanism, xcen = (_by_step(slits, name) for name in ("position", "west"))
    if usual_step(mechanism):
        columns = even_columns(mechanism)
    elif abs(_xcen_step(slits)) >= LEAST_STEP and not _only_tracks(slits):
        columns = even_columns(xcen)
    else:  # it stares, unless the headers do not say where it is
        return steps, max(np.isfinite(mechanism).sum(), np.isfinite(xcen).sum()) < 2
    return (steps, False) if columns is None else (columns[steps], True)


def _only_tracks(slits: Sequence[Slit]) -> bool:
    """Whether the mechanism stands still, and XCEN moves no faster than the Sun turns."""
    first, last = slits[0], slits[-1]
    reach = ROTATION * (last.seconds - first.seconds)
    return first.position == last.position and abs(last.west - first.west) <= reach


def _by_step(slits: Sequence[Slit], name: str) -> np.ndarray:
    values = np.full(slits[-1].step - slits[0].step + 1, np.nan)
    for slit in slits:
        values[slit.step - slits[0].step] = getattr(slit, name)
    return values


def _xcen_step(slits: Sequence[Slit]) -> float:
    """In units of XSCALE."""
    scale = max(abs(real(slits[0].image.cards, "XSCALE") or 0), SLIT_WIDTH)
    return usual_step(_by_step(slits, "west")) / scale


def _pointing(slits: Sequence[Slit], columns: np.ndarray) -> NewCards:
    """The linear WCS from the first slit; none if the others' XCEN and YCEN contradict it."""
    first, cards = slits[0], slits[0].image.cards
    x_scale, y_scale = (abs(real(cards, key) or 0) for key in ("XSCALE", "YSCALE"))
    places = np.array([(slit.west, slit.north) for slit in slits])
    known = np.isfinite(places).all(axis=1)
    if not (x_scale and y_scale and known[0] and known[-1]):
        return {}
    if len(slits) > 1:
        line = np.polyfit(columns[known], places[known], 1)
        astray = abs(places[known] - np.outer(columns[known], line[0]) - line[1]).max()
        pause = np.diff([slit.seconds for slit in slits]).max()
        if astray > JITTER + tolerance(columns[-1]) * abs(x_scale) + ROTATION * pause:
            return NO_RASTER
        if abs(_xcen_step(slits)) < LEAST_STEP:
            return {}
        # XCEN also follows the Sun's rotation, so it gives the step only where XSCALE is far off.
        if not 0.7 * x_scale < abs(line[0, 0]) < 1.4 * x_scale:
            x_scale = math.hypot(*line[0])
        x_scale = math.copysign(x_scale, _xcen_step(slits))
    return {
        **rotated_grid((x_scale, y_scale), number(cards, "CROTA2", first.image.path, 0)),
        "CRPIX1": 1.0,
        "CRPIX2": (first.image.shape[1] + 1) / 2,
        "CRVAL1": first.west,
        "CRVAL2": first.north,
    }
