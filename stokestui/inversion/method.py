"""What a way of making maps tells the loop that feeds it tiles."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from stokestui.base.version import PROGRAM
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Box, Tile
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import Images
from stokestui.settings.lines import as_card


class Patch(NamedTuple):
    """A tile and its margin."""

    spectra: Spectra
    inner: Box  # the tile
    number: int  # of the pass, from 0
    earlier: Images  # the same pixels of the pass before

    def own(self, values: np.ndarray) -> np.ndarray:
        """Of values (..., pixel), those of the tile."""
        *others, _ = values.shape
        return values.reshape(*others, *self.spectra.shape)[..., *self.inner].reshape(*others, -1)

    def own_spectra(self, spectra: Spectra | None = None) -> Spectra:
        """Of the patch's spectra or of others like them, those of the tile."""
        spectra = spectra or self.spectra
        pixels = self.own(np.arange(len(spectra.valid)))
        return spectra if len(pixels) == len(spectra.valid) else spectra.take(pixels)


class Method(ABC):
    """Turns tiles of one observation's spectra into tiles of maps. Any thread may use it."""

    passes = 1  # over the whole frame; each sees the maps of the one before
    tile_scale: float = 1  # times the usual size of a tile
    margins_a_tile: float = 2  # at least, so that margins do not make most of the work

    def __init__(self, observation: Observation) -> None:
        self.observation = observation

    def margin(self, number: int) -> int:
        """The pixels beyond a tile that its maps depend on, in the pass of that number."""
        return 0

    @abstractmethod
    def maps(self, patch: Patch) -> Images:
        """One value for each pixel of the tile."""

    def label(self) -> object:
        """All else than the observation that the maps depend on, for a checkpoint."""
        return type(self).__name__

    def cards(self) -> Cards:
        """The header of the maps."""
        observation = self.observation
        return {
            **observation.cube.cards,
            "CREATOR": PROGRAM,
            **observation.corrections.cards(),
            **observation.basis.cards(),
            "PRESET": observation.instrument.instrument.like or "generic",
            "PSFFWHM": observation.response.fwhm,
            "LINES": as_card(observation.lines),
            "CONTLEV": observation.continuum,
        }

    def watched(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        """The tiles of a pass, as they arrive. It may raise to give up."""
        return iter(tiles)
