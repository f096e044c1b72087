"""The model as an instrument sees it: mixed with unpolarised light, smeared and weighted."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from stokestui.kernels.compiling import INLINED, inline
from stokestui.solver.physics import Physics, emergent, field_free
from stokestui.solver.stokes import ONE, VLOS, Real, Reals, Stokes, put, times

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
    zeros: tuple[np.float32, ...]  # one for each column, so that the compiler knows their number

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


def added(sums: tuple[Real, ...], tap: Real, columns: Reals, first: int) -> tuple[Real, ...]:
    return tuple(total + tap * columns[i] for i, total in enumerate(sums, first))


@overload(added, jit_options=INLINED, strict=False)
def _unrolled(sums: Any, tap: Any, columns: Any, first: Any) -> Any:
    """By halves, or the compiler would recurse too deeply for a large atmosphere."""
    if not (half := len(sums) // 2):
        return lambda sums, tap, columns, first: (sums[0] + tap * columns[first],)
    return lambda sums, tap, columns, first: (
        added(sums[:half], tap, columns, first) + added(sums[half:], tap, columns, first + half)
    )


@inline
def smear(ring: Reals, optics: Optics, w: int, s: int, seen: Reals) -> None:
    """One Stokes parameter at a time and in a tuple, so that its sums stay in registers."""
    sums, first, taps = optics.zeros, optics.first[w], optics.taps[w]
    for k in range(optics.length[w]):
        sums = added(sums, taps[k, s], ring[(first + k) & (len(ring) - 1), :, s], 0)
    for column in range(len(sums)):
        seen[column, s] = sums[column]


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
    while sampled < optics.first[w] + optics.length[w]:
        sample(physics, at, filling, sampled, gain, optics, ring[sampled & (len(ring) - 1)])
        sampled += 1
    for s in range(4):
        smear(ring, optics, w, s, seen)
    seen[FILLING, 0] -= optics.stray[w]
    seen[MODEL, 0] += (ONE - filling) * optics.stray[w] + optics.veil[w]
    return sampled
