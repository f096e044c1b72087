"""The noise that is stated for a cube, or measured on a sample shaped (4, wavelength, pixel)."""

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.cube import Cube
from stokestui.instruments.sampling import COARSE
from stokestui.settings import ReadSettings

NOISE_FLOOR = 1e-5  # float32 synthesis is no better, so noiseless spectra are given this
MANY = 100  # pixels or values, from which a scatter is known to about a tenth
PIXELS_A_POINT = 5  # for each wavelength, to learn how the profiles vary
SPARSE = 10  # wavelengths; with fewer, the profiles of I vary in as many ways as they have points
BALANCE = 1.25  # times the noise of Q, U and V; what I has beyond it is then taken for signal
UNSTEADY, UNSTEADY_RATIO = 0.01, 3  # of the continuum, and times the median over the wavelengths


def stated_noise(cube: Cube, settings: ReadSettings, continuum: float) -> np.ndarray | None:
    """By the user, or else by the cube: (4, wavelength), in units of `continuum` counts."""
    if settings.noise:
        noise = np.array(settings.noise)
    elif cube.noise is not None:
        noise = cube.noise / settings.binning / continuum
    else:
        return None
    rows, points = noise[:, None] if noise.shape == (4,) else noise, len(cube.wavelength)
    if rows.shape[-1] not in (1, points):
        raise InputError(
            f"{cube.name}: has {points} wavelengths, and `noise` is for {rows.shape[-1]}; give it"
            " also for those that are not fitted"
        )
    return np.broadcast_to(rows, (4, points)).copy()


def is_steady(noise: np.ndarray) -> np.ndarray:
    """At which wavelengths I is good enough to measure a continuum by."""
    return noise <= max(UNSTEADY, UNSTEADY_RATIO * np.median(noise))


def noise_of(stokes: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Of I, Q, U and V. `profile` is the mean I, which shows where the lines are."""
    coarse, floor = len(profile) < COARSE, NOISE_FLOOR * float(profile.max())
    enough = PIXELS_A_POINT * len(profile)
    parts = [_calmest(stokes, index) if coarse else stokes[index] for index in range(4)]
    # A parameter that is all zeros in a pixel was not measured there.
    parts = [values[:, values.any(axis=0)] for values in parts]
    scatters = [
        _across_pixels(part, floor) if coarse and part.shape[1] >= enough else _along(part, profile)
        for part in parts
    ]
    # Modulators are nearly balanced, so one parameter can speak for another.
    polarised = np.concatenate(scatters[1:])
    shared = _clipped_rms(polarised if polarised.size else scatters[0])
    noise = np.array([_clipped_rms(values) if values.size else shared for values in scatters])
    few = np.array([values.size < MANY for values in scatters])
    noise[few] = np.maximum(noise[few], shared)
    if coarse and stokes.shape[2] < enough:  # the differences of I are then the line itself
        noise[0] = shared
    elif len(profile) < SPARSE and polarised.size:
        noise[0] = min(noise[0], BALANCE * shared)
    return np.maximum(noise, floor)


def _calmest(stokes: np.ndarray, index: int) -> np.ndarray:
    """One parameter where the others are least polarised. Its own noise has no say in that."""
    others = [other for other in (1, 2, 3) if other != index]
    order = stokes[others].var(axis=1).sum(axis=0).argsort(kind="stable")
    return stokes[index][:, order[: max(len(order) // 3, 4 * MANY)]]


def _along(spectra: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Values of noise, from second differences along the wavelength where it is smoothest."""
    # Interpolation and lossy compression tie a point to its neighbours, so these are skipped.
    lag = 2 if len(profile) >= COARSE else 1
    lowest = np.minimum.reduce([profile[: -2 * lag], profile[lag:-lag], profile[2 * lag :]])
    count = max(len(lowest) // 4, -(-8 // max(spectra.shape[1], 1)))
    centres = lag + np.argsort(lowest, kind="stable")[-count:]
    curvature = spectra[centres - lag] - 2 * spectra[centres] + spectra[centres + lag]
    if spectra.shape[1] >= MANY:  # what all pixels share is a blend or a fringe, not noise
        curvature -= curvature.mean(axis=1, keepdims=True)
    return curvature.ravel() / np.sqrt(6)


def _across_pixels(spectra: np.ndarray, floor: float) -> np.ndarray:
    """Values of noise, from the blend of wavelengths that varies least between pixels.

    A coarse scan has no smooth stretch, but its profiles vary in fewer ways than it has points.
    The blend is found on every other pixel and measured on the rest, so chance cannot lower it.
    """
    centred = (spectra - np.median(spectra, axis=1, keepdims=True)).astype(float)
    size = np.linalg.norm(centred, axis=0)
    learnt = (centred / np.maximum(size, np.median(size) + floor))[:, ::2]  # spikes count little
    blends = np.linalg.eigh(learnt @ learnt.T).eigenvectors.T
    for blend in blends:
        values = blend @ centred[:, 1::2]
        # One that does not vary at all comes from a normalisation or from interpolated points.
        if values.std() > floor / 10:
            break
    return values - np.median(values)


def _clipped_rms(values: np.ndarray) -> float:
    """A median of counts would move in whole steps."""
    magnitude = abs(values)
    limit = 7 * np.median(magnitude)
    return float(
        np.sqrt(np.square(magnitude, dtype=float).mean(where=magnitude <= (limit or np.inf)))
    )
