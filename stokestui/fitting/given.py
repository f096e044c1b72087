"""What a user says of each pixel: whether to fit it, where to start, and what to hold."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from stokestui.atmospheres.atmosphere import Atmosphere
from stokestui.data.maps import Maps
from stokestui.data.observation import Spectra
from stokestui.data.quantities import Images, defining_names
from stokestui.solver.stokes import PHI


class Given(NamedTuple):
    """Images are on the observation's pixels, and in the units and the frame of the maps."""

    mask: np.ndarray | None = None  # true where a pixel is to be fitted
    start: Maps | None = None
    fixed: Mapping[str, np.ndarray | float] = MappingProxyType({})  # by a parameter's name
    stray: np.ndarray | None = None  # I by wavelength, in place of the mean profile

    def usable(self, spectra: Spectra) -> Spectra:
        valid = spectra.valid if self.mask is None else spectra.valid & _at(self.mask, spectra)
        for values in self.fixed.values():
            valid = valid & np.isfinite(_at(values, spectra))
        return spectra._replace(valid=valid)

    def hold(self, atmosphere: Atmosphere, spectra: Spectra, rows: np.ndarray) -> None:
        """Put the fixed values into the rows."""
        if self.fixed:
            fixed = {name: _at(values, spectra) for name, values in self.fixed.items()}
            _put(atmosphere, spectra.frame.to_spectra(fixed), rows)

    def started(self, atmosphere: Atmosphere, spectra: Spectra, guess: np.ndarray) -> np.ndarray:
        """The guess, with whatever the starting maps have in its place."""
        if self.start is None or spectra.place is None or not spectra.place.size:
            return guess
        (y, x), needed = spectra.place, defining_names([*atmosphere.names])[:-1]
        span, names = slice(y.min(), y.max() + 1), defining_names(self.start)
        maps = {n: self.start.rows(n, span)[y - span.start, x] for n in names if n in self.start}
        maps, rows = spectra.frame.to_spectra(maps), guess.copy()
        if all(name in maps for name in needed):
            rows = atmosphere.to_rows(maps)
        else:
            _put(atmosphere, maps, rows)
        return np.where(np.isfinite(rows), rows, guess)


NOTHING = Given()


def _at(image: np.ndarray | float, spectra: Spectra) -> np.ndarray:
    if isinstance(image, np.ndarray) and spectra.place is not None:
        return image[tuple(spectra.place)]
    return np.full(len(spectra.valid), image)


def _put(atmosphere: Atmosphere, maps: Images, rows: np.ndarray) -> None:
    """Replace the rows of those parameters that the maps have."""
    named = Atmosphere.to_rows(atmosphere, dict.fromkeys(atmosphere.names, rows[0]) | maps)
    for row in range(len(named) - 1):
        if atmosphere.names[row - (row > PHI)] in maps:
            rows[row] = named[row]
