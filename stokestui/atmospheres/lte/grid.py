"""The evenly spaced depths at which the transfer is solved, and the weights of its integrals."""

from typing import NamedTuple

import numpy as np

STENCIL = 6  # depths from which the opacity of the cell between two of them is integrated


class Grid(NamedTuple):
    """From the top down. The matrices apply to values at all depths."""

    tau: np.ndarray
    step: np.float32  # in ln τ
    first: np.ndarray  # by cell: the depth at which its stencil starts
    cell: np.ndarray  # (cell, STENCIL): gives its integral
    weight: np.ndarray  # of each depth in the integral over all of them
    slope: np.ndarray  # (depth, depth): gives the change for each step
    skew: np.ndarray  # (cell, depth): gives how much more than half of a change is in its top


def grid_of(log_tau: np.ndarray) -> Grid:
    count = len(log_tau)
    slope = _exact_for_polynomials(count, np.eye(STENCIL + 1)[1])
    curvature = _exact_for_polynomials(count, 2 * np.eye(STENCIL + 1)[2])
    cells = _exact_for_polynomials(count, 1 / np.arange(1, STENCIL + 1))[:-1]
    first = _stencil_starts(count, STENCIL)[:-1]
    parts = {
        "tau": 10**log_tau,
        "cell": np.take_along_axis(cells, first[:, None] + np.arange(STENCIL), 1),
        "weight": cells.sum(axis=0),
        "slope": slope,
        "skew": (slope[:-1] - slope[1:]) / 4 + (curvature[:-1] + curvature[1:]) / 24,
    }
    single = {key: np.array(part, np.float32) for key, part in parts.items()}
    return Grid(step=np.float32(np.log(10) * (log_tau[1] - log_tau[0])), first=first, **single)


def _stencil_starts(count: int, points: int) -> np.ndarray:
    return np.clip(np.arange(count) - (points - 1) // 2, 0, count - points)


def _exact_for_polynomials(count: int, results: np.ndarray) -> np.ndarray:
    """The banded matrix whose rows give these results for 1, s, s², ..., with s counted in steps
    from the row's own depth."""
    own, points = np.arange(count)[:, None], np.arange(len(results))
    columns = _stencil_starts(count, len(results))[:, None] + points
    powers = (columns - own)[:, None].astype(float) ** points[:, None]
    matrix = np.zeros((count, count))
    matrix[own, columns] = np.linalg.solve(powers, results[None, :, None])[..., 0]
    return matrix
