"""The spectra that a result matched."""

import math
from collections.abc import Mapping

import numpy as np

from stokestui.base.errors import InputError, checked_keywords
from stokestui.base.files import Paths
from stokestui.data.fits.mapfile import PSF_CARD
from stokestui.data.observation import Observation, require_observation
from stokestui.fitting.matched import matched_spectra
from stokestui.inversion.inverting import as_maps

SAME_PSF = 0.02  # of its width
LEAST_ROWS = 64  # of a tile, beside which the margin of a blur is small


@checked_keywords
def fitted(observation: Observation, maps: Mapping[str, np.ndarray] | Paths) -> np.ndarray:
    """The spectra that a result matched, as (y, x, 4, wavelength) in units of the continuum.

    They hold its spectral and spatial PSFs, components, filling factor and stray light, and can be
    set against `observation.stokes().transpose(2, 3, 0, 1)`.
    """
    require_observation(observation)
    given = observation.aligned(as_maps(maps), "the maps")
    psf = given.cards.get("PSFFWHM", observation.response.fwhm)
    if not math.isclose(psf, observation.response.fwhm, rel_tol=SAME_PSF):
        raise InputError(
            f"the maps were fitted with a PSF of {psf:.3g} Å, and this observation has"
            f" {observation.response.fwhm:.3g} Å; read it with the `psf` that it had then"
        )
    spectra = np.empty((*observation.shape, 4, len(observation.wavelength)), np.float32)
    for box in observation.cube.boxes(least=LEAST_ROWS if PSF_CARD in given.cards else 0):
        spectra[box] = matched_spectra(observation, given, box).transpose(2, 3, 0, 1)
    return spectra
