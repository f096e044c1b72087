"""The spectra that maps were matched to, with the blur of a coupled fit."""

import math
from collections.abc import Iterator

import numpy as np

from stokestui.base.errors import InputError
from stokestui.data.fits.mapfile import PSF_CARD, Box
from stokestui.data.maps import Maps
from stokestui.data.observation import Observation, Spectra
from stokestui.data.quantities import defining_names
from stokestui.data.strips import widened
from stokestui.fitting.forward import fitted_spectra

SAME_PSF = 0.02  # of its width


def boxes_for(observation: Observation, maps: Maps) -> Iterator[Box]:
    """Tiles beside which the margin of a blur is small."""
    return observation.cube.boxes(least=64 if PSF_CARD in maps.cards else 0)


def matched_spectra(observation: Observation, maps: Maps, box: Box) -> np.ndarray:
    """(4, wavelength, rows, columns)"""
    fwhm = maps.cards.get("PSFFWHM", observation.response.fwhm)
    if not math.isclose(fwhm, observation.response.fwhm, rel_tol=SAME_PSF):
        raise InputError(
            f"the maps were fitted with a PSF of {fwhm:.3g} Å, and this observation has"
            f" {observation.response.fwhm:.3g} Å; read it with the `psf` that it had then"
        )
    if PSF_CARD not in maps.cards:
        return _sharp(observation, maps, box)
    from stokestui.fitting.blurring import psf_in  # scipy's FFT is slow to import

    psf = psf_in(maps.cards[PSF_CARD])
    wide, inner = widened(box, max(psf.shape) // 2, maps.shape)
    sharp = _sharp(observation, maps, wide)
    seen = through(psf, sharp, observation.spectra(wide))
    return np.where(np.isfinite(sharp[:, :, *inner]), seen[:, :, *inner], np.float32(np.nan))


def matched_at(observation: Observation, maps: Maps, y: int, x: int) -> np.ndarray:
    """(4, wavelength)"""
    return matched_spectra(observation, maps, (slice(y, y + 1), slice(x, x + 1)))[..., 0, 0]


def _sharp(observation: Observation, maps: Maps, box: Box) -> np.ndarray:
    names = (name for name in defining_names(maps) if name in maps)
    values = {name: maps.rows(name, box[0])[:, box[1]] for name in names}
    spectra = fitted_spectra(observation, maps.cards, values, box)
    return spectra.reshape(*spectra.shape[:2], *values["B"].shape)


def through(psf: np.ndarray, sharp: np.ndarray, observed: Spectra) -> np.ndarray:
    """Model spectra (4, wavelength, rows, columns), as the telescope shows them.

    A pixel with no model, such as one of the sky or outside a mask, sends out the light that the
    others leave unexplained in it. One with no data is like its nearest neighbour.
    """
    from stokestui.fitting.blurring import convolved, fill_gaps

    whole, valid = sharp.copy(), observed.valid.reshape(observed.shape)
    planes, unfitted = whole.reshape(-1, *observed.shape), ~np.isfinite(sharp[0, 0])
    if (open_ := valid & unfitted).any():
        planes[:, unfitted] = 0
        own = convolved(unfitted[None].astype(np.float32), psf)[:, open_]
        measured = observed.stokes.reshape(planes.shape)[:, open_]
        planes[:, open_] = (measured - convolved(planes, psf)[:, open_]) / own.clip(0.1)
    fill_gaps(whole, valid | ~unfitted)
    convolved(planes, psf, out=planes)
    return whole
