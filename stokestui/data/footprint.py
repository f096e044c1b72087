"""Some pixels of one frame, which can be found again by the frame's content.

A frame is known by its landmarks: hashes of the raw spectra on a sparse lattice. So it is found
under any path, calibration, crop, binning or stride, and also where only a part of it was copied.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from stokestui.data.cube import Cube
from stokestui.data.observation import Observation

LANDMARKS = 64  # at most, along each side
BANDS = 3  # of lines that are searched, in a length of the smaller frame; some may hold no data
ROUNDED_BITS = 12  # of a float32, which the same synthesis need not repeat on another machine
BLANK = 0  # the hash of a pixel with no spectrum
_MULTIPLIER = 0x9E3779B97F4A7C15


class Footprint(NamedTuple):
    shape: np.ndarray  # of the whole frame
    bits: np.ndarray  # one for each of its pixels
    landmarks: np.ndarray  # (rows, columns) of the lattice

    @property
    def mask(self) -> np.ndarray:
        return np.unpackbits(self.bits)[: self.shape.prod()].reshape(self.shape).view(bool)


def footprint_of(observation: Observation, pixels: np.ndarray) -> Footprint:
    """`pixels` is a mask of the observation. A bin stands for all the frame's pixels in it."""
    frame, selection = observation.frame, observation.selection
    mask = np.zeros(frame.shape, bool)
    for y, x in product(range(selection.binning), repeat=2):
        selection._replace(binning=1).of(mask[y:, x:])[...] = pixels
    along, across = (_spacing(frame.shape[axis]) for axis in (frame.axis, 1 - frame.axis))
    lines = range(0, frame.shape[frame.axis], along)
    landmarks = np.stack([_hashes(frame, line)[::across] for line in lines], frame.axis)
    return Footprint(np.array(frame.shape), np.packbits(mask), landmarks)


def covered(observation: Observation, footprints: Sequence[Footprint]) -> np.ndarray | None:
    """Which of the observation's pixels hold any of the footprints'; None if it is of none."""
    frame = observation.frame
    searched = [_searched_lines(frame, footprint) for footprint in footprints]
    hashes = {line: _hashes(frame, line) for line in sorted(set().union(*searched))}
    found = [
        _shifted(footprint.mask, offset, frame.shape)
        for footprint, lines in zip(footprints, searched, strict=True)
        if (offset := _offset(footprint, frame.axis, ((line, hashes[line]) for line in lines)))
    ]
    return observation.selection.of(np.any(found, axis=0)) > 0 if found else None


def _spacing(length: int) -> int:
    return math.ceil(length / LANDMARKS)


def _hashes(frame: Cube, line: int) -> np.ndarray:
    """Of each pixel in one row or column, whichever the frame delivers."""
    counts = np.nan_to_num(frame.read(slice(line, line + 1)).astype(np.float32, copy=False))
    counts = counts.reshape(*counts.shape[:2], -1)
    rounded = counts.reshape(-1, counts.shape[2]).view(np.uint32) >> ROUNDED_BITS
    powers = np.cumprod(np.full(len(rounded), _MULTIPLIER, np.uint64))
    return np.where((counts[0] != counts[0, 0]).any(axis=0), powers @ rounded, np.uint64(BLANK))


def _searched_lines(frame: Cube, footprint: Footprint) -> list[int]:
    """Bands as wide as the lattice's spacing, so that each crosses it if it lies on it at all."""
    length, known = frame.shape[frame.axis], int(footprint.shape[frame.axis])
    width = _spacing(known)
    step = max(width, min(length, known) // BANDS)
    return [line for line in range(length) if (line - step // 2) % step < width]


def _offset(
    footprint: Footprint, axis: int, lines: Iterable[tuple[int, np.ndarray]]
) -> tuple[int, int] | None:
    """Where the footprint's first pixel lies in the frame that these lines are of."""
    up, across = map(_spacing, footprint.shape)
    marks = {
        (y * up, x * across): mark
        for (y, x), mark in np.ndenumerate(footprint.landmarks)
        if mark != BLANK
    }
    places = {mark: place for place, mark in marks.items()}
    known = np.array(list(places), np.uint64)
    votes: Counter[tuple[int, int]] = Counter()
    for line, hashes in lines:
        for index in np.flatnonzero(np.isin(hashes, known)).tolist():
            y, x = (index, line) if axis else (line, index)
            if marks.get((y, x)) == hashes[index]:  # a tiled frame repeats itself elsewhere too
                return 0, 0
            there = places[hashes[index]]
            votes[y - there[0], x - there[1]] += 1
    return votes.most_common(1)[0][0] if votes else None


def _shifted(mask: np.ndarray, offset: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    (y, x), moved = offset, np.zeros(shape, bool)
    target, part = moved[max(y, 0) :, max(x, 0) :], mask[max(-y, 0) :, max(-x, 0) :]
    rows, columns = np.minimum(target.shape, part.shape)
    target[:rows, :columns] = part[:rows, :columns]
    return moved
