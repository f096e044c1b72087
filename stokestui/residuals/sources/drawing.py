"""A random sample of a map that is read a strip at a time, in memory that does not grow with it."""

import numpy as np

MOST_VALUES = 2**19  # of a map, for one fit
_PIXEL = np.dtype(
    [("lot", float), ("row", "i4"), ("column", "i4"), ("value", float), ("by", float)]
)


class Draw:
    """Each pixel gets a random lot, and the lowest lots of those with a value are kept.

    Unlike a stride, that keeps all of a small region, and cannot beat against stripes.
    """

    def __init__(self, seed: int) -> None:
        self._random, self._highest = np.random.default_rng(seed), 1.0
        self._parts: list[np.ndarray] = []
        self.offered = 0

    def add(self, first_row: int, values: np.ndarray, by: np.ndarray | None) -> None:
        """Rows with NaN for gaps, and the quantity that they are to be split by."""
        known, lots = np.isfinite(values), self._random.random(values.shape)
        self.offered += int(known.sum())
        at = np.nonzero(known & (lots < self._highest))
        part = np.zeros(len(at[0]), _PIXEL)
        part["lot"], part["value"] = lots[at], values[at]
        part["row"], part["column"] = first_row + at[0], at[1]
        if by is not None:
            part["by"] = by[at]
        self._parts.append(part)
        if sum(map(len, self._parts)) > 1.25 * MOST_VALUES:
            self._trim()

    def drawn(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, their rows and columns as (2, value), and the quantity that splits."""
        self._trim()
        pixels, self._parts = np.concatenate(self._parts), []
        places = np.array([pixels["row"], pixels["column"]])
        return pixels["value"].copy(), places, pixels["by"].copy()

    def _trim(self) -> None:
        lots = np.concatenate([part["lot"] for part in self._parts])
        if len(lots) > MOST_VALUES:
            self._highest = np.partition(lots, MOST_VALUES)[MOST_VALUES]
            for index, part in enumerate(self._parts):
                self._parts[index] = part[part["lot"] < self._highest]
