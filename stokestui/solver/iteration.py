"""One Levenberg-Marquardt iteration, for the lanes of a CPU or for a thread of a GPU."""

from typing import NamedTuple

import numpy as np

from stokestui.kernels.compiling import inline
from stokestui.kernels.functions import log
from stokestui.kernels.lanes import any_lane, where
from stokestui.solver import solution
from stokestui.solver.algebra import (
    TINY,
    accumulate,
    backward,
    bounded_step,
    covariance,
    covariance_root,
    forward,
    predicted_gain,
)
from stokestui.solver.optics import Optics, observe
from stokestui.solver.physics import Physics, blur_of, emergent, prepared
from stokestui.solver.priors import add_priors
from stokestui.solver.solution import BLOCKS, CAUTION, COVARIANCES, EVALUATIONS, GAIN
from stokestui.solver.stepping import advance, step_box
from stokestui.solver.stokes import COS_GAMMA, ONE, PHI, ZERO, B, Real, Reals, Stokes, put

CLOSE = 0.045  # in the sum of squares: a fit ends within about 0.2σ of its minimum
ROUNDING = np.float32(3e-7)  # of the curvature, which must not outweigh a weak prior the wrong way
TOLERANCE = 2e-4  # of that sum, where it is large


class Pace(NamedTuple):
    """How boldly a fit steps, and when it ends. The caution is Marquardt's λ."""

    first: np.float32 = np.float32(1e-5)
    least: np.float32 = np.float32(1e-7)
    after_failure: np.float32 = np.float32(1e-4)  # at least
    factor: np.float32 = np.float32(10)  # by which it rises and falls
    # Times the caution and the prior's curvature, this holds back what the spectra hardly see.
    on_prior: np.float32 = ZERO
    enough: np.float32 = ZERO  # a gain in the sum of squares that is not worth a step
    # Unless this is 0, a χ² above it counts as noise, and the prior holds a poor fit more firmly.
    noise_chi2: np.float32 = ZERO


class Problem(NamedTuple):
    """What all pixels of an observation share, in float32."""

    physics: Physics
    gain: Stokes  # 1 / noise
    values: int  # of a pixel that have a weight
    bounds: np.ndarray  # (2, parameter): lowest and highest
    # By parameter; the others stay at their start. Loops are unrolled for a tuple, and one
    # compiled solver takes any array.
    free: tuple[bool, ...] | np.ndarray
    splitting: np.float32  # Å per G, of the most sensitive line
    doppler: np.float32  # Å per km/s
    max_evaluations: int
    pace: Pace = Pace()
    on_signals: bool = False  # the prior's field is given as its `priors.signals`


class Memory(NamedTuple):
    """Of the pixels being fitted. A matrix is as wide as an atmosphere has rows."""

    observed: Reals  # (wavelength, 4), with NaN for gaps
    prior: Reals  # two blocks: the rows expected, and 1/σ of each parameter about them
    state: Reals  # the solution so far
    normal: Reals  # (width, width)
    scratch: Reals  # (`scratch_rows`, width)
    ring: Reals  # see `optics.observe`
    work: Reals  # the physics' own


@inline
def scratch_rows(width: int) -> int:
    return 2 * width + 5


@inline
def outcome(memory: Memory, row: int) -> Real:
    """Of a fit that has ended: the rows of its solution, and then those of `covariance_root`."""
    if row < len(memory.state):
        return memory.state[row]
    width, entry = len(memory.normal), row - len(memory.state)
    return memory.scratch[width + entry // width, entry % width]


@inline
def where_measured(observed: Reals, values: Reals) -> Stokes:
    """Zero for a gap, which is NaN and so unequal to itself."""
    return Stokes(
        where(observed[0] == observed[0], values[0], ZERO),
        where(observed[1] == observed[1], values[1], ZERO),
        where(observed[2] == observed[2], values[2], ZERO),
        where(observed[3] == observed[3], values[3], ZERO),
    )


@inline
def misfit(observed: Reals, scale: Reals, model: Reals) -> Stokes:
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
    rows: Reals, problem: Problem, optics: Optics | None, memory: Memory, seen: Reals
) -> tuple[Real, Real]:
    """Fill `memory.normal` from the spectra, and return WORST and INTENSITY."""
    normal, observed = memory.normal, memory.observed
    at = prepared(problem.physics, rows, memory.work)
    for i in range(len(normal)):
        for j in range(i + 1):
            normal[i, j] = ZERO
    tally = normal[0, 0], normal[0, 0]
    if optics is None:
        for w in range(len(observed)):
            gain = where_measured(observed[w], problem.gain)
            model, jacobian = emergent(problem.physics, at, w, gain)
            residual = misfit(observed[w], gain, model)
            accumulate(normal, jacobian, problem.free[:-1], residual)
            tally = tallied(tally, residual)
        return tally
    sampled, filling, blur = 0, rows[-1], blur_of(problem.physics, rows)
    for w in range(len(observed)):
        sampled = observe(
            problem.physics, at, filling, blur, problem.gain, optics, w, sampled, memory.ring, seen
        )
        total = observed[w, 0] + observed[w, 1] + observed[w, 2] + observed[w, 3]
        if any_lane(total != total):
            for i in range(len(seen)):
                put(seen[i], where_measured(observed[w], seen[i]))
        residual = misfit(observed[w], optics.scale[w], seen[-1])
        accumulate(normal, seen, problem.free, residual)
        tally = tallied(tally, residual)
    return tally


@inline
def temper(normal: Reals, chi2: Real, problem: Problem) -> None:
    """Minimise the logarithm of a large χ², which is the likelihood if the noise is not known."""
    noise = max(chi2, problem.pace.noise_chi2)
    for i in range(len(normal)):
        for j in range(i + 1):
            normal[i, j] *= ONE / noise
        normal[i, i] *= ONE + ROUNDING * np.float32(i < len(normal) - 1)
    normal[-1, -1] += np.float32(problem.values) * log(noise / problem.pace.noise_chi2)


@inline
def next_caution(pace: Pace, caution: Real, fall: Real, gain: Real) -> Real:
    """Trust the linear model as far as the last step achieved its predicted gain."""
    kept = caution * where(
        fall > 0.6 * gain, ONE / pace.factor, where(fall > 0.25 * gain, 1.0, 3.0)
    )
    return max(where(fall > 0, kept, max(pace.factor * caution, pace.after_failure)), pace.least)


@inline
def summarise(
    n: int, normal: Reals, problem: Problem, factor: Reals, root: Reals, state: Reals
) -> None:
    covariance_root(n, normal, problem.free, factor, root)
    variances, filling = state[BLOCKS + 2 * len(normal) : -1], len(normal) - 2
    state[solution.COST] = normal[-1, -1] / problem.values
    state[solution.AZIMUTH_CURVATURE] = normal[PHI, PHI]
    state[COVARIANCES + 0] = covariance(n, root, B, COS_GAMMA)
    state[COVARIANCES + 1] = covariance(n, root, B, PHI)
    state[COVARIANCES + 2] = covariance(n, root, B, filling)
    state[COVARIANCES + 3] = covariance(n, root, COS_GAMMA, PHI)
    state[COVARIANCES + 4] = covariance(n, root, COS_GAMMA, filling)
    state[COVARIANCES + 5] = covariance(n, root, PHI, filling)
    for i in range(len(variances)):
        variances[i] = covariance(n, root, i, i)
    step = root[-1]
    for i in range(n):
        step[i] = normal[-1, i]
    forward(n, factor, step)
    backward(n, factor, step)
    state[solution.DRIFT_B], state[solution.DRIFT_COS_GAMMA] = step[B], step[COS_GAMMA]


@inline
def iterate(problem: Problem, optics: Optics | None, memory: Memory, fresh: Real) -> Real:
    """Try the next rows, keep them if they are better or `fresh`, and say if the fit has ended."""
    state, normal, scratch, width = memory.state, memory.normal, memory.scratch, len(memory.normal)
    n = width - 2 if optics is None else width - 1  # only optics can have a filling factor
    best, spare = scratch[:width], scratch[width : 2 * width]
    low, high, step = scratch[-1], scratch[-2], scratch[-3]
    rows, trial = state[BLOCKS : BLOCKS + width], state[BLOCKS + width : BLOCKS + 2 * width]
    worst, intensity = normal_equations(trial, problem, optics, memory, spare)
    chi2 = normal[-1, -1] / problem.values
    if problem.pace.noise_chi2:
        temper(normal, chi2, problem)
    add_priors(n, trial, memory.prior, problem.on_signals, problem.free[-1], normal)

    fall = best[-1, -1] - normal[-1, -1]
    accept = fresh | (fall > 0)
    for i in range(width):
        rows[i] = where(accept, trial[i], rows[i])
        for j in range(i + 1):
            best[i, j] = where(accept, normal[i, j], best[i, j])
    state[solution.CHI2] = where(accept, chi2, state[solution.CHI2])
    state[solution.WORST] = where(accept, worst, state[solution.WORST])
    state[solution.INTENSITY] = where(accept, intensity, state[solution.INTENSITY])
    state[EVALUATIONS] = where(fresh, ONE, state[EVALUATIONS] + ONE)
    pace = problem.pace
    caution = where(fresh, pace.first, next_caution(pace, state[CAUTION], fall, abs(state[GAIN])))

    factor = normal  # whose sums have been kept
    step_box(problem.physics, rows, problem.bounds, problem.splitting, problem.doppler, low, high)
    state[CAUTION], stiffness = caution, scratch[-4]
    for i in range(n):
        if not problem.free[i]:
            low[i] = high[i] = ZERO
        weight = memory.prior[width + i]
        stiffness[i] = caution * (ONE + pace.on_prior * weight * weight / (best[i, i] + TINY))
    bounded_step(n, best, stiffness, low, high, factor, scratch[-5], step)
    state[GAIN] = predicted_gain(n, best, step)
    advance(problem.physics, rows, step, problem.bounds, problem.splitting, trial)
    for i in range(width):
        if not problem.free[i - (i > PHI)]:
            trial[i] = rows[i]

    # A cautious step gains little even far from the minimum, so it needs a second witness.
    negligible = max(TOLERANCE * best[-1, -1], min(0.005 * best[-1, -1], CLOSE)) + 1e-3
    negligible = max(negligible, pace.enough * min(best[-1, -1] / problem.values, ONE))
    converged = (abs(state[GAIN]) < negligible) & ((caution < 1e-3) | (fall < negligible))
    state[solution.CONVERGED] = where(converged, ONE, ZERO)
    finished = converged | (state[EVALUATIONS] >= problem.max_evaluations)
    if any_lane(finished):
        summarise(n, best, problem, factor, spare, state)
    return finished
