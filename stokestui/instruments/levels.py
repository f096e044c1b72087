"""The quiet Sun of a frame, if it has any, and the continuum and noise that are measured there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stokestui.data.observation import continuum_of, is_trusted
from stokestui.instruments.noise import noise_of
from stokestui.settings.lines import LIGHT_SPEED, Line

QUIET_FIELD = 100  # G along the line of sight; a quiet pixel is less polarised than this makes it
LINE_WIDTH = 3  # km/s, over which the intensity of a usual line changes by its depth
STRONGEST = 3000  # G, of a usual umbra
LEAST_SHARE = 0.05  # of the bright pixels; fewer are chance holes in a spot


class Levels(NamedTuple):
    """Of the quiet Sun, or of the less polarised half of a frame that has none."""

    continuum: float  # counts
    noise: np.ndarray  # counts
    continuum_points: np.ndarray
    mean_profile: np.ndarray  # counts
    mean_polarisation: np.ndarray  # (3, wavelength): the mean Q/I, U/I and V/I
    scatter: float  # RMS of the profiles about the mean one, each over its own continuum
    quiet_pixels: int  # in the sample; 0 if the frame has no quiet Sun


def measure(
    stokes: np.ndarray, wavelength: np.ndarray, lines: Sequence[Line], weights: np.ndarray
) -> Levels:
    """Of a sample (4, wavelength, pixel). Wavelengths of little weight cannot be continuum."""
    trusted, stokes = is_trusted(weights[0]), bright(stokes)
    # Not on the quiet pixels: choosing them for low polarisation also chooses them for low noise.
    noise = noise_of(stokes, stokes[0].mean(axis=1))
    polarisation = _polarisation(stokes[:, trusted], noise)
    per_gauss = np.mean([abs(line.splitting) / line.wavelength for line in lines]) * LIGHT_SPEED
    quiet = polarisation <= max(QUIET_FIELD * per_gauss / LINE_WIDTH, 0.01)
    found = quiet.mean() >= LEAST_SHARE and not _is_split(
        wavelength[trusted], stokes[0, trusted][:, quiet].mean(axis=1), lines
    )
    chosen = stokes.compress(quiet if found else polarisation <= np.median(polarisation), axis=2)

    profile = chosen[0].mean(axis=1)
    points = np.sort(np.argsort(profile * trusted, kind="stable")[-max(1, trusted.sum() // 5) :])
    continua = continuum_of(chosen, points)
    return Levels(
        continuum=float(np.median(continua)),
        noise=noise,
        continuum_points=points,
        mean_profile=profile,
        mean_polarisation=(chosen[1:] / chosen[0]).mean(axis=2),
        scatter=float(np.sqrt((chosen[0] / continua).var(axis=1).mean())),
        quiet_pixels=int(quiet.sum()) if found else 0,
    )


def bright(stokes: np.ndarray) -> np.ndarray:
    """Without the sky and umbrae, and without the few pixels far brighter than the rest."""
    brightness = stokes[0].mean(axis=0)
    lit = brightness[brightness >= 0.07 * np.quantile(brightness, 0.98, method="lower")]
    usual = np.quantile(lit, 0.85, method="lower")
    return stokes.compress((brightness >= 0.55 * usual) & (brightness <= 1.8 * usual), axis=2)


def _polarisation(stokes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each pixel's RMS polarisation over the RMS depth of its lines, less cross-talk and noise."""
    intensity = stokes[0] / stokes[0].max(axis=0)
    polarised = stokes[1:] / stokes[0].max(axis=0)
    leak = np.einsum("swp,wp->sp", polarised, intensity) / np.square(intensity).sum(axis=0)
    polarised -= leak[:, None] * intensity
    power = np.einsum("swp,swp->sp", polarised, polarised)
    of_noise = (len(intensity) - 1) * np.square(noise[1:, None] / stokes[0].max(axis=0))
    signal = (power - of_noise).sum(axis=0, where=power > 0)
    return np.sqrt(np.maximum(signal, 0) / np.square(1 - intensity).sum(axis=0).clip(1e-12))


def _is_split(wavelength: np.ndarray, profile: np.ndarray, lines: Sequence[Line]) -> bool:
    """Whether the most sensitive line has σ components on both sides of its centre.

    Mixed polarities, or data without Q and U, can hide a strong field from the polarisation.
    """
    line = max(lines, key=lambda line: abs(line.splitting))
    doppler = line.wavelength / LIGHT_SPEED
    centres = line.wavelength + doppler * np.arange(-10, 10, 0.5)[:, None]
    offsets = np.arange(0, STRONGEST * abs(line.splitting) + LINE_WIDTH * doppler, doppler / 4)
    depth = 1 - profile / profile.max()
    blue, red = (np.interp(centres + side * offsets, wavelength, depth, 0, 0) for side in (-1, 1))
    shared = np.minimum(blue, red)[(blue * red).sum(axis=1).argmax()]  # which leaves blends out
    return bool((shared - np.minimum.accumulate(shared)).max() > 0.15 * shared.max() + 0.01)
