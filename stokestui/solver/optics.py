"""The model as an instrument sees it: mixed with unpolarised light, smeared and weighted."""

from typing import Any, NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline
from stokestui.solver.physics import Physics, emergent, field_free
from stokestui.solver.stokes import ONE, VLOS, ZERO, Real, Reals, Stokes, put, times

FILLING, MODEL = -2, -1  # the last two columns; the derivatives by the other parameters come first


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
def sample(
    physics: Physics,
    at: Any,
    filling: Real,
    index: int,
    gain: Stokes,
    optics: Optics,
    columns: Reals,
) -> None:
    """The derivatives and the model at one internal wavelength."""
    model, jacobian = emergent(physics, at, index, times(filling, gain))
    for i in range(len(jacobian)):
        put(columns[i], jacobian[i])
    put(columns[FILLING], times(ONE / filling, model))
    put(columns[MODEL], model)
    if optics.field_free:
        intensity, slopes = field_free(physics, at, index)
        share = (ONE - filling) * gain.i
        for i in range(len(slopes)):
            columns[VLOS + i, 0] += share * slopes[i]
        columns[FILLING, 0] -= gain.i * intensity
        columns[MODEL, 0] += share * intensity


@inline
def smear(ring: Reals, first: int, count: int, taps: np.ndarray, seen: Reals) -> None:
    """One column at a time, so that its sums stay in registers."""
    for column in range(len(seen)):
        i = q = u = v = ZERO
        for k in range(count):
            x, tap = ring[(first + k) & (len(ring) - 1), column], taps[k]
            i, q, u, v = i + tap[0] * x[0], q + tap[1] * x[1], u + tap[2] * x[2], v + tap[3] * x[3]
        seen[column, 0], seen[column, 1], seen[column, 2], seen[column, 3] = i, q, u, v


@inline
def observe(
    physics: Physics,
    at: Any,
    filling: Real,
    gain: Stokes,
    optics: Optics,
    w: int,
    sampled: int,
    ring: Reals,
    seen: Reals,
) -> int:
    """Fill `seen` with the derivatives and the model at an observed wavelength.

    `ring` holds the last of the `sampled` internal wavelengths. Returns their new number.
    """
    first, count = optics.first[w], optics.length[w]
    while sampled < first + count:
        sample(physics, at, filling, sampled, gain, optics, ring[sampled & (len(ring) - 1)])
        sampled += 1
    smear(ring, first, count, optics.taps[w], seen)
    seen[FILLING, 0] -= optics.stray[w]
    seen[MODEL, 0] += (ONE - filling) * optics.stray[w] + optics.veil[w]
    return sampled
