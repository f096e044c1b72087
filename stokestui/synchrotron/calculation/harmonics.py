"""Emission and absorption, as a sum over harmonics n (Leung, Gammie and Noble 2011).

The electrons that resonate at n lie on an ellipse, with a coordinate w. With s0 = s sin θ,
x² = n² − s0² − w² and momenta (n cos θ − w)/(s0 sin θ) along the field and x/s0 across it.
It is followed in u = artanh(w/√(n² − s0²)), in which the trapezoid rule converges fastest.
"""

import math
from typing import NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline, routine
from stokestui.synchrotron.calculation.bessel import decay, first_kind
from stokestui.synchrotron.calculation.electrons import Momentum, gradient, log_density, momentum

SUMMED = 20  # harmonics; the rest are integrated
CELLS = 64  # e-folds of n, which reach past the cutoff of every distribution
DEPTH = 17  # e-folds below its peak, from which an integrand is dropped
RESONANT = 9  # the s0 up to which single harmonics change ρ
_CELL = np.array(np.polynomial.legendre.leggauss(5)) / 2 + [[0.5], [0]]
_HALF = np.array(np.polynomial.legendre.leggauss(4)) / 2 + [[0.5], [0]]


class Sight(NamedTuple):
    s: float
    cos: float
    sin: float
    s0: float


@inline
def _electron(sight: Sight, n: float, w: float, x: float) -> Momentum:
    scale = 1 / (sight.s0 * sight.sin)
    approach = (n - w * sight.cos) * scale * w / sight.s - sight.cos
    return momentum((n * sight.cos - w) * scale, (x / sight.s0) ** 2, approach)


@inline
def _ellipse(sight: Sight, excess: float) -> tuple[float, float, float]:
    """n, the greatest w, and the step in u, of the harmonic that lies `excess` above s0."""
    n, span = sight.s0 + excess, math.sqrt(excess * (2 * sight.s0 + excess))
    # Where J² has fallen by e².
    width = sight.s0 * math.sqrt(math.expm1(2 / 3 * math.log1p(3 * n * n / sight.s0**3)))
    return n, span, min(0.27 * width / span, 0.55 / math.sqrt(min(n, 2 * width + 4)), 0.3)


@inline
def _point(sight: Sight, span: float, u: float) -> tuple[float, float, float]:
    """The coordinates w and x, and r = √(w² + s0²), at u on an ellipse."""
    growth = math.expm1(2 * u)
    w, x = span * growth / (growth + 2), 2 * span * math.sqrt(growth + 1) / (growth + 2)
    return w, x, math.sqrt(w * w + sight.s0**2)


@routine
def _ridge(sight: Sight, excess: float, shape: np.ndarray) -> float:
    """About the logarithm of the greatest term that a harmonic adds, for each unit of n."""
    n, span, step = _ellipse(sight, excess)
    u, best = 0.5 * step, -math.inf
    while u < 25:
        w, x, r = _point(sight, span, u)
        level = 2 * (math.log(x) - decay(n, x, r)) + log_density(shape, _electron(sight, n, w, x))
        if level < best:
            break
        u, best = 1.15 * u + step, level
    return best + math.log(step / span * n ** (2 / 3))


@routine
def _harmonic(
    sight: Sight, excess: float, shapes: np.ndarray, floors: np.ndarray, terms: np.ndarray
) -> None:
    """Fill `terms` with the integrals of f·K and −Df·K/2 over w, for K_I, K_Q and K_V.

    A distribution is followed until its terms fall below its floor, and not at all if that is inf.
    """
    n, span, step = _ellipse(sight, excess)
    terms[:], terms[:, 6] = 0, -math.inf  # the last column keeps the level of the last node
    base, u, alive = math.log(step / span * n ** (2 / 3)), 0.5 * step, True
    while alive and u < 25:
        w, x, r = _point(sight, span, u)
        exponent, measure = decay(n, x, r), step * x * x / span
        j, dj = first_kind(n, x, r, exponent)
        along, across, circular = (
            measure * (w * j) ** 2,
            measure * dj * dj,
            measure * 2 * w * j * dj,
        )
        # Both halves at once, since V is the small difference between them.
        near, far = _electron(sight, n, w, x), _electron(sight, n, -w, x)
        kernel, alive = base + 2 * (math.log(x) - exponent), False
        for d in range(len(shapes)):
            if floors[d] == math.inf:
                continue
            shape, own = shapes[d], terms[d]
            log_near, log_far = log_density(shape, near), log_density(shape, far)
            f_near, f_far = math.exp(log_near), math.exp(log_far)
            a_near, a_far = (
                -0.5 * f_near * gradient(shape, near),
                -0.5 * f_far * gradient(shape, far),
            )
            own[0] += (f_near + f_far) * (along + across)
            own[1] += (a_near + a_far) * (along + across)
            own[2] += (f_near + f_far) * (along - across)
            own[3] += (a_near + a_far) * (along - across)
            own[4] += (f_near - f_far) * circular
            own[5] += (a_near - a_far) * circular
            level = kernel + max(log_near, log_far)
            alive, own[6] = alive or level > floors[d] or level > own[6], level
        u += step


@inline
def _survey(sight: Sight, shapes: np.ndarray, lowest: float, start: float) -> np.ndarray:
    """The ridge at each e-fold of n − s0 from `start`, and last at the lowest harmonics."""
    levels = np.full((len(shapes), CELLS + 2), -math.inf)
    for d in range(len(shapes)):
        for k in 0, 1, 3, 8:
            levels[d, -1] = max(levels[d, -1], _ridge(sight, lowest + k, shapes[d]))
        best = levels[d, -1]
        for cell in range(CELLS + 1):
            excess = start * math.exp(cell)
            levels[d, cell] = _ridge(sight, excess, shapes[d]) + math.log(excess)
            best = max(best, levels[d, cell])
            if cell > 1 and levels[d, cell] < min(best - DEPTH, levels[d, cell - 1]):
                break
    return levels


@inline
def add_harmonics(sight: Sight, shapes: np.ndarray, sums: np.ndarray) -> None:
    """Add the sums over n to the first six columns, and the lowest harmonics' share to ρ."""
    lowest = math.floor(sight.s0) + 1 - sight.s0
    start = lowest + SUMMED - 0.5
    levels, terms = _survey(sight, shapes, lowest, start), np.zeros((len(shapes), 7))
    cuts, floors = np.array([max(own.max() - DEPTH, -760) for own in levels]), np.empty(len(shapes))

    def add(excess: float, weight: float) -> None:
        _harmonic(sight, excess, shapes, floors, terms)
        for d in range(len(shapes)):
            for c in range(6):
                sums[d, c] += weight * terms[d, c]

    floors[:] = np.where(np.maximum(levels[:, -1], levels[:, 0]) > cuts - 5, cuts, math.inf)
    for k in range(SUMMED + 1 if floors.min() < math.inf else 0):
        # The last two weights are Euler and Maclaurin's correction for the integral that follows.
        add(lowest + k, 1.0 if k < SUMMED - 1 else 23 / 24 if k < SUMMED else 1 / 24)
    for cell in range(CELLS):
        curvature = 0.0
        for d in range(len(shapes)):
            own, floors[d] = levels[d], math.inf
            if max(own[cell], own[cell + 1]) > cuts[d]:
                floors[d], middle = cuts[d] - math.log(start) - cell - 1, max(cell, 1)
                if cell > 0 and own[cell + 1] > own[cell]:
                    middle += 1
                curvature = max(curvature, 2 * own[middle] - own[middle - 1] - own[middle + 1])
        parts = int(1 + math.sqrt(min(curvature, 4000)) / 2.5) if floors.min() < math.inf else 0
        for part in range(parts):
            for k in range(_CELL.shape[1]):
                excess = start * math.exp(cell + (part + _CELL[0, k]) / parts)
                add(excess, excess * _CELL[1, k] / parts)
    if sight.s0 < RESONANT:
        _add_resonances(sight, shapes, cuts, terms, sums)


@inline
def _add_resonances(
    sight: Sight, shapes: np.ndarray, floors: np.ndarray, terms: np.ndarray, sums: np.ndarray
) -> None:
    """The principal value of ∫ cot(πn) α(n) dn, which the Faraday integral leaves out.

    It vanishes where α(n) is smooth, so a smooth window may end it after a few harmonics.
    """

    def add(n: float, width: float) -> None:
        if n > sight.s0:
            _harmonic(sight, n - sight.s0, shapes, floors, terms)
            weight = width / math.tan(math.pi * n) * math.erfc((n - sight.s0 - 7) / 1.2) / 2
            for d in range(len(shapes)):
                sums[d, 6] += weight * terms[d, 3]
                sums[d, 7] += weight * terms[d, 5]

    # Below the first pole, the scale is the distance from s0.
    for cell in range(9 if sight.s0 < 0.5 else 0):
        for k in range(_HALF.shape[1]):
            excess = (0.5 - sight.s0) * math.exp(-cell - _HALF[0, k])
            add(sight.s0 + excess, excess * _HALF[1, k])
    for pole in range(max(round(sight.s0), 1), round(sight.s0) + 12):
        kink = abs(pole - sight.s0) if abs(pole - sight.s0) < 0.5 else 0.0  # where α(n) starts
        for low, high in (0.0, kink), (kink, 0.5):
            for k in range(_HALF.shape[1] if high > low else 0):
                offset, width = low + (high - low) * _HALF[0, k], (high - low) * _HALF[1, k]
                add(pole - offset, width)
                add(pole + offset, width)
