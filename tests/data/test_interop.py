"""Maps in astropy, SunPy and a notebook. Any warning fails a test."""

import numpy as np
import pytest
import sunpy.map
from astropy import units as u

from stokestui import InputError, Maps, read_maps
from stokestui.data.coordinates import image_cards, rotated_grid

DATE = "2021-03-04T05:06:07"
PLACED = rotated_grid((0.5, 0.5), 90) | {
    "CRPIX1": 1, "CRPIX2": 1, "CRVAL1": -300, "CRVAL2": 200, "DATE-OBS": DATE,
    "HGLN_OBS": 20.0, "HGLT_OBS": -3.0, "DSUN_OBS": 7.5e10,
}  # fmt: skip
UNITS = {"B": u.G, "INCLINATION": u.deg, "AZIMUTH": u.deg, "VLOS": u.km / u.s, "BZ_ERR": u.G}
UNITS |= {"DOPPLER_WIDTH": u.AA, "CHI2": u.one, "FLAGS": u.one}


def placed(maps, **cards):
    return Maps({name: maps[name] for name in UNITS}, image_cards(PLACED | cards))


@pytest.mark.parametrize("instrument", ["SOT/SP", "HMI_SIDE1", "PHI", None])
def test_sunpy_names_each_map_by_its_quantity(instrument, maps, tmp_path):
    ours = placed(maps, INSTRUME=instrument)
    ours.write(path := tmp_path / "maps.fits")
    for name, opened in zip(ours, sunpy.map.Map(path), strict=True):
        for image in opened, ours.to_sunpy(name):
            assert name in image.name.split()
            assert (instrument or "") in image.name
            assert (image.unit, image.date.isot[:19]) == (UNITS[name], DATE)
            np.testing.assert_array_equal(image.data, ours[name])
    for image in opened, ours.to_sunpy("B"):
        place = image.wcs.pixel_to_world(4, 2)
        assert (place.Tx.arcsec, place.Ty.arcsec) == pytest.approx((-301, 202), abs=1e-3)
        assert (place.observer.lon.deg, place.observer.radius.m) == pytest.approx((20, 7.5e10))
    assert read_maps(path).cards.get("INSTRUME") == instrument


@pytest.mark.parametrize(("unit", "arcsec"), [("arcsecs", 1), ("Degree", 3600), (None, 1)])
def test_the_wcs_has_the_place_date_and_observer(unit, arcsec, maps):
    angles = {key: PLACED[key] / arcsec for key in ("CRVAL1", "CRVAL2", "CDELT1", "CDELT2")}
    wcs = placed(maps, CUNIT1=unit, CUNIT2=unit, **angles).wcs
    place = wcs.pixel_to_world(4, 2)
    assert (place.Tx.arcsec, place.Ty.arcsec) == pytest.approx((-301, 202), abs=1e-3)
    assert (place.obstime.isot[:19], place.observer.lat.deg) == (DATE, pytest.approx(-3))
    assert wcs.array_shape == maps.shape


def test_maps_with_no_pointing_have_no_wcs(maps):
    assert maps.wcs is None
    assert placed(maps, CRVAL1=None).wcs is None
    with pytest.raises(InputError, match="no solar coordinates"):
        maps.to_sunpy("BZ")


def test_maps_have_units(maps):
    assert {name: maps.units[name] for name in UNITS} == UNITS
    np.testing.assert_allclose(maps.quantity("BZ").to_value(u.mT), maps["BZ"] / 10, rtol=1e-6)


def test_maps_plot_themselves(maps):
    figure = maps.plot(name="VLOS", arrows=False, contours=False)
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), maps["VLOS"])


def test_a_notebook_shows_each_map_and_the_flags():
    flags, field = np.zeros((200, 4), np.int16), np.full((200, 4), 1234.0)
    flags[:, 0], field[:, 0] = 1, np.nan
    images = {"B": field, "VLOS": np.nan * field, "FLAGS": flags}
    html = Maps(images, {"INSTRUME": "<ours>", "SIMULATE": True})._repr_html_()
    assert "<td>B</td><td>G</td><td>1234</td>" in html
    assert "<td>VLOS</td><td>km/s</td><td>none</td>" in html
    for words in "&lt;ours&gt;, from a simulation", "no data in 25%", "50 evenly spread rows":
        assert words in html
