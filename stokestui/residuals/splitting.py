"""A sample split by another quantity, to tell whether that explains its heavy tails.

Gaussian errors whose width varies from value to value have heavy tails together, and none apart.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, TypedDict

import numpy as np

from stokestui.base.errors import InputError
from stokestui.residuals.cells import rounding_step
from stokestui.residuals.fitting import fit_mixture

# The bins are narrow at the ends, where a few pixels, such as an umbra's, differ most.
SHOWN_EDGES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)  # as shares of the values
LEAST_BIN = 50
# The verdict uses finer slices, since the scale also varies within a bin.
MOST_SLICES, LEAST_SLICE = 100, 100
LEAST_HEAVY = 0.15  # s
SCATTER = 0.41  # of the s² that n Gaussian values give, times √n
MOSTLY, HARDLY = 0.75, 0.25  # of s²

Cause = Literal["mixing", "partly", "bias", "other", "none", "unknown"]


class Bin(TypedDict):
    low: float
    high: float
    median: float  # of the quantity that splits
    n: int
    centre: float
    sigma: float | None  # None where the values are constant
    s: float | None


class Split(TypedDict):
    """The entry `split` of fit.json."""

    by: str
    unit: str
    bins: list[Bin]
    s: float | None  # of all the values
    s_within: float | None  # once each is centred and scaled as those that are alike
    cause: Cause
    verdict: str


def split_of(values: np.ndarray, by: np.ndarray, name: str, unit: str = "") -> Split:
    """The lognormal mixture in bins of `by`, which has the shape of the values."""
    known = np.isfinite(values) & np.isfinite(by)
    order = np.argsort(by[known])
    values, by = values[known][order], by[known][order]
    cuts = _cuts(by, SHOWN_EDGES, LEAST_BIN)
    parts = zip(np.split(values, cuts), np.split(by, cuts), strict=True)
    bins = [_bin(*part) for part in parts] if len(by) else []

    count = min(len(by) // LEAST_SLICE, MOST_SLICES)
    cuts = _cuts(by, [k / count for k in range(1, count)], LEAST_SLICE // 2)
    s = centred = within = None
    if cuts:
        slices = list(map(_unbiased, np.split(_dithered(values), cuts), np.split(by, cuts)))
        scaled = [part / abs(part).mean() for part in slices if part.any()]
        s, centred, within = (_fit(np.hstack([[], *v]))[1] for v in ([values], slices, scaled))
    cause, verdict = _judged(s, centred, within, len(values), name)
    return Split(by=name, unit=unit, bins=bins, s=s, s_within=within, cause=cause, verdict=verdict)


def _cuts(ordered: np.ndarray, shares: Sequence[float], least: int) -> list[int]:
    """Indices near those shares, which leave no part too small and never part equal values."""
    cuts = [0]
    for share in shares if len(ordered) else ():
        value = ordered[int(share * len(ordered))]
        ends = np.searchsorted(ordered, value), np.searchsorted(ordered, value, "right")
        cut = int(min(ends, key=lambda end: abs(end - share * len(ordered))))
        if cuts[-1] + least <= cut <= len(ordered) - least:
            cuts.append(cut)
    return cuts[1:]


def _dithered(values: np.ndarray) -> np.ndarray:
    """Rounded values spread over their step, which the fit could not find once they are scaled."""
    step = rounding_step(np.sort(values)) if np.ptp(values) else 0
    return values + step * np.random.default_rng(0).uniform(-0.5, 0.5, len(values))


def _unbiased(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Less the line through the medians of both halves. The last slice can span a wide range."""
    (x0, x1), (y0, y1) = (map(np.median, np.array_split(each, 2)) for each in (by, values))
    level = values - (y1 - y0) / (x1 - x0) * (by - x0) if x1 > x0 else values
    return level - np.median(level)


def _fit(values: np.ndarray) -> tuple[float | None, float | None]:
    """σ and s."""
    with suppress(InputError):  # too few values, or constant ones
        found = fit_mixture(values)
        return found.law.sigma * found.unit, found.law.s
    return None, None


def _bin(values: np.ndarray, by: np.ndarray) -> Bin:
    (low, median, high), (sigma, s) = np.quantile(by, [0, 0.5, 1]).tolist(), _fit(values)
    centre = float(np.median(values))
    return Bin(low=low, high=high, median=median, n=len(by), centre=centre, sigma=sigma, s=s)


def _judged(
    s: float | None, centred: float | None, within: float | None, count: int, name: str
) -> tuple[Cause, str]:
    if s is None or centred is None or within is None:
        return "unknown", f"Too few values, or too few that differ in {name}, to explain the tails."
    if s**2 < max(LEAST_HEAVY**2, 3 * SCATTER / math.sqrt(count)):
        return "none", f"There are no heavy tails to explain (s = {s:.2f})."
    explained, by_bias = (1 - (rest / s) ** 2 for rest in (within, centred))
    change = f"s is {s:.2f} in all, and {within:.2f} among those of like {name}."
    if explained < HARDLY:
        return "other", f"The heavy tails do not come from variances that follow {name}: {change}"
    if by_bias > explained / 2:
        return (
            "bias",
            f"A bias that follows {name} widens the tails more than mixing does: {change}",
        )
    if explained < MOSTLY:
        return "partly", f"The heavy tails come partly from mixing different variances: {change}"
    return "mixing", f"The heavy tails come from mixing different variances: {change}"
