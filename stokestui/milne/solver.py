"""Levenberg-Marquardt on 16 pixels at a time. A lane that finishes takes the next pixel."""

from typing import Any, NamedTuple

import numpy as np

from stokestui.compiling import inline, kernel
from stokestui.milne.algebra import (
    COLUMNS,
    N,
    accumulate,
    bounded_step,
    covariance,
    covariance_root,
    predicted_gain,
)
from stokestui.milne.lanes import WIDTH, full, lane, load, scalars, where, zeros
from stokestui.milne.physics import (
    COS_GAMMA,
    FIELDS,
    PHI,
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
CHI2, EVALUATIONS, CONVERGED, GAIN, AZIMUTH_CURVATURE, B_COS, B_PHI, COS_PHI, VARIANCES = range(
    10, 19
)
NEXT = VARIANCES + N  # the Atmosphere that one more step would try
ROWS = NEXT + FIELDS

TOLERANCE = 2e-4  # of χ²: with 240 values, a fit ends within about 0.2σ of its minimum
FIRST_CAUTION = 3e-4  # Marquardt's λ


class Problem(NamedTuple):
    """What all pixels of an observation share, in float32."""

    spectrum: Spectrum
    gain: Stokes  # 1 / noise
    bounds: np.ndarray  # (2, 9): lowest and highest
    splitting: np.float32  # Å per G, of the most sensitive line
    holds_field: bool = False


@inline
def normal_equations(at: Atmosphere, problem: Problem, observed: np.ndarray, normal: Any) -> None:
    for i in range(COLUMNS):
        for j in range(i + 1):
            normal[i, j] = full(0)
    for w in range(len(observed)):
        model, jacobian = emergent_stokes(at, problem.spectrum, w, problem.gain)
        residual = Stokes(
            load(observed[w, 0], 0) - model.i,
            load(observed[w, 1], 0) - model.q,
            load(observed[w, 2], 0) - model.u,
            load(observed[w, 3], 0) - model.v,
        )
        accumulate(normal, jacobian + (residual,))  # noqa: RUF005 (numba cannot unpack here)


@inline
def next_caution(caution: Real, achieved: Real) -> Real:
    """Trust the linear model as far as the last step achieved its predicted gain."""
    kept = caution * where(achieved > 0.6, 0.1, where(achieved > 0.25, 1.0, 3.0))
    return max(where(achieved > 0, kept, max(10 * caution, 1e-4)), 1e-7)


@inline
def summarise(normal: Any, bounds: np.ndarray, values: int, state: Any) -> None:
    root = zeros((N, N))
    covariance_root(normal, bounds, root)
    state[CHI2] = normal[N, N] / values
    state[AZIMUTH_CURVATURE] = normal[PHI, PHI]
    state[B_COS] = covariance(root, B, COS_GAMMA)
    state[B_PHI] = covariance(root, B, PHI)
    state[COS_PHI] = covariance(root, COS_GAMMA, PHI)
    for i in range(N):
        state[VARIANCES + i] = covariance(root, i, i)


@kernel
def solve(
    problem: Problem,
    stokes: np.ndarray,
    pixels: np.ndarray,
    start: np.ndarray,
    max_evaluations: int,
    solution: np.ndarray,
) -> None:
    """Fit `stokes[:, :, pixels]` from `start[:, pixels]`, into `solution[:, pixels]`."""
    wavelengths = stokes.shape[1]
    observed = np.zeros((wavelengths, 4, WIDTH), np.float32)
    pixel_in = np.full(WIDTH, -1)
    state, trial = zeros((ROWS,)), zeros((FIELDS,))
    normal, best_normal = zeros((COLUMNS, COLUMNS)), zeros((COLUMNS, COLUMNS))
    low, high, step = zeros((N,)), zeros((N,)), zeros((N,))
    caution, gain = full(FIRST_CAUTION), full(1)
    finished, taken, unfinished = full(0) == 0, 0, len(pixels)

    while True:
        for k in range(WIDTH):
            if not lane(finished, k):
                continue
            if pixel_in[k] >= 0:
                for i in range(ROWS):
                    solution[i, pixel_in[k]] = scalars(state)[i, k]
                pixel_in[k] = -1
                unfinished -= 1
            if taken < len(pixels):
                pixel = pixel_in[k] = pixels[taken]
                taken += 1
                for s in range(4):
                    for w in range(wavelengths):
                        observed[w, s, k] = stokes[s, w, pixel] * problem.gain[s]
                for i in range(FIELDS):
                    scalars(trial)[i, k] = start[i, pixel]
        if unfinished == 0:
            return

        normal_equations(atmosphere_in(trial), problem, observed, normal)
        fresh = finished
        fall = best_normal[N, N] - normal[N, N]
        accept = fresh | (fall > 0)
        for i in range(FIELDS):
            state[i] = where(accept, trial[i], state[i])
        for i in range(COLUMNS):
            for j in range(i + 1):
                best_normal[i, j] = where(accept, normal[i, j], best_normal[i, j])
        state[EVALUATIONS] = where(fresh, 1, state[EVALUATIONS] + 1)
        caution = where(fresh, FIRST_CAUTION, next_caution(caution, fall / abs(gain)))

        best = atmosphere_in(state)
        step_box(best, problem.bounds, problem.splitting, problem.spectrum.doppler[0], low, high)
        for i in range(PHI + 1 if problem.holds_field else 0):
            low[i] = high[i] = full(0)
        bounded_step(best_normal, caution, low, high, step)
        gain = predicted_gain(best_normal, step)
        moved = advance(best, step, problem.bounds, problem.splitting)
        for i in range(FIELDS):
            state[NEXT + i] = trial[i] = moved[i]

        # A cautious step gains little even far from the minimum, so it needs a second witness.
        negligible = TOLERANCE * best_normal[N, N] + 1e-3
        converged = (abs(gain) < negligible) & ((caution < 1e-3) | (fall < negligible))
        state[GAIN] = gain
        state[CONVERGED] = where(converged, 1, 0)
        finished = converged | (state[EVALUATIONS] >= max_evaluations)
        summarise(best_normal, problem.bounds, 4 * wavelengths, state)
