"""Rectangular parts of maps, read without the rest."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stokestui.data.maps import Maps
from stokestui.data.strips import strips_of

Box = tuple[slice, ...]  # rows and columns, each with a start and a stop


def pixels_of(box: Box) -> np.ndarray:
    """(2, rows, columns): the column and the row of each pixel."""
    return np.mgrid[box][::-1].astype(float)


def whole(shape: Sequence[int]) -> Box:
    return tuple(slice(0, length) for length in shape)


class Part(Mapping[str, np.ndarray]):
    """A box of every map. Each is read once, when it is asked for."""

    def __init__(self, maps: Maps, box: Box) -> None:
        self._maps, self._box = maps, box
        self._read: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            rows, columns = self._box
            spans = strips_of(range(rows.start, rows.stop), self._maps.shape[1])
            # Copies, as a view would keep its whole rows in memory.
            parts = [self._maps.rows(name, span)[:, columns].copy() for span in spans]
            self._read[name] = np.concatenate(parts)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._maps

    def __iter__(self) -> Iterator[str]:
        return iter(self._maps)

    def __len__(self) -> int:
        return len(self._maps)
