"""One Levenberg-Marquardt iteration, for the lanes of a CPU or for a thread of a GPU."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from stokestui.atmospheres.milne.physics import (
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
from stokestui.atmospheres.zeeman import Spectrum
from stokestui.kernels.compiling import inline
from stokestui.kernels.lanes import any_lane, where
from stokestui.solver.algebra import (
    COLUMNS,
    N,
    accumulate,
    backward,
    bounded_step,
    covariance,
    covariance_root,
    forward,
    predicted_gain,
)
from stokestui.solver.optics import Optics, add_prior, jacobian_in, observe, prior, put
from stokestui.solver.stepping import advance, step_box

# The rows of a solution. It starts with the fields of an Atmosphere.
NEXT = FIELDS  # the Atmosphere that one more step would try
EVALUATIONS, CONVERGED, GAIN, CAUTION = range(2 * FIELDS, 2 * FIELDS + 4)
CHI2, COST, AZIMUTH_CURVATURE = range(CAUTION + 1, CAUTION + 4)
# Sums of squared residuals: of the wavelength that has the largest, and of I.
WORST, INTENSITY = range(AZIMUTH_CURVATURE + 1, AZIMUTH_CURVATURE + 3)
# How far B and cos γ would move if there were no bounds.
DRIFT_B, DRIFT_COS_GAMMA, COVARIANCES = range(INTENSITY + 1, INTENSITY + 4)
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
def where_measured(observed: Any, values: Any) -> Stokes:
    """Zero for a gap, which is NaN and so unequal to itself."""
    return Stokes(
        where(observed[0] == observed[0], values[0], ZERO),
        where(observed[1] == observed[1], values[1], ZERO),
        where(observed[2] == observed[2], values[2], ZERO),
        where(observed[3] == observed[3], values[3], ZERO),
    )


@inline
def misfit(observed: Any, scale: Any, model: Any) -> Stokes:
    value = where_measured(observed, observed)
    return Stokes(
        value.i * scale[0] - model[0],
        value.q * scale[1] - model[1],
        value.u * scale[2] - model[2],
        value.v * scale[3] - model[3],
    )


@inline
def tallied(tally: tuple[Real, Real], r: Stokes) -> tuple[Real, Real]:
    """WORST and INTENSITY, with one more wavelength."""
    return max(tally[0], r.i * r.i + r.q * r.q + r.u * r.u + r.v * r.v), tally[1] + r.i * r.i


@inline
def normal_equations(
    at: Atmosphere,
    problem: Problem,
    optics: Optics | None,
    observed: Any,
    ring: Any,
    seen: Any,
    normal: Any,
) -> tuple[Real, Real]:
    """Fill `normal`, and return WORST and INTENSITY."""
    for i in range(COLUMNS):
        for j in range(i + 1):
            normal[i, j] = ZERO
    tally = normal[N, N], normal[N, N]
    if optics is None:
        for w in range(len(observed)):
            gain = where_measured(observed[w], problem.gain)
            model, jacobian = emergent_stokes(at, problem.spectrum, w, gain)
            residual = misfit(observed[w], gain, model)
            accumulate(normal, jacobian, residual)
            tally = tallied(tally, residual)
        return tally
    sampled = 0
    for w in range(len(observed)):
        sampled = observe(at, problem.spectrum, problem.gain, optics, w, sampled, ring, seen)
        total = observed[w, 0] + observed[w, 1] + observed[w, 2] + observed[w, 3]
        if any_lane(total != total):
            for i in range(COLUMNS):
                put(seen[i], where_measured(observed[w], seen[i]))
        residual = misfit(observed[w], optics.scale[w], seen[N])
        accumulate(normal, jacobian_in(seen), residual)
        tally = tallied(tally, residual)
    if problem.bounds[0, FILLING] < problem.bounds[1, FILLING]:
        add_prior(at.filling, normal)
    else:  # uncoupled, which spares every step a second factorisation
        for i in range(COLUMNS):
            normal[max(i, FILLING), min(i, FILLING)] = ONE if i == FILLING else ZERO
    return tally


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
    step = root[N]
    for i in range(n):
        step[i] = normal[N, i]
    forward(n, factor, step)
    backward(n, factor, step)
    state[DRIFT_B], state[DRIFT_COS_GAMMA] = step[B], step[COS_GAMMA]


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
    tally = normal_equations(atmosphere_in(trial), problem, optics, observed, ring, spare, normal)

    fall = best[N, N] - normal[N, N]
    accept = fresh | (fall > 0)
    for i in range(FIELDS):
        state[i] = where(accept, trial[i], state[i])
    for i in range(COLUMNS):
        for j in range(i + 1):
            best[i, j] = where(accept, normal[i, j], best[i, j])
    state[WORST] = where(accept, tally[0], state[WORST])
    state[INTENSITY] = where(accept, tally[1], state[INTENSITY])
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
