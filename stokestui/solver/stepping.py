"""How far a step may go, and the curve along which it is taken.

The linear solve gives a step's direction. Following it in coordinates in which the spectra are
nearly linear, and not in the parameters themselves, is what makes about four evaluations enough.
"""

import math
from typing import Any

from stokestui.atmospheres.milne.physics import (
    COS_GAMMA,
    DAMPING,
    DOPPLER_WIDTH,
    ETA0,
    FILLING,
    PHI,
    S0,
    S1,
    VLOS,
    ZERO,
    Atmosphere,
    B,
    Real,
)
from stokestui.kernels.compiling import inline

MIN_FIELD = 1.0  # G; below it, float32 cannot tell the σ components from π
MAX_COS = 0.9999995  # keeps an azimuth at the poles


@inline
def limit(index: int, value: Real, reach: Real, bounds: Any, low: Any, high: Any) -> None:
    low[index] = max(bounds[0, index] - value, -reach)
    high[index] = min(bounds[1, index] - value, reach)


@inline
def step_box(
    at: Atmosphere, bounds: Any, splitting: Real, doppler: Real, low: Any, high: Any
) -> None:
    """Limit a step to the bounds, and to moving a profile by about its own width."""
    limit(B, at.b, at.width / splitting, bounds, low, high)
    limit(COS_GAMMA, at.cos_gamma, math.inf, bounds, low, high)
    limit(PHI, ZERO, math.inf, bounds, low, high)
    limit(VLOS, at.vlos, at.width / doppler, bounds, low, high)
    limit(DOPPLER_WIDTH, at.width, 3 * at.width, bounds, low, high)
    limit(ETA0, at.eta0, 4 * at.eta0, bounds, low, high)
    limit(DAMPING, at.damping, 0.5 * at.damping + 0.1, bounds, low, high)
    limit(S0, at.s0, math.inf, bounds, low, high)
    limit(S1, at.s1, math.inf, bounds, low, high)
    limit(FILLING, at.filling, at.filling, bounds, low, high)
    low[FILLING] = max(low[FILLING], -0.6 * at.filling)


@inline
def scaled(value: Real, change: Real) -> Real:
    """A step in the logarithm, to second order: it cannot reach zero."""
    ratio = change / value
    return value * (ratio + math.sqrt(1 + ratio * ratio))


@inline
def within(value: Real, bounds: Any, index: int) -> Real:
    return min(max(value, bounds[0, index]), bounds[1, index])


@inline
def advance_field(
    at: Atmosphere, step: Any, splitting: Real, filling: Real
) -> tuple[Real, Real, Real, Real]:
    """Step in Bz, Bt²·cos 2φ and Bt²·sin 2φ, to which a weak field's V, Q and U are proportional.

    These have no pole at γ = 0 or 180°, where a step in the angles would stick. Each is taken
    times the filling factor, since the signals are.
    """
    b, cos = at.b, at.cos_gamma
    sin_squared = (1 - cos) * (1 + cos)
    dilution, grown = at.filling / filling, b + b * step[FILLING] / at.filling
    bz = dilution * (cos * (grown + step[B]) + b * step[COS_GAMMA])
    along = dilution * b * (sin_squared * (grown + 2 * step[B]) - 2 * b * cos * step[COS_GAMMA])
    across = dilution * 2 * b * b * sin_squared * step[PHI]
    q = along * at.cos_2phi - across * at.sin_2phi + 1e-6
    u = along * at.sin_2phi + across * at.cos_2phi
    bt_squared = math.sqrt(q * q + u * u)
    weak_b = math.sqrt(bz * bz + bt_squared)
    # Once the line is split, the positions of its components measure B itself.
    split = splitting * b / at.width
    new_b = weak_b + (b + step[B] - weak_b) * split * split / (4 + split * split)
    new_cos = min(max(bz / weak_b, -MAX_COS), MAX_COS)
    return max(new_b, MIN_FIELD), new_cos, q / bt_squared, u / bt_squared


@inline
def advance_source(at: Atmosphere, step: Any, eta0: Real, bounds: Any) -> tuple[Real, Real]:
    """Step in the continuum and the line's depth, which follows the valley between η0 and S1."""
    opaque = at.eta0 / (2 + at.eta0)
    change = opaque * (step[S1] + at.s1 * (1 - opaque) * step[ETA0] / at.eta0)
    # With no line left, all other derivatives would vanish.
    depth = max(at.s1 * opaque + change, 0.2 * at.s1 * opaque)
    continuum = at.s0 + at.s1 + step[S0] + step[S1]
    s1 = min(max(depth * (2 + eta0) / eta0, continuum - bounds[1, S0]), continuum - bounds[0, S0])
    s1 = within(s1, bounds, S1)
    return within(continuum - s1, bounds, S0), s1


@inline
def advance(at: Atmosphere, step: Any, bounds: Any, splitting: Real, moved: Any) -> None:
    """Fill `moved` with the fields of the Atmosphere that the step leads to."""
    filling = within(at.filling + step[FILLING], bounds, FILLING)
    b, cos_gamma, cos_2phi, sin_2phi = advance_field(at, step, splitting, filling)
    if bounds[0, PHI] == bounds[1, PHI]:
        cos_2phi, sin_2phi = at.cos_2phi, at.sin_2phi
    eta0 = within(scaled(at.eta0, step[ETA0]), bounds, ETA0)
    s0, s1 = advance_source(at, step, eta0, bounds)
    moved[0], moved[1] = within(b, bounds, B), within(cos_gamma, bounds, COS_GAMMA)
    moved[2], moved[3] = cos_2phi, sin_2phi
    moved[4] = within(at.vlos + step[VLOS], bounds, VLOS)
    moved[5] = within(scaled(at.width, step[DOPPLER_WIDTH]), bounds, DOPPLER_WIDTH)
    moved[6], moved[7] = eta0, within(scaled(at.damping + 1, step[DAMPING]) - 1, bounds, DAMPING)
    moved[8], moved[9], moved[10] = s0, s1, filling
