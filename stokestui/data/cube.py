"""Spectra as a file holds them, and the cuts that make an observation of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Box
from stokestui.data.selection import Selection
from stokestui.settings.instruments import Described
from stokestui.settings.lines import Line

TILE_VALUES = 2_000_000  # 8 MB: enough to hide Python's share, and still near the cache


@dataclass(frozen=True)
class Cube:
    """Spectra in a file's own counts.

    `read` takes a slice along `axis` (0 for rows, 1 for columns: whichever the file can deliver
    cheaply) and returns a new float32 array of shape (4, wavelength, rows, columns).
    """

    name: str
    instrument: str
    shape: tuple[int, int]
    wavelength: np.ndarray  # Å
    read: Callable[[slice], np.ndarray]
    axis: int = 0
    cards: Cards = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    lines: tuple[str, ...] = ()  # named by the file itself
    line_data: Mapping[str, Line] = field(default_factory=dict)  # if its scale counts from them
    continuum: float | None = None  # counts of the quiet Sun at disc centre, if the file says
    masks: bool = False  # whether a gap in I is on purpose, and says nothing of Q, U and V
    present: tuple[int, ...] = ()  # the indices along `axis` that hold data, if some do not
    overread: float = 1  # values read from the file for each one returned
    # What the file knows of its own calibration, which `calibrate` applies.
    plus_q: float | None = None  # degrees from the image's +x axis toward its +y axis
    mirrored: bool = False  # the file's azimuth runs from +y toward +x
    observer_speed: float = 0  # km/s away from the Sun, if it is still in the spectra
    observer_across: tuple[float, float] = (0, 0)  # km/s toward solar west and north, likewise
    rest_wavelength: float | None = None  # Å at which the file's scale has its one line at rest
    cavity: np.ndarray | None = None  # (rows, columns): Å to add to each pixel's wavelengths
    cavity_file: Path | None = None  # of a map that the header names
    cavity_from: Callable[[np.ndarray], np.ndarray] = np.asarray  # a map's file to `cavity`
    noise: np.ndarray | None = None  # counts, of I, Q, U and V; or (4, wavelength as stored)
    medium: str | None = None  # "air" or "vacuum", if the file labels its wavelengths
    to_air: float = 0  # the mean Å that were added, if they turned out to be in vacuum
    optics: Described | None = None  # with which it was simulated

    def boxes(self, scale: float = 1, least: int = 0) -> Iterator[Box]:
        length, across = self.shape[self.axis], self.shape[1 - self.axis]
        values = 4 * len(self.wavelength) * across * self.overread
        count = max(1, least, int(scale * TILE_VALUES / values))
        for start in range(0, length, count):
            span, whole = slice(start, min(start + count, length)), slice(0, across)
            yield (whole, span) if self.axis else (span, whole)

    def with_wavelengths(self, kept: np.ndarray) -> "Cube":
        if np.array_equal(kept, np.arange(len(self.wavelength))):
            return self
        return replace(
            self,
            wavelength=self.wavelength[kept],
            read=lambda span: self.read(span).take(kept, axis=1),
            overread=self.overread * len(self.wavelength) / max(len(kept), 1),
        )

    def with_pixels(self, selection: Selection) -> "Cube":
        size, axis = selection.binning, self.axis

        def read(span: slice) -> np.ndarray:
            starts = selection.starts[axis][span]
            counts = self.read(slice(starts[0], starts[-1] + size))
            return selection.in_strip(axis, starts).of(counts)

        step = selection.starts[0].step
        present = set(self.present)
        whole = [
            index
            for index, start in enumerate(selection.starts[axis] if present else ())
            if present.issuperset(range(start, start + size))
        ]
        return replace(
            self,
            shape=selection.shape,
            read=read,
            cards=selection.cards(self.cards),
            present=tuple(whole),
            overread=self.overread * step * self.shape[1 - axis] / selection.shape[1 - axis],
        )


def describe_range(wavelength: np.ndarray) -> str:
    return f"{wavelength.min():.3f} to {wavelength.max():.3f} Å"
