"""Images that are worked out a strip of rows at a time, so that unused ones cost nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

STRIP_PIXELS = 250_000


def strips_of(rows: range, width: int, pixels: int | None = None) -> Iterator[slice]:
    """The rows, as spans without a step that hold no more than so many pixels, or one row."""
    count = max((pixels or STRIP_PIXELS) // width, 1) if rows.step == 1 else 1
    return (slice(y, min(y + count, rows.stop)) for y in rows[::count])


@dataclass(frozen=True)
class Computed:
    """An image (y, x) that is given by a function from a span of its rows to their values."""

    shape: tuple[int, ...]
    compute: Callable[[slice], np.ndarray]

    def rows(self, span: slice) -> np.ndarray:
        spans = strips_of(range(self.shape[0])[span], self.shape[1])
        parts = list(map(self.compute, spans))
        return np.concatenate(parts) if parts else np.empty((0, self.shape[1]), np.float32)
