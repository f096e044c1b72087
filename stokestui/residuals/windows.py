"""The lognormal mixture from the standard deviations of spans of time, or tiles of a map."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import digamma, polygamma

from stokestui.base.parsing import DAY

PAPER_DAYS = (1, 0.75, 0.5, 0.25)
MIN_WINDOWS, MIN_POINTS = 3, 5
# For windows of one `size` and `unit`: their `count`, σ and s as published (`paper`) and
# `corrected`, and the `histogram` of their deviations. The last three are None if they are few.
WindowEstimate = dict[str, Any]


def by_windows(
    values: np.ndarray,
    time: np.ndarray | None,
    sizes: Sequence[float] | None,
    places: np.ndarray | None = None,
    share: float = 1,
) -> list[WindowEstimate]:
    """One estimate for each size: in days, in pixels along a tile's side, or else in rows.

    With `places`, the values are that `share` of a map's, at these rows and columns.
    """
    known = np.isfinite(values) if time is None else np.isfinite(values + time)
    if time is not None and known.any() and np.ptp(time[known]):
        # From midnight, so that a window of one day is a calendar day.
        axes, unit = [time[known] / DAY - np.floor(time[known].min() / DAY)], "days"
    elif places is not None:
        axes, unit = list(places[:, known]), "pixels"
    else:
        known = np.isfinite(values)
        axes, unit = list(np.nonzero(known)), "pixels" if values.ndim == 2 else "rows"
    sample = values[known]
    estimates = []
    for size in sizes or _usual_sizes(axes, unit, 1 if places is None else share):
        first, *others = (np.floor(axis / size + 1e-9) for axis in axes)
        window = first * (others[0].max() + 1) + others[0] if others else first
        if window.max() > 10 * len(sample):
            window = np.unique(window, return_inverse=True)[1]
        estimates.append({"size": size, "unit": unit, **_estimate(sample, window.astype(int))})
    return estimates


def _usual_sizes(axes: list[np.ndarray], unit: str, share: float) -> list[float]:
    count, span = len(axes[0]) / share, float(np.ptp(axes[0]))
    if unit == "days" and span >= 10 and count / span >= 4 * MIN_POINTS:
        return list(PAPER_DAYS)
    points = [n for n in (count / 16, count / 64, count / 256) if n >= 2 * MIN_POINTS] or [
        2 * MIN_POINTS
    ]
    if unit == "days":
        return [2.0 ** round(math.log2(span * n / count)) for n in points]
    narrow = min(np.ptp(axis) + 1 for axis in axes) if unit == "pixels" else 1
    return [round(n / min(math.sqrt(n), narrow)) for n in points]


def _estimate(sample: np.ndarray, window: np.ndarray) -> WindowEstimate:
    points = np.bincount(window)
    mean = np.bincount(window, sample) / np.maximum(points, 1)
    variance = np.bincount(window, np.square(sample - mean[window])) / np.maximum(points - 1, 1)
    usable = (points >= MIN_POINTS) & (variance > 1e-20 * np.mean(variance))
    if usable.sum() < MIN_WINDOWS:
        return {"count": int(usable.sum()), "paper": None, "corrected": None, "histogram": None}
    spread, half_freedom = np.sqrt(variance[usable]), (points[usable] - 1) / 2
    logs = np.log(spread)
    # A window's own sampling error lowers the mean of ln r, and adds to its variance.
    unbiased = logs - (digamma(half_freedom) - np.log(half_freedom)) / 2
    s_squared = unbiased.var(ddof=1) - polygamma(1, half_freedom).mean() / 4
    counts, edges = np.histogram(
        spread, int(np.clip(2 * np.sqrt(len(spread)), 5, 30)), (0, spread.max())
    )
    return {
        "count": len(spread),
        "paper": {"sigma": float(spread.mean()), "s": float(logs.std(ddof=1))},
        "corrected": {"sigma": math.exp(unbiased.mean()), "s": math.sqrt(max(s_squared, 0))},
        "histogram": {
            "edges": edges.tolist(),
            "counts": counts.tolist(),
            "median": math.exp(logs.mean()),
        },
    }
