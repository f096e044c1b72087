"""A first guess from the moments of one line's profiles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.milne.physics import Slab
from stokestui.kernels.compiling import inline, kernel
from stokestui.kernels.lanes import WIDTH, full, load, store
from stokestui.settings.lines import LIGHT_SPEED, Line
from stokestui.settings.strengths import relative_strengths
from stokestui.solver.stokes import Real


class Window(NamedTuple):
    """The wavelengths around the line that the guess looks at."""

    points: np.ndarray
    offset: np.ndarray  # Å from the line
    step: np.ndarray  # Å that each wavelength stands for
    splitting: float  # Å per G
    doppler: float  # Å per km/s
    opacity: float  # η0 of the first line, per η0 of this one


def window_of(
    wavelength: np.ndarray, lines: Sequence[Line], trusted: np.ndarray | bool = True
) -> Window:
    """Choose the line that is most sensitive to the field, among those that were sampled."""

    def around(line: Line, strength: float) -> Window:
        doppler = line.wavelength / LIGHT_SPEED
        gaps = [abs(other.wavelength - line.wavelength) / 2 for other in lines if other != line]
        # A blend within a few widths cannot be cut away, and is taken as part of the line.
        reach = min(
            [5000 * abs(line.splitting) + 15 * doppler, *(g for g in gaps if g > 8 * doppler)]
        )
        offset = wavelength - line.wavelength
        index = np.flatnonzero((abs(offset) < reach) & trusted)
        gap = np.diff(wavelength)
        step = np.minimum(np.r_[gap[0], gap], np.r_[gap, gap[-1]])
        splitting = line.splitting or 1e-6
        return Window(index, offset[index], step[index], splitting, doppler, 1 / strength)

    windows = map(around, lines, relative_strengths(lines))
    return max(windows, key=lambda window: (min(len(window.points), 5), abs(window.splitting)))


@inline
def line_depth(stokes: np.ndarray, w: int, pixel: int, scale: Real) -> Real:
    return max(1 - load(stokes[0, w], pixel) * scale, 0)


@inline
def guess_lanes(stokes: np.ndarray, pixel: int, continuum: Real, window: Window) -> Slab:
    scale = 1 / continuum
    # Centres of gravity of I + V and I − V. Squared depths keep the noisy wings out.
    plus = minus = full(1e-12)
    plus_moment = minus_moment = second_moment = area = deepest = full(0)
    for k in range(len(window.points)):
        w, x, step = window.points[k], window.offset[k], window.step[k]
        depth, v = line_depth(stokes, w, pixel, scale), load(stokes[3, w], pixel) * scale
        in_plus, in_minus = max(depth - v, 0), max(depth + v, 0)
        in_plus, in_minus = in_plus * in_plus * step, in_minus * in_minus * step
        plus, plus_moment = plus + in_plus, plus_moment + in_plus * x
        minus, minus_moment = minus + in_minus, minus_moment + in_minus * x
        second_moment += (in_plus + in_minus) * x * x
        area, deepest = area + depth * step, max(deepest, depth)
    centre = (plus_moment / plus + minus_moment / minus) / 2
    bz = (plus_moment / plus - minus_moment / minus) / (2 * window.splitting)
    spread = (second_moment - 2 * centre * (plus_moment + minus_moment)) / (plus + minus)
    spread = max(spread + centre * centre, 0) + (window.doppler / 2) ** 2
    area, deepest = max(area, 1e-5), max(deepest, 1e-3)

    # Q and U against a shape like theirs: negative in the core, positive in the flanks.
    q, u = full(1e-12), full(0)
    for k in range(len(window.points)):
        w, x = window.points[k], window.offset[k] - centre
        distance = x * x / spread
        taper = 1 / (1 + distance / 32)
        shape = (distance / 1.5 - 1) * taper * taper * taper * taper * window.step[k]
        q += load(stokes[1, w], pixel) * shape
        u += load(stokes[2, w], pixel) * shape
    linear = math.sqrt(q * q + u * u)
    bt = math.sqrt(min(3 * linear * scale / area, 2) * spread) / abs(window.splitting)
    b = max(math.sqrt(bt * bt + bz * bz), 10)

    # Rules of thumb: splitting makes a line shallower, and a deep line is a saturated, broad one.
    split = min(b * b * window.splitting**2 / (2 * spread), 1)
    depth = min(deepest * (1 + split), 0.85)
    s1 = depth + 0.45 * (1 - depth) * (1 - depth)
    eta0 = 1.3 * depth / (s1 - depth)
    width = area / depth / (2.2 + 0.6 * math.sqrt(min(eta0, 20)))
    return Slab(
        b=b,
        cos_gamma=min(max(bz / b, -0.99), 0.99),
        cos_2phi=q / linear,
        sin_2phi=u / linear,
        vlos=centre / window.doppler,
        width=min(max(width, 0.5 * window.doppler), 8 * window.doppler),
        eta0=eta0 * window.opacity,
        damping=full(0.3),
        s0=continuum * (1 - s1),
        s1=continuum * s1,
        filling=full(1),
    )


def guess_atmosphere(stokes: np.ndarray, continuum: np.ndarray, window: Window) -> np.ndarray:
    """Rows (row, pixel), from spectra (4, wavelength, pixel)."""
    rows = np.empty((len(Slab._fields), len(continuum)), np.float32)
    _guess(stokes, continuum, window, rows)
    return rows


@kernel
def _guess(stokes: np.ndarray, continuum: np.ndarray, window: Window, out: np.ndarray) -> None:
    for pixel in range(0, len(continuum), WIDTH):
        guess = guess_lanes(stokes, pixel, load(continuum, pixel), window)
        for i in range(len(guess)):
            store(out[i], pixel, guess[i])
