"""Which pixels a comparison scores."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.quantities import TRAINED
from stokestui.settings import Mask, PixelSettings

SELECTING_MAPS = (TRAINED, "POLARISATION", "FLAGS")
Images = Mapping[str, np.ndarray]


class Pixels(NamedTuple):
    """Masks of the result's pixels. One that is left out has only its first reason."""

    scored: np.ndarray
    trained: np.ndarray  # left out, as a network on either side was trained on them
    masked: np.ndarray  # left out by the setting `mask`
    scored_trained: np.ndarray  # scored although a network was trained on them

    def counts(self, known: np.ndarray) -> dict[str, int]:
        """For a quantity that both sides have in the `known` pixels."""
        return {
            "pixels": int((known & self.scored).sum()),
            "left_out_no_data": int((~known).sum()),
            "left_out_trained": int((known & self.trained).sum()),
            "left_out_masked": int((known & self.masked).sum()),
            "scored_trained": int((known & self.scored_trained).sum()),
        }


def chosen_pixels(
    result: Images, reference: Images, field: np.ndarray, settings: PixelSettings
) -> Pixels:
    """The reference lies on the result's pixels. `field` is its B, or NaN where either has none."""
    known, learnt = np.isfinite(field), np.zeros(field.shape, bool)
    for maps in result, reference:
        learnt |= maps.get(TRAINED, 0) > 0
    trained = known & (False if settings.include_trained else learnt)
    masked = known & ~trained & ~_within(settings.mask, result, reference, field)
    scored = known & ~trained & ~masked
    return Pixels(scored, trained, masked, scored & learnt)


def require_pixels(counts: Mapping[str, int]) -> None:
    """Says why none is left to score, from the `counts` of the whole frame."""
    trained, masked = counts["left_out_trained"], counts["left_out_masked"]
    if counts["pixels"]:
        return
    if masked:
        others = f", and the network was trained on the other {trained:,}" if trained else ""
        raise InputError(f"`mask` leaves none of {masked:,} pixels to score{others}")
    if trained:
        raise InputError(
            f"the network was trained on all {trained:,} pixels that could be scored; apply it to"
            " another observation, or score them anyway with `include_trained`"
        )
    raise InputError("no pixel has a value in both the result and the reference")


def _within(mask: Mask, result: Images, reference: Images, field: np.ndarray) -> np.ndarray:
    def maps_of(name: str) -> list[np.ndarray]:
        if not (found := [maps[name] for maps in (reference, result) if name in maps]):
            raise InputError(f"mask.{name.lower()} needs the map {name}, and neither side has it")
        return found

    kept = np.ones(field.shape, bool)
    if mask.field:
        kept &= (mask.field[0] <= field) & (field <= mask.field[1])
    if mask.polarisation:
        signal = maps_of("POLARISATION")[0]
        kept &= (mask.polarisation[0] <= signal) & (signal <= mask.polarisation[1])
    for flags in maps_of("FLAGS") if mask.flags else ():
        kept &= np.nan_to_num(flags).astype(int) & np.bitwise_or.reduce(mask.flags) == 0
    return kept
