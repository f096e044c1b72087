"""The pixels that a crop, a binning and a stride make of a frame."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.images import Cards, NewCards
from stokestui.data.grids import CROP_CARDS
from stokestui.data.maps import Maps, Strip, components, folded
from stokestui.data.quantities import COMPONENTS, FIELD, TRAINED, stem_of
from stokestui.data.strips import Computed, strips_of
from stokestui.settings import Crop
from stokestui.settings.depths import REFERENCE_DEPTH, name_at

REGION_MARGIN = 4  # pixels


class Selection(NamedTuple):
    starts: tuple[range, range]  # the first row and the first column of each bin
    binning: int
    frame: tuple[int, ...]  # its rows and columns

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts[0]), len(self.starts[1])

    def in_strip(self, axis: int, starts: range) -> "Selection":
        """Some bins along an axis, in a strip of the frame that begins with the first of them."""
        moved = range(0, len(starts) * starts.step, starts.step)
        return self._replace(starts=(self.starts[0], moved) if axis else (moved, self.starts[1]))

    def of(self, image: np.ndarray) -> np.ndarray:
        """The mean of each bin, in the last two axes."""
        rows, columns = (
            [slice(starts[0] + k, starts[-1] + k + 1, starts.step) for k in range(self.binning)]
            for starts in self.starts
        )
        if self.binning == 1:
            return image[..., rows[0], columns[0]]
        with np.errstate(invalid="ignore", over="ignore"):
            strips: Any = sum(image[..., row, :] for row in rows)
            bins: Any = sum(strips[..., column] for column in columns)
            return bins / self.binning**2

    def cards(self, cards: Cards) -> NewCards:
        """The frame's cards, with the WCS of these bins."""
        cropped, (y, x) = dict(cards), (s.start + (self.binning - 1) / 2 for s in self.starts)
        step = self.starts[0].step
        for axis, centre in (1, x), (2, y):
            if isinstance(reference := cards.get(f"CRPIX{axis}"), int | float):
                cropped[f"CRPIX{axis}"] = (reference - 1 - centre) / step + 1
            for key in f"CDELT{axis}", f"CD{axis}_1", f"CD{axis}_2":
                if isinstance(cards.get(key), int | float):
                    cropped[key] = cards[key] * step
        if self.shape == self.frame:
            return cropped
        # These tell two crops apart where there is no pointing.
        return cropped | dict(zip(CROP_CARDS, (x, y, step, *self.frame), strict=True))

    def of_maps(self, maps: Maps) -> Maps:
        """Binning keeps only the maps whose mean has a meaning, and so no errors or flags."""
        if self.binning == 1:
            images = {name: self._computed(maps, _mean, name) for name in maps}
            return Maps(images, self.cards(maps.cards))
        images = {name: self._computed(maps, _field, name) for name in (*FIELD, *COMPONENTS)}
        for depth in (depth for depth in maps.depths if depth != REFERENCE_DEPTH):
            there = maps.at_depth(depth)
            images |= {name_at(name, depth): self._computed(there, _field, name) for name in FIELD}
        averaged = (n for n in maps if stem_of(n) in _AVERAGED and not n.endswith("_ERR"))
        images |= {name: self._computed(maps, _mean, name) for name in averaged}
        if TRAINED in maps:
            images[TRAINED] = self._computed(maps, _any, TRAINED)
        return Maps(images, self.cards(maps.cards))

    def _computed(self, maps: Maps, reduce: "Reduction", name: str) -> Computed:
        return Computed(self.shape, partial(self._rows, maps, reduce, name))

    def _rows(self, maps: Maps, reduce: "Reduction", name: str, span: slice) -> np.ndarray:
        parts = []
        # A row of bins spans many pixels of the frame.
        for few in strips_of(range(span.start, span.stop), maps.shape[1] * self.starts[0].step):
            starts = self.starts[0][few]
            strip = Strip(maps, slice(starts[0], starts[-1] + self.binning))
            parts.append(reduce(self.in_strip(0, starts), strip, name))
        return np.concatenate(parts)


Reduction = Callable[[Selection, Strip, str], np.ndarray]
_AVERAGED = (
    *("VLOS", "DOPPLER_WIDTH", "ETA0", "DAMPING", "S0", "S1", "FILLING_FACTOR", "CONTINUUM"),
    *("TEMPERATURE", "VMIC", "VMAC", "MU"),
)


def _mean(bins: Selection, maps: Strip, name: str) -> np.ndarray:
    return bins.of(maps[name])


def _any(bins: Selection, maps: Strip, name: str) -> np.ndarray:
    return np.ceil(bins.of(maps[name]))


def _field(bins: Selection, maps: Strip, name: str) -> np.ndarray:
    """What the binned spectra of a weak field show: V averages Bz, and Q and U average Bt²."""
    bz = maps["BZ"]
    filling = maps.get("FILLING_FACTOR", np.ones(bz.shape, np.float32))
    share = bins.of(filling) + 1e-9
    bz = bins.of(filling * bz) / share
    squared = bins.of(filling * (maps["BX"] + 1j * maps["BY"]) ** 2) / share
    bt, azimuth = np.sqrt(abs(squared)), folded(np.angle(squared, deg=True) / 2)
    field = np.hypot(bt, bz), np.degrees(np.arctan2(bt, bz)), azimuth
    return field[FIELD.index(name)] if name in FIELD else components(*field)[name]


def within_region(maps: Maps) -> Maps:
    """The part that holds the map REGION. A SHARP keeps its grid, however little is chosen."""
    if "REGION" not in maps or not (inside := maps["REGION"] > 0).any():
        return maps
    rows, columns = (
        range(max(kept[0] - REGION_MARGIN, 0), min(kept[-1] + 1 + REGION_MARGIN, length))
        for kept, length in zip(
            map(np.flatnonzero, (inside.any(1), inside.any(0))), maps.shape, strict=True
        )
    )
    return Selection((rows, columns), 1, maps.shape).of_maps(maps)


def select(shape: tuple[int, ...], crop: Crop, binning: int, stride: int, name: str) -> Selection:
    kept = []
    for axis, span, length in zip("yx", (crop.y, crop.x), shape, strict=True):
        start, stop = span or (0, length)
        if start == stop or stop > length:
            raise InputError(
                f"{name}: crop.{axis} = [{start}, {stop}] is not a part of 0 to {length}"
            )
        if binning > stop - start:
            raise InputError(
                f"{name}: binning = {binning} is more than its {stop - start} in {axis}"
            )
        kept.append(range(start, stop - binning + 1, binning * stride))
    return Selection((kept[0], kept[1]), binning, shape)
