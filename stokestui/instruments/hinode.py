"""Hinode SOT/SP level 1: one file for each step of the slit."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stokestui.coordinates import direction_in, image_cards, rotated_grid
from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.fitsfile import Image, number, real

MAX_STEPS = 8192  # the mechanism has about 2,000 positions
# Early headers give a wrong, descending grid for data that lie on this one too.
WAVELENGTH = 6302.08 + 0.021549 * (np.arange(112) - 55.5)
_DOUBLED = {0: [], 1: [0], 2: [0, 3], 3: [0, 1, 2, 3]}  # Stokes parameters, by SPBSHFT


def is_hinode(image: Image) -> bool:
    return image.cards.get("INSTRUME") == "SOT/SP"


def open_hinode(images: Sequence[Image]) -> Cube:
    slits = _by_step(images)
    first, rows = min(slits), images[0].shape[1]
    steps = range(first, max(slits) + 1)
    if steps.stop - first > MAX_STEPS:
        raise InputError(f"{slits[max(slits)].path}: SLITINDX spans more than {MAX_STEPS} steps")

    def read(span: slice) -> np.ndarray:
        counts = np.full((len(steps[span]), 4, rows, len(WAVELENGTH)), np.nan, np.float32)
        for column, step in enumerate(steps[span]):
            if step in slits:
                counts[column] = _counts(slits[step])
        return counts.transpose(1, 3, 2, 0)

    more = f" and {len(images) - 1} more" * (len(images) > 1)
    cards = image_cards(_cards(slits[first], slits[steps[-1]], len(steps)))
    # The calibration has put +Q along solar east-west, and has taken out the orbit's shift.
    plus_q, mirrored = direction_in(cards, 0)
    return Cube(
        name=f"{slits[first].path}{more}",
        instrument="hinode-sp",
        shape=(rows, len(steps)),
        wavelength=WAVELENGTH,
        read=read,
        axis=1,
        cards=cards,
        files=tuple(image.path for image in images),
        present=tuple(step - first for step in sorted(slits)),
        plus_q=plus_q,
        mirrored=mirrored,
    )


def _by_step(images: Sequence[Image]) -> dict[int, Image]:
    slits: dict[int, Image] = {}
    for image in images:
        if len(image.shape) != 3 or image.shape[::2] != (4, len(WAVELENGTH)):
            raise InputError(
                f"{image.path}: the data have shape {image.shape}, where a level-1 slit of"
                f" Hinode SP has (4, rows, {len(WAVELENGTH)})"
            )
        if image.shape != images[0].shape:
            raise InputError(
                f"{image.path}: has {image.shape[1]} rows and {images[0].path.name} has"
                f" {images[0].shape[1]}; give the files of one scan"
            )
        if number(image.cards, "SPBSHFT", image.path) not in _DOUBLED:
            raise InputError(f"{image.path}: SPBSHFT must be 0, 1, 2 or 3")
        step = int(number(image.cards, "SLITINDX", image.path))
        if (other := slits.setdefault(step, image)) is not image:
            raise InputError(
                f"{image.path}: repeats slit step {step} of {other.path.name};"
                " give the files of one scan"
            )
    return slits


def _counts(image: Image) -> np.ndarray:
    counts = image.read()
    # Unsigned counts were stored as signed, after the halving on board: undo that first.
    counts[0][counts[0] < 0] += 65536
    counts[_DOUBLED[int(number(image.cards, "SPBSHFT", image.path))]] *= 2
    return counts


def _cards(first: Image, last: Image, columns: int) -> dict[str, Any]:
    keys = "XCEN", "YCEN", "XSCALE", "YSCALE"
    cards = {k: v for k, v in image_cards(first.cards).items() if not k[-1].isdigit()}
    if "DATE_END" in last.cards:
        cards["DATE-END"] = last.cards["DATE_END"]
    if any(real(image.cards, key) is None for image in (first, last) for key in keys):
        return cards
    x, y, x_scale, y_scale = (number(first.cards, key, first.path) for key in keys)
    if not x_scale * y_scale:
        return cards
    # XCEN also moves as the spacecraft follows the Sun's rotation, so it only gives the direction.
    x_scale = math.copysign(
        x_scale, number(last.cards, "XCEN", last.path) - x if columns > 1 else 1
    )
    return cards | {
        **rotated_grid((x_scale, y_scale), number(first.cards, "CROTA2", first.path, 0)),
        "CRPIX1": 1.0,
        "CRPIX2": (first.shape[1] + 1) / 2,
        "CRVAL1": x,
        "CRVAL2": y,
    }
