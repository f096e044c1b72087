import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from stokestui.data.wcs import first_place, is_mirrored, pixel_steps

WEST_FIRST = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec"}
PLACE = {"CRPIX1": 4.0, "CRPIX2": 7.0, "CRVAL1": -300.0, "CRVAL2": 200.0}
SCALE = {"CDELT1": 0.5, "CDELT2": 0.6}


@pytest.mark.parametrize(
    ("keys", "mirrored"),
    [
        (SCALE | {"CROTA2": 160.0}, False),
        (SCALE | {"PC1_1": -0.8, "PC1_2": 0.6, "PC2_1": 0.6, "PC2_2": 0.8}, True),
        ({"CD1_1": 0.4, "CD1_2": 0.1, "CD2_2": 0.5}, False),
        (SCALE | {"CUNIT1": "deg", "CRVAL1": 359.9, "CDELT1": 1e-4}, False),
        (SCALE | {"CTYPE1": "HPLT-TAN", "CTYPE2": "HPLN-TAN"}, True),
    ],
)
def test_the_decoder_agrees_with_wcslib(keys, mirrored):
    cards = WEST_FIRST | PLACE | keys
    wcs, pixels = WCS(fits.Header(cards), fix=False), np.array([[0, 9, 0], [0, 0, 9]])
    degrees = np.array(wcs.pixel_to_world_values(*pixels))[[wcs.wcs.lng, wcs.wcs.lat]]
    expected = 3600 * ((degrees + 180) % 360 - 180)
    found = first_place(cards)[:, None] + pixel_steps(cards) @ pixels
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert is_mirrored(cards) == mirrored
