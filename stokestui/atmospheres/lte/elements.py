"""The chemical elements of the solar gas. elements.toml holds their data and its sources."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli

KELVIN_PER_EV = 11604.518


class Element(NamedTuple):
    """A stage is the charge of an ion: 0 for the atom."""

    mass: float  # u
    abundance: float  # log10 of the atoms for 1e12 of hydrogen
    ionisation: list[float]  # eV, from each stage to the next
    levels: list[list[list[float]]]  # by stage: weights and energies (eV)

    @property
    def per_hydrogen(self) -> float:
        return 10 ** (self.abundance - 12)

    def partition(self, stage: int, temperature: np.ndarray) -> np.ndarray:
        """The partition function of a stage at temperatures in K."""
        weights, energies = np.transpose(self.levels[stage])
        return np.exp(np.multiply.outer(-KELVIN_PER_EV / temperature, energies)) @ weights


_TABLES = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
ELEMENTS: Mapping[str, Element] = {symbol: Element(**keys) for symbol, keys in _TABLES.items()}
