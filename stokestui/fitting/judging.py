"""Whether a fit can be believed: is its misfit usual, and does a bound bend its field?"""

import numpy as np

from stokestui.data.observation import Observation, Spectra
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.solver.solution import (
    CHI2,
    DRIFT_B,
    DRIFT_COS_GAMMA,
    GAIN,
    INTENSITY,
    best_rows,
    variances,
)
from stokestui.solver.stokes import COS_GAMMA, OWN, PHI, B

# A usual misfit, as a sum of squares. The constants lie at about the 90th percentile of observed
# Hinode spectra of a sunspot and its surroundings. D is the sum of the squared depths of I.
NOISE_ROOM = 3  # times that of the noise, which is higher in bright pixels and only estimated
POLARISED_ROOM = 0.0045  # times √(D × the sum of Q² + U² + V²)
INTENSITY_ROOM = 0.04  # times D
BLENDS = 12  # km/s from every line, beyond which absorption is that of other lines
LEAST_CONTINUUM = 8  # points, to measure a pixel's own noise by
MEDIAN_SQUARE = 0.455  # of a standard Gaussian

HARM_SIGMAS, HARM_SHARE = 2, 0.03  # a drift of B or cos γ must exceed both


class Judge:
    """For the pixels of one observation."""

    def __init__(self, observation: Observation) -> None:
        self._weighted, self._squares = observation.weights > 0, np.square(observation.weights)
        self._values = np.count_nonzero(self._weighted)
        # What turns a sum of squares in continuum units into the solver's, for I and the rest.
        # A model misfits in the lines, so it is the noise there that counts.
        depth = np.square(observation.mean_profile.max() - observation.mean_profile)
        precision = np.average(observation.noise_by_wavelength**-2, axis=1, weights=depth)
        gains = self._squares.mean(axis=1) * precision
        self._gains = gains[0], gains[1:].max()
        self._intensity_room = INTENSITY_ROOM + 2 * _blended_share(observation)
        self._continuum_points = observation.continuum_points
        self._variance = observation.noise_by_wavelength[1:, self._continuum_points].max() ** 2

    def badness(self, spectra: Spectra, solution: np.ndarray) -> np.ndarray:
        """(2, pixel): the misfit of I and that of Q, U and V, over the most that is usual."""
        intensity, total = solution[INTENSITY], solution[CHI2] * self._values
        # What one more step would mend is no misfit of the model: a network's answer has some.
        left = 1 - np.clip(solution[GAIN], 0, total) / (total + 1)
        misfit = left * np.array([intensity, total - intensity])
        counted = self._squares.sum(axis=1, keepdims=True) - _lost(spectra, self._squares)
        noise_room = NOISE_ROOM * np.array([counted[0], counted[1:].sum(axis=0)])
        room = noise_room + 1
        if (pixels := np.flatnonzero((misfit > room).any(axis=0))).size:
            # Copying a few pixels is quicker than summing them all, and copying many is not.
            few = 8 * pixels.size < len(total)
            some, own = (spectra.take(pixels), slice(None)) if few else (spectra, pixels)
            below = some.continuum - some.stokes[0]
            depth = np.einsum("wp,wp->p", below, below)[own]
            signal = np.einsum("swp,swp->p", some.stokes[1:], some.stokes[1:])[own]
            room[0, pixels] += self._gains[0] * self._intensity_room * depth
            room[1, pixels] += self._gains[1] * POLARISED_ROOM * np.sqrt(depth * signal)
        if (pixels := np.flatnonzero((misfit > room).any(axis=0))).size:
            room[:, pixels] += noise_room[:, pixels] * self._excess_noise(spectra, pixels)
        return misfit / room

    def _excess_noise(self, spectra: Spectra, pixels: np.ndarray) -> np.ndarray | float:
        """By how many times the frame's variance a pixel's own is surely higher."""
        points = self._continuum_points
        if len(points) < LEAST_CONTINUUM:
            return 0
        stokes = spectra.stokes[1:].take(points, axis=1).take(pixels, axis=2)
        curvature = np.diff(stokes, 2, axis=1).reshape(-1, len(pixels))
        variance = np.sort(np.square(curvature), axis=0)[len(curvature) // 2] / (6 * MEDIAN_SQUARE)
        return np.maximum(variance / (2 * self._variance) - 1, 0)

    def dropped(self, spectra: Spectra) -> np.ndarray:
        """How many values that have a weight each pixel lacks."""
        return _lost(spectra, self._weighted).sum(axis=0)

    def lacks_circular(self, spectra: Spectra) -> np.ndarray:
        return _lost(spectra, self._weighted)[3] == self._weighted[3].sum()


def _lost(spectra: Spectra, weights: np.ndarray) -> np.ndarray:
    """(4, pixel): the sums of the weights of the gaps."""
    sums = np.zeros((4, len(spectra.valid)), np.float32)
    if spectra.missing is not None:
        pixels = np.flatnonzero(spectra.missing.any(axis=(0, 1)))
        gaps = spectra.missing.take(pixels, axis=2)
        sums[:, pixels] = np.einsum("sw,swp->sp", weights.astype(np.float32), gaps)
    return sums


def _blended_share(observation: Observation) -> float:
    """How much of the mean profile's absorption belongs to no line that is fitted."""
    centres = np.array([[line.wavelength] for line in observation.lines.values()])
    far = abs(observation.wavelength / centres - 1).min(axis=0) * LIGHT_SPEED > BLENDS
    profile = observation.mean_profile
    power = np.square(profile[observation.continuum_points].mean() - profile)
    return float(power[far].sum() / max(power.sum(), 1e-12))


def harmful_bounds(solution: np.ndarray, held: np.ndarray, chi2: np.ndarray) -> np.ndarray:
    """The map BOUND, from which rows are `held` by a bound, as (row, pixel).

    An umbra's η0 often is, but its field would be the same without that bound.
    """
    bits = np.zeros(len(chi2), np.float32)
    pixels = np.flatnonzero(held.any(axis=0))
    values = 1 << np.arange(len(held) - 1)
    some, own = solution.take(pixels, axis=1), np.insert(values, PHI, 0) @ held.take(pixels, axis=1)
    widening = HARM_SIGMAS**2 * np.maximum(chi2[pixels], 1)

    def drifts(row: int, parameter: int, scale: np.ndarray | float) -> np.ndarray:
        error = np.sqrt(widening * abs(variances(some)[parameter]))
        return abs(some[row]) > np.maximum(error, HARM_SHARE * scale)

    with np.errstate(over="ignore", invalid="ignore"):
        bent = drifts(DRIFT_B, B, best_rows(some)[B]) | drifts(DRIFT_COS_GAMMA, COS_GAMMA, 1)
    direct = own & (values[:OWN].sum() + values[-1])  # the field, the flow and the filling factor
    bits[pixels] = np.where(direct, direct, bent * own)
    return bits
