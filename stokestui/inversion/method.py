"""What a way of making maps tells the loop that feeds it tiles."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from stokestui.base.version import PROGRAM
from stokestui.data.fits.images import Cards
from stokestui.data.fits.mapfile import Tile
from stokestui.data.observation import Observation, Spectra
from stokestui.settings.lines import as_card


class Method(ABC):
    """Turns tiles of one observation's spectra into tiles of maps. Any thread may use it."""

    margin = 0  # pixels beyond a tile that its maps depend on
    passes = 1  # over the whole frame; each sees the maps of the one before
    tile_scale: float = 1  # times the usual size of a tile

    def __init__(self, observation: Observation) -> None:
        self.observation = observation

    @abstractmethod
    def maps(
        self, spectra: Spectra, number: int, earlier: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """One value for each pixel of a tile and its margin, in the pass of that `number` from 0.

        `earlier` holds the same pixels of the pass before.
        """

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
