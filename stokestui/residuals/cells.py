"""Values counted in a few hundred cells. Fits and tests work on these, whatever the sample's size.

Cells also make rounded data harmless: their edges lie between the rounded values, so the
likelihood is that of intervals and stays bounded.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CELLS = 192
MAX_EDGES = 640  # with those of the tails, and two for each where values are rounded
TINY = 1e-300


class Cells(NamedTuple):
    edges: np.ndarray
    counts: np.ndarray  # below, between and above the edges

    def log_likelihood(self, probabilities: np.ndarray) -> float:
        """Per value."""
        return float(self.counts @ np.log(np.maximum(probabilities, TINY)) / self.counts.sum())


def rounding_step(ordered: np.ndarray) -> float:
    """The spacing of the grid that the values lie on, or 0 if they were not noticeably rounded."""
    tenth = len(ordered) // 10
    middle = ordered[tenth : len(ordered) - tenth]
    gaps = np.diff(middle if middle[-1] > middle[0] else ordered)
    # Differences of rounded numbers are on their grid only to within float error.
    steps = gaps[gaps > 1e-2 * np.quantile(gaps[gaps > 0], 0.99)]
    if len(steps) > 0.8 * len(gaps):
        return 0
    multiples = np.round(steps / steps.min())
    step = steps.sum() / multiples.sum()
    return (
        float(step)
        if np.mean(abs(steps / step - multiples) < 0.05) > 0.98 and np.mean(multiples == 1) > 0.2
        else 0
    )


def median_of(ordered: np.ndarray, step: float, cdf: Callable[[np.ndarray], np.ndarray]) -> float:
    """For rounded values, placed within its step by the shape of a law that is centred on it."""
    middle = ordered[len(ordered) // 2]
    if not step:
        return float(middle + ordered[(len(ordered) - 1) // 2]) / 2
    below, up_to = np.searchsorted(ordered, [middle - step / 2, middle + step / 2])
    offset = np.linspace(-step / 2, step / 2, 41)
    low, high = cdf(-step / 2 - offset), cdf(step / 2 - offset)
    share = (len(ordered) / 2 - below) / (up_to - below)
    return float(middle + np.interp(share, (0.5 - low) / (high - low), offset))


def spread_ranks(count: int, most: int) -> np.ndarray:
    """Ranks from 1 to count − 1, even in the middle and ever closer toward both ends."""
    even = np.arange(1, most) * count // most
    tail = np.round(1.5 ** np.arange(np.log(max(3 * count / most, 1)) / np.log(1.5))).astype(int)
    return np.unique(np.r_[even, tail, count - tail].clip(1, count - 1))


def cells_of(ordered: np.ndarray, step: float) -> Cells:
    ranks = spread_ranks(len(ordered), CELLS)
    lower, upper = ordered[ranks - 1], ordered[ranks]
    if step:
        edges = np.sort(np.r_[lower + step / 2, lower - step / 2])
        edges = edges[np.r_[True, np.diff(edges) > step / 2]]
    else:  # never through a run of equal values
        edges = ((lower + upper) / 2)[upper > lower]
    below, first = np.unique(np.searchsorted(ordered, edges), return_index=True)
    inside = (below > 0) & (below < len(ordered))
    return Cells(edges[first[inside]], np.diff(np.r_[0, below[inside], len(ordered)]))
