"""How a finely sampled spectrum becomes the observed one."""

from typing import NamedTuple

import numpy as np


class Response(NamedTuple):
    """Observed point i is Σ taps[i, k] × S(wavelength[first[i] + k]), for k below length[i]."""

    wavelength: np.ndarray
    first: np.ndarray
    length: np.ndarray
    taps: np.ndarray
    fwhm: float = 0  # Å

    def applied(self, stokes: np.ndarray) -> np.ndarray:
        """The observed spectra, from (4, internal wavelength, ...)."""
        if not self.fwhm:
            return stokes
        observed = np.empty((4, len(self.first), *stokes.shape[2:]), stokes.dtype)
        for index, (first, count) in enumerate(zip(self.first, self.length, strict=True)):
            taps, window = self.taps[index, :count], stokes[:, first : first + count]
            np.einsum("k,sk...->s...", taps.astype(stokes.dtype), window, out=observed[:, index])
        return observed
