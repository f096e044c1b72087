"""What a network sees of a pixel, and what it answers.

The equations have two exact symmetries. Rotating (Q, U) turns the azimuth, and the mirror image
flips U, V, Bz and φ. Each pixel is brought to a standard frame, with its guessed azimuth along +Q
and a positive guessed polarity, and the answer is taken back. So the network needs no
augmentation for either, and one trained on one polarity serves the other exactly.
"""

from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.atmospheres.milne.guess import guess_atmosphere, window_of
from stokestui.base.errors import InputError
from stokestui.data.cube import describe_range
from stokestui.data.observation import Observation, continuum_of
from stokestui.networks.description import ModelGrid
from stokestui.settings import Kind
from stokestui.settings.light import MIN_FILLING
from stokestui.solver.stokes import OWN_ROWS, field_in

PAPER_GAIN = 10  # brings the strongest signals to about 1
SAME_LINE = 0.05  # Å; line lists differ by less
SAME_PSF = 0.1  # of its width
NEARLY_FILLED = 0.85
MOST_SHARPENING = 0.6  # steps of σ; more would amplify the noise


class Orientation(NamedTuple):
    """How each pixel was brought to the standard frame."""

    continuum: np.ndarray
    cos: np.ndarray
    sin: np.ndarray
    polarity: np.ndarray

    def turn(self, q: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            self.cos * q + self.sin * u,
            self.polarity * self.cos * u - self.polarity * self.sin * q,
        )

    def turn_back(self, q: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        u = self.polarity * u
        return self.cos * q - self.sin * u, self.sin * q + self.cos * u


class Encoder:
    """Makes a network's input from the spectra of one observation."""

    def __init__(self, grid: ModelGrid, observation: Observation, kind: Kind) -> None:
        _check_lines(grid, observation)
        self.channels = 4 if kind == "cnn" else 3
        self._grid, wavelength = grid, np.array(grid.wavelength)
        self._window = window_of(wavelength, list(grid.lines.values()))
        steps = _resmearing(grid, observation), _resampling(grid, observation)
        self._matrices = [matrix for matrix in steps if matrix is not None]

    def encode(self, stokes: np.ndarray) -> tuple[np.ndarray, Orientation]:
        """Features (pixel, wavelength, channel) of whole spectra (4, wavelength, pixel)."""
        for matrix in self._matrices:
            stokes = np.einsum("vw,swp->svp", matrix, stokes)
        stokes = np.ascontiguousarray(stokes)
        continuum = continuum_of(stokes, np.array(self._grid.continuum_points))
        if self.channels == 3:  # the published methods take Q, U and V as they are
            return PAPER_GAIN * stokes[1:].T, Orientation(
                continuum, *np.array([[1], [0], [1]], np.float32)
            )
        guess = field_in(guess_atmosphere(stokes, continuum, self._window))
        orientation = Orientation(
            continuum, guess.cos_2phi, guess.sin_2phi, np.copysign(1, guess.cos_gamma)
        )
        # Stored as (wavelength, channel, pixel): a plain transpose is far quicker than a shuffle.
        features = np.empty_like(stokes, shape=(stokes.shape[1], 4, stokes.shape[2])).swapaxes(0, 1)
        features[0] = 1 - stokes[0] / continuum
        features[1], features[2] = orientation.turn(stokes[1], stokes[2])
        features[3] = orientation.polarity * stokes[3]
        # Linear near the noise and a square root above it, since signals span three decades.
        features[1:] *= 1 / (4 * self._grid.noise * continuum)
        features[1:] /= np.sqrt(np.sqrt(1 + np.square(features[1:])))
        rows = np.ascontiguousarray(features.swapaxes(0, 1).reshape(4 * stokes.shape[1], -1).T)
        return rows.reshape(stokes.shape[::-1]), orientation


def to_targets(
    atmosphere: Atmosphere, rows: np.ndarray, orientation: Orientation, with_share: bool = False
) -> np.ndarray:
    """(pixel, target): one for each row but the filling factor.

    `with_share`, B is the pixel's average, and the logarithm of the share comes last.
    """
    at, own = field_in(rows), atmosphere.to_targets(rows[OWN_ROWS:-1], orientation.continuum)
    gamma, turned = np.arccos(orientation.polarity * at.cos_gamma), orientation.turn(*rows[2:4])
    if with_share:
        return np.stack([at.b * rows[-1], gamma, *turned, at.vlos, *own, np.log(rows[-1])], 1)
    return np.stack([at.b, gamma, *turned, at.vlos, *own], 1)


def from_targets(
    atmosphere: Atmosphere, targets: np.ndarray, orientation: Orientation
) -> np.ndarray:
    """The rows (row, pixel), but for the filling factor."""
    b, gamma, cos, sin, vlos, *others = targets.T[: len(atmosphere.names) + 1]
    length = np.hypot(cos, sin) + 1e-12
    azimuth = orientation.turn_back(cos / length, sin / length)
    own = atmosphere.from_targets(np.array(others), orientation.continuum)
    return np.array([b, orientation.polarity * np.cos(gamma), *azimuth, vlos, *own])


def snapped(share: np.ndarray) -> np.ndarray:
    """A network's answer is never just 1, so one near that stands for a filled pixel."""
    return np.where(share > NEARLY_FILLED, np.float32(1), np.maximum(share, MIN_FILLING))


def _check_lines(grid: ModelGrid, observation: Observation) -> None:
    observed = np.array([line.wavelength for line in observation.lines.values()])
    if any(abs(observed - line.wavelength).min() > SAME_LINE for line in grid.lines.values()):
        raise InputError(
            f"the model is for {' and '.join(grid.lines)}, but {observation.cube.name} has"
            f" {' and '.join(observation.lines)}"
        )


def _resmearing(grid: ModelGrid, observation: Observation) -> np.ndarray | None:
    """The matrix that gives spectra the model's PSF, as it would take another for a field."""
    wanted, own, given = grid.psf_fwhm, observation.response.fwhm, observation.wavelength
    if abs(own - wanted) <= SAME_PSF * max(own, wanted):
        return None
    variance = (wanted**2 - own**2) / (8 * np.log(2))
    if -variance > (MOST_SHARPENING * np.diff(given).min()) ** 2:
        described = f"a PSF of {wanted:.3g} Å" if wanted else "no PSF"
        raise InputError(
            f"the model is for {described}, but {observation.cube.name} has one of {own:.3g} Å"
        )
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed
    from scipy.linalg import expm

    # Smearing by a Gaussian is diffusion.
    curvature = CubicSpline(given, np.eye(len(given)), bc_type="natural")(given, 2)
    return expm(variance / 2 * curvature).astype(np.float32)


def _resampling(grid: ModelGrid, observation: Observation) -> np.ndarray | None:
    """The matrix that takes spectra to the model's wavelengths, if they are not on them."""
    wanted, given = np.array(grid.wavelength), observation.wavelength
    step = np.median(np.diff(wanted))
    if wanted.shape == given.shape and abs(wanted - given).max() < 1e-3 * step:
        return None
    core = wanted[(wanted >= grid.core[0]) & (wanted <= grid.core[1])]
    distance = abs(core[:, None] - given).min(axis=1)
    if (
        distance.max() > 0.95 * step
        or given[0] > core[0] + step / 2
        or given[-1] < core[-1] - step / 2
    ):
        raise InputError(
            f"the model needs {describe_range(core)} at steps of {1.9 * step:.3f} Å or less, but"
            f" {observation.cube.name} has {describe_range(given)} with steps of up to"
            f" {np.diff(given).max():.3f} Å"
        )
    from scipy.interpolate import make_interp_spline  # slow to import, and seldom needed

    spline = make_interp_spline(given, np.eye(len(given)))
    # A spline would swing in a gap or past the ends; the model has only continuum there.
    nearest = given[abs(wanted[:, None] - given).argmin(axis=1)]
    inside = (abs(wanted - nearest) <= step) & (wanted > given[0]) & (wanted < given[-1])
    return spline(np.where(inside, wanted, nearest)).astype(np.float32)
