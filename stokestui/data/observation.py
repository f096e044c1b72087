"""Stokes spectra over a field of view, read tile by tile."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.corrections import Corrections, FrameChange
from stokestui.data.cube import Cube
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Box
from stokestui.data.gaps import Detector, mend
from stokestui.data.grids import PixelGrid
from stokestui.data.interop import astropy_wcs
from stokestui.data.maps import Maps, Summary
from stokestui.data.matching import matched
from stokestui.data.response import Response
from stokestui.data.selection import Selection
from stokestui.settings.instruments import Described
from stokestui.settings.lines import Line

if TYPE_CHECKING:
    from astropy.wcs import WCS

OFF_LIMB = 0.03  # of the quiet-Sun continuum; the darkest umbrae are above it


def is_trusted(weights: np.ndarray) -> np.ndarray:
    """Where a Stokes parameter is not played down. More weight elsewhere is no mask."""
    return weights >= np.minimum(weights.max(axis=-1, keepdims=True), 1) / 2


class Spectra(NamedTuple):
    """The pixels of a tile, in units of the quiet-Sun continuum."""

    stokes: np.ndarray  # (4, wavelength, pixel), with its gaps filled
    continuum: np.ndarray
    valid: np.ndarray
    shape: tuple[int, ...]  # rows, columns
    frame: FrameChange = FrameChange()
    missing: np.ndarray | None = None  # which values of `stokes` were not measured, if any
    place: np.ndarray | None = None  # (2, pixel): the rows and columns in the observation

    def measured(self) -> np.ndarray:
        """The spectra, with NaN in their gaps."""
        if self.missing is None:
            return self.stokes
        return np.where(self.missing, np.float32(np.nan), self.stokes)

    def take(self, pixels: np.ndarray) -> "Spectra":
        """Those with these indices, as one row."""
        speed = (
            self.frame.speed[pixels]
            if isinstance(self.frame.speed, np.ndarray)
            else self.frame.speed
        )
        return Spectra(
            self.stokes.take(pixels, axis=2),
            self.continuum[pixels],
            self.valid[pixels],
            pixels.shape,
            self.frame._replace(speed=speed),
            None if self.missing is None else self.missing.take(pixels, axis=2),
            None if self.place is None else self.place.take(pixels, axis=1),
        )

    def brightness_maps(self) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            continuum = np.where(self.valid, self.continuum, np.nan)
            polarised = np.einsum("swp,swp->wp", self.stokes[1:], self.stokes[1:]).max(axis=0)
            return {"CONTINUUM": continuum, "POLARISATION": np.sqrt(polarised) / continuum}


class CalibrationBasis(NamedTuple):
    """What the calibration of a frame rests on."""

    quiet_sun: bool  # or else the continuum and the mean profile are those of its brightest part
    given_continuum: bool  # by the user or the file, and not measured
    relative: bool  # the quiet Sun has been put at rest
    withheld: tuple[str, ...]  # the corrections that were wanted, and that it could not support
    dead: tuple[float, ...]  # the wavelengths that were left out, as they hold no measurement

    def cards(self) -> dict[str, str | bool]:
        return {
            "QUIETSUN": self.quiet_sun,
            "VELZERO": self.velocity_zero,
            "WITHHELD": " ".join(self.withheld),
        }

    @property
    def velocity_zero(self) -> str:
        return "the frame's quiet Sun" if self.relative else "the wavelength scale"


@dataclass(frozen=True)
class Observation:
    """A cube, with all that a fit must know about it."""

    cube: Cube
    lines: dict[str, Line]
    continuum: float  # counts on the quiet Sun
    noise: np.ndarray  # of I, Q, U and V, in units of `continuum`: the RMS over the wavelengths
    relative_noise: np.ndarray  # (4, wavelength): over `noise`
    detector: Detector  # in counts, and as measured, whatever `noise` was given
    continuum_points: np.ndarray  # the indices of the wavelengths farthest from any line
    mean_profile: np.ndarray  # of I on the quiet Sun
    scatter: float  # of quiet profiles about that mean
    weights: np.ndarray  # (4, wavelength): factors on the residuals
    response: Response
    corrections: Corrections
    basis: CalibrationBasis
    instrument: Described
    whole: tuple[int, int]  # the shape of the frame
    whole_cards: Cards
    selection: Selection  # of its pixels
    frame: Cube  # all its pixels and wavelengths, as the file holds them

    @property
    def wavelength(self) -> np.ndarray:
        return self.cube.wavelength

    @property
    def shape(self) -> tuple[int, int]:
        return self.cube.shape

    @property
    def simulated(self) -> bool:
        return bool(self.cube.cards.get("SIMULATE"))

    @property
    def wcs(self) -> "WCS | None":
        """The astropy WCS of its pixels. None without a pointing."""
        return astropy_wcs(self.cube.cards, self.shape)

    @property
    def noise_by_wavelength(self) -> np.ndarray:
        """(4, wavelength), in units of the continuum."""
        return self.noise[:, None] * self.relative_noise

    @property
    def fit_weights(self) -> np.ndarray:
        """(4, wavelength): the factors on residuals that are in units of `noise`."""
        return self.weights / self.relative_noise

    def with_noise(self, by_wavelength: np.ndarray) -> "Observation":
        noise, relative = split_noise(by_wavelength)
        return replace(self, noise=noise, relative_noise=relative)

    def at(self, y: int | slice = slice(None), x: int | slice = slice(None)) -> np.ndarray:
        """Spectra in continuum units, in the order that `from_array` takes.

        One pixel's are (4, wavelength). Two slices give (y, x, 4, wavelength).
        """
        rows, columns = _indices(y, self.shape[0], "y"), _indices(x, self.shape[1], "x")
        box = (slice(each.min(), each.max() + 1) for each in (rows, columns))
        stokes = self.stokes(*box).transpose(2, 3, 0, 1)
        return stokes.take(columns - columns.min(), axis=1).take(rows - rows.min(), axis=0)

    def stokes(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """A box of spectra in continuum units, as (4, wavelength, rows, columns)."""
        stokes = self.counts(rows, columns)
        self.corrections.apply(stokes, self.wavelength, 1 / self.continuum)
        return stokes

    def spectra(self, box: Box) -> Spectra:
        counts = self.counts(*box)
        stokes = counts.reshape(*counts.shape[:2], -1)
        # Before the corrections, which would hide zeros and constant padding.
        valid, missing = mend(stokes, self.detector, OFF_LIMB * self.continuum)
        self.corrections.apply(stokes, self.wavelength, 1 / self.continuum)
        continuum = continuum_of(stokes, self.continuum_points)
        frame, lit = self.corrections.frame(box), valid & (continuum > OFF_LIMB)
        spans = (np.arange(length)[span] for span, length in zip(box, self.shape, strict=True))
        place = np.reshape(np.meshgrid(*spans, indexing="ij", copy=False), (2, -1))
        return Spectra(stokes, continuum, lit, counts.shape[2:], frame, missing, place)

    def counts(self, rows: slice, columns: slice) -> np.ndarray:
        if self.cube.axis:
            return np.ascontiguousarray(self.cube.read(columns)[..., rows, :])
        return np.ascontiguousarray(self.cube.read(rows)[..., columns])

    def aligned(self, maps: Maps, name: str) -> Maps:
        """Maps of the same place, or of the whole frame, on the observation's pixels."""
        frame = self.corrections.cards()
        if sorted(maps.shape) == sorted(self.shape):
            return matched(
                maps, name, PixelGrid("the observation", self.shape, {**self.cube.cards, **frame})
            )
        whole = PixelGrid("the observation", self.whole, {**self.whole_cards, **frame})
        return self.selection.of_maps(matched(maps, name, whole))

    def calibration(self) -> Summary:
        """What was measured and corrected, for records."""
        psf = {"psf_fwhm": self.response.fwhm} if self.response.fwhm else {}
        levels = {"continuum": self.continuum, "noise": self.noise.tolist()}
        vacuum = {"vacuum": self.cube.to_air} if self.cube.to_air else {}
        return levels | psf | vacuum | self.corrections.summary()

    def summary(self) -> Summary:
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
            "quiet_sun": self.basis.quiet_sun,
            "velocity_zero": self.basis.velocity_zero,
            "withheld": list(self.basis.withheld),
            "dead_wavelengths": list(self.basis.dead),
            "wavelength": self.wavelength.tolist(),
            "mean_profile": self.mean_profile.tolist(),
        }

    def __repr__(self) -> str:
        size = "×".join(map(str, (*self.shape, len(self.wavelength))))
        return f"<Observation {self.cube.name}: {size}{', simulated' if self.simulated else ''}>"


def split_noise(by_wavelength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An observation's `noise` and `relative_noise`, from (4, wavelength)."""
    top = by_wavelength.max(axis=1, keepdims=True)  # so that an even noise is kept to the last bit
    noise = top * np.sqrt(np.square(by_wavelength / top).mean(axis=1, keepdims=True))
    return noise[:, 0], by_wavelength / noise


def _indices(key: int | slice, length: int, axis: str) -> np.ndarray:
    with suppress(IndexError):
        if (indices := np.asarray(np.arange(length)[key])).size:
            return indices
    raise InputError(f"{axis} = {key} picks none of the pixels, which run from 0 to {length - 1}")


def require_observation(given: object) -> None:
    if not isinstance(given, Observation):
        raise InputError(
            f"an Observation is needed, not a {type(given).__name__}; `stokestui.read` opens files,"
            " `from_array` takes arrays, and `simulate` gives one with its truth"
        )


def continuum_of(stokes: np.ndarray, points: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return stokes[0, points].mean(axis=0)
