"""Levenberg-Marquardt on 16 pixels at a time. A lane that finishes takes the next pixel."""

from itertools import combinations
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
from stokestui.milne.lanes import WIDTH, as_lanes, full, lane, room_for, scalars, where, zeros
from stokestui.milne.optics import Optics, add_prior, add_spectrum, prior
from stokestui.milne.physics import (
    COS_GAMMA,
    FIELDS,
    FILLING,
    PHI,
    Atmosphere,
    B,
    Real,
    Stokes,
    atmosphere_in,
    emergent_stokes,
    stokes_in,
)
from stokestui.milne.stepping import advance, step_box
from stokestui.milne.zeeman import Spectrum

# The rows of a solution. It starts with the fields of an Atmosphere.
CHI2, COST, EVALUATIONS, CONVERGED, GAIN, AZIMUTH_CURVATURE, COVARIANCES = range(FIELDS, FIELDS + 7)
PAIRS = tuple(combinations((B, COS_GAMMA, PHI, FILLING), 2))  # whose covariances are kept
VARIANCES = COVARIANCES + len(PAIRS)
NEXT = VARIANCES + N  # the Atmosphere that one more step would try
ROWS = NEXT + FIELDS

TOLERANCE = 2e-4  # of χ²: with 240 values, a fit ends within about 0.2σ of its minimum
FIRST_CAUTION = 3e-4  # Marquardt's λ


class Problem(NamedTuple):
    """What all pixels of an observation share, in float32."""

    spectrum: Spectrum
    gain: Stokes  # 1 / noise
    scale: np.ndarray  # (4, wavelength): the gain times the weights
    values: int  # how many of those are not zero
    bounds: np.ndarray  # (2, N): lowest and highest
    splitting: np.float32  # Å per G, of the most sensitive line
    held: int = 0  # so many leading fields of the Atmosphere stay at their start


@inline
def normal_equations(
    at: Atmosphere, problem: Problem, optics: Optics | None, observed: Any, ring: Any, normal: Any
) -> None:
    for i in range(COLUMNS):
        for j in range(i + 1):
            normal[i, j] = full(0)
    if optics is None:
        for w in range(len(observed)):
            model, jacobian = emergent_stokes(at, problem.spectrum, w, problem.gain)
            accumulate(normal, jacobian, stokes_in(observed[w]), model)
    else:
        seen = zeros((COLUMNS, 4))
        add_spectrum(at, problem.spectrum, problem.gain, optics, observed, ring, seen, normal)
    if problem.bounds[0, FILLING] < problem.bounds[1, FILLING]:
        add_prior(at.filling, normal)
    else:  # uncoupled, which spares every step a second factorisation
        for i in range(COLUMNS):
            normal[max(i, FILLING), min(i, FILLING)] = full(i == FILLING)


@inline
def next_caution(caution: Real, achieved: Real) -> Real:
    """Trust the linear model as far as the last step achieved its predicted gain."""
    kept = caution * where(achieved > 0.6, 0.1, where(achieved > 0.25, 1.0, 3.0))
    return max(where(achieved > 0, kept, max(10 * caution, 1e-4)), 1e-7)


@inline
def summarise(n: int, normal: Any, problem: Problem, state: Any) -> None:
    root, bounds = zeros((N, N)), problem.bounds
    covariance_root(n, normal, bounds, root)
    penalty = prior(state[FIELDS - 1]) if bounds[0, FILLING] < bounds[1, FILLING] else full(0)
    state[COST] = normal[N, N] / problem.values
    state[CHI2] = (normal[N, N] - penalty * penalty) / problem.values
    state[AZIMUTH_CURVATURE] = normal[PHI, PHI]
    for k in range(len(PAIRS)):
        state[COVARIANCES + k] = covariance(n, root, PAIRS[k][0], PAIRS[k][1])
    for i in range(N):
        state[VARIANCES + i] = covariance(n, root, i, i)


def solve(
    problem: Problem,
    optics: Optics | None,
    stokes: np.ndarray,
    pixels: np.ndarray,
    start: np.ndarray,
    max_evaluations: int,
) -> np.ndarray:
    """Fit `stokes[:, :, pixels]` from `start[:, pixels]`. Other pixels' solutions are NaN."""
    solution = np.full((ROWS, stokes.shape[2]), np.nan, np.float32)
    ring = optics.ring_size() if optics else 0
    rooms = room_for(stokes.shape[1], 4), room_for(ring, COLUMNS, 4)
    _solve(problem, optics, stokes, pixels, start, max_evaluations, rooms, ring, solution)
    return solution


@kernel
def _solve(
    problem: Problem,
    optics: Optics | None,
    stokes: np.ndarray,
    pixels: np.ndarray,
    start: np.ndarray,
    max_evaluations: int,
    rooms: tuple[np.ndarray, np.ndarray],
    ring_size: int,
    solution: np.ndarray,
) -> None:
    wavelengths = stokes.shape[1]
    observed, ring = (
        as_lanes(rooms[0], (wavelengths, 4)),
        as_lanes(rooms[1], (ring_size, COLUMNS, 4)),
    )
    n = N - 1 if optics is None else N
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
                        scalars(observed)[w, s, k] = stokes[s, w, pixel] * problem.scale[s, w]
                for i in range(FIELDS):
                    scalars(trial)[i, k] = start[i, pixel]
        if unfinished == 0:
            return

        normal_equations(atmosphere_in(trial), problem, optics, observed, ring, normal)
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
        for i in range(problem.held - 1):
            low[i] = high[i] = full(0)
        bounded_step(n, best_normal, caution, low, high, step)
        gain = predicted_gain(n, best_normal, step)
        moved = advance(best, step, problem.bounds, problem.splitting)
        for i in range(FIELDS):
            state[NEXT + i] = trial[i] = state[i] if i < problem.held else moved[i]

        # A cautious step gains little even far from the minimum, so it needs a second witness.
        negligible = TOLERANCE * best_normal[N, N] + 1e-3
        converged = (abs(gain) < negligible) & ((caution < 1e-3) | (fall < negligible))
        state[GAIN] = gain
        state[CONVERGED] = where(converged, 1, 0)
        finished = converged | (state[EVALUATIONS] >= max_evaluations)
        summarise(n, best_normal, problem, state)
