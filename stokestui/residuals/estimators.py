"""Fits of the laws to centred values."""

import math
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from stokestui.residuals.cells import TINY, Cells
from stokestui.residuals.distributions import (
    MAX_S,
    FiniteMixture,
    Law,
    LognormalMixture,
    normal_pdf,
)

SomeLaw = TypeVar("SomeLaw", bound=Law)
MAX_COMPONENTS = 6


def by_moments(centred: np.ndarray) -> LognormalMixture:
    """σ and s from the mean and rms of the sizes. Tails no heavier than a Gaussian's give s = 0.

    It is equation (4) of "Processing Non-Gaussian Data Residuals in Geomagnetism".
    """
    size = abs(centred)
    largest = size.max()  # keeps the squares finite
    mean, rms = (
        largest * np.mean(size / largest),
        largest * math.sqrt(np.mean((size / largest) ** 2)),
    )
    s_squared = math.log(2 / math.pi * (rms / mean) ** 2)
    if s_squared <= 0:
        return LognormalMixture(float(rms), 0)
    return LognormalMixture(float(math.pi / 2 * mean * (mean / rms)), math.sqrt(s_squared))


def by_likelihood(cells: Cells, start: SomeLaw) -> SomeLaw:
    """Maximise the likelihood of the counts, over the scale and for the mixture over s²."""
    scale = start.vector[0]
    found = minimize(
        lambda vector: -cells.log_likelihood(start.moved(vector).between(cells.edges)),
        start.vector,
        method="SLSQP",
        bounds=[(scale - 30, scale + 30), (0, MAX_S**2)][: len(start.vector)],
        options={"ftol": 1e-4 / cells.counts.sum()},
    )
    return start.moved(np.where(abs(found.x) < 1e-9, 0, found.x))


def by_em(cells: Cells, components: int | None, free_means: bool) -> FiniteMixture:
    """A finite mixture, with the number of components given or chosen by BIC."""
    if components:
        return _converged(cells, _start(cells, components, free_means))
    count, best, lowest = cells.counts.sum(), None, math.inf
    for size in range(1, MAX_COMPONENTS + 1):
        law = _converged(cells, _start(cells, size, free_means))
        bic = len(law.vector) * math.log(count) - 2 * count * cells.log_likelihood(
            law.between(cells.edges)
        )
        if best is not None and not bic < lowest:
            break
        best, lowest = law, bic
    assert best is not None
    return best


def _start(cells: Cells, size: int, free_means: bool) -> FiniteMixture:
    """Widths from the core of the data out to its far tail."""
    share = np.cumsum(cells.counts)[:-1] / cells.counts.sum()
    low, high = np.interp([[0.25, 0.001], [0.75, 0.999]], share, cells.edges)
    core, tail = np.maximum((high - low) / [1.35, 6.2], 1e-3 * abs(cells.edges).max())
    sigmas = np.geomspace(0.6 * core, 1.5 * max(tail, core), size) if size > 1 else np.array([tail])
    means = np.interp((np.arange(size) + 0.5) / size, share, cells.edges) if free_means else None
    return FiniteMixture(
        np.full(size, 1 / size),
        np.full(size, core) if free_means and core > tail else sigmas,
        means,
    )


def _em_step(cells: Cells, law: FiniteMixture) -> tuple[FiniteMixture, float]:
    """The next law, and this one's likelihood. A cell holds a truncated part of each Gaussian."""
    z = law.standardised(np.concatenate([[-1e30], cells.edges, [1e30]])).clip(-50, 50)
    density, below, above = normal_pdf(z), ndtr(z), ndtr(-z)
    mass = np.where(z[1:] < 0, below[1:] - below[:-1], above[:-1] - above[1:])
    total = np.maximum(mass @ law.weights, 1e10 * TINY)
    scaled = cells.counts / total
    members = np.maximum(scaled @ mass, 1e-9)
    first = scaled @ (density[:-1] - density[1:]) / members
    second = 1 + scaled @ (z[:-1] * density[:-1] - z[1:] * density[1:]) / members
    means = None if law.means is None else law.means + law.sigmas * first
    variance = np.maximum(second if means is None else second - first**2, 1e-2)
    weights = np.maximum(law.weights * members, 1e-9)
    return FiniteMixture(
        weights / weights.sum(), law.sigmas * np.sqrt(variance), means
    ), cells.log_likelihood(total)


def _converged(cells: Cells, law: FiniteMixture) -> FiniteMixture:
    """EM, with every two steps extrapolated (SQUAREM, Varadhan and Roland 2008)."""
    previous, reach = -math.inf, 4.0
    for _ in range(300):
        once, likelihood = _em_step(cells, law)
        if likelihood - previous < 1e-2 / cells.counts.sum():
            break
        twice, to_beat = _em_step(cells, once)
        start, middle = law.vector, once.vector
        change, bend = middle - start, twice.vector - 2 * middle + start
        stride = np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-30), 1, reach)
        leap = (2 * stride * change + stride**2 * bend).clip(-2, 2)
        further, reached = _em_step(cells, law.moved(start + leap))
        law, reach = (further, 4 * stride) if reached > to_beat else (twice, max(stride / 2, 1))
        previous = likelihood if reached > to_beat or stride < 2 else -math.inf
    order = np.argsort(law.sigmas)
    return FiniteMixture(
        law.weights[order], law.sigmas[order], None if law.means is None else law.means[order]
    )
