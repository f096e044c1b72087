"""Stokes spectra over a field of view, read tile by tile."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stokestui.coordinates import cropped_cards
from stokestui.errors import InputError
from stokestui.fitsfile import Cards
from stokestui.lines import Line
from stokestui.mapfile import Box
from stokestui.maps import Maps
from stokestui.settings import Crop, ReadSettings

TILE_VALUES = 2_000_000  # 8 MB: enough to hide Python's share, and still near the cache
OFF_LIMB = 0.03  # of the quiet-Sun continuum; the darkest umbrae are above it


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
    present: tuple[int, ...] = ()  # the indices along `axis` that hold data, if some do not
    overread: float = 1  # values read from the file for each one returned
    # What the file knows of its own calibration, which `calibrate` applies.
    plus_q: float | None = None  # degrees from the image's +x axis toward its +y axis
    mirrored: bool = False  # the file's azimuth runs from +y toward +x
    observer_speed: float = 0  # km/s away from the Sun, if it is still in the spectra
    cavity: np.ndarray | None = None  # (rows, columns): Å to add to each pixel's wavelengths
    noise: np.ndarray | None = None  # counts, of I, Q, U and V

    def boxes(self) -> Iterator[Box]:
        length, across = self.shape[self.axis], self.shape[1 - self.axis]
        count = max(1, int(TILE_VALUES / (4 * len(self.wavelength) * across * self.overread)))
        for start in range(0, length, count):
            span, whole = slice(start, min(start + count, length)), slice(0, across)
            yield (whole, span) if self.axis else (span, whole)

    def with_wavelengths(self, exclude: tuple[tuple[float, float], ...]) -> "Cube":
        """Sort the wavelengths, and drop the excluded ones."""
        kept = np.argsort(self.wavelength)
        for low, high in exclude:
            if high < self.wavelength.min() or low > self.wavelength.max():
                span = describe_range(self.wavelength)
                raise InputError(f"{self.name}: exclude = [{low}, {high}] lies outside {span}")
            kept = kept[(self.wavelength[kept] < low) | (self.wavelength[kept] > high)]
        if np.array_equal(kept, np.arange(len(self.wavelength))):
            return self
        return replace(
            self,
            wavelength=self.wavelength[kept],
            read=lambda span: self.read(span).take(kept, axis=1),
            overread=self.overread * len(self.wavelength) / max(len(kept), 1),
        )

    def with_pixels(self, crop: Crop, stride: int) -> "Cube":
        kept = selected_pixels(self.shape, crop, stride, self.name)
        along, across = kept[self.axis], _as_slice(kept[1 - self.axis])
        box = (across, slice(None)) if self.axis else (slice(None), across)
        shape = len(kept[0]), len(kept[1])
        return replace(
            self,
            shape=shape,
            read=lambda span: self.read(_as_slice(along[span]))[..., *box],
            cards=cropped_cards(self.cards, *kept),
            present=(),
            overread=self.overread * stride * self.shape[1 - self.axis] / shape[1 - self.axis],
        )


class Spectra(NamedTuple):
    """The pixels of a tile, in units of the quiet-Sun continuum."""

    stokes: np.ndarray  # (4, wavelength, pixel)
    continuum: np.ndarray
    valid: np.ndarray
    shape: tuple[int, ...]  # rows, columns

    def brightness_maps(self) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            continuum = np.where(self.valid, self.continuum, np.nan)
            polarised = np.einsum("swp,swp->wp", self.stokes[1:], self.stokes[1:]).max(axis=0)
            return {"CONTINUUM": continuum, "POLARISATION": np.sqrt(polarised) / continuum}


@dataclass(frozen=True)
class Observation:
    """A cube, with all that a fit must know about it."""

    cube: Cube
    lines: dict[str, Line]
    continuum: float  # counts on the quiet Sun
    noise: np.ndarray  # of I, Q, U and V, in units of `continuum`
    continuum_points: np.ndarray  # the indices of the wavelengths farthest from any line
    mean_profile: np.ndarray  # of I on the quiet Sun
    frame: tuple[int, int]  # the shape before the crop and stride
    settings: ReadSettings

    @property
    def wavelength(self) -> np.ndarray:
        return self.cube.wavelength

    @property
    def shape(self) -> tuple[int, int]:
        return self.cube.shape

    @property
    def simulated(self) -> bool:
        return bool(self.cube.cards.get("SIMULATE"))

    def stokes(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """A box of spectra in continuum units, as (4, wavelength, rows, columns)."""
        if self.cube.axis:
            counts = self.cube.read(columns)[..., rows, :]
        else:
            counts = self.cube.read(rows)[..., columns]
        stokes = np.ascontiguousarray(counts)
        stokes *= np.float32(1 / self.continuum)
        return stokes

    def spectra(self, box: Box) -> Spectra:
        cube = self.stokes(*box)
        stokes = cube.reshape(*cube.shape[:2], -1)
        continuum = continuum_of(stokes, self.continuum_points)
        return Spectra(stokes, continuum, is_whole(stokes) & (continuum > OFF_LIMB), cube.shape[2:])

    def aligned(self, maps: Maps, name: str) -> Maps:
        """Maps of the whole frame, cut as the observation is."""
        if maps.shape == self.shape:
            return maps
        if maps.shape != self.frame:
            raise InputError(
                f"{name}: has shape {maps.shape}, but its observation has {self.frame}"
            )
        return maps.select(
            *selected_pixels(self.frame, self.settings.crop, self.settings.stride, name)
        )

    def summary(self) -> dict[str, Any]:
        """What was recognised and measured, for JSON."""
        return {
            "instrument": self.cube.cards.get("INSTRUME")
            if self.simulated
            else self.cube.instrument,
            "simulated": self.simulated,
            "files": len(self.cube.files),
            "date": self.cube.cards.get("DATE-OBS"),
            "shape": list(self.shape),
            "lines": {name: line.wavelength for name, line in self.lines.items()},
            "continuum": self.continuum,
            "noise": self.noise.tolist(),
            "wavelength": self.wavelength.tolist(),
            "mean_profile": self.mean_profile.tolist(),
        }

    def __repr__(self) -> str:
        size = "×".join(map(str, (*self.shape, len(self.wavelength))))
        return f"<Observation {self.cube.name}: {size}{', simulated' * self.simulated}>"


def continuum_of(stokes: np.ndarray, points: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return stokes[0, points].mean(axis=0)


def is_whole(stokes: np.ndarray) -> np.ndarray:
    """Which pixels have a number at every wavelength, and light in all of I."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.isfinite(stokes.sum(axis=(0, 1))) & (stokes[0].min(axis=0) > 0)


def selected_pixels(shape: tuple[int, ...], crop: Crop, stride: int, name: str) -> list[range]:
    kept = []
    for axis, span, length in zip("yx", (crop.y, crop.x), shape, strict=True):
        start, stop = span or (0, length)
        if start == stop or stop > length:
            raise InputError(
                f"{name}: crop.{axis} = [{start}, {stop}] is not a part of 0 to {length}"
            )
        kept.append(range(start, stop, stride))
    return kept


def describe_range(wavelength: np.ndarray) -> str:
    return f"{wavelength.min():.3f} to {wavelength.max():.3f} Å"


def _as_slice(kept: range) -> slice:
    return slice(kept.start, kept[-1] + 1, kept.step)
