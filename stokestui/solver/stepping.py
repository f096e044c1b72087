"""How far a step may go, and the curve along which it is taken.

The linear solve gives a step's direction. Following it in coordinates in which the spectra are
nearly linear, and not in the parameters themselves, is what makes about four evaluations enough.
"""

import math

import numpy as np

from stokestui.kernels.compiling import inline
from stokestui.solver.physics import Physics, advance_own, limit, limit_own, line_width, within
from stokestui.solver.stokes import COS_GAMMA, OWN, PHI, VLOS, ZERO, B, Field, Real, Reals, field_in

MIN_FIELD = 1.0  # G; below it, float32 cannot tell the σ components from π
MAX_COS = 0.9999995  # keeps an azimuth at the poles


@inline
def step_box(
    physics: Physics,
    rows: Reals,
    bounds: np.ndarray,
    splitting: Real,
    doppler: Real,
    low: Reals,
    high: Reals,
) -> None:
    """Limit a step to the bounds, and to moving a profile by about its own width."""
    at, width, filling, last = field_in(rows), line_width(physics, rows), rows[-1], len(rows) - 2
    limit(B, at.b, width / splitting, bounds, low, high)
    limit(COS_GAMMA, at.cos_gamma, math.inf, bounds, low, high)
    limit(PHI, ZERO, math.inf, bounds, low, high)
    limit(VLOS, at.vlos, width / doppler, bounds, low, high)
    for i in range(OWN, last):
        limit(i, rows[i + 1], math.inf, bounds, low, high)
    limit_own(physics, rows, bounds, low, high)
    limit(last, filling, filling, bounds, low, high)
    low[last] = max(low[last], -0.6 * filling)


@inline
def advance_field(
    at: Field, step: Reals, split: Real, dilution: Real, growth: Real
) -> tuple[Real, Real, Real, Real]:
    """Step in Bz, Bt²·cos 2φ and Bt²·sin 2φ, to which a weak field's V, Q and U are proportional.

    These have no pole at γ = 0 or 180°, where a step in the angles would stick. Each is taken
    times the filling factor, since the signals are: `dilution` is the old one over the new, and
    `growth` its step over itself. `split` is the Zeeman shift over the line's width.
    """
    b, cos = at.b, at.cos_gamma
    sin_squared = (1 - cos) * (1 + cos)
    grown = b + b * growth
    bz = dilution * (cos * (grown + step[B]) + b * step[COS_GAMMA])
    along = dilution * b * (sin_squared * (grown + 2 * step[B]) - 2 * b * cos * step[COS_GAMMA])
    across = dilution * 2 * b * b * sin_squared * step[PHI]
    q = along * at.cos_2phi - across * at.sin_2phi + 1e-6
    u = along * at.sin_2phi + across * at.cos_2phi
    bt_squared = math.sqrt(q * q + u * u)
    weak_b = math.sqrt(bz * bz + bt_squared)
    # Once the line is split, the positions of its components measure B itself.
    new_b = weak_b + (b + step[B] - weak_b) * split * split / (4 + split * split)
    new_cos = min(max(bz / weak_b, -MAX_COS), MAX_COS)
    return max(new_b, MIN_FIELD), new_cos, q / bt_squared, u / bt_squared


@inline
def advance(
    physics: Physics, rows: Reals, step: Reals, bounds: np.ndarray, splitting: Real, moved: Reals
) -> None:
    """Fill `moved` with the rows that the step leads to."""
    at, last = field_in(rows), len(rows) - 2
    moved[-1] = within(rows[-1] + step[last], bounds, last)
    split = splitting * at.b / line_width(physics, rows)
    b, cos_gamma, cos_2phi, sin_2phi = advance_field(
        at, step, split, rows[-1] / moved[-1], step[last] / rows[-1]
    )
    moved[0], moved[1] = within(b, bounds, B), within(cos_gamma, bounds, COS_GAMMA)
    moved[2], moved[3], moved[4] = cos_2phi, sin_2phi, within(at.vlos + step[VLOS], bounds, VLOS)
    advance_own(physics, rows, step, bounds, moved)
