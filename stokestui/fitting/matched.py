"""The spectra that maps were matched to, with the blur of a coupled fit."""

import numpy as np

from stokestui.data.fits.mapfile import PSF_CARD, Box
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import defining_names
from stokestui.data.strips import widened
from stokestui.fitting.forward import fitted_spectra


def matched_spectra(observation: Observation, maps: Maps, box: Box) -> np.ndarray:
    """(4, wavelength, rows, columns)"""
    if PSF_CARD not in maps.cards:
        return _sharp(observation, maps, box)
    from stokestui.fitting.blurring import psf_in  # scipy's FFT is slow to import

    psf = psf_in(maps.cards[PSF_CARD])
    wide, inner = widened(box, max(psf.shape) // 2, maps.shape)
    sharp = _sharp(observation, maps, wide)
    seen = through(psf, sharp, observation.spectra(wide))
    return np.where(np.isfinite(sharp[:, :, *inner]), seen[:, :, *inner], np.float32(np.nan))


def _sharp(observation: Observation, maps: Maps, box: Box) -> np.ndarray:
    names = (name for name in defining_names(maps) if name in maps)
    values = {name: maps.rows(name, box[0])[:, box[1]] for name in names}
    spectra = fitted_spectra(observation, maps.cards, values, box)
    return spectra.reshape(*spectra.shape[:2], *values["B"].shape)


def through(psf: np.ndarray, sharp: np.ndarray, observed: Spectra) -> np.ndarray:
    """Model spectra (4, wavelength, rows, columns), as the telescope shows them.

    A pixel that was not fitted stands in with its own spectra, or with its nearest neighbour's.
    """
    from stokestui.fitting.blurring import convolved, fill_gaps

    whole, valid = sharp.copy(), observed.valid.reshape(observed.shape)
    unfitted = ~np.isfinite(sharp[0, 0])
    whole[:, :, unfitted] = observed.stokes[:, :, unfitted.ravel()]
    fill_gaps(whole, valid | ~unfitted)
    planes = whole.reshape(-1, *observed.shape)
    convolved(planes, psf, out=planes)
    return whole
