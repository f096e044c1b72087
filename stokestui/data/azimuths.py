"""Counting the azimuth of maps from another direction, or the other way round."""

from functools import partial
from typing import NamedTuple

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import Maps, Source, Strip, folded
from stokestui.data.quantities import stem_of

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

    def of(self, maps: Maps) -> dict[str, Source]:
        """The maps, with all that hangs on the azimuth turned, at every depth."""
        if self == Turn():
            return maps.sources()
        turning = (name for name in maps if _hangs_on_azimuth(name, maps))
        return maps.sources() | {n: maps.pixelwise(partial(self._turned, n)) for n in turning}

    def _turned(self, name: str, maps: Strip) -> np.ndarray:
        if name == "AZIMUTH_RESOLVED":
            return (self.degrees + self.sense * maps[name]) % 360
        if stem_of(name) == "AZIMUTH":
            return folded(self.degrees + self.sense * maps[name])
        rotation, (x, y) = np.complex64(np.exp(1j * np.radians(self.degrees))), _pair(name)
        if name.endswith("_ERR"):
            own, other = maps[name], maps[y if name == x else x]
            return np.sqrt(rotation.real**2 * own**2 + rotation.imag**2 * other**2)
        vector = rotation * (maps[x] + 1j * self.sense * maps[y])
        if not name.endswith("_RESOLVED"):  # folding the azimuth takes such a vector with it
            azimuth = self.degrees + self.sense * maps["AZIMUTH" + "".join(name.partition("@")[1:])]
            vector = vector * np.sign(np.cos(np.radians(azimuth - folded(azimuth))))
        return vector.real if name == x else vector.imag


def _pair(name: str) -> tuple[str, str]:
    """The names of both components, from that of either."""
    return name.replace("BY", "BX"), name.replace("BX", "BY")


def _hangs_on_azimuth(name: str, maps: Maps) -> bool:
    x, y = _pair(name)
    is_angle = stem_of(name) == "AZIMUTH" and not name.endswith("_ERR")
    return is_angle or (x != y and x in maps and y in maps)
