"""Atmospheres, spectra and files for the tests."""

from pathlib import Path

import numpy as np
from astropy.io import fits

from stokestui import Line
from stokestui.settings.lines import CATALOGUE
from tests import reference

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

INFRARED = [CATALOGUE["FeI-15648"]]
INFRARED_GRID = 15648.514 + 0.1 * (np.arange(60) - 29.5)
HINODE_GRID = 6302.08 + 0.021549 * (np.arange(112) + 1 - 56.5)
HMI_GRID = 6173.3356 + 0.06761 * (np.arange(6) - 2.5)
# The line data and settings with which the independent reference values were computed.
PEER_LINES = {
    "15648": [Line(wavelength=15648.515, j=(1, 1), g=(3, 3))],
    "6173": [Line(wavelength=6173.334, j=(1, 0), g=(2.5, 0))],
    "6301-6302": [
        Line(wavelength=6301.4995, j=(2, 2), g=(1.84, 1.5)),
        Line(wavelength=6302.4931, j=(1, 0), g=(2.49, 0), strength=0.36141),
    ],
}
HINODE_REFERENCE = {
    "lines": PEER_LINES["6301-6302"],
    "continuum": 29400,
    "noise": (6.5e-3, 1.3e-3, 1.3e-3, 1.3e-3),
    "psf": False,
    "calibrate": False,
}


def atmospheres(shape, seed=0, field=(300, 3000), width=(0.1, 0.18), eta0=(1, 6)):
    random = np.random.default_rng(seed)
    ranges = field, (10, 170), (0, 180), (-2, 2), width, eta0, (0.1, 0.4), (0.42, 0.48)
    drawn = [random.uniform(*limits, shape) for limits in ranges]
    return dict(zip(reference.PARAMETERS, [*drawn, 1 - drawn[-1]], strict=True))


def noisy(atmosphere, wavelength=INFRARED_GRID, lines=INFRARED, noise=1e-3, seed=1):
    return with_noise(reference.synthesize(atmosphere, wavelength, lines), noise, seed)


def with_noise(stokes, noise=1e-3, seed=1):
    return stokes + np.reshape(noise, (-1, 1)) * np.random.default_rng(seed).normal(
        size=stokes.shape
    )


def write_cube(path, stokes, wavelength=INFRARED_GRID, **cards):
    """A generic cube, from spectra shaped (y, x, 4, wavelength)."""
    primary = fits.PrimaryHDU(stokes.transpose(2, 3, 0, 1).astype(np.float32))
    primary.header.update(cards)
    fits.HDUList([primary, fits.ImageHDU(wavelength, name="WAVELENGTH")]).writeto(
        path, overwrite=True
    )
    return path


def write_slit(path, counts, step, shift=1, **cards):
    """A Hinode level-1 file, from counts shaped (y, 4, 112): halved, then wrapped into int16."""
    halved = [shift >= 1, shift == 3, shift == 3, shift >= 2]
    stored = np.round(counts.transpose(1, 0, 2) / np.where(halved, 2, 1)[:, None, None])
    primary = fits.PrimaryHDU(stored.astype(np.int64).astype(np.int16))
    primary.header.update(
        INSTRUME="SOT/SP", SLITINDX=step, SPBSHFT=shift, DATE_OBS="2012-07-04T09:52:52.884",
        XCEN=100 + 0.3 * step, YCEN=-50.0, XSCALE=0.3, YSCALE=0.32, CROTA2=0.0,
    )  # fmt: skip
    primary.header.update(cards)
    primary.writeto(path)
    return path


def azimuth_gap(a, b):
    return abs((a - b + 90) % 180 - 90)
