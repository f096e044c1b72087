"""The angle under which each pixel of an observation is seen."""

from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.pointing import Pointing, pointing_of
from stokestui.settings.depths import LEAST_MU

SAMPLES = 64  # along each side of a frame


class Viewing(NamedTuple):
    """μ is the cosine of the angle between the line of sight and the vertical."""

    pointing: Pointing | None
    usual: float  # over the part of the whole frame that is on the disc
    source: str

    def mu(self, place: np.ndarray | None) -> np.ndarray | float:
        """At rows and columns (2, ...). Light from beyond the limb counts as the limb's."""
        if self.pointing is None or place is None:
            return self.usual
        return np.fmax(self.pointing.normal(*place)[2], LEAST_MU).astype(np.float32)


def viewing_of(cards: Cards, whole_cards: Cards, shape: tuple[int, int]) -> Viewing:
    """Of the pixels that `cards` describe, which may be cut from a whole frame of that shape."""
    whole, own = pointing_of(whole_cards), pointing_of(cards)
    if not (whole and own):
        return Viewing(None, 1, "assumed, for want of a pointing")
    rows, columns = (np.linspace(0, length - 1, SAMPLES) for length in shape)
    seen = whole.normal(rows[:, None], columns)[2]
    on_disc = seen[seen > LEAST_MU]
    return Viewing(own, float(np.median(on_disc)) if on_disc.size else LEAST_MU, "the pointing")
