"""The rows of a solution, which is (row, pixel) outside a kernel and (row,) inside."""

import numpy as np

from stokestui.kernels.compiling import inline

EVALUATIONS, CONVERGED, GAIN, CAUTION, CHI2 = range(5)
COST = 5  # χ² with the priors
WORST, INTENSITY = 6, 7  # sums of squared residuals: of the worst wavelength, and of I
AZIMUTH_CURVATURE = 8
DRIFT_B, DRIFT_COS_GAMMA = 9, 10  # how far these would move if there were no bounds
COVARIANCES = 11  # of each pair of B, cos γ, φ and the filling factor, in that order
# Then three blocks, each as long as an atmosphere's rows: the best, the next, and the variances.
BLOCKS = COVARIANCES + 6


@inline
def length_for(rows: int) -> int:
    return BLOCKS + 3 * rows


def _blocks(solution: np.ndarray) -> np.ndarray:
    return solution[BLOCKS:].reshape(3, (len(solution) - BLOCKS) // 3, solution.shape[1])


def best_rows(solution: np.ndarray) -> np.ndarray:
    return _blocks(solution)[0]


def next_rows(solution: np.ndarray) -> np.ndarray:
    """The atmosphere that one more step would try."""
    return _blocks(solution)[1]


def variances(solution: np.ndarray) -> np.ndarray:
    """By parameter."""
    return _blocks(solution)[2, :-1]
