"""Whether a network's answer fits the spectra as well as its answers usually do.

Its misfit grows with the signal. So the misfit of I and that of Q, U and V are each judged by
their own signal, both as mean squares in units of the noise.
"""

import numpy as np

from stokestui.networks.description import Limits

BINS, USUAL = 12, 0.99
ROOM = 1.5  # times the usual misfit
# A poor network must not set its own standard: at most this, and this share of the signal.
MOST, MOST_SHARE = 3, 0.1


def mean_squares(stokes: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(2, pixel), of values (4, wavelength, pixel) times a `scale` that broadcasts to them."""
    scaled = stokes * scale
    sums = np.einsum("swp,swp->sp", scaled, scaled) / stokes.shape[1]
    return np.array([sums[0], sums[1:].mean(axis=0)])


def signal_of(stokes: np.ndarray, continuum: np.ndarray, scale: np.ndarray) -> np.ndarray:
    lines = stokes.copy()
    lines[0] -= continuum
    return mean_squares(lines, scale)


def usual_limits(signal: np.ndarray, misfit: np.ndarray) -> Limits:
    """From held-out examples."""
    parts = np.array_split(signal.argsort(), min(BINS, len(signal)))
    levels = [float(np.median(signal[part])) for part in parts]
    usual = [ROOM * float(np.quantile(misfit[part], USUAL)) for part in parts]
    return tuple(
        (at, min(most, MOST + MOST_SHARE * at)) for at, most in zip(levels, usual, strict=True)
    )


def is_usual(limits: Limits, signal: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    levels, most = np.log(limits).T
    at = np.log(signal + 1e-6)
    return misfit <= np.exp(np.interp(at, levels, most) + np.maximum(at - levels[-1], 0))
