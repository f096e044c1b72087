"""What is expected of a pixel before its spectra are seen, as further residuals.

A prior has two blocks, each as long as an atmosphere's rows: the rows that are expected, and 1/σ
of each parameter about them.
"""

import math

from stokestui.kernels.compiling import inline
from stokestui.solver.stokes import HALF, ONE, PHI, TWO, VLOS, ZERO, Real, Reals, field_in

Slopes = tuple[Real, Real, Real, Real]  # by B, cos γ, φ and the filling factor


@inline
def signals(rows: Reals) -> tuple[tuple[Real, Slopes], ...]:
    """f·Bz, f·Bt²·cos 2φ and f·Bt²·sin 2φ, to which a weak field's V, Q and U are proportional.

    These have no pole and no wrap, and their noise is Gaussian. Each comes with its derivatives.
    """
    at, filling = field_in(rows), rows[-1]
    b, cos = at.b, at.cos_gamma
    squared = b * b * (ONE - cos) * (ONE + cos)
    t, by_b, by_cos = filling * squared, TWO * filling * squared / b, -TWO * filling * b * b * cos
    q, u = at.cos_2phi, at.sin_2phi
    return (
        (filling * b * cos, (filling * cos, filling * b, ZERO * b, b * cos)),
        (t * q, (by_b * q, by_cos * q, -TWO * t * u, squared * q)),
        (t * u, (by_b * u, by_cos * u, TWO * t * q, squared * u)),
    )


@inline
def add_residual(normal: Reals, parameter: int, residual: Real, slope: Real) -> None:
    """One that depends on a single parameter."""
    normal[parameter, parameter] += slope * slope
    normal[-1, parameter] += slope * residual
    normal[-1, -1] += residual * residual


@inline
def add_signal(normal: Reals, offset: Real, slopes: Slopes, weight: Real) -> None:
    places = 0, 1, 2, len(normal) - 2
    for i in range(len(places)):
        pull = weight * weight * slopes[i]
        normal[-1, places[i]] += pull * offset
        for j in range(i + 1):
            normal[places[i], places[j]] += pull * slopes[j]
    normal[-1, -1] += weight * offset * weight * offset


@inline
def add_priors(
    n: int, rows: Reals, prior: Reals, on_signals: bool, fits_filling: bool, normal: Reals
) -> None:
    """With `on_signals`, the first three values of each block are of the `signals`."""
    weights, last = prior[len(rows) :], len(rows) - 2
    if on_signals:
        for i, (value, slopes) in enumerate(signals(rows)):
            add_signal(normal, prior[i] - value, slopes, weights[i])
    for i in range(VLOS if on_signals else 0, n):
        if i == PHI:  # the sine of the angle between them, which has no wrap
            offset = HALF * (prior[PHI + 1] * rows[PHI] - prior[PHI] * rows[PHI + 1])
        else:
            offset = prior[i + (i > PHI)] - rows[i + (i > PHI)]
        add_residual(normal, i, weights[i] * offset, weights[i])
    if fits_filling:
        # About −ln f. Without it, noise is fitted best by a strong field in a sliver of the pixel.
        filling, root = rows[-1], math.sqrt(rows[-1])
        add_residual(normal, last, (1 - filling) / root, (1 + filling) / (2 * filling * root))
    else:  # uncoupled, which spares every step a second factorisation
        for i in range(len(normal)):
            normal[max(i, last), min(i, last)] = ONE if i == last else ZERO
