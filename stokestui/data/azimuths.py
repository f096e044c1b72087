"""Counting the azimuth of maps from another direction, or the other way round."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import folded

FRAME_CARDS = ("AZIMREF", "PLUSQ", "MIRRORED")


def counts_from_plus_q(cards: Cards) -> bool:
    """Whether these are maps that were fitted here with no word of where +Q lies."""
    return "AZIMREF" in cards and "PLUSQ" not in cards


def is_generic(cards: Cards) -> bool:
    """Only a cube of no known instrument may be taken to have +Q along x."""
    return cards.get("PRESET", "generic") == "generic"


class Turn(NamedTuple):
    """The new azimuth is `degrees` plus `sense` times the old."""

    degrees: float = 0
    sense: int = 1

    @classmethod
    def from_spectra(cls, cards: Cards) -> "Turn":
        """From the azimuth that the spectra show to that of the maps with these cards."""
        return cls(float(cards.get("PLUSQ", 0)), -1 if cards.get("MIRRORED") else 1)

    def after_undoing(self, other: "Turn") -> "Turn":
        sense = self.sense * other.sense
        return Turn(self.degrees - sense * other.degrees, sense)

    @property
    def matters(self) -> bool:
        """Modulo 180°."""
        return self.sense < 0 or self.degrees % 180 != 0

    def of(self, maps: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The maps, with all that hangs on the azimuth turned."""
        if self == Turn():
            return dict(maps)
        turned, rotation = dict(maps), np.complex64(np.exp(1j * np.radians(self.degrees)))
        azimuth = self.degrees + self.sense * maps["AZIMUTH"]
        turned["AZIMUTH"] = folded(azimuth)
        if "AZIMUTH_RESOLVED" in maps:
            turned["AZIMUTH_RESOLVED"] = (
                self.degrees + self.sense * maps["AZIMUTH_RESOLVED"]
            ) % 360
        # Folding the azimuth takes an unresolved vector with it.
        fold = np.sign(np.cos(np.radians(azimuth - turned["AZIMUTH"])))
        cos2, sin2 = rotation.real**2, rotation.imag**2
        for x in maps:
            if "BX" not in x or (y := x.replace("BX", "BY")) not in maps:
                continue
            if x.endswith("_ERR"):
                turned[x] = np.sqrt(cos2 * maps[x] ** 2 + sin2 * maps[y] ** 2)
                turned[y] = np.sqrt(sin2 * maps[x] ** 2 + cos2 * maps[y] ** 2)
            else:
                vector = rotation * (maps[x] + 1j * self.sense * maps[y])
                vector = vector if x.endswith("_RESOLVED") else vector * fold
                turned[x], turned[y] = vector.real, vector.imag
        return turned
