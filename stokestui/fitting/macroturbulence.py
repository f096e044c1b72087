"""Macroturbulence: a Gaussian blur of the spectrum, ahead of the instrument's own."""

from typing import NamedTuple

import numpy as np

from stokestui.data.observation import Observation
from stokestui.data.response import SIGMAS_PER_FWHM, Response, responses
from stokestui.settings.atmospheres import MOST_VMAC
from stokestui.settings.lines import LIGHT_SPEED
from stokestui.solver.optics import blur_for, speed_of

DEGREE = 6
_SIGMAS = np.linspace(-4, 4, 33)


class Blurred(NamedTuple):
    """The taps of the response are a polynomial in the value of `optics.blur_for`."""

    terms: list[Response]  # highest power first

    def applied(self, stokes: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """The observed spectra of (4, internal wavelength, pixel), with each pixel's speed."""
        total = self.terms[0].applied(stokes)
        for term in self.terms[1:]:
            total = total * blur_for(0, speed).value + term.applied(stokes)
        return total


def blurred(
    observation: Observation, macroturbulence: bool | float, sparseness: float = 1
) -> Blurred:
    """For one speed in km/s, or for any if that is True."""
    if not macroturbulence and (sparseness == 1 or not observation.response.fwhm):
        return Blurred([observation.response])
    if macroturbulence is not True:
        return Blurred(_responses(observation, np.array([float(macroturbulence)]), sparseness))
    ends = blur_for(0, np.array([0, MOST_VMAC])).value
    values = ends.mean() + np.ptp(ends) / 2 * np.polynomial.chebyshev.chebpts2(DEGREE + 1)
    each = _responses(observation, speed_of(values), sparseness)
    terms = np.tensordot(np.linalg.inv(np.vander(values)), [one.taps for one in each], 1)
    return Blurred([each[0]._replace(taps=taps) for taps in terms])


def _responses(observation: Observation, speeds: np.ndarray, sparseness: float) -> list[Response]:
    own, lines = observation.response, list(observation.lines.values())
    taps = np.minimum(np.arange(own.taps.shape[1]), own.length[:, None] - 1)
    sigmas = _SIGMAS if speeds.any() else np.zeros(1)
    shifts = 1 + speeds[:, None, None, None] * sigmas / LIGHT_SPEED
    seen = own.wavelength[own.first[:, None] + taps][..., None] * shifts
    light = own.taps[..., None] * np.exp(-np.square(sigmas) / 2)
    least = SIGMAS_PER_FWHM * max(speeds.min(), 1e-3) * lines[0].wavelength / LIGHT_SPEED
    return responses(
        seen.reshape(*seen.shape[:2], -1),
        light.reshape(len(light), -1) / light.sum(axis=(1, 2))[:, None],
        lines,
        observation.instrument.instrument.quiet_sun.width,
        float(np.hypot(own.fwhm, least)),
        sparseness,
    )
