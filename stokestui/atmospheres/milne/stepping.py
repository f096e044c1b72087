"""Steps of the line's own parameters, along curves on which the spectra are nearly linear."""

import math

import numpy as np

from stokestui.atmospheres.milne.physics import Slab
from stokestui.kernels.compiling import inline
from stokestui.solver.physics import limit, within
from stokestui.solver.stokes import OWN, OWN_ROWS, Real, Reals

DOPPLER_WIDTH, ETA0, DAMPING, S0, S1 = range(OWN, OWN + 5)


@inline
def limit_line(at: Slab, bounds: np.ndarray, low: Reals, high: Reals) -> None:
    limit(DOPPLER_WIDTH, at.width, 3 * at.width, bounds, low, high)
    limit(ETA0, at.eta0, 4 * at.eta0, bounds, low, high)
    limit(DAMPING, at.damping, 0.5 * at.damping + 0.1, bounds, low, high)


@inline
def scaled(value: Real, change: Real) -> Real:
    """A step in the logarithm, to second order: it cannot reach zero."""
    ratio = change / value
    return value * (ratio + math.sqrt(1 + ratio * ratio))


@inline
def advance_source(at: Slab, step: Reals, eta0: Real, bounds: np.ndarray) -> tuple[Real, Real]:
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
def advance_line(at: Slab, step: Reals, bounds: np.ndarray, moved: Reals) -> None:
    own = moved[OWN_ROWS:]
    own[0] = within(scaled(at.width, step[DOPPLER_WIDTH]), bounds, DOPPLER_WIDTH)
    own[1] = within(scaled(at.eta0, step[ETA0]), bounds, ETA0)
    own[2] = within(scaled(at.damping + 1, step[DAMPING]) - 1, bounds, DAMPING)
    own[3], own[4] = advance_source(at, step, own[1], bounds)
