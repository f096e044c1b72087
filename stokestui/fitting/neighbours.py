"""What a pixel's neighbours say of it, as a prior for its fit.

Each parameter is predicted from the neighbours alone. How far the pixels nearby lie from their own
predictions, beyond their noise, is the width of the prior. So it is narrow where a map is smooth,
and has no effect at an edge. Arrays are (parameter, pixel), with the field as `priors.signals`.
"""

from typing import NamedTuple

import numpy as np

from stokestui.fitting.errors import FILLING, propagated
from stokestui.solver.priors import signals
from stokestui.solver.solution import best_rows, next_rows, variances
from stokestui.solver.stokes import COS_GAMMA, OWN, PHI, VLOS, B

REACH = 8  # pixels: 4 to the farthest neighbour, and 4 more over which predictions are judged
RIDGE = 0.05  # holds a prediction toward the wide mean, in units of a pixel's own variance
# In the same units: how well 81 pixels measure a width, and the least that is believed.
WIDTH_ERROR, LEAST_WIDTH = 0.07, 0.03
LONE = 3  # a pixel is at most so many widths from its prediction, so that a pore keeps its field
OVERLAP = 1.25  # with which the errors of those parameters hold 68%
LEAST_SEEN = 0.002  # of what is known of a value; less from the spectra is lost in the rounding


class Evidence(NamedTuple):
    """What each pixel's own spectra say. A weight is 1/σ², and 0 where they say nothing."""

    values: np.ndarray
    weights: np.ndarray


def evidence_of(solution: np.ndarray, prior: np.ndarray | None, on_signals: bool) -> Evidence:
    """Of a fit, with its prior taken out again."""
    with np.errstate(all="ignore"):
        rows, varied = next_rows(solution), (B, COS_GAMMA, PHI, FILLING)
        slopes = (dict(zip(varied, each, strict=True)) for _, each in signals(best_rows(solution)))
        values = np.array([*(value for value, _ in signals(rows)), *rows[VLOS + 1 :]])
        spreads = [*(propagated(solution, each) for each in slopes), *variances(solution)[VLOS:]]
        weights = total = 1 / np.array(spreads)
        if prior is not None:
            means, pulls = _gaussian(prior, on_signals)
            weights = total - pulls
            values += (values - means) * pulls / weights
        known = np.isfinite(values + total) & (weights > LEAST_SEEN * total)
        return Evidence(*(np.where(known, each, np.float32(0)) for each in (values, weights)))


def _gaussian(prior: np.ndarray, on_signals: bool) -> Evidence:
    means, roots = np.split(prior, 2)
    weights = np.square(roots[:-1])
    weights[:VLOS] *= on_signals
    return Evidence(np.delete(means, VLOS, axis=0), weights)


def as_prior(expected: Evidence, own: np.ndarray | None) -> np.ndarray:
    """The solver's two blocks, with the atmosphere's `own` prior multiplied in."""
    values, weights = expected
    if own is not None:
        means, pulls = _gaussian(own, on_signals=False)
        weights = weights + pulls
        values = values + (means - values) * pulls / (weights + np.float32(1e-37))
    unused = np.zeros_like(values[:1])
    return np.vstack([values[:VLOS], unused, values[VLOS:], np.sqrt(weights), unused])


def predicted(evidence: Evidence, noisiness: np.ndarray, strength: float) -> Evidence:
    """For images (parameter, row, column). `noisiness` is the share of each variance that really
    scatters from one pixel to the next."""
    values, weights = evidence
    with np.errstate(all="ignore"):
        moments = np.array([weights * values, weights])
        wide, near = _box(moments) - moments, _cross(moments)
        known = (weights > 0) & (wide[1] > 1e-3 * weights)
        mean = np.where(known, wide[0] / wide[1], values)
        detail = np.where(known & (near[1] > 0), near[0] / near[1] - mean, np.float32(0))
        scale = np.sqrt(weights / noisiness)
        y, x = scale * (values - mean), scale * detail
        count, xx, xy, yy = _box(np.array([known, x * x, x * y, y * y], np.float32))
        slope = xy / (xx + np.float32(RIDGE) * count)
        missed = (yy - slope * (2 * xy - slope * xx)) / count
        excess = np.maximum(missed, np.square((y - slope * x) / LONE)) - 1
        # Few neighbours may agree by chance.
        width = (excess + np.sqrt(excess * excess + 4 * WIDTH_ERROR**2 * np.square(81 / count))) / 2
        pulls = np.float32(strength) * weights / np.maximum(width, LEAST_WIDTH)
        # The atmosphere's own parameters trade against each other, so their priors overlap.
        pulls[OWN:] /= np.float32(OVERLAP * len(pulls[OWN:]) ** 0.5)
        known &= np.isfinite(pulls + slope)
        return Evidence(
            *(np.where(known, a, np.float32(0)) for a in (mean + slope * detail, pulls))
        )


def _box(images: np.ndarray) -> np.ndarray:
    """The sums over 9×9 pixels. They are added in one order, wherever a tile begins."""
    total = np.pad(images, [(0, 0)] * (images.ndim - 2) + [(4, 4)] * 2)
    for step in 1, 3:
        total = total[..., : -2 * step, :] + total[..., step:-step, :] + total[..., 2 * step :, :]
        total = total[..., : -2 * step] + total[..., step:-step] + total[..., 2 * step :]
    return total


def _cross(images: np.ndarray) -> np.ndarray:
    """The sums over the four nearest neighbours."""
    total = np.zeros_like(images)
    total[..., 1:, :] += images[..., :-1, :]
    total[..., :-1, :] += images[..., 1:, :]
    total[..., 1:] += images[..., :-1]
    total[..., :-1] += images[..., 1:]
    return total
