"""Stokes spectra over a field of view, read tile by tile."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stokestui.corrections import Corrections, Frame
from stokestui.cube import Cube
from stokestui.fitsfile import Cards
from stokestui.grids import Grid
from stokestui.lines import Line
from stokestui.mapfile import Box
from stokestui.maps import Maps
from stokestui.matching import matched
from stokestui.response import Response
from stokestui.selection import Selection
from stokestui.settings.instruments import Described

OFF_LIMB = 0.03  # of the quiet-Sun continuum; the darkest umbrae are above it


def is_trusted(weights: np.ndarray) -> np.ndarray:
    """Where a Stokes parameter is not played down. More weight elsewhere is no mask."""
    return weights >= np.minimum(weights.max(axis=-1, keepdims=True), 1) / 2


class Spectra(NamedTuple):
    """The pixels of a tile, in units of the quiet-Sun continuum."""

    stokes: np.ndarray  # (4, wavelength, pixel)
    continuum: np.ndarray
    valid: np.ndarray
    shape: tuple[int, ...]  # rows, columns
    frame: Frame = Frame()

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
    scatter: float  # of quiet profiles about that mean
    weights: np.ndarray  # (4, wavelength): factors on the residuals
    response: Response
    corrections: Corrections
    instrument: Described
    whole: tuple[int, int]  # the shape of the frame
    whole_cards: Cards
    selection: Selection  # of its pixels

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
        self.corrections.apply(stokes, self.wavelength, 1 / self.continuum)
        return stokes

    def spectra(self, box: Box) -> Spectra:
        cube = self.stokes(*box)
        stokes = cube.reshape(*cube.shape[:2], -1)
        continuum = continuum_of(stokes, self.continuum_points)
        valid = is_whole(stokes) & (continuum > OFF_LIMB)
        return Spectra(stokes, continuum, valid, cube.shape[2:], self.corrections.frame(box))

    def aligned(self, maps: Maps, name: str) -> Maps:
        """Maps of the same place, or of the whole frame, on the observation's pixels."""
        frame = self.corrections.cards()
        if sorted(maps.shape) == sorted(self.shape):
            return matched(
                maps, name, Grid("the observation", self.shape, {**self.cube.cards, **frame})
            )
        whole = Grid("the observation", self.whole, {**self.whole_cards, **frame})
        return self.selection.of_maps(matched(maps, name, whole))

    def calibration(self) -> dict[str, Any]:
        """What was measured and corrected, for records."""
        psf = {"psf_fwhm": self.response.fwhm} if self.response.fwhm else {}
        levels = {"continuum": self.continuum, "noise": self.noise.tolist()}
        return levels | psf | self.corrections.summary()

    def summary(self) -> dict[str, Any]:
        """What was recognised and measured, for JSON."""
        return {
            "instrument": self.cube.cards.get("INSTRUME")
            if self.simulated
            else self.instrument.name,
            "simulated": self.simulated,
            "files": len(self.cube.files),
            "date": self.cube.cards.get("DATE-OBS"),
            "shape": list(self.shape),
            "lines": {name: line.wavelength for name, line in self.lines.items()},
            "continuum": self.continuum,
            "noise": self.noise.tolist(),
            "calibration": self.calibration(),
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
