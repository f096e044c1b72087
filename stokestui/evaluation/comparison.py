"""What a comparison scores, for plots and residuals. It is read a strip of rows at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stokestui.data.maps import Maps
from stokestui.evaluation.alignment import Matched
from stokestui.evaluation.metrics import MapsOrPath, Pair, matched_sides, paired_rows, paired_strips
from stokestui.evaluation.pixels import Pixels, require_pixels
from stokestui.settings import CompareSettings


class Comparison(NamedTuple):
    """Both sets of maps at the chosen depth, and on the same pixels."""

    result: Maps
    reference: Maps
    settings: CompareSettings
    ranges: dict[str, tuple[float, float]]  # of the scored values, by quantity that has data
    counts: Counter[str]  # of pixels, as in metrics.json

    def rows(self, span: slice = slice(None)) -> tuple[dict[str, Pair], Pixels]:
        """The pairs by quantity, with the pixels that are not scored too."""
        first, last, _ = span.indices(self.result.shape[0])
        return paired_rows(Matched(self.result, self.reference), slice(first, last), self.settings)

    def strips(self) -> Iterator[tuple[dict[str, Pair], Pixels, slice]]:
        """Some rows at a time, between a row on either side, and which are the strip's own."""
        return paired_strips(Matched(self.result, self.reference), self.settings)


def compared(result: MapsOrPath, reference: MapsOrPath, settings: CompareSettings) -> Comparison:
    matched, counts = matched_sides(result, reference, settings), Counter[str]()
    ends: dict[str, list[float]] = {}
    with_data = set()
    for pairs, pixels, own in paired_strips(matched, settings):
        counts.update(
            Pixels(*(mask[own] for mask in pixels)).counts(np.isfinite(pairs["B"].error[own]))
        )
        for name, pair in pairs.items():
            known, found = np.isfinite(pair.error), ends.setdefault(name, [])
            if known.any():
                with_data.add(name)
            if (scored := known & pixels.scored).any():
                values = np.r_[pair.result[scored], pair.reference[scored]]
                found += [float(values.min()), float(values.max())]
    require_pixels(counts)
    ranges = {
        name: (min(found, default=0), max(found, default=1))
        for name, found in ends.items()
        if name in with_data
    }
    return Comparison(matched.result, matched.reference, settings, ranges, counts)
