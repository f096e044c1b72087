"""Scenes to write in each format, and checks of what comes back."""

import numpy as np

import stokestui
from stokestui.settings.lines import CATALOGUE
from tests import samples


def scene(wavelength, *lines, shape=(5, 7), seed=0):
    """An atmosphere that even six wavelengths determine, and its spectra."""
    width = np.array([0.03, 0.04]) * wavelength[0] / 6200
    truth = samples.atmospheres(shape, seed, field=(700, 1800), width=width, eta0=(5, 15))
    truth["INCLINATION"] = 90 + (truth["INCLINATION"] - 90) * 0.7
    return truth, samples.noisy(truth, wavelength, [CATALOGUE[n] for n in lines], noise=1e-4)


def read(path, lines=None, **settings):
    return stokestui.read(path, lines, psf=False, calibrate=False, **settings)


def assert_recovers(observation, truth, where=...):
    maps = stokestui.invert(observation)
    errors = {name: maps[name] - truth[name] for name in ("B", "INCLINATION", "VLOS")}
    errors["AZIMUTH"] = samples.azimuth_gap(maps["AZIMUTH"], truth["AZIMUTH"])
    for name, limit in {"B": 20, "INCLINATION": 1, "AZIMUTH": 1, "VLOS": 0.03}.items():
        assert np.quantile(abs(errors[name][where]), 0.9) < limit, name
    return maps


def in_sunpy(maps, folder, x=0, y=0):
    """BZ as sunpy opens it, and a pixel's place in arcsec. Any warning fails the test."""
    import sunpy.map

    maps.write(folder / "out.fits")
    images = dict(zip(maps, sunpy.map.Map(folder / "out.fits"), strict=True))
    for image in images.values():
        assert image.unit is not None
    image = images["BZ"]
    assert (image.unit, images["VLOS"].unit) == ("G", "km/s")
    assert {"HGLN_OBS", "HGLT_OBS", "DSUN_OBS", "RSUN_REF"} <= maps.cards.keys()
    assert image.observer_coordinate.lat.deg == maps.cards["HGLT_OBS"]
    place = image.wcs.pixel_to_world(x, y)
    return image, (place.Tx.arcsec, place.Ty.arcsec)
