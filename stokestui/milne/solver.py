"""One Levenberg-Marquardt iteration, for the lanes of a CPU or for a thread of a GPU."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from stokestui.compiling import inline
from stokestui.lanes import any_lane, where
from stokestui.milne.algebra import (
    COLUMNS,
    N,
    accumulate,
    bounded_step,
    covariance,
    covariance_root,
    predicted_gain,
)
from stokestui.milne.optics import Optics, add_prior, jacobian_in, observe, prior
from stokestui.milne.physics import (
    COS_GAMMA,
    FIELDS,
    FILLING,
    ONE,
    PHI,
    ZERO,
    Atmosphere,
    B,
    Real,
    Stokes,
    atmosphere_in,
    emergent_stokes,
)
from stokestui.milne.stepping import advance, step_box
from stokestui.milne.zeeman import Spectrum

# The rows of a solution. It starts with the fields of an Atmosphere.
NEXT = FIELDS  # the Atmosphere that one more step would try
EVALUATIONS, CONVERGED, GAIN, CAUTION = range(2 * FIELDS, 2 * FIELDS + 4)
CHI2, COST, AZIMUTH_CURVATURE, COVARIANCES = range(CAUTION + 1, CAUTION + 5)
PAIRS = tuple(combinations((B, COS_GAMMA, PHI, FILLING), 2))  # whose covariances are kept
VARIANCES = COVARIANCES + len(PAIRS)
ROWS = VARIANCES + N
SCRATCH = 2 * COLUMNS + 5  # rows of COLUMNS numbers

CLOSE = 0.045  # in the sum of squares: a fit ends within about 0.2σ of its minimum
TOLERANCE = 2e-4  # of that sum, where it is large
FIRST_CAUTION = 1e-5  # Marquardt's λ


class Problem(NamedTuple):
    """What all pixels of an observation share, in float32."""

    spectrum: Spectrum
    gain: Stokes  # 1 / noise
    values: int  # of a pixel that have a weight
    bounds: np.ndarray  # (2, N): lowest and highest
    splitting: np.float32  # Å per G, of the most sensitive line
    max_evaluations: int
    held: int = 0  # so many leading fields of the Atmosphere stay at their start


@inline
def misfit(observed: Any, scale: Any, model: Any) -> Stokes:
    return Stokes(
        observed[0] * scale[0] - model[0],
        observed[1] * scale[1] - model[1],
        observed[2] * scale[2] - model[2],
        observed[3] * scale[3] - model[3],
    )


@inline
def normal_equations(
    at: Atmosphere,
    problem: Problem,
    optics: Optics | None,
    observed: Any,
    ring: Any,
    seen: Any,
    normal: Any,
) -> None:
    for i in range(COLUMNS):
        for j in range(i + 1):
            normal[i, j] = ZERO
    if optics is None:
        for w in range(len(observed)):
            model, jacobian = emergent_stokes(at, problem.spectrum, w, problem.gain)
            accumulate(normal, jacobian, misfit(observed[w], problem.gain, model))
        return
    sampled = 0
    for w in range(len(observed)):
        sampled = observe(at, problem.spectrum, problem.gain, optics, w, sampled, ring, seen)
        accumulate(normal, jacobian_in(seen), misfit(observed[w], optics.scale[w], seen[N]))
    if problem.bounds[0, FILLING] < problem.bounds[1, FILLING]:
        add_prior(at.filling, normal)
    else:  # uncoupled, which spares every step a second factorisation
        for i in range(COLUMNS):
            normal[max(i, FILLING), min(i, FILLING)] = ONE if i == FILLING else ZERO


@inline
def next_caution(caution: Real, fall: Real, gain: Real) -> Real:
    """Trust the linear model as far as the last step achieved its predicted gain."""
    kept = caution * where(fall > 0.6 * gain, 0.1, where(fall > 0.25 * gain, 1.0, 3.0))
    return max(where(fall > 0, kept, max(10 * caution, 1e-4)), 1e-7)


@inline
def summarise(n: int, normal: Any, problem: Problem, factor: Any, root: Any, state: Any) -> None:
    bounds = problem.bounds
    covariance_root(n, normal, bounds, factor, root)
    state[COST] = state[CHI2] = normal[N, N] / problem.values
    if bounds[0, FILLING] < bounds[1, FILLING]:
        penalty = prior(state[FIELDS - 1])
        state[CHI2] -= penalty * penalty / problem.values
    state[AZIMUTH_CURVATURE] = normal[PHI, PHI]
    state[COVARIANCES + 0] = covariance(n, root, B, COS_GAMMA)
    state[COVARIANCES + 1] = covariance(n, root, B, PHI)
    state[COVARIANCES + 2] = covariance(n, root, B, FILLING)
    state[COVARIANCES + 3] = covariance(n, root, COS_GAMMA, PHI)
    state[COVARIANCES + 4] = covariance(n, root, COS_GAMMA, FILLING)
    state[COVARIANCES + 5] = covariance(n, root, PHI, FILLING)
    for i in range(N):
        state[VARIANCES + i] = covariance(n, root, i, i)


@inline
def iterate(
    problem: Problem,
    optics: Optics | None,
    observed: Any,
    ring: Any,
    normal: Any,
    scratch: Any,
    state: Any,
    fresh: Any,
) -> Any:
    """Try `state[NEXT:]`, keep it if it is better or `fresh`, and say whether the fit has ended."""
    n = N - 1 if optics is None else N
    best, spare = scratch[:COLUMNS], scratch[COLUMNS:]
    low, high, step, stiffness, pull = (
        scratch[-1],
        scratch[-2],
        scratch[-3],
        scratch[-4],
        scratch[-5],
    )
    trial = state[NEXT:]
    normal_equations(atmosphere_in(trial), problem, optics, observed, ring, spare, normal)

    fall = best[N, N] - normal[N, N]
    accept = fresh | (fall > 0)
    for i in range(FIELDS):
        state[i] = where(accept, trial[i], state[i])
    for i in range(COLUMNS):
        for j in range(i + 1):
            best[i, j] = where(accept, normal[i, j], best[i, j])
    state[EVALUATIONS] = where(fresh, ONE, state[EVALUATIONS] + ONE)
    caution = where(fresh, FIRST_CAUTION, next_caution(state[CAUTION], fall, abs(state[GAIN])))

    at, factor = atmosphere_in(state), normal  # whose sums have been kept
    step_box(at, problem.bounds, problem.splitting, problem.spectrum.doppler[0], low, high)
    for i in range(problem.held - 1):
        low[i] = high[i] = ZERO
    state[CAUTION] = caution
    bounded_step(n, best, state[CAUTION], low, high, factor, stiffness, pull, step)
    state[GAIN] = predicted_gain(n, best, step)
    advance(at, step, problem.bounds, problem.splitting, trial)
    for i in range(problem.held):
        trial[i] = state[i]

    # A cautious step gains little even far from the minimum, so it needs a second witness.
    negligible = max(TOLERANCE * best[N, N], min(0.005 * best[N, N], CLOSE)) + 1e-3
    converged = (abs(state[GAIN]) < negligible) & ((caution < 1e-3) | (fall < negligible))
    state[CONVERGED] = where(converged, ONE, ZERO)
    finished = converged | (state[EVALUATIONS] >= problem.max_evaluations)
    if any_lane(finished):
        summarise(n, best, problem, factor, spare, state)
    return finished
