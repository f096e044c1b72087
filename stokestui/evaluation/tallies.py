"""Scores that are added up a strip of pixels at a time."""

import math

import numpy as np


class Tally:
    """The MAE, percent agreement, R² and Pearson's r of one quantity."""

    def __init__(self, agreement: float, periodic: bool) -> None:
        self._agreement, self._periodic = agreement, periodic
        self.count = self._agreeing = 0
        self._absolute = self._squared = 0.0
        # Of the guess and the truth: their first values, and moments about those.
        self._first = self._sums = np.zeros((2, 1, 1))
        self._products = np.zeros((2, 2))

    def add(self, guess: np.ndarray, truth: np.ndarray, error: np.ndarray) -> None:
        if not error.size:
            return
        # Not the values moved to the nearest branch: those correlate even when they are random.
        both = np.array([_on_circle(v) if self._periodic else [v] for v in (guess, truth)], float)
        self._squared += float(np.square(both[0] - both[1]).sum())
        if not self.count:
            self._first = both[..., :1].copy()
        both -= self._first  # which leaves exactly 0 of a constant map
        self._sums = self._sums + both.sum(axis=2, keepdims=True)
        self._products += np.einsum("icp,jcp->ij", both, both)
        self.count += error.size
        self._absolute += float(abs(error).sum(dtype=float))
        self._agreeing += int(np.count_nonzero(abs(error) < self._agreement))

    def scores(self) -> dict[str, float | None]:
        """None for what no pixel, or a constant map, leaves undefined."""
        if not self.count:
            return dict.fromkeys(("mae", "pa", "r2", "ppmcc"))
        sums = self._sums[..., 0]
        (ours, shared), (_, theirs) = (self._products - sums @ sums.T / self.count).tolist()
        r = shared / math.sqrt(ours * theirs) if ours > 0 and theirs > 0 else None
        return {
            "mae": self._absolute / self.count,
            "pa": 100 * (self._agreeing / self.count),
            "r2": 1 - self._squared / theirs if theirs > 0 else None,
            "ppmcc": None if r is None else min(max(r, -1.0), 1.0),
        }


def _on_circle(azimuth: np.ndarray) -> np.ndarray:
    angle = np.radians(2 * azimuth)
    return np.array([np.cos(angle), np.sin(angle)])
