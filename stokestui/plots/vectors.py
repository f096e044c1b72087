"""The arrows of a vector magnetogram: which field they show, and its mean in each block."""

from dataclasses import dataclass

import numpy as np

from stokestui.data.azimuths import counts_from_plus_q, is_generic
from stokestui.data.maps import Maps, Strip
from stokestui.data.quantities import HELIOGRAPHIC, Flag, stem_of, unit_of
from stokestui.plots.blocks import Blocks
from stokestui.plots.placement import Placement


@dataclass(frozen=True)
class Vectors:
    maps: Maps
    placement: Placement
    horizontal: bool  # or else transverse to the line of sight
    resolved: bool
    flux: bool  # times the filling factor

    @classmethod
    def over(cls, maps: Maps, name: str, placement: Placement) -> "Vectors | None":
        """Those that go with a map: of the same frame, and strengths only over a strength."""
        flux = "FILLING_FACTOR" in maps and (name.startswith("FLUX_") or unit_of(name) != "G")
        has_image_field = "BX" in maps and "BY" in maps
        resolved = has_image_field and "AZIMUTH_RESOLVED" in maps
        if placement.grid == "sky":
            wanted = stem_of(name) in HELIOGRAPHIC and resolved and placement.pointing is not None
        else:
            wanted = placement.grid == "cea" or stem_of(name) in HELIOGRAPHIC
        if wanted and all(each in maps for each in HELIOGRAPHIC):
            return cls(maps, placement, True, True, flux)
        return cls(maps, placement, False, resolved, flux) if has_image_field else None

    @property
    def label(self) -> str:
        way = "horizontal" if self.horizontal else "transverse"
        label = f"{way} {'flux density' if self.flux else 'field'}"
        return label if self.resolved else f"{label}, 180° ambiguous"

    @property
    def caveat(self) -> str:
        unknown = counts_from_plus_q(self.maps.cards) and not is_generic(self.maps.cards)
        return "The direction of +Q is unknown, and is drawn along the rows." if unknown else ""

    def means(self, blocks: Blocks) -> np.ndarray:
        """Complex, in G along the figure's axes."""
        if self.resolved:
            return blocks.means(self.maps, self._along_axes)
        # A bar and its opposite are the same, so it is their doubled angles that have a mean.
        doubled = blocks.means(self.maps, lambda strip: _times_angle(self._along_axes(strip), 2))
        return _times_angle(doubled, 0.5)

    def _along_axes(self, strip: Strip) -> np.ndarray:
        with np.errstate(all="ignore"):  # an infinite pixel is left out like an empty one
            field = self._horizontal(strip) if self.horizontal else self._transverse(strip)
            if self.flux:
                field = field * strip["FILLING_FACTOR"]
        if "FLAGS" not in strip:
            return field
        flags = np.nan_to_num(strip["FLAGS"]).astype(int)
        return np.where(flags & (Flag.NO_DATA | Flag.WEAK_AZIMUTH), np.nan, field)

    def _transverse(self, strip: Strip) -> np.ndarray:
        field = strip["BX"] + 1j * strip["BY"]
        if self.resolved:
            azimuth = np.radians(strip["AZIMUTH_RESOLVED"])
            field = abs(field) * (np.cos(azimuth) + 1j * np.sin(azimuth))
        return self.placement.turned(field)

    def _horizontal(self, strip: Strip) -> np.ndarray:
        """On the sky it keeps its strength, and points the way that it is seen to."""
        field = strip["BPHI"] - 1j * strip["BTHETA"]
        if not (pointing := self.placement.pointing):
            return field
        rows, columns = np.indices(self.maps.shape, sparse=True)
        x, y, _ = pointing.normal(rows[strip.span], columns)
        seen = self._transverse(strip) - strip["BR"] * self.placement.turned(x + 1j * y)
        return abs(field) * np.sign(seen)


def _times_angle(vectors: np.ndarray, factor: float) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return abs(vectors) * np.sign(vectors) ** factor
