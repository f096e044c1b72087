"""The quiet-Sun continuum and the noise, measured on a sample of a cube."""

from typing import NamedTuple

import numpy as np

from stokestui.cube import Cube
from stokestui.errors import InputError
from stokestui.observation import continuum_of, is_trusted, is_whole

SAMPLE_LINES = 24
SAMPLE_PIXELS = 6000
COARSE = 24  # wavelengths; a scan with fewer has hardly any continuum
BALANCE = 1.25
NOISE_FLOOR = 1e-5  # float32 synthesis is no better, so noiseless spectra are given this


class Levels(NamedTuple):
    continuum: float  # counts
    noise: np.ndarray  # counts
    continuum_points: np.ndarray
    mean_profile: np.ndarray  # counts
    crosstalk: tuple[float, float, float]  # Q, U and V over I, in the continuum
    scatter: float  # RMS of quiet profiles about the mean one, each over its own continuum


def measure(stokes: np.ndarray, weights: np.ndarray) -> Levels:
    """Of a sample (4, wavelength, pixel). Wavelengths of little weight cannot be continuum."""
    trusted = is_trusted(weights[0])
    brightness = stokes[0].mean(axis=0)
    # Sky and umbrae first, then the more polarised half, which takes penumbrae and plage.
    stokes = stokes[..., brightness >= 0.5 * np.quantile(brightness, 0.995)]
    polarisation = (stokes[1:] / stokes[0]).var(axis=1).sum(axis=0)
    quiet = stokes[..., polarisation <= np.median(polarisation)]

    profile = quiet[0].mean(axis=1)
    points = np.sort(np.argsort(profile * trusted, kind="stable")[-max(1, trusted.sum() // 5) :])
    continuum = float(np.median(continuum_of(quiet, points)))
    # Not on `quiet`: choosing pixels for low polarisation also chooses them for low noise.
    noise = _noise(stokes, profile)
    if len(profile) < COARSE and stokes.shape[2] >= 100:
        # Its second differences hold the line itself, above all in I.
        circular = stokes[3].var(axis=0)  # chosen by V, so that Q and U keep all their noise
        outer = stokes[:, points][..., circular <= np.median(circular)]
        outer -= np.median(outer, axis=2, keepdims=True)
        noise = np.minimum(noise, _clipped_rms(outer))
        # Modulators are nearly balanced, so what exceeds this is signal too.
        noise = np.minimum(noise, BALANCE * noise[1:].min())
    q, u, v = np.median(quiet[1:, points].sum(axis=1) / quiet[0, points].sum(axis=0), 1).tolist()
    scatter = float(np.sqrt((quiet[0] / continuum_of(quiet, points)).var(axis=1).mean()))
    noise = np.maximum(noise, NOISE_FLOOR * continuum)
    return Levels(continuum, noise, points, profile, (q, u, v), scatter)


def sample_of(cube: Cube) -> np.ndarray:
    """Whole pixels from lines spread over the field of view, as (4, wavelength, pixel)."""
    # Short lines, as in a list of pixels, are read several at a time.
    thickness = (
        1 if cube.present else -(-SAMPLE_PIXELS // SAMPLE_LINES // cube.shape[1 - cube.axis])
    )
    lines = cube.present or range(0, cube.shape[cube.axis], thickness)
    chosen = np.unique(((np.arange(SAMPLE_LINES) + 0.5) * len(lines) / SAMPLE_LINES).astype(int))
    others = np.setdiff1d(np.arange(len(lines)), chosen)
    parts: list[np.ndarray] = []
    ever_lit = np.zeros(len(cube.wavelength), bool)
    for count, index in enumerate(np.r_[chosen, others]):
        if parts and count >= len(chosen):
            break
        line = cube.read(slice(lines[index], lines[index] + thickness)).reshape(
            4, len(ever_lit), -1
        )
        ever_lit |= (np.isfinite(line).all(axis=0) & (line[0] > 0)).any(axis=1)
        if (whole := np.flatnonzero(is_whole(line))).size:
            parts.append(line.take(whole[:: max(1, whole.size * len(chosen) // SAMPLE_PIXELS)], 2))
    if parts:
        return np.concatenate(parts, axis=2)
    if ever_lit.any() and not ever_lit.all():
        dead = ", ".join(f"{wavelength:.3f}" for wavelength in cube.wavelength[~ever_lit][:5])
        raise InputError(f"{cube.name}: has no data at {dead} Å; leave that out with `exclude`")
    raise InputError(f"{cube.name}: no pixel has finite spectra with a positive Stokes I")


def _noise(stokes: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """From second differences along the wavelength, where the spectra are smoothest."""
    # Interpolation and lossy compression tie a point to its neighbours, so these are skipped.
    lag = 2 if len(profile) >= COARSE else 1
    lowest = np.minimum.reduce([profile[: -2 * lag], profile[lag:-lag], profile[2 * lag :]])
    centres = lag + np.argsort(lowest, kind="stable")[-max(1, len(lowest) // 4) :]
    curvature = stokes[:, centres - lag] - 2 * stokes[:, centres] + stokes[:, centres + lag]
    if stokes.shape[2] >= 100:  # what all pixels share is a blend or a fringe, not noise
        curvature -= curvature.mean(axis=2, keepdims=True)
    return _clipped_rms(curvature) / np.sqrt(6)


def _clipped_rms(values: np.ndarray) -> np.ndarray:
    """Of each Stokes parameter. A median of counts would move in whole steps."""
    magnitude = abs(values).reshape(4, -1)
    limit = 7 * np.median(magnitude, axis=1, keepdims=True)
    usual = (magnitude <= limit) | (limit == 0)
    return np.sqrt(np.square(magnitude, dtype=float).mean(axis=1, where=usual))
