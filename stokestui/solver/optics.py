"""The model as an instrument sees it: mixed with unpolarised light, smeared and weighted."""

import math
from typing import Any, NamedTuple

import numpy as np

from stokestui.atmospheres.milne.physics import (
    FILLING,
    ONE,
    ZERO,
    Atmosphere,
    Real,
    Stokes,
    emergent_stokes,
    field_free_intensity,
    times,
)
from stokestui.atmospheres.zeeman import Spectrum
from stokestui.kernels.compiling import inline
from stokestui.solver.algebra import N

MODEL = N  # the column after the derivatives


class Optics(NamedTuple):
    """By observed wavelength, as in a Response. Intensities are weighted, in units of the noise."""

    first: np.ndarray
    length: np.ndarray
    taps: np.ndarray  # (wavelength, tap, 4)
    scale: np.ndarray  # (wavelength, 4): weight / noise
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
def stokes_in(column: Any) -> Stokes:
    return Stokes(column[0], column[1], column[2], column[3])


@inline
def jacobian_in(seen: Any) -> tuple[Stokes, ...]:
    return (
        stokes_in(seen[0]), stokes_in(seen[1]), stokes_in(seen[2]), stokes_in(seen[3]),
        stokes_in(seen[4]), stokes_in(seen[5]), stokes_in(seen[6]), stokes_in(seen[7]),
        stokes_in(seen[8]), stokes_in(seen[9]),
    )  # fmt: skip


@inline
def sample(
    at: Atmosphere, spectrum: Spectrum, index: int, gain: Stokes, field_free: bool, columns: Any
) -> None:
    """The derivatives and the model at one internal wavelength."""
    model, jacobian = emergent_stokes(at, spectrum, index, times(at.filling, gain))
    for i in range(len(jacobian)):
        put(columns[i], jacobian[i])
    put(columns[FILLING], times(ONE / at.filling, model))
    put(columns[MODEL], model)
    if field_free:
        intensity, slopes = field_free_intensity(at, spectrum, index)
        share = (ONE - at.filling) * gain.i
        for i in range(len(slopes)):
            columns[FILLING - len(slopes) + i, 0] += share * slopes[i]
        columns[FILLING, 0] -= gain.i * intensity
        columns[MODEL, 0] += share * intensity


@inline
def smear(ring: Any, first: int, count: int, taps: np.ndarray, s: int, seen: Any) -> None:
    """One Stokes parameter at a time, so that the eleven sums stay in registers."""
    a = b = c = d = e = f = g = h = i = j = model = ZERO
    for k in range(count):
        x, tap = ring[(first + k) & (len(ring) - 1), :, s], taps[k, s]
        a, b, c, d = a + tap * x[0], b + tap * x[1], c + tap * x[2], d + tap * x[3]
        e, f, g, h = e + tap * x[4], f + tap * x[5], g + tap * x[6], h + tap * x[7]
        i, j, model = i + tap * x[8], j + tap * x[9], model + tap * x[MODEL]
    x = seen[:, s]
    x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9] = a, b, c, d, e, f, g, h, i, j
    x[MODEL] = model


@inline
def observe(
    at: Atmosphere,
    spectrum: Spectrum,
    gain: Stokes,
    optics: Optics,
    w: int,
    sampled: int,
    ring: Any,
    seen: Any,
) -> int:
    """Fill `seen` with the derivatives and the model at an observed wavelength.

    `ring` holds the last of the `sampled` internal wavelengths. Returns their new number.
    """
    first, count = optics.first[w], optics.length[w]
    while sampled < first + count:
        sample(at, spectrum, sampled, gain, optics.field_free, ring[sampled & (len(ring) - 1)])
        sampled += 1
    smear(ring, first, count, optics.taps[w], 0, seen)
    smear(ring, first, count, optics.taps[w], 1, seen)
    smear(ring, first, count, optics.taps[w], 2, seen)
    smear(ring, first, count, optics.taps[w], 3, seen)
    seen[FILLING, 0] -= optics.stray[w]
    seen[MODEL, 0] += (ONE - at.filling) * optics.stray[w] + optics.veil[w]
    return sampled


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
