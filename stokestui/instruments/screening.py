"""What in a sample of spectra, shaped (4, wavelength, pixel), is no measurement of the Sun."""

import numpy as np

from stokestui.data.gaps import Detector
from stokestui.instruments.levels import bright
from stokestui.instruments.noise import noise_of
from stokestui.instruments.sampling import thinned

NOISELESS = 1e-4  # of the continuum, in I; no instrument is so good
NOISIEST = 0.01  # of the continuum; more is what a few pixels' own lines look like
LEAST_TIES = 5  # values at the very top, for it to be a ceiling
SILENT = 0.1  # of the noise
ENOUGH = 500  # pixels, for what need be known only roughly


def detector_of(stokes: np.ndarray) -> Detector:
    lit = bright(thinned(stokes, ENOUGH))
    profile = lit[0].mean(axis=1)
    noise = noise_of(lit, profile)
    # Saturation takes the noise out of I, but not out of the rest.
    ceiling = _ceiling(stokes[0]) if noise.max() > NOISELESS * profile.max() else np.inf
    noiseless = noise[0] < NOISELESS * profile.max() and ceiling == np.inf
    return Detector(float(min(noise.max(), NOISIEST * profile.max())), ceiling, bool(noiseless))


def _ceiling(intensity: np.ndarray) -> float:
    ties = np.count_nonzero(intensity == intensity.max(), axis=0)
    normalised = ties.all() and ties.mean() < 2  # each spectrum by its own top
    return float(intensity.max()) if ties.sum() >= LEAST_TIES and not normalised else np.inf


def solar_pixels(stokes: np.ndarray, detector: Detector) -> np.ndarray:
    """Those that show a line, if any does. The saturated stay, or only downflows would."""
    kept = detector.shows_line(stokes)
    return stokes if kept.all() or not kept.any() else stokes.compress(kept, axis=2)


def unmeasured(stokes: np.ndarray, detector: Detector) -> np.ndarray:
    """Which of Q, U and V hold only a constant and a share of I, without even noise."""
    some = thinned(stokes, ENOUGH)
    centred = some - some.mean(axis=1, dtype=float, keepdims=True)
    shared = np.einsum("swp,wp->sp", centred, centred[0])
    own = centred[1:] - (shared[1:] / shared[0])[:, None] * centred[0]
    scatter = own.std(axis=(1, 2))
    silent = scatter < SILENT * min(detector.noise, scatter.max())
    return silent & some[1:].any(axis=(1, 2)) & (not detector.noiseless)  # zeros are gaps
