"""Which lines are computed at which wavelengths: .grid files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, write_text
from stokestui.base.parsing import CellError
from stokestui.instruments.choosing import MAX_WAVELENGTHS
from stokestui.instruments.sir.records import entries_in, numbers_of
from stokestui.settings.files import expanded
from stokestui.settings.lines import LIGHT_SPEED, Line

MILLI = 1e3
_ENTRY = re.compile(r"\s*(\d[\d,;\s]{0,999}):(.*)")
MOST_POINTS = 1024  # of a region that SIR convolves
APART = 150  # km/s without a wavelength, which start another region
COARSEST = 1.2  # km/s between wavelengths, for SIR to resolve a line that it convolves
NEAR = 0.01  # km/s by which SIR may move a wavelength to put it on its grid


class Region(NamedTuple):
    """A row of a grid file."""

    indices: tuple[int, ...]  # of the line from which the offsets are counted, and of its blends
    first: float  # mÅ
    step: float
    last: float

    def offsets(self) -> np.ndarray:
        """In mÅ. As in SIR, they go past `last` if the step does not divide the range."""
        steps = np.ceil((self.last - self.first) / self.step - 0.05)
        return self.first + self.step * np.arange(steps + 1)

    def wavelength(self, lines: Mapping[int, Line]) -> np.ndarray:
        """In Å."""
        return lines[self.indices[0]].wavelength + self.offsets() / MILLI


def is_grid(path: Path) -> bool:
    """A plain list of wavelengths may have the same ending."""
    return any(entries_in(path, _ENTRY))


def read_grid(path: PathLike) -> list[Region]:
    """The rows of a .grid file."""
    file, regions = expanded(str(path)), []
    for number, (indices, rest) in entries_in(file, _ENTRY):
        try:
            span = numbers_of(rest)[:3]
        except CellError as error:
            raise InputError(f"{file}, line {number}: {error}") from None
        steps = (span[2] - span[0]) / span[1] if len(span) == 3 and span[1] else -1
        if not 0 <= steps < MAX_WAVELENGTHS:
            raise InputError(
                f"{file}, line {number}: needs the first offset, the step and the last, in mÅ"
            )
        regions.append(Region(tuple(map(int, re.findall(r"\d+", indices))), *span))
    if not regions:
        raise InputError(f"{file}: has no row such as `1,2 : -500, 20, 1500`")
    return regions


def write_grid(path: PathLike, regions: Sequence[Region]) -> None:
    rows = (
        f"{','.join(map(str, indices))} : {first:.4f}, {step:.6f}, {last:.4f}\n"
        for indices, first, step, last in regions
    )
    heading = f"Lines : first offset, step, last offset (mA)\n{'-' * 44}\n"
    write_text(path, heading + "".join(rows))


class Placed(NamedTuple):
    """Wavelengths as SIR counts them."""

    regions: list[Region]
    indices: np.ndarray  # (wavelength,), as in a .per file
    offsets: np.ndarray


def placed(wavelength: np.ndarray, lines: Mapping[int, Line], fwhm: float = 0) -> Placed:
    """Ascending wavelengths in Å on even grids, which suit a PSF that is so many Å wide."""
    breaks = np.flatnonzero(np.diff(wavelength) > wavelength[1:] * APART / LIGHT_SPEED) + 1
    parts = np.split(wavelength, breaks)
    homes = {
        index: np.argmin([abs(part - line.wavelength).min() for part in parts])
        for index, line in lines.items()
    }
    regions, indices, offsets = [], [], []
    for number, part in enumerate(parts):
        own = tuple(index for index, home in homes.items() if home == number)
        if not own:
            raise InputError(f"SIR needs a line near {part[0]:.2f} Å, and none is fitted there")
        centre = lines[own[0]].wavelength
        offsets.append((part - centre) * MILLI)
        indices.append(np.full(len(part), own[0]))
        regions.append(_region(own, offsets[-1], centre * MILLI / LIGHT_SPEED, fwhm * MILLI))
    return Placed(regions, np.concatenate(indices), np.concatenate(offsets))


def _region(indices: tuple[int, ...], offsets: np.ndarray, doppler: float, fwhm: float) -> Region:
    """The coarsest grid that holds the offsets. `doppler` is 1 km/s, and all are in mÅ."""
    first, span = offsets[0], np.ptp(offsets)
    if not span:
        return Region(indices, first, doppler, first)
    # SIR pads a region with its end values, so a coarse scan needs room for the PSF as well.
    coarse = fwhm and np.diff(offsets).min() > COARSEST * doppler
    margin = 3 * fwhm if coarse else 0
    most = max(int((MOST_POINTS - 3) * span / (span + 2 * margin)), len(offsets) - 1)
    least = max(len(offsets) - 1, np.ceil(span / (COARSEST * doppler)) if coarse else 0)
    steps = span / np.arange(min(least, most), most + 1)
    counts = (offsets - first) / steps[:, None]
    misses = abs(counts - np.round(counts)).max(axis=1) * steps
    step = steps[np.maximum(misses, NEAR * doppler).argmin()]
    margin = np.ceil(margin / step) * step
    return Region(indices, float(first - margin), float(step), float(offsets[-1] + margin))
