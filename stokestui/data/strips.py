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


def widened(
    box: tuple[slice, slice], margin: int, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The box with its margin inside a frame, and the place of the box in that."""
    spans = [range(length)[span] for span, length in zip(box, shape, strict=True)]
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(spans, shape, strict=True)
    )
    y, x = (
        slice(span.start - wide.start, span.stop - wide.start)
        for span, wide in zip(spans, (rows, columns), strict=True)
    )
    return (rows, columns), (y, x)
