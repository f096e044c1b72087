"""What an atmosphere tells the fit, the networks and the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from stokestui.data.fits.images import Cards
from stokestui.data.maps import folded
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import SHARE
from stokestui.settings.atmospheres import Parameter
from stokestui.settings.lines import Line
from stokestui.solver.physics import Physics
from stokestui.solver.spectra import spectra_of


class Atmosphere(ABC):
    """Arrays of `rows` are (row, pixel), as `solver.stokes` describes; `own` rows are those of the
    parameters that follow the four shared ones."""

    name: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]  # `settings.atmospheres.SHARED`, and then its own
    can_be_partial: ClassVar[bool] = False  # its physics has `field_free`
    macroturbulence: bool | float = False  # km/s, or True if its parameter VMAC is fitted
    sparseness: float = 1  # how much farther apart than is exact its internal wavelengths may lie

    @property
    def extra_rows(self) -> int:
        """After those of the parameters. They have no bounds, and no maps of their own."""
        return 0

    @abstractmethod
    def physics(self, wavelength: np.ndarray, lines: Sequence[Line]) -> Physics:
        """The spectra and their derivatives at these wavelengths (Å); see `solver.physics`."""

    def spectra(self, physics: Physics, rows: np.ndarray, points: int) -> np.ndarray:
        """(4, wavelength, pixel) of filled pixels, at the physics' so many wavelengths."""
        return spectra_of(physics, rows, points)

    def guess(self, observation: Observation, spectra: Spectra) -> np.ndarray:
        """The rows to start a fit from, with a filling factor of 1."""
        raise NotImplementedError

    def cards(self) -> Cards:
        """What its spectra depend on besides its maps, for their header."""
        return {}

    def of_cards(self, cards: Cards) -> "Atmosphere":
        return self

    def other_starts(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """For the pixels that the fit from these rows left poor."""
        return iter(())

    def to_targets(self, own: np.ndarray, continuum: np.ndarray) -> np.ndarray:
        """The same number of rows, in the form in which a network learns them best."""
        return own

    def from_targets(self, targets: np.ndarray, continuum: np.ndarray) -> np.ndarray:
        return targets

    def varied(self, own: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Somewhat other values, to widen what a network is trained on."""
        return own

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def to_rows(self, maps: Mapping[str, np.ndarray]) -> np.ndarray:
        """From maps of any shape, in their units. They may hold a filling factor of either kind."""
        b, inclination, azimuth, *others = (np.ravel(maps[name]) for name in self.names)
        gamma, twice_phi = np.radians(inclination), 2 * np.radians(azimuth)
        filling = np.ravel(maps.get(SHARE, maps.get("FILLING_FACTOR", np.ones_like(b))))
        strength = b / filling if SHARE in maps else b
        field = strength, np.cos(gamma), np.cos(twice_phi), np.sin(twice_phi)
        return np.array([*field, *others, filling], np.float32)

    def from_rows(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Without the filling factor."""
        b, cos_gamma, cos_2phi, sin_2phi, *others = rows[: len(self.parameters) + 1]
        inclination = np.degrees(np.arccos(cos_gamma))
        azimuth = folded(np.degrees(np.arctan2(sin_2phi, cos_2phi)) / 2)
        return dict(zip(self.names, (b, inclination, azimuth, *others), strict=True))
