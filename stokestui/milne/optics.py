"""The model as an instrument sees it: mixed with unpolarised light, smeared and weighted."""

import math
from typing import Any, NamedTuple

import numpy as np

from stokestui.compiling import inline
from stokestui.milne.algebra import COLUMNS, N, accumulate
from stokestui.milne.lanes import full
from stokestui.milne.physics import (
    FILLING,
    Atmosphere,
    Real,
    Stokes,
    emergent_stokes,
    field_free_intensity,
    stokes_in,
    times,
)
from stokestui.milne.zeeman import Spectrum

MODEL = N  # the column after the derivatives


class Optics(NamedTuple):
    """By observed wavelength, as in a Response. Intensities are weighted, in units of the noise."""

    first: np.ndarray
    length: np.ndarray
    taps: np.ndarray  # (wavelength, tap, 4)
    stray: np.ndarray  # what fills the rest of the pixel
    veil: np.ndarray  # what every pixel has besides
    field_free: bool  # the rest of the pixel is the same atmosphere with no field

    def ring_size(self) -> int:
        """A power of two, of internal wavelengths that must be kept at once."""
        span = np.maximum.accumulate(self.first + self.length) - self.first
        return 1 << int(span.max() - 1).bit_length()


@inline
def put(column: Any, s: Stokes) -> None:
    column[0], column[1], column[2], column[3] = s.i, s.q, s.u, s.v


@inline
def sample(
    at: Atmosphere, spectrum: Spectrum, index: int, gain: Stokes, field_free: bool, columns: Any
) -> None:
    """The derivatives and the model at one internal wavelength."""
    model, jacobian = emergent_stokes(at, spectrum, index, times(at.filling, gain))
    for i in range(len(jacobian)):
        put(columns[i], jacobian[i])
    put(columns[FILLING], times(1 / at.filling, model))
    put(columns[MODEL], model)
    if field_free:
        intensity, slopes = field_free_intensity(at, spectrum, index)
        share = (1 - at.filling) * gain.i
        for i in range(len(slopes)):
            columns[FILLING - len(slopes) + i, 0] += share * slopes[i]
        columns[FILLING, 0] -= gain.i * intensity
        columns[MODEL, 0] += share * intensity


@inline
def smear(ring: Any, first: int, count: int, taps: np.ndarray, s: int, seen: Any) -> None:
    """One Stokes parameter at a time, so that the eleven sums stay in registers."""
    for i in range(COLUMNS):
        seen[i, s] = full(0)
    for k in range(count):
        columns, tap = ring[(first + k) & (len(ring) - 1)], taps[k, s]
        for i in range(COLUMNS):
            seen[i, s] += tap * columns[i, s]


@inline
def add_spectrum(
    at: Atmosphere,
    spectrum: Spectrum,
    gain: Stokes,
    optics: Optics,
    observed: Any,
    ring: Any,
    seen: Any,
    normal: Any,
) -> None:
    """Add every wavelength to the normal equations. `ring` and `seen` are scratch space."""
    sampled = 0
    for w in range(len(observed)):
        first, count = optics.first[w], optics.length[w]
        while sampled < first + count:
            sample(at, spectrum, sampled, gain, optics.field_free, ring[sampled & (len(ring) - 1)])
            sampled += 1
        smear(ring, first, count, optics.taps[w], 0, seen)
        smear(ring, first, count, optics.taps[w], 1, seen)
        smear(ring, first, count, optics.taps[w], 2, seen)
        smear(ring, first, count, optics.taps[w], 3, seen)
        seen[FILLING, 0] -= optics.stray[w]
        seen[MODEL, 0] += (1 - at.filling) * optics.stray[w] + optics.veil[w]
        jacobian = (
            stokes_in(seen[0]), stokes_in(seen[1]), stokes_in(seen[2]), stokes_in(seen[3]),
            stokes_in(seen[4]), stokes_in(seen[5]), stokes_in(seen[6]), stokes_in(seen[7]),
            stokes_in(seen[8]), stokes_in(seen[9]),
        )  # fmt: skip
        accumulate(normal, jacobian, stokes_in(observed[w]), stokes_in(seen[MODEL]))


@inline
def prior(filling: Real) -> Real:
    """A residual, about −ln f, that keeps the filling factor near 1 unless the spectra object.

    Without it, noise is fitted best by a strong field in a sliver of the pixel.
    """
    return (1 - filling) / math.sqrt(filling)


@inline
def add_prior(filling: Real, normal: Any) -> None:
    residual, slope = prior(filling), (1 + filling) / (2 * filling * math.sqrt(filling))
    normal[FILLING, FILLING] += slope * slope
    normal[N, FILLING] += slope * residual
    normal[N, N] += residual * residual
