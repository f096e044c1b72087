"""Cosmic rays and hot samples: a few wavelengths that hold nearly all of a pixel's misfit."""

from collections.abc import Callable, Iterator

import numpy as np

from stokestui.data.gaps import bridged
from stokestui.data.observation import Observation, Spectra, continuum_of
from stokestui.fitting.forward import Forward
from stokestui.solver.solution import CHI2, WORST, best_rows

SUSPECT_SHARE = 0.2  # of the sum of squares, at one wavelength; real misfits are spread wider
# Leaving a spike out gains at least this in the sum of squares, for each of its n wavelengths,
LEAST_GAIN = 49
LEAST_RATIO = 6  # and n² times this much more than the worst wavelength that is left,
MISFIT_RATIO = 200  # and this many times what is left of χ² above 1.
LONE_SIGMAS, LONE_RATIO = 8, 4
FEW_POINTS = 10  # the fit of a coarser scan can bend to a spike, and leave more misfit beside it


def is_suspect(observation: Observation, solution: np.ndarray) -> np.ndarray:
    share = SUSPECT_SHARE * np.count_nonzero(observation.weights) * solution[CHI2]
    return solution[WORST] > np.maximum(share, LEAST_GAIN * observation.weights.max() ** 2 / 2)


def without_spikes(
    forward: Forward,
    spectra: Spectra,
    solution: np.ndarray,
    fit: Callable[[Spectra, np.ndarray], np.ndarray],
) -> tuple[Spectra, np.ndarray]:
    """Fit the pixels that may have spikes without them, and keep that where it proves them.

    `fit` is given some spectra, and their indices among all.
    """
    observation = forward.observation
    values, weight = np.count_nonzero(observation.weights), observation.weights.max() ** 2
    if not (pixels := np.flatnonzero(is_suspect(observation, solution))).size:
        return spectra, solution
    some, best = spectra.take(pixels), solution.take(pixels, axis=1)
    scale = (observation.fit_weights / observation.noise[:, None])[..., None]
    model = forward.spectra(best_rows(best))
    squares = np.nan_to_num(np.square((some.measured() - model) * scale))
    # A ray strikes one exposure, which may go into any of I, Q, U and V.
    struck = squares > np.minimum(9 * weight, squares.max(axis=0) / 2)
    proved, trying = np.zeros(squares.shape, bool), some.valid
    for wavelengths in _candidates(squares.sum(axis=0)):
        dropped, count = wavelengths & struck, wavelengths.sum(axis=0)
        again = fit(_without(observation, some._replace(valid=trying), dropped), pixels)
        gain = (best[CHI2] - again[CHI2]) * values / count
        least = np.maximum(
            LEAST_RATIO * count**2 * again[WORST],
            np.maximum(MISFIT_RATIO * (again[CHI2] - weight), LEAST_GAIN * weight),
        )
        better = gain > least
        best[:, better], proved[..., better] = again[:, better], dropped[..., better]
        trying = trying & (~better | is_suspect(observation, best) | (best[CHI2] > 2 * weight))
        if not trying.any():
            break
    if not proved.any():
        return spectra, solution
    spikes = np.zeros(spectra.stokes.shape, bool)
    solution[:, pixels], spikes[..., pixels] = best, proved
    return _without(observation, spectra, spikes), solution


def lone_spikes(residual: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, ...]:
    """The indices of the values of blurred images (4, wavelength, rows, columns) that misfit far
    more than any beside them. No light that has passed the telescope does."""
    s, w, y, x = np.nonzero(
        abs(residual) > (LONE_SIGMAS * noise).astype(np.float32)[..., None, None]
    )
    rows, columns = (np.pad(np.arange(length), 1, "reflect") for length in residual.shape[2:])
    beside = [residual[s, w, rows[y + step], x] for step in (0, 2)]
    beside += [residual[s, w, y, columns[x + step]] for step in (0, 2)]
    is_lone = abs(residual[s, w, y, x]) > LONE_RATIO * np.abs(beside).max(axis=0)
    return s[is_lone], w[is_lone], y[is_lone], x[is_lone]


def _candidates(squares: np.ndarray) -> Iterator[np.ndarray]:
    """Masks like `squares`, which is (wavelength, pixel), of what might be spikes."""
    rank = (-squares).argsort(axis=0).argsort(axis=0)
    if len(squares) < FEW_POINTS:
        yield from (rank == place for place in range(len(squares)))
        return
    yield from (rank < count for count in (1, 2, 3))
    beside = np.arange(len(squares))[:, None] - squares.argmax(axis=0)
    yield from (abs(beside - shift) <= 1 for shift in (0, -1, 1))  # a ray's track


def _without(observation: Observation, spectra: Spectra, dropped: np.ndarray) -> Spectra:
    missing = dropped if spectra.missing is None else dropped | spectra.missing
    stokes = bridged(spectra.stokes, dropped)
    continuum = continuum_of(stokes, observation.continuum_points)
    return spectra._replace(stokes=stokes, continuum=continuum, missing=missing)
