import numpy as np
import pytest
from astropy.wcs import WCS

from stokestui.data.grids import PixelGrid, relation
from stokestui.data.projections import EqualAreaMap, degrees_of, is_cea
from stokestui.data.resampling import mean_matrix

CEA = {"CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CRPIX1": 30.5, "CRPIX2": -4}
DEGREES = {"CDELT1": 0.05, "CDELT2": 0.04, "CRVAL1": 123, "CRVAL2": -35}


@pytest.mark.parametrize(
    ("unit", "times"), [(None, 1), ("degree", 1), ("arcsec", 3600), ("rad", np.pi / 180)]
)
def test_a_cea_header_in_any_unit_has_the_places_of_wcslib(unit, times):
    cards = CEA | {key: value * times for key, value in DEGREES.items()}
    cea = EqualAreaMap.of(cards | ({"CUNIT1": unit, "CUNIT2": unit} if unit else {}))
    pixels = np.array([[0, 500, 70], [0, 20, 400]])
    places = cea.place_at(cea.plane(pixels))
    np.testing.assert_allclose(degrees_of(places), WCS(CEA | DEGREES).wcs_pix2world(*pixels, 0))
    np.testing.assert_allclose(cea.pixels(cea.plane_at(places)), pixels, atol=1e-8)


def test_only_the_suns_longitudes_make_a_cea_map():
    kinds = "hgln-cea", "CRLN-CEA", "RA---CEA", "CRLT-CEA", "HPLN-TAN"
    assert [is_cea({"CTYPE1": kind}) for kind in kinds] == [True, True, False, False, False]


@pytest.mark.parametrize(("latitude", "spin"), [(0, 13.341), (45, 11.8235)])
def test_maps_are_matched_by_the_rotation_at_their_latitude(latitude, spin):
    radius, angle = 960, np.radians(latitude)
    cards = {
        "CTYPE1": "HPLN-TAN", "CDELT1": 1, "CDELT2": 1, "CRPIX1": 1, "CRPIX2": 1, "CRVAL1": 0,
        "CRVAL2": radius * np.sin(angle), "HGLT_OBS": 0, "RSUN_OBS": radius,
    }  # fmt: skip
    later, first = (PixelGrid("", (1, 1), cards | {"MJD-OBS": day}) for day in (55_001, 55_000))
    westward = radius * np.cos(angle) * np.sin(np.radians(spin))
    assert relation(later, first).drift == pytest.approx([westward, 0], abs=0.7)


def test_whole_cells_are_bilinear_and_small_ones_take_their_pixel():
    image = 10.0 * np.arange(4)[:, None] + np.arange(5)
    centres = np.array([[1.25, 4.5], [2.25, 1]])[..., None]
    for size, expected in (1, [23.75, 7]), (0.2, [21, 7]):
        box, matrix = mean_matrix(centres, size, image.shape)
        assert matrix @ image[box].ravel() == pytest.approx(expected)
