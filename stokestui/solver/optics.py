"""The model as an instrument sees it: mixed with unpolarised light, smeared and weighted."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from stokestui.kernels.compiling import INLINED, inline
from stokestui.solver.physics import Physics, emergent, field_free
from stokestui.solver.stokes import ONE, TWO, VLOS, ZERO, Real, Reals, Stokes, put, stokes_in, times

FILLING, MODEL = -2, -1  # the last two columns; the derivatives by the other parameters come first
MOST_SUMS = 13  # that stay in registers
_HALF_BLUR = np.float32(2)  # (km/s)²


class Optics(NamedTuple):
    """By observed wavelength, as in a Response. Intensities are weighted, in units of the noise."""

    first: np.ndarray
    length: np.ndarray
    taps: np.ndarray  # (wavelength, tap, 4)
    blur: np.ndarray  # (wavelength, tap, 4, term): what `Blur` adds to them, highest power first
    scale: np.ndarray  # (wavelength, 4): weight / noise
    stray: np.ndarray  # what fills the rest of the pixel
    veil: np.ndarray  # what every pixel has besides
    field_free: bool  # the rest of the pixel is the same atmosphere with no field
    zeros: tuple[np.float32, ...]  # one for each of the columns that are summed at once

    def ring_size(self) -> int:
        """A power of two, of internal wavelengths that must be kept at once."""
        span = np.maximum.accumulate(self.first + self.length) - self.first
        return 1 << int(span.max() - 1).bit_length()


class Blur(NamedTuple):
    """The taps are polynomials in a variable that follows from one parameter."""

    parameter: int
    value: Real
    slope: Real  # by that parameter


@inline
def blur_for(parameter: int, speed: Real) -> Blur:
    """For a Gaussian of this speed. A line's shape is nearly a polynomial in its value."""
    share = _HALF_BLUR / (_HALF_BLUR + speed * speed)
    return Blur(parameter, ONE - share, TWO * speed * share * share / _HALF_BLUR)


def speed_of(value: np.ndarray) -> np.ndarray:
    """The reverse of `blur_for`."""
    return np.sqrt(_HALF_BLUR * abs(value) / (1 - value))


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
        put(columns[i], stokes_in(jacobian[i]))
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
    """By halves, so that the compiler does not recurse deeply."""
    if not (half := len(sums) // 2):
        return lambda sums, tap, columns, first: (sums[0] + tap * columns[first],)
    return lambda sums, tap, columns, first: (
        added(sums[:half], tap, columns, first) + added(sums[half:], tap, columns, first + half)
    )


@inline
def blurred(tap: Real, terms: np.ndarray, blur: Blur) -> tuple[Real, Real]:
    """The tap, and its derivative by the blur's parameter."""
    value = slope = ZERO * blur.value
    for term in terms:
        value, slope = value * blur.value + term, slope * blur.value + value
    return tap + value * blur.value, (value + slope * blur.value) * blur.slope


@inline
def smear(
    ring: Reals, optics: Optics, blur: Blur | None, w: int, s: int, start: int, seen: Reals
) -> None:
    """One Stokes parameter of the columns from `start`. In a tuple, the sums stay in registers."""
    sums, first, taps, by_blur = optics.zeros, optics.first[w], optics.taps[w], ZERO
    for k in range(optics.length[w]):
        columns = ring[(first + k) & (len(ring) - 1), :, s]
        if blur is None:
            sums = added(sums, taps[k, s], columns[start:], 0)
        else:
            tap, slope = blurred(taps[k, s], optics.blur[w, k, s], blur)
            sums, by_blur = added(sums, tap, columns[start:], 0), by_blur + slope * columns[MODEL]
    for i in range(len(sums)):
        seen[start + i, s] = sums[i]
    if blur is not None:
        seen[blur.parameter, s] = by_blur


@inline
def observe(
    physics: Physics,
    at: Any,
    filling: Real,
    blur: Blur | None,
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
    count = len(optics.zeros)
    for start in range(0, len(seen), count):
        for s in range(4):
            smear(ring, optics, blur, w, s, min(start, len(seen) - count), seen)
    seen[FILLING, 0] -= optics.stray[w]
    seen[MODEL, 0] += (ONE - filling) * optics.stray[w] + optics.veil[w]
    return sampled
