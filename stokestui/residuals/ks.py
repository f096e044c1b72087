"""Kolmogorov-Smirnov tests whose p allows for fitted parameters and for correlated values.

The textbook p assumes neither. Here the sampling scatter of the empirical distribution is measured
from blocks of the data, the part that refitting would absorb is taken out, and what is left is
resampled with random multipliers. To first order that is a block bootstrap with refitting, but it
needs no refit.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from stokestui.residuals.cells import MAX_EDGES, Cells, spread_ranks
from stokestui.residuals.distributions import FiniteMixture, Law
from stokestui.residuals.verdict import LEVEL, KsTest

DRAWS = 1999
BLOCKS = (160, 40)  # independent blocks, at the fine scale and at the coarse one
SETTLED = 1.03  # the fine scale serves if the scatter grows by less than this to the coarse one
UNSETTLED = 2.0  # past this, the correlation is longer than the coarse blocks too
NUDGE = 1e-5  # of a law's parameters, for its slopes


class Scale(NamedTuple):
    """The deviations of overlapping blocks' counts. Their squares sum to the covariance."""

    deviations: np.ndarray  # (block, cell)
    length: float  # of a block's side, in values


def ks_test(
    law: Law, ordered: np.ndarray, step: float, cells: Cells, scales: list[Scale], seed: int
) -> KsTest:
    """Test a law against centred values, in ascending order and rounded to `step` (or 0)."""
    count, distance = len(ordered), _distance(law, ordered, step / 2)
    remainder = _remainder(law, cells)
    fine, coarse = (scale.deviations @ remainder for scale in scales)
    growth = np.square(coarse).sum() / max(np.square(fine).sum(), 1e-30)
    scatter, scale = (fine, scales[0]) if growth < SETTLED else (coarse, scales[1])
    # On the cells' edges, as the resamples are.
    observed = abs(np.cumsum(cells.counts)[:-1] / count - law.cdf(cells.edges)).max()
    resampled = _largest_deviations(scatter, seed)
    if growth > UNSETTLED:  # as if it grew on at that rate, until the record is a few blocks
        resampled *= growth
    p = (1 + int(np.sum(resampled >= observed))) / (1 + DRAWS)
    testable = (growth <= UNSETTLED or p <= LEVEL) and len(cells.edges) > len(law.vector) + 1
    return {
        "d": distance,
        "p": p if testable else None,
        "p_naive": float(
            kolmogorov(distance * (math.sqrt(count) + 0.12 + 0.11 / math.sqrt(count)))
        ),
        "block": round(scale.length),
    }


def _distance(law: Law, ordered: np.ndarray, half: float) -> float:
    """D. A rounded value stands for its whole step, which reaches `half` to either side."""
    knots = ordered[np.r_[0, spread_ranks(len(ordered), 1000)]]
    knots = np.unique(np.r_[knots - half, knots + half])
    table, ranks = law.cdf(knots), np.arange(len(ordered) + 1) / len(ordered)
    lower = np.interp(ordered - half, knots, table)
    upper = np.interp(ordered + half, knots, table) if half else lower
    return float(max((ranks[1:] - upper).max(), (lower - ranks[:-1]).max()))


def _remainder(law: Law, cells: Cells) -> np.ndarray:
    """(cell, edge): what a change in the cells' shares leaves of Fₙ − F, once refitted."""
    edges, counts = cells
    cumulative = np.triu(np.ones((len(counts), len(edges))))
    change = np.eye(len(counts))
    if not (isinstance(law, FiniteMixture) and law.means is not None):
        # The median moves until half the values are below it again.
        at_zero = np.array([np.interp(0, edges, row) for row in cumulative])
        shift = np.diff(np.r_[0, law.pdf(edges), 0]) / law.pdf(0)
        change -= np.outer(at_zero, shift)
    # To first order, maximum likelihood is least squares on the cells, weighted by 1 / count.
    nudged = [law.moved(law.vector + NUDGE * unit) for unit in np.eye(len(law.vector))]
    slopes = (np.array([near.between(edges) for near in nudged]) - law.between(edges)) / NUDGE
    weight = 1 / np.sqrt(counts)
    fitted = weight[:, None] * np.linalg.pinv(slopes * weight, rcond=1e-4)
    return (change - change @ fitted @ slopes) @ cumulative


def _largest_deviations(scatter: np.ndarray, seed: int) -> np.ndarray:
    """The statistic of each resample. A square root of the covariance stands in for the blocks."""
    covariance = scatter.T @ scatter
    ridge = 1e-9 * covariance.max() + 1e-30
    root = np.linalg.cholesky(covariance + ridge * np.eye(len(covariance))).astype(np.float32)
    return abs(root @ _multipliers(seed)[: len(root)]).max(axis=0)


@lru_cache(maxsize=1)
def _multipliers(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((MAX_EDGES, DRAWS), np.float32)


def scales_of(values: np.ndarray, cells: Cells, places: np.ndarray | None = None) -> list[Scale]:
    """The fine and the coarse scale of a series or a map of centred values, whose gaps are NaN.

    With `places`, the values are those of a map at these rows and columns.
    """
    known = np.isfinite(values)
    rows, columns = map(
        _closed_up, np.nonzero(np.atleast_2d(known)) if places is None else places[:, known]
    )
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    sizes = [max(1, int(side)) for side in _block_sides(shape, math.prod(shape) / (16 * BLOCKS[0]))]
    counts = _patch_counts(values[known], rows // sizes[0], columns // sizes[1], cells)
    totals, count = counts.sum(axis=2), cells.counts.sum()
    excess = counts - totals[..., None] * cells.counts / count
    scales = []
    for blocks in BLOCKS:
        sides = _block_sides(shape, np.count_nonzero(totals) * math.prod(sizes) / blocks)
        down, across = map(_tapers, totals.shape, np.divide(sides, sizes))
        deviations = (across @ np.tensordot(down, excess, 1)).reshape(-1, len(cells.counts))
        # What the squares would sum to for independent values, per unit of variance.
        own = (down**2 @ totals @ across.T**2).sum() - np.square(
            down @ totals @ across.T
        ).sum() / count
        scales.append(Scale(deviations / math.sqrt(own * count), max(sides)))
    return scales


def _block_sides(shape: tuple[int, ...], area: float) -> tuple[float, float]:
    """Square, unless the map is too narrow for that."""
    short = min(math.sqrt(area), min(shape))
    return (short, area / short) if shape[0] <= shape[1] else (area / short, short)


def _closed_up(indices: np.ndarray) -> np.ndarray:
    """The numbers of rows or of columns, without those that are empty."""
    return (np.cumsum(np.bincount(indices) > 0, dtype=np.int32) - 1)[indices]


def _patch_counts(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, cells: Cells
) -> np.ndarray:
    """Counts as (row, column, cell) of patches, which are much smaller than a block."""
    shape = int(rows.max()) + 1, int(columns.max()) + 1, len(cells.counts)
    place = (rows * shape[1] + columns) * shape[2] + np.searchsorted(cells.edges, values)
    return np.bincount(place, minlength=math.prod(shape)).reshape(shape)


def _tapers(length: int, side: float) -> np.ndarray:
    """(block, patch): overlapping Gaussians, which lose less correlation than sharp edges do."""
    if side >= length:
        return np.ones((1, length))
    if side <= 1:
        return np.eye(length)
    width = side / math.sqrt(2 * math.pi)
    centres = np.linspace(-0.5, length - 0.5, math.ceil(length / (1.6 * width)) + 1)
    tapers = np.exp(-0.5 * ((np.arange(length) - centres[:, None]) / width) ** 2)
    return tapers / np.sqrt(np.square(tapers).sum(axis=0))
